#include "lite/core/symbolic_shape.h"

#include <algorithm>
#include <atomic>

namespace lite {

NotKnown::NotKnown() : Error(ErrorCode::kInvalid, "a size or value is not known before a run") {}

SymbolicSize SymbolicSize::Unknown(bool positive) {
  static std::atomic<int64_t> symbols = 0;
  SymbolicSize symbol(++symbols);
  symbol.kind_ = positive ? Kind::kPositiveSymbol : Kind::kSymbol;
  return symbol;
}

int64_t SymbolicSize::number() const {
  if (!is_number()) throw NotKnown();
  return value_;
}

SymbolicSize BetterKnown(SymbolicSize a, SymbolicSize b) {
  return a.is_number() || (!b.is_number() && a.value_ < b.value_) ? a : b;
}

SymbolicSize operator+(SymbolicSize a, SymbolicSize b) {
  if (a.is_number() && b.is_number()) return CheckedAdd(a.number(), b.number());
  if (a == 0 || b == 0) return a == 0 ? b : a;
  return SymbolicSize::Unknown();
}

SymbolicSize operator-(SymbolicSize a, SymbolicSize b) { return a + b * -1; }

SymbolicSize operator*(SymbolicSize a, SymbolicSize b) {
  if (a.is_number() && b.is_number()) return CheckedMul(a.number(), b.number());
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return SymbolicSize::Unknown();
}

SymbolicSize operator/(SymbolicSize a, int64_t divisor) {
  LITE_ENSURE(divisor > 0, "cannot divide a size by ", divisor);
  if (divisor == 1) return a;
  return a.is_number() ? SymbolicSize(a.number() / divisor) : SymbolicSize::Unknown();
}

std::string ToString(SymbolicSize size) { return size.is_number() ? StrCat(size.number()) : "?"; }

SymbolicShape::SymbolicShape(std::initializer_list<SymbolicSize> sizes) {
  for (const SymbolicSize size : sizes) push_back(size);
}

SymbolicShape::SymbolicShape(const DDim& dims) : size_(dims.size()) {
  std::ranges::copy(dims, sizes_.begin());
}

SymbolicShape SymbolicShape::Unknown(int64_t rank, bool positive) {
  SymbolicShape shape;
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(SymbolicSize::Unknown(positive));
  return shape;
}

void SymbolicShape::push_back(SymbolicSize size) {
  if (size_ == kMaxRank) LITE_THROW(kLimit, "a rank is above the limit max_rank of ", kMaxRank);
  sizes_[size_++] = size;
}

void SymbolicShape::Append(const SymbolicShape& other) {
  for (const SymbolicSize size : other) push_back(size);
}

SymbolicShape SymbolicShape::Slice(size_t first, size_t last) const {
  SymbolicShape slice;
  for (size_t i = first; i < std::min(last, size_); ++i) slice.sizes_[slice.size_++] = sizes_[i];
  return slice;
}

SymbolicSize SymbolicShape::count(size_t first, size_t last) const {
  SymbolicSize product = 1;
  for (size_t i = first; i < std::min(last, size_); ++i) product = product * sizes_[i];
  return product;
}

bool SymbolicShape::IsStatic() const {
  return std::ranges::all_of(*this, &SymbolicSize::is_number);
}

DDim SymbolicShape::numbers() const {
  DDim dims;
  for (const SymbolicSize size : *this) dims.push_back(size.number());
  return dims;
}

bool SymbolicShape::operator==(const SymbolicShape& other) const {
  return std::ranges::equal(*this, other);
}

bool MayEqual(const SymbolicShape& a, const SymbolicShape& b) {
  return std::ranges::equal(a, b, [](SymbolicSize x, SymbolicSize y) { return MayEqual(x, y); });
}

SymbolicShape Broadcast(const SymbolicShape& a, const SymbolicShape& b) {
  const bool a_is_longer = a.size() >= b.size();
  SymbolicShape result = a_is_longer ? a : b;
  const SymbolicShape& shorter = a_is_longer ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    SymbolicSize& size = result[result.size() - shorter.size() + i];
    const SymbolicSize other = shorter[i];
    if (other == 1 || other == size) continue;
    LITE_ENSURE(size == 1 || MayEqual(size, other), "shapes ", a, " and ", b,
                " cannot be broadcast together");
    // Either of two symbols may turn out to be 1.
    if (size == 1 || other.is_number()) {
      size = other;
    } else if (!size.is_number()) {
      size = SymbolicSize::Unknown(size.IsPositive() && other.IsPositive());
    }
  }
  return result;
}

}  // namespace lite
