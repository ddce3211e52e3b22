#include "lite/core/operator.h"

#include <algorithm>
#include <cstring>

#include "lite/core/names.h"

namespace lite {
namespace {

template <class Pointer>
void BindSlots(const std::vector<Slot>& slots, const std::vector<Pointer>& tensors,
               const char* side) {
  LITE_ENSURE(tensors.size() <= slots.size() || (!slots.empty() && slots.back().variadic), "has ",
              tensors.size(), " ", side, "s, but takes at most ", slots.size());
  for (size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = slots[i];
    bool complete = i < tensors.size() && tensors[i] != nullptr;
    if (slot.variadic) {
      auto& list = *static_cast<std::vector<Pointer>*>(slot.member);
      list.assign(tensors.begin() + std::min(i, tensors.size()), tensors.end());
      LITE_ENSURE(std::ranges::count(list, nullptr) == 0, side, " list ", slot.name, " has a gap");
    } else {
      *static_cast<Pointer*>(slot.member) = complete ? tensors[i] : nullptr;
    }
    LITE_ENSURE(complete || slot.optional, side, " ", slot.name, " is missing");
  }
}

// Row i of the output comes from row i of the inputs, so it belongs to the same sequence.
void InheritLoD(const std::vector<const Tensor*>& inputs, Tensor& output) {
  if (!output.lod().empty() || output.rank() == 0) return;
  for (const Tensor* input : inputs) {
    if (input != nullptr && !input->lod().empty() && input->dims()[0] == output.dims()[0]) {
      output.set_lod(input->lod());
      return;
    }
  }
}

}  // namespace

Operator::Operator(const OpInfo& info, const Attributes& attributes)
    : info_(&info), param_(info.create(), info.destroy) {
  info.describe(param_.get(), fields_);
  if (info.elementwise) fields_.MakeInputsOverwritable();
  if (attributes.empty()) return;
  std::vector<std::string_view> names;
  names.reserve(fields_.attrs().size());
  for (const AttrField& field : fields_.attrs()) names.push_back(field.name);
  for (const auto& [name, value] : attributes) {
    const AttrField& field = fields_.attrs()[IndexOfName(names, name, "attribute")];
    try {
      field.Store(value);
    } catch (const Error& error) {
      throw error.In(StrCat("attribute ", name));
    }
  }
}

Operator::~Operator() = default;

void Operator::Bind(std::span<const Tensor* const> inputs, std::span<Tensor* const> outputs) {
  inputs_.assign(inputs.begin(), inputs.end());
  outputs_.assign(outputs.begin(), outputs.end());
  BindSlots(fields_.inputs(), inputs_, "input");
  BindSlots(fields_.outputs(), outputs_, "output");
  for (Tensor* output : outputs_) {
    if (output != nullptr) output->MarkAsOutput();
  }
}

void Operator::InferShape(Shapes& shapes) {
  const bool has_first = !inputs_.empty() && inputs_[0] != nullptr;
  for (Tensor* output : outputs_) {
    if (output == nullptr) continue;
    output->set_precision(has_first ? inputs_[0]->precision() : PRECISION(kFloat));
    output->mutable_lod()->clear();
  }
  info_->infer_shape(param_.get(), shapes);
}

void Operator::InferShape() {
  Shapes shapes;
  InferShape(shapes);
  for (const Tensor* output : outputs_) {
    LITE_ENSURE(
        output == nullptr || output->precision() != PRECISION(kAny) || info_->data_dependent,
        "an output has no element type");
  }
  if (!info_->row_wise) return;
  for (Tensor* output : outputs_) {
    if (output != nullptr) InheritLoD(inputs_, *output);
  }
}

[[gnu::visibility("default")]] double Operator::Flops() const {
  if (info_->flops != nullptr) return info_->flops(param_.get());
  double elements = 0;
  for (const Tensor* output : outputs_) {
    if (output != nullptr) elements += static_cast<double>(output->numel());
  }
  return elements;
}

int Operator::WeightAxis(int rank) const {
  return info_->weight_axis != nullptr ? info_->weight_axis(param_.get(), rank) : -1;
}

std::optional<PrecisionForm> Operator::FloatForm(const Attributes& given) const {
  return info_->float_form != nullptr ? info_->float_form(param_.get(), given) : std::nullopt;
}

std::string Operator::DescribeInputs() const {
  constexpr size_t kMaxDescribed = 32;
  std::string text;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (i == kMaxDescribed) return StrCat(text, " and ", inputs_.size() - i, " more");
    if (inputs_[i] == nullptr) continue;
    text += StrCat(text.empty() ? "" : ", ", SlotAt(fields_.inputs(), i).name, " ", *inputs_[i]);
  }
  return text;
}

[[gnu::visibility("default")]] void* Operator::ParamOfType(const std::type_info& type) const {
  // By name too: each instruction set's copy of a plugin's file has its own copy of a local type.
  const std::type_info& own = *info_->param_type;
  LITE_ENSURE(type == own || std::strcmp(type.name(), own.name()) == 0, "the Param of ",
              info_->name, " is ", TypeName(own), ", but a kernel asked for ", TypeName(type));
  return param_.get();
}

}  // namespace lite
