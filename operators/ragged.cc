#include "operators/ragged.h"

#include <algorithm>

namespace lite::operators {

int64_t Sequences::longest() const {
  int64_t most = 0;
  for (int64_t i = 0; i < size(); ++i) most = std::max(most, length(i));
  return most;
}

Sequences RequireSequences(const Tensor& tensor, const char* slot) {
  LITE_ENSURE(!tensor.lod().empty() && tensor.rank() > 0, slot,
              " has no LoD; give the model's input one, to say which rows form each sequence");
  try {
    tensor.lod().Validate(tensor.dims()[0]);
  } catch (const Error& error) {
    throw error.In(slot);
  }
  return Sequences(tensor);
}

void CopyOuterLevels(const Tensor& from, Tensor& to) {
  for (size_t level = 0; level + 1 < from.lod().size(); ++level) {
    to.mutable_lod()->AddLevel() = from.lod()[level];
  }
}

void ResizeRows(const Tensor& from, int64_t rows, Tensor& to) {
  DDim dims = from.dims();
  dims[0] = rows;
  to.Resize(dims);
}

}  // namespace lite::operators
