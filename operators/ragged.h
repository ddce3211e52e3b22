#pragma once

#include <cstdint>
#include <span>

#include "lite/core/tensor.h"

namespace lite::operators {

// One level of a LoD, read as a list of row ranges.
class Sequences {
 public:
  explicit Sequences(std::span<const uint64_t> offsets) : offsets_(offsets) {}
  // The last level, for a tensor that has been through RequireSequences.
  explicit Sequences(const Tensor& tensor) : offsets_(tensor.lod().back()) {}

  int64_t size() const { return static_cast<int64_t>(offsets_.size()) - 1; }
  int64_t first(int64_t i) const { return static_cast<int64_t>(offsets_[i]); }
  int64_t length(int64_t i) const { return first(i + 1) - first(i); }
  int64_t longest() const;
  // Writes the size() indices of the sequences.
  void SortLongestFirst(int64_t* order) const;

 private:
  std::span<const uint64_t> offsets_;
};

// The last level of the tensor in `slot`. A missing or malformed LoD is an error.
Sequences RequireSequences(const Tensor& tensor, const char* slot);

// Gives `to` all levels of `from` but the last.
void CopyOuterLevels(const Tensor& from, Tensor& to);

// Gives `to` the shape of `from` with another number of rows.
void ResizeRows(const Tensor& from, int64_t rows, Tensor& to);

inline int64_t RowBytes(const Tensor& tensor) {
  return tensor.dims().count(1) * static_cast<int64_t>(SizeOf(tensor.precision()));
}

}  // namespace lite::operators
