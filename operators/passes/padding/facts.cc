#include "operators/passes/padding/facts.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "lite/core/registry.h"
#include "lite/graph/infer.h"
#include "operators/attention.h"

namespace lite::passes::padding {
namespace {

std::vector<ValueInfo> OutputsOf(const Graph& graph, const Node& node,
                                 const std::vector<ValueInfo>& given) {
  std::vector<DryRun::Input> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] != kNoValue) inputs[i] = {graph.constant(node.inputs[i]), &given[i]};
  }
  std::vector<bool> wanted(node.outputs.size());
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = node.outputs[i] != kNoValue;
  DryRun run(Editor::OpOf(node), node.attributes, inputs, wanted);
  run.InferShape();
  std::vector<ValueInfo> outputs(wanted.size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = run.output(i);
  return outputs;
}

// The result has the batch axes of Q.
std::optional<SymbolicShape> AttentionShape(const AttentionParam& p, const ValueInfo& q,
                                            const ValueInfo& v) {
  if (q.rank() < 2 || v.rank() < 2) return std::nullopt;
  const bool splits_v = p.heads > 0 && v.rank() == 3;
  const SymbolicSize value_size = splits_v ? v.size(2) / (p.kv_heads > 0 ? p.kv_heads : p.heads)
                                           : Transposed(v.shape(), p.v_perm).back();
  if (p.heads > 0 && q.rank() == 3) return {{q.size(0), q.size(1), value_size * p.heads}};
  SymbolicShape dims = Transposed(q.shape(), p.q_perm);
  dims[dims.size() - 1] = value_size;
  return Transposed(dims, p.out_perm);
}

// Exporters' placeholders for any size, and the names that an input gives to two of its axes.
std::set<std::string> MeaninglessNames(const Graph& graph) {
  std::set<std::string> names = {"", "?", "*", "-1", "None", "none", "unk", "unknown", "dynamic"};
  for (const ValueId id : graph.inputs()) {
    const Strings& own = graph.value(id).dim_names;
    for (const std::string& name : own) {
      if (std::ranges::count(own, name) > 1) names.insert(name);
    }
  }
  return names;
}

}  // namespace

const Slot& InputSlot(const Node& node, size_t position) {
  return SlotAt(registry::FieldsOf(Editor::OpOf(node)).inputs(), position);
}

Facts::Facts(const Graph& graph)
    : graph_(graph),
      infos_(graph.values().size()),
      producers_(infos_.size()),
      readers_(infos_.size()),
      from_inputs_(infos_.size()) {
  for (ValueId id = 0; id < std::ssize(infos_); ++id) {
    if (graph.constant(id) != nullptr) infos_[id] = ValueInfo::Of(*graph.constant(id));
  }
  const std::set<std::string> meaningless = MeaninglessNames(graph);
  std::map<std::string, SymbolicSize> named;
  for (const ValueId id : graph.inputs()) {
    from_inputs_[id] = true;
    const Value& input = graph.value(id);
    ValueInfo& info = infos_[id] = ValueInfo::Declared(input.precision, input.dims);
    for (size_t axis = 0; info.dims && axis < info.dims->size(); ++axis) {
      SymbolicSize& size = (*info.dims)[axis];
      if (size.is_number()) continue;
      size = SymbolicSize::Unknown(true);
      const std::string name = axis < input.dim_names.size() ? input.dim_names[axis] : "";
      if (!meaningless.contains(name)) size = named.try_emplace(name, size).first->second;
    }
  }
  for (const Node& node : graph.nodes()) {
    bool from_inputs = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == kNoValue) continue;
      readers_[node.inputs[i]].push_back(&node);
      if (from_inputs_[node.inputs[i]]) from_inputs |= !InputSlot(node, i).data_unused;
    }
    for (const ValueId id : node.outputs) {
      if (id == kNoValue) continue;
      producers_[id] = &node;
      from_inputs_[id] = from_inputs;
    }
    try {
      Infer(node);
    } catch (const Error&) {
      continue;  // Nothing is known of its outputs, and the runtime reports it.
    }
  }
}

void Facts::Infer(const Node& node) {
  const OpInfo& op = Editor::OpOf(node);
  if (node.outputs.empty() || node.outputs[0] == kNoValue) return;
  if (!op.takes_symbols && (op.elementwise || op.along_last_axis)) return InferWithoutSymbols(node);
  std::vector<ValueInfo> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = of(node.inputs[i]);
  const std::vector<ValueInfo> outputs = OutputsOf(graph_, node, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] != kNoValue) infos_[node.outputs[i]] = outputs[i];
  }
  if (const auto attention = Editor::FindParam<AttentionParam>(&node)) {
    infos_[node.outputs[0]].dims = AttentionShape(*attention, inputs[0], inputs[2]);
  } else if (op.elementwise || op.along_last_axis ||
             IsOneOf(node.op, {"matmul", "quantized_add"})) {
    NameBroadcastSizes(node);
  }
}

// The operator is asked about some numbers in place of the symbols. Its traits say that its results
// have the leading axes of its first input.
void Facts::InferWithoutSymbols(const Node& node) {
  constexpr int64_t kAnySize = 2;
  std::vector<ValueInfo> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = of(node.inputs[i]);
    if (!inputs[i].dims) continue;
    for (SymbolicSize& size : *inputs[i].dims) size = size.number_or(kAnySize);
  }
  const SymbolicShape x = of(node.input(0)).shape();
  if (x.empty() || !x.back().is_number()) return;
  const std::vector<ValueInfo> outputs = OutputsOf(graph_, node, inputs);
  const size_t leading = x.size() - 1;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const SymbolicShape dims = outputs[i].shape();
    if (node.outputs[i] == kNoValue || dims.size() != x.size() ||
        dims.Slice(0, leading) != inputs[0].shape().Slice(0, leading)) {
      continue;
    }
    SymbolicShape result = x.Slice(0, leading);
    result.push_back(dims.back());
    infos_[node.outputs[i]] = {.precision = outputs[i].precision, .dims = result};
  }
}

// Broadcasting two symbols gives a third. This puts the oldest of them in its place.
void Facts::NameBroadcastSizes(const Node& node) {
  std::optional<SymbolicShape>& dims = infos_[node.outputs[0]].dims;
  if (!dims) return;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const bool lines_up = node.op != "matmul" || InputSlot(node, i).name == "Residual";
    const SymbolicShape own = of(node.inputs[i]).shape();
    for (int back = 1; lines_up && back <= std::min(own.rank(), dims->rank()); ++back) {
      SymbolicSize& size = (*dims)[dims->rank() - back];
      const SymbolicSize other = own[own.rank() - back];
      if (!size.is_number() && !other.is_number()) size = BetterKnown(size, other);
    }
  }
}

std::optional<double> Facts::Number(ValueId id) const {
  const Tensor* tensor = graph_.constant(id);
  return tensor != nullptr && tensor->numel() == 1 ? std::optional(tensor->RealAt(0))
                                                   : std::nullopt;
}

std::optional<Ints> Facts::Integers(ValueId id, const std::optional<Ints>& otherwise) const {
  if (id == kNoValue) return otherwise;
  const Tensor* tensor = graph_.constant(id);
  if (tensor == nullptr || tensor->numel() > int64_t{kMaxRank}) return std::nullopt;
  return tensor->ToDims().Vectorize();
}

std::vector<bool> Facts::SourcesOf(ValueId id) const {
  std::vector<bool> sources(infos_.size());
  for (std::vector<ValueId> open = {id}; !open.empty();) {
    const ValueId next = open.back();
    open.pop_back();
    if (next == kNoValue || sources[next]) continue;
    sources[next] = true;
    const Node* node = Producer(next);
    for (size_t i = 0; node != nullptr && i < node->inputs.size(); ++i) {
      if (!InputSlot(*node, i).data_unused) open.push_back(node->inputs[i]);
    }
  }
  return sources;
}

}  // namespace lite::passes::padding
