#include "lite/runtime/schedule.h"

#include <algorithm>
#include <utility>

#include "lite/core/registry.h"

namespace lite {
namespace {

bool IsImpure(const Node& node) {
  return registry::GetOp(node.op).impure ||
         std::any_of(node.attributes.begin(), node.attributes.end(), [](const auto& entry) {
           return entry.value.kind() == Attribute::Kind::kGraph &&
                  std::ranges::any_of(entry.value.AsGraph()->nodes(), IsImpure);
         });
}

}  // namespace

Schedule::Schedule(const Graph& graph) : segments(1), values(graph.values().size()) {
  // Segments count from 1 here, so that 0 is "none".
  std::vector<size_t> made_in(values.size());
  std::vector<size_t> imported_by(values.size());
  const auto start_segment = [&](size_t node) { segments.push_back({node, node, {}}); };

  for (size_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    const OpInfo& op = registry::GetOp(node.op);
    const std::vector<Slot>& slots = registry::FieldsOf(op).inputs();

    bool per_shape = !IsImpure(node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (id == kNoValue || graph.constant(id) != nullptr || values[id].per_shape) continue;
      const Slot& slot = SlotAt(slots, i);
      per_shape &= slot.data_unused;
      values[id].watched |= slot.shapes_output;
      if (slot.shapes_output && made_in[id] == segments.size()) start_segment(index);
    }
    per_shape_nodes.push_back(per_shape);

    for (const ValueId id : node.inputs) {
      if (id == kNoValue) continue;
      if (graph.constant(id) != nullptr) {
        values[id].shared_constant = std::exchange(imported_by[id], segments.size()) != 0;
        continue;
      }
      if (made_in[id] == segments.size() || imported_by[id] == segments.size()) continue;
      imported_by[id] = segments.size();
      segments.back().imports.push_back(id);
      values[id].escapes = true;
    }
    for (const ValueId id : node.outputs) {
      if (id == kNoValue) continue;
      made_in[id] = segments.size();
      values[id].per_shape = per_shape;
    }
    segments.back().end = index + 1;
    if (op.data_dependent && !per_shape) start_segment(index + 1);
  }

  for (const Graph::Output& output : graph.outputs()) {
    values[output.value].is_output = true;
    values[output.value].escapes |= made_in[output.value] != segments.size();
  }
}

}  // namespace lite
