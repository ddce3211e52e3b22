#include "lite/graph/infer.h"

#include "lite/core/registry.h"

namespace lite {

DryRun::DryRun(const OpInfo& op, const Attributes& attributes, const std::vector<Input>& inputs,
               const std::vector<bool>& outputs)
    : op_(op, attributes),
      stand_ins_(inputs.size() + outputs.size()),
      infos_(stand_ins_.size()),
      concrete_(!op.data_dependent) {
  std::vector<const Tensor*> read(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    read[i] = inputs[i].constant;
    if (read[i] != nullptr || inputs[i].info == nullptr) continue;
    const ValueInfo& info = infos_[i] = *inputs[i].info;
    read[i] = &stand_ins_[i];
    stand_ins_[i].set_precision(info.precision);
    if (info.IsStatic()) stand_ins_[i].Resize(info.shape().numbers());
    concrete_ &= info.IsStatic() && info.precision != PRECISION(kAny) &&
                 !SlotAt(op_.fields().inputs(), i).shapes_output;
  }
  std::vector<Tensor*> written(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) written[i] = &stand_ins_[inputs.size() + i];
  }
  op_.Bind(read, written);
}

DryRun DryRun::Of(const Editor& editor, const Node& node) {
  std::vector<Input> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    if (id != kNoValue) inputs[i] = {editor.constant(id), &editor.facts(id)};
  }
  std::vector<bool> outputs(node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = node.outputs[i] != kNoValue;
  return {registry::GetOp(node.op), node.attributes, inputs, outputs};
}

DryRun::~DryRun() = default;

void DryRun::InferShape() {
  // Any input may bring a LoD, and the shapes of the remaining operators may depend on that.
  if (!op_.info().takes_symbols && !(concrete_ && op_.info().row_wise)) return;
  Shapes shapes(stand_ins_, infos_, concrete_);
  bool finished = true;
  try {
    op_.InferShape(shapes);
  } catch (const NotKnown&) {
    finished = false;
  } catch (const Error&) {
    if (op_.info().takes_symbols) throw;
    return;  // It may only be missing a LoD.
  }
  for (size_t i = op_.inputs().size(); i < infos_.size(); ++i) {
    ValueInfo& info = infos_[i];
    info.precision = stand_ins_[i].precision();
    if (concrete_ && finished) info.dims = stand_ins_[i].dims();
    const bool is_list = info.elements && info.rank() <= 1 && info.dims &&
                         info.dims->count() == info.elements->rank();
    if (!is_list) info.elements.reset();
  }
}

}  // namespace lite
