#pragma once

// Sizes and shapes as they are known ahead of a run, when a batch or a length may still be open.

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "lite/core/dims.h"
#include "lite/core/error.h"

namespace lite {

// Thrown on asking for what only a run can tell. It ends an InferShape without failing the node.
class NotKnown : public Error {
 public:
  NotKnown();
};

// A number, or a symbol: a size that is not known yet, but is the same wherever it appears.
class SymbolicSize {
 public:
  constexpr SymbolicSize(int64_t number = 0) : value_(number) {}  // NOLINT(*-explicit-*)
  // A symbol that differs from all others.
  static SymbolicSize Unknown(bool positive = false);

  bool is_number() const { return kind_ == Kind::kNumber; }
  int64_t number() const;  // Throws NotKnown for a symbol.
  int64_t number_or(int64_t otherwise) const { return is_number() ? value_ : otherwise; }
  // Whether it is above zero in every run.
  bool IsPositive() const { return is_number() ? value_ > 0 : kind_ == Kind::kPositiveSymbol; }

  // Whether the two are equal in every run. So != means only that they may differ: to check an
  // input, use MayEqual.
  friend bool operator==(const SymbolicSize&, const SymbolicSize&) = default;

 private:
  enum class Kind : uint8_t { kNumber, kSymbol, kPositiveSymbol };
  friend SymbolicSize BetterKnown(SymbolicSize a, SymbolicSize b);

  int64_t value_;  // The number, or the symbol's serial number.
  Kind kind_ = Kind::kNumber;
};

// False only for two numbers that differ.
inline bool MayEqual(SymbolicSize a, SymbolicSize b) {
  return a == b || !a.is_number() || !b.is_number();
}
// Of two sizes that must be equal: a number, or else the older symbol.
SymbolicSize BetterKnown(SymbolicSize a, SymbolicSize b);

// Overflow is an error. Unless it is plainly one of the operands, a result that depends on a symbol
// is a new symbol.
SymbolicSize operator+(SymbolicSize a, SymbolicSize b);
SymbolicSize operator-(SymbolicSize a, SymbolicSize b);
SymbolicSize operator*(SymbolicSize a, SymbolicSize b);
SymbolicSize operator/(SymbolicSize a, int64_t divisor);  // Rounds towards zero.

std::string ToString(SymbolicSize size);  // "?" for a symbol.

// One SymbolicSize for each axis, stored inline. More than kMaxRank is an error.
class SymbolicShape {
 public:
  SymbolicShape() = default;
  SymbolicShape(std::initializer_list<SymbolicSize> sizes);
  SymbolicShape(const DDim& dims);  // NOLINT(*-explicit-*)
  // A new symbol for each axis.
  static SymbolicShape Unknown(int64_t rank, bool positive = false);

  size_t size() const { return size_; }
  int rank() const { return static_cast<int>(size_); }
  bool empty() const { return size_ == 0; }

  SymbolicSize operator[](size_t axis) const { return sizes_[axis]; }
  SymbolicSize& operator[](size_t axis) { return sizes_[axis]; }
  SymbolicSize back() const { return sizes_[size_ - 1]; }
  const SymbolicSize* begin() const { return sizes_.data(); }
  const SymbolicSize* end() const { return sizes_.data() + size_; }
  SymbolicSize* begin() { return sizes_.data(); }
  SymbolicSize* end() { return sizes_.data() + size_; }

  void push_back(SymbolicSize size);
  void Append(const SymbolicShape& other);

  // Axes [first, last); `last` is clamped to the rank.
  SymbolicShape Slice(size_t first, size_t last = kMaxRank) const;
  // The product over axes [first, last).
  SymbolicSize count(size_t first = 0, size_t last = kMaxRank) const;

  bool IsStatic() const;  // Has no symbol.
  DDim numbers() const;   // Throws NotKnown unless it is static.

  bool operator==(const SymbolicShape& other) const;

 private:
  std::array<SymbolicSize, kMaxRank> sizes_{};
  size_t size_ = 0;
};

bool MayEqual(const SymbolicShape& a, const SymbolicShape& b);

// NumPy's broadcasting. Shapes that are seen not to fit are an error.
SymbolicShape Broadcast(const SymbolicShape& a, const SymbolicShape& b);

}  // namespace lite
