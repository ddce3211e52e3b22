#include "operators/ragged.h"

#include <algorithm>
#include <numeric>

namespace lite::operators {

int64_t Sequences::longest() const {
  int64_t most = 0;
  for (int64_t i = 0; i < size(); ++i) most = std::max(most, length(i));
  return most;
}

void Sequences::SortLongestFirst(int64_t* order) const {
  std::iota(order, order + size(), 0);
  std::sort(order, order + size(), [&](int64_t a, int64_t b) { return length(a) > length(b); });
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
