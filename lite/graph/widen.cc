#include "lite/graph/widen.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "lite/core/registry.h"

namespace lite {
namespace {

// Looks into subgraphs too.
bool AnyGraph(const Graph& graph, bool (*holds)(const Graph&)) {
  if (holds(graph)) return true;
  for (const Node& node : graph.nodes()) {
    for (const auto& [name, value] : node.attributes) {
      if (value.kind() == Attribute::Kind::kGraph && AnyGraph(*value.AsGraph(), holds)) return true;
    }
  }
  return false;
}

bool HoldsFloat16(const Graph& graph) {
  return std::ranges::count(graph.values(), PRECISION(kFP16), &Value::precision) != 0;
}

// A plugin may have a kernel for float16, or only for that.
bool NeedsExactTypes(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    return node.op == "bit_cast" || node.op == "quantize" ||
           !std::ranges::all_of(registry::KernelsOf(node.op), &KernelInfo::builtin);
  });
}

bool DeclaresItsTypes(const Graph& graph) {
  const auto declared = [&](ValueId id) { return graph.value(id).precision != PRECISION(kAny); };
  return std::ranges::all_of(graph.inputs(), declared) &&
         std::ranges::all_of(graph.outputs(), declared, &Graph::Output::value);
}

// An attribute by which a node makes float16 from something else.
bool AsksForFloat16(const Attributes::Entry& attribute) {
  const Attribute& value = attribute.value;
  if (value.kind() == Attribute::Kind::kTensor)
    return value.AsTensor().precision() == PRECISION(kFP16);
  return value.kind() == Attribute::Kind::kString && value.AsString() == ToString(PRECISION(kFP16));
}

// Every source of float16 is followed by a cast, which constant folding removes from weights. A
// subgraph is given float32, and gives it back.
void Widen(Graph& graph, bool is_nested) {
  std::vector<ValueId> wide(graph.values().size());
  std::iota(wide.begin(), wide.end(), 0);
  const auto cast = [&](ValueId id, PrecisionType to) {
    return graph.Add("cast", {id}, {{"to", ToString(to)}}, StrCat(graph.value(id).name, "/", to));
  };
  std::vector<Node> nodes = std::exchange(graph.nodes(), {});
  std::vector<Value> declared;
  for (const Graph::Output& output : graph.outputs()) declared.push_back(graph.value(output.value));

  std::vector<bool> is_fed(wide.size());
  for (const ValueId id : graph.inputs()) is_fed[id] = !is_nested;
  for (ValueId id = 0; id < std::ssize(wide); ++id) {
    if (graph.value(id).precision != PRECISION(kFP16)) continue;
    if (is_fed[id] || graph.constant(id) != nullptr) {
      wide[id] = cast(id, PRECISION(kFloat));
    } else {
      graph.value(id).precision = PRECISION(kAny);
    }
  }

  for (Node& node : nodes) {
    for (ValueId& id : node.inputs) id = id == kNoValue ? id : wide[id];
    for (const auto& [name, value] : node.attributes) {
      if (value.kind() != Attribute::Kind::kGraph) continue;
      const auto subgraph = std::make_shared<Graph>(*value.AsGraph());
      Widen(*subgraph, true);
      node.attributes.Set(name, std::shared_ptr<const Graph>(subgraph));
    }
    const bool narrows =
        !node.outputs.empty() && std::ranges::any_of(node.attributes, AsksForFloat16);
    const ValueId narrow = narrows ? node.outputs[0] : kNoValue;
    graph.AddNode(std::move(node));
    if (narrow != kNoValue) wide[narrow] = cast(narrow, PRECISION(kFloat));
  }

  for (size_t i = 0; i < declared.size(); ++i) {
    ValueId& id = graph.outputs()[i].value;
    if (is_nested) {
      id = wide[id];
    } else if (declared[i].precision == PRECISION(kFP16) && wide[id] == id) {
      id = cast(id, PRECISION(kFP16));
    }
    if (!is_nested) graph.value(id) = declared[i];
  }
}

}  // namespace

void WidenFloat16(Graph& graph) {
  if (AnyGraph(graph, HoldsFloat16) && DeclaresItsTypes(graph) &&
      !AnyGraph(graph, NeedsExactTypes)) {
    Widen(graph, false);
  }
}

}  // namespace lite
