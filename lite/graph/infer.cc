#include "lite/graph/infer.h"

#include <algorithm>

#include "lite/core/registry.h"

namespace lite {
namespace {

bool IsShortList(const Tensor& tensor) {
  return (tensor.precision() == PRECISION(kInt64) || tensor.precision() == PRECISION(kInt32)) &&
         tensor.rank() <= 1 && tensor.numel() <= int64_t{kMaxRank};
}

}  // namespace

Facts FactsOf(const Tensor& constant) {
  Facts facts{constant.precision(), constant.dims(), {}};
  if (IsShortList(constant) && std::ranges::none_of(constant.ToDims(), Facts::IsSymbol)) {
    facts.elements = constant.ToDims();
  }
  return facts;
}

DryRun::DryRun(const Editor& editor, const Node& node)
    : editor_(editor),
      node_(node),
      op_(registry::GetOp(node.op), node.attributes),
      tensors_(node.inputs.size() + node.outputs.size()) {}

DryRun::~DryRun() = default;

bool DryRun::InferShape(bool any_batch) {
  std::vector<const Tensor*> inputs;
  std::vector<Tensor*> outputs;
  outputs.reserve(node_.outputs.size());
  for (const ValueId id : node_.inputs) {
    const size_t position = inputs.size();
    if (id == kNoValue || editor_.constant(id) != nullptr) {
      inputs.push_back(editor_.constant(id));
      continue;
    }
    Facts facts = editor_.facts(id);
    if (any_batch && position == 0 && facts.dims && facts.rank() > 0) (*facts.dims)[0] = 1;
    if (!facts.IsStatic() || facts.precision == PRECISION(kAny) ||
        SlotAt(op_.fields().inputs(), position).shapes_output) {
      return false;
    }
    tensors_[position].set_precision(facts.precision);
    tensors_[position].Resize(facts.shape());
    inputs.push_back(&tensors_[position]);
  }
  for (const ValueId id : node_.outputs) {
    outputs.push_back(id == kNoValue ? nullptr : &tensors_[inputs.size() + outputs.size()]);
  }
  op_.Bind(inputs, outputs);
  op_.InferShape();
  return true;
}

std::optional<DDim> Inference::List(size_t position) const {
  const Tensor* tensor = editor.constant(node.input(position));
  if (tensor == nullptr || !IsShortList(*tensor)) return std::nullopt;
  return tensor->ToDims();
}

DDim Inference::Unknowns(int64_t rank) const {
  DDim dims;
  for (int64_t axis = 0; axis < rank; ++axis) dims.push_back(Unknown());
  return dims;
}

std::vector<Facts> InferFacts(const Editor& editor, const Node& node, int64_t& symbols) {
  std::vector<Facts> outputs(node.outputs.size());
  const OpInfo& info = registry::GetOp(node.op);
  const ShapeRule rule = FindShapeRule(node.op);
  // Any input may bring a LoD, and the shapes of other operators may depend on that.
  if (outputs.empty() || (rule == nullptr && !info.row_wise)) return outputs;

  DryRun run(editor, node);
  const bool exact = !info.data_dependent && run.InferShape();
  if (rule != nullptr) {
    outputs[0].precision = editor.facts(node.input(0)).precision;
    rule({editor, node, symbols, outputs, outputs[0]});
  }
  for (size_t i = 0; exact && i < outputs.size(); ++i) {
    if (const Tensor* tensor = run.op().outputs()[i]) {
      outputs[i].precision = tensor->precision();
      outputs[i].dims = tensor->dims();
    }
  }
  Facts& first = outputs[0];
  if (first.elements && (first.rank() > 1 || !first.IsStatic() ||
                         first.shape().production() != first.elements->rank())) {
    first.elements.reset();
  }
  return outputs;
}

}  // namespace lite
