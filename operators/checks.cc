#include "operators/checks.h"

namespace lite::operators {

void ExpectRank(const Tensor* tensor, const char* slot, int rank) {
  LITE_ENSURE(tensor == nullptr || tensor->rank() == rank, slot, " has shape ", tensor->dims(),
              ", but needs rank ", rank);
}

void ExpectMinRank(const Tensor* tensor, const char* slot, int rank) {
  LITE_ENSURE(tensor == nullptr || tensor->rank() >= rank, slot, " has shape ", tensor->dims(),
              ", but needs rank ", rank, " or more");
}

void ExpectDims(const Tensor* tensor, const char* slot, const DDim& dims) {
  LITE_ENSURE(tensor == nullptr || tensor->dims() == dims, slot, " has shape ", tensor->dims(),
              ", but needs ", dims);
}

void ExpectCount(const Tensor* tensor, const char* slot, int64_t count) {
  LITE_ENSURE(tensor == nullptr || tensor->numel() == count, slot, " has ", tensor->numel(),
              " values, but needs ", count);
}

void ExpectIntegers(const Tensor* tensor, const char* slot) {
  LITE_ENSURE(tensor == nullptr || (SetOf(tensor->precision()) & kIntegerTypes) != 0, slot, " is ",
              tensor->precision(), ", but needs an integer type");
}

int64_t OnlyInt(const Tensor& tensor, const char* slot) {
  ExpectCount(&tensor, slot, 1);
  ExpectIntegers(&tensor, slot);
  return tensor.IntAt(0);
}

void ResizeIfWanted(Tensor* tensor, const DDim& dims) {
  if (tensor != nullptr) tensor->Resize(dims);
}

}  // namespace lite::operators
