#include "lite/core/shapes.h"

#include <functional>

namespace lite {

ValueInfo* Shapes::InfoOf(const Tensor* tensor) const {
  const Tensor* first = stand_ins_.data();
  const std::less<> before;
  if (before(tensor, first) || !before(tensor, first + stand_ins_.size())) return nullptr;
  return &infos_[tensor - first];
}

bool Shapes::HasRank(const Tensor* tensor) const {
  const ValueInfo* info = InfoOf(tensor);
  return concrete_ || info == nullptr || info->dims;
}

SymbolicShape Shapes::Of(const Tensor* tensor) const {
  const ValueInfo* info = InfoOf(tensor);
  if (concrete_ || info == nullptr) return tensor->dims();
  if (!info->dims) throw NotKnown();
  return *info->dims;
}

SymbolicShape Shapes::Of(const Tensor* tensor, int rank) const {
  return HasRank(tensor) ? Of(tensor) : SymbolicShape::Unknown(rank);
}

const Tensor* Shapes::Values(const Tensor* input) const {
  if (!HasValues(input)) throw NotKnown();
  return input;
}

SymbolicShape Shapes::SizesIn(const Tensor* input) const {
  const ValueInfo* info = InfoOf(input);
  if (info == nullptr) return input->ToDims();
  return info->elements ? *info->elements : SymbolicShape::Unknown(Of(input).count().number());
}

void Shapes::Set(Tensor* output, const SymbolicShape& shape) {
  if (output == nullptr) return;
  // Resize refuses a negative size, and too many elements.
  if (shape.IsStatic() || concrete_) output->Resize(shape.numbers());
  for (const SymbolicSize size : shape) {
    LITE_ENSURE(size.number_or(0) >= 0, "shape ", shape, " has a negative size");
  }
  if (ValueInfo* info = InfoOf(output)) info->dims = shape;
}

void Shapes::SetLike(Tensor* output, const Tensor* input) {
  if (concrete_ && output != nullptr) {
    output->Resize(input->dims());
  } else if (HasRank(input)) {
    Set(output, Of(input));
  }
}

void Shapes::SetRank(Tensor* output, int rank) {
  if (!concrete_) Set(output, SymbolicShape::Unknown(rank));
}

std::optional<SymbolicShape> Shapes::Elements(const Tensor* input) const {
  if (stand_ins_.empty()) return std::nullopt;
  const ValueInfo* info = InfoOf(input);
  return info != nullptr ? info->elements : ValueInfo::Of(*input).elements;
}

void Shapes::SetElements(Tensor* output, const std::optional<SymbolicShape>& elements) {
  if (ValueInfo* info = InfoOf(output)) info->elements = elements;
}

}  // namespace lite
