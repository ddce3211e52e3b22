#include "lite/core/dims.h"

#include <algorithm>

#include "lite/core/error.h"

namespace lite {

DDim::DDim(std::initializer_list<int64_t> values) { Append({values.begin(), values.size()}); }

DDim::DDim(std::span<const int64_t> values) { Append(values); }

DDim::DDim(const std::vector<int64_t>& values) { Append(values); }

DDim DDim::Filled(size_t rank, int64_t value) {
  DDim dims;
  for (size_t i = 0; i < rank; ++i) dims.push_back(value);
  return dims;
}

void DDim::push_back(int64_t value) {
  if (size_ == kMaxRank) LITE_THROW(kLimit, "a rank is above the limit max_rank of ", kMaxRank);
  values_[size_++] = value;
}

void DDim::Append(std::span<const int64_t> values) {
  for (const int64_t value : values) push_back(value);
}

DDim DDim::Slice(size_t first, size_t last) const {
  DDim slice;
  for (size_t i = first; i < std::min(last, size_); ++i) slice.values_[slice.size_++] = values_[i];
  return slice;
}

int64_t DDim::count(size_t first, size_t last) const {
  int64_t product = 1;
  for (size_t i = first; i < std::min(last, size_); ++i) product = CheckedMul(product, values_[i]);
  return product;
}

bool DDim::operator==(const DDim& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  LITE_ENSURE(!__builtin_add_overflow(a, b, &sum), "size ", a, " + ", b, " overflows");
  return sum;
}

int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  LITE_ENSURE(!__builtin_mul_overflow(a, b, &product), "size ", a, " * ", b, " overflows");
  return product;
}

int NormalizeAxis(int64_t axis, int rank) {
  LITE_ENSURE(axis >= -rank && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

DDim BroadcastDims(const DDim& a, const DDim& b) {
  const bool a_is_longer = a.size() >= b.size();
  DDim result = a_is_longer ? a : b;
  const DDim& shorter = a_is_longer ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = result[result.size() - shorter.size() + i];
    if (size == 1) size = shorter[i];
    LITE_ENSURE(shorter[i] == size || shorter[i] == 1, "shapes ", a, " and ", b,
                " cannot be broadcast together");
  }
  return result;
}

DDim RowMajorStrides(const DDim& dims) {
  DDim strides = dims;
  int64_t stride = 1;
  for (size_t i = dims.size(); i-- > 0;) {
    strides[i] = stride;
    stride = CheckedMul(stride, dims[i]);
  }
  return strides;
}

bool NextIndex(DDim& index, const DDim& dims) {
  for (size_t i = dims.size(); i-- > 0;) {
    if (++index[i] < dims[i]) return true;
    index[i] = 0;
  }
  return false;
}

int64_t Dot(const DDim& index, const DDim& strides) {
  int64_t offset = 0;
  for (size_t i = 0; i < index.size(); ++i) offset += index[i] * strides[i];
  return offset;
}

}  // namespace lite
