#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "lite/core/error.h"

namespace lite {

inline constexpr size_t kMaxRank = 8;

// One integer per axis, stored inline: a shape, strides, or a position. More than kMaxRank is an
// error. Only a model's declared shapes hold -1, for a size that is not fixed.
class DDim {
 public:
  using value_type = int64_t;

  DDim() = default;
  DDim(std::initializer_list<int64_t> values);
  DDim(std::span<const int64_t> values);     // NOLINT(*-explicit-*)
  DDim(const std::vector<int64_t>& values);  // NOLINT(*-explicit-*)
  static DDim Filled(size_t rank, int64_t value);

  size_t size() const { return size_; }
  int rank() const { return static_cast<int>(size_); }
  bool empty() const { return size_ == 0; }

  int64_t operator[](size_t axis) const { return values_[axis]; }
  int64_t& operator[](size_t axis) { return values_[axis]; }
  int64_t back() const { return values_[size_ - 1]; }
  int64_t& back() { return values_[size_ - 1]; }
  const int64_t* data() const { return values_.data(); }
  int64_t* data() { return values_.data(); }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + size_; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return values_.data() + size_; }

  void push_back(int64_t value);
  void pop_back() { --size_; }
  void Append(std::span<const int64_t> values);

  // Axes [first, last); `last` is clamped to the rank.
  DDim Slice(size_t first, size_t last = kMaxRank) const;
  // The product over axes [first, last). Overflow is an error.
  int64_t count(size_t first, size_t last = kMaxRank) const;
  int64_t production() const { return count(0); }
  std::vector<int64_t> Vectorize() const { return {begin(), end()}; }

  // Paddle-Lite's members.
  void ConstructFrom(const std::vector<int64_t>& values) { *this = values; }
  DDim Flatten2D(size_t first_column_axis) const {
    return {count(0, first_column_axis), count(first_column_axis)};
  }
  std::string repr() const { return StrCat(*this); }
  template <class Char>
  friend std::basic_ostream<Char>& operator<<(std::basic_ostream<Char>& out, const DDim& dims) {
    return out << dims.repr();
  }

  bool operator==(const DDim& other) const;

 private:
  std::array<int64_t, kMaxRank> values_{};
  size_t size_ = 0;
};

using DDimLite = DDim;

// Size arithmetic for shape inference. Overflow is an error.
int64_t CheckedAdd(int64_t a, int64_t b);
int64_t CheckedMul(int64_t a, int64_t b);

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// Maps an axis in [-rank, rank) to [0, rank). Any other is an error.
int NormalizeAxis(int64_t axis, int rank);

// NumPy's broadcasting. Shapes that do not fit are an error.
DDim BroadcastDims(const DDim& a, const DDim& b);

DDim RowMajorStrides(const DDim& dims);

// Steps `index` through `dims` in row-major order; returns false on wrapping round to zero.
bool NextIndex(DDim& index, const DDim& dims);

// The offset of `index` under `strides`.
int64_t Dot(const DDim& index, const DDim& strides);

}  // namespace lite
