// Most values' types need not be known here. The narrow type enters a graph at few places: inputs,
// constants, nodes that ask for it by an attribute, and nodes that stay narrow. A cast after each
// of those leaves every other node with wide inputs, and so with wide outputs.

#include "lite/runtime/lowering/widen.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "lite/core/deferred.h"
#include "lite/core/registry.h"
#include "lite/runtime/lowering/precision.h"

namespace lite {
namespace {

// Looks into subgraphs too.
bool AnyGraph(const Graph& graph, FunctionRef<bool(const Graph&)> holds) {
  if (holds(graph)) return true;
  for (const Node& node : graph.nodes()) {
    for (const auto& [name, value] : node.attributes) {
      if (value.kind() == Attribute::Kind::kGraph && AnyGraph(*value.AsGraph(), holds)) return true;
    }
  }
  return false;
}

bool AreTyped(const Graph& graph, const std::vector<ValueId>& ids) {
  return std::ranges::all_of(ids, [&](ValueId id) {
    return id == kNoValue || graph.value(id).precision != PRECISION(kAny);
  });
}

bool DeclaresItsTypes(const Graph& graph) {
  return AreTyped(graph, graph.inputs()) &&
         std::ranges::all_of(graph.outputs(), [&](const Graph::Output& output) {
           return AreTyped(graph, {output.value});
         });
}

// One narrow type, through a graph and its subgraphs.
class Widening {
 public:
  Widening(PrecisionType narrow, const KernelSelection& kernels, const Limits& limits)
      : narrow_(narrow),
        wide_(ElementTypeOf(narrow).wider),
        kernels_(kernels),
        limit_(limits.max_memory_bytes) {}

  bool Run(Graph& graph) {
    const auto holds_type = [&](const Graph& part) {
      return std::ranges::count(part.values(), narrow_, &Value::precision) != 0;
    };
    const auto forbids = [&](const Graph& part) {
      return std::ranges::any_of(part.nodes(), [&](const Node& node) {
        if (!AreTyped(part, node.inputs) || !AreTyped(part, node.outputs)) return StaysNarrow(node);
        return MakesArbitraryBits(part, node);
      });
    };
    if (AnyGraph(graph, holds_type) && DeclaresItsTypes(graph) && !AnyGraph(graph, forbids)) {
      Widen(graph, false);
    }
    return changed_;
  }

 private:
  // Where a value of the original graph is to be had in each type; kNoValue if nowhere yet.
  struct Forms {
    ValueId narrow = kNoValue;
    ValueId wide = kNoValue;
    bool declared_narrow = false;
    bool read_narrow = false;
    bool read_wide = false;
    bool is_constant = false;
  };

  bool StaysNarrow(const Node& node) const {
    return registry::GetOp(node.op).exact_types ||
           PreferredNarrowKernel(kernels_, node.op, narrow_) != nullptr;
  }

  // Whether a node takes a part of a narrow constant that some integers choose, as an embedding
  // does. Where the caller wants 16 bits, that part alone is widened.
  bool LooksUp(const Graph& graph, const Node& node, const std::vector<Forms>& forms) const {
    if (kernels_.arithmetic != Arithmetic::kHalf || node.inputs.size() != 2 ||
        node.outputs.size() != 1 || std::ranges::count(node.inputs, kNoValue) != 0) {
      return false;
    }
    const Forms& table = forms[node.inputs[0]];
    const bool by_index = (SetOf(graph.value(node.inputs[1]).precision) & kIntegerTypes) != 0;
    const auto takes_narrow = [&](const KernelInfo* kernel) {
      return kernel->place.precision == PRECISION(kAny) &&
             (kernel->precisions & SetOf(narrow_)) != 0;
    };
    return table.is_constant && table.declared_narrow && by_index &&
           forms[node.outputs[0]].declared_narrow && node.op != "cast" &&
           std::ranges::any_of(kernels_.KernelsOf(node.op), takes_narrow);
  }

  // As a bit cast does. A conversion would not keep every kind of NaN among them.
  bool MakesArbitraryBits(const Graph& graph, const Node& node) const {
    const OpInfo& op = registry::GetOp(node.op);
    return op.exact_types && op.discontinuous_from == 0 && !node.outputs.empty() &&
           node.outputs[0] != kNoValue && graph.value(node.outputs[0]).precision == narrow_;
  }

  bool AsksForNarrow(const Node& node) const {
    for (const AttrField& field : registry::FieldsOf(registry::GetOp(node.op)).attrs()) {
      const Attribute* given = node.attributes.Find(field.name);
      if (given == nullptr) continue;
      if (field.type == AttrField::Type::kTensor && given->AsTensor().precision() == narrow_)
        return true;
      if (field.type == AttrField::Type::kPrecision && given->AsString() == ToString(narrow_))
        return true;
    }
    return false;
  }

  ValueId Cast(Graph& graph, ValueId id, PrecisionType to) {
    changed_ = true;
    return graph.Add("cast", {id}, {{"to", ToString(to)}}, StrCat(graph.value(id).name, "/", to));
  }

  // For 16-bit arithmetic, a kernel will narrow large weights again as soon as it has read them.
  Tensor WideConstant(const Tensor& narrow) const {
    constexpr int64_t kFewestDeferred = 1 << 16;
    if (kernels_.arithmetic != Arithmetic::kHalf || narrow.numel() < kFewestDeferred) {
      return AsFloat32(narrow);
    }
    Tensor wide;
    wide.set_precision(wide_);
    wide.Resize(narrow.dims());
    Defer(wide, [narrow](size_t offset, std::span<std::byte> to) {
      ReadElements(
          narrow.precision(), narrow.raw_data(), static_cast<int64_t>(offset / sizeof(float)),
          static_cast<int64_t>(to.size() / sizeof(float)), reinterpret_cast<float*>(to.data()));
    });
    return wide;
  }

  ValueId Wide(Graph& graph, Forms& forms) {
    if (forms.wide != kNoValue) return forms.wide;
    const Tensor* constant = graph.constant(forms.narrow);
    if (constant == nullptr) return forms.wide = Cast(graph, forms.narrow, wide_);
    bytes_ = CheckedAdd(bytes_, BytesOf(wide_, constant->numel()));
    if (bytes_ > limit_) {
      LITE_THROW(kLimit, "as ", wide_, ", the weights pass the limit max_memory_bytes of ", limit_);
    }
    changed_ = true;
    forms.wide = graph.AddConstant(WideConstant(*constant), StrCat(graph.value(forms.narrow).name));
    // At once, so that the model is never held in both types.
    if (!forms.read_narrow) graph.value(forms.narrow).constant.reset();
    return forms.wide;
  }

  ValueId Narrow(Graph& graph, Forms& forms) {
    if (forms.narrow == kNoValue) forms.narrow = Cast(graph, forms.wide, narrow_);
    return forms.narrow;
  }

  // A subgraph is given wide values, and gives them back.
  std::vector<Forms> InitialForms(Graph& graph, bool is_nested) const {
    std::vector<Forms> forms(graph.values().size());
    std::vector<bool> is_fed(forms.size());
    for (const ValueId id : graph.inputs()) is_fed[id] = !is_nested;
    for (ValueId id = 0; id < std::ssize(forms); ++id) {
      Value& value = graph.value(id);
      forms[id].declared_narrow = value.precision == narrow_;
      forms[id].is_constant = value.constant != nullptr;
      const bool is_source = is_fed[id] || forms[id].is_constant;
      (forms[id].declared_narrow && is_source ? forms[id].narrow : forms[id].wide) = id;
      if (forms[id].declared_narrow && !is_source) value.precision = wide_;
    }
    for (const Graph::Output& output : graph.outputs())
      forms[output.value].read_narrow = !is_nested;
    for (const Node& node : graph.nodes()) {
      const bool stays_narrow = StaysNarrow(node) || LooksUp(graph, node, forms);
      for (const ValueId id : node.inputs) {
        if (id == kNoValue) continue;
        forms[id].read_narrow |= stays_narrow;
        forms[id].read_wide |= !stays_narrow && node.op != "cast";
      }
    }
    return forms;
  }

  void WidenNode(Graph& graph, Node node, std::vector<Forms>& forms) {
    const bool stays_narrow = StaysNarrow(node) || LooksUp(graph, node, forms);
    // The value that a cast takes its type from is about to change type.
    if (node.op == "cast" && node.input(1) != kNoValue && forms[node.inputs[1]].declared_narrow) {
      node.inputs.pop_back();
      node.attributes.Set("to", ToString(narrow_));
    }
    // A cast takes either type, and the graph may have been widened before it was stored.
    const bool takes_either = node.op == "cast" && node.inputs.size() == 1;
    for (ValueId& id : node.inputs) {
      if (id == kNoValue || (takes_either && !forms[id].is_constant)) continue;
      id = stays_narrow && forms[id].declared_narrow ? Narrow(graph, forms[id])
                                                     : Wide(graph, forms[id]);
    }
    if (!stays_narrow) EditSubgraphs(node, [&](Graph& subgraph) { Widen(subgraph, true); });
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId id = node.outputs[i];
      if (id == kNoValue) continue;
      if (stays_narrow ? forms[id].declared_narrow : i == 0 && AsksForNarrow(node)) {
        std::swap(forms[id].narrow, forms[id].wide);
        graph.value(id).precision = narrow_;
      }
    }
    graph.AddNode(std::move(node));
  }

  void Widen(Graph& graph, bool is_nested) {
    std::vector<Forms> forms = InitialForms(graph, is_nested);
    std::vector<Node> nodes = std::exchange(graph.nodes(), {});
    // Tuning files number the nodes with the inputs' casts first.
    for (const ValueId id : graph.inputs()) {
      if (forms[id].read_wide) Wide(graph, forms[id]);
    }
    for (Node& node : nodes) WidenNode(graph, std::move(node), forms);
    for (Graph::Output& output : graph.outputs()) {
      const ValueId own = output.value;
      const bool is_narrow = forms[own].declared_narrow && !is_nested;
      output.value = is_narrow ? Narrow(graph, forms[own]) : Wide(graph, forms[own]);
      if (!is_narrow || output.value == own) continue;
      // What the model says of its output passes to the cast.
      graph.value(output.value) = graph.value(own);
      graph.value(output.value).precision = narrow_;
    }
  }

  PrecisionType narrow_;
  PrecisionType wide_;
  const KernelSelection& kernels_;
  int64_t limit_;
  int64_t bytes_ = 0;
  bool changed_ = false;
};

}  // namespace

bool WidenTypes(Graph& graph, const KernelSelection& kernels, const Limits& limits) {
  bool changed = false;
  for (size_t code = 0; code < ElementTypes().size(); ++code) {
    if (ElementTypes()[code].wider == PRECISION(kAny)) continue;
    changed |= Widening(static_cast<PrecisionType>(code), kernels, limits).Run(graph);
  }
  return changed;
}

}  // namespace lite
