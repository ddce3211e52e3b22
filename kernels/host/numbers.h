#pragma once

// Views that read and write tensors of any element type as one wide type, so that a reference
// kernel is compiled once rather than once for each type. They also let a long kernel be stopped.

#include <cstdint>

#include "lite/core/stop.h"
#include "lite/core/tensor.h"
#include "operators/checks.h"

namespace lite::kernels::host {

inline constexpr PrecisionSet kFourBitTypes = SetOf(PRECISION(kInt4), PRECISION(kUInt4));

// Wide is double, int64_t or uint64_t.
template <class Wide>
class Reader {
 public:
  // An absent tensor reads as `otherwise` everywhere.
  explicit Reader(const Tensor* tensor = nullptr, Wide otherwise = 0);
  Wide operator[](int64_t i) const {
    StopNowAndThen(i);
    return load_ != nullptr ? load_(data_, i) : otherwise_;
  }

 private:
  const void* data_ = nullptr;
  Wide (*load_)(const void*, int64_t) = nullptr;
  Wide otherwise_;
};

// A double becomes an integer by rounding towards zero and saturating; a wide integer wraps.
// Elements of 4 bits must be written in order, by one thread.
template <class Wide>
class Writer {
 public:
  // What is written to an absent tensor is dropped.
  explicit Writer(Tensor* tensor);
  void Set(int64_t i, Wide value) const {
    StopNowAndThen(i);
    if (store_ != nullptr) store_(data_, i, value);
  }

 private:
  void* data_ = nullptr;
  void (*store_)(void*, int64_t, Wide) = nullptr;
};

using Reals = Reader<double>;
using RealsOut = Writer<double>;

// Calls `[&]<class Wide>() { ... }` with the wide type that holds every value of `precision`.
template <class Visitor>
void VisitWide(PrecisionType precision, Visitor visitor) {
  if (operators::IsReal(precision)) {
    visitor.template operator()<double>();
  } else if (precision == PRECISION(kUInt64)) {
    visitor.template operator()<uint64_t>();
  } else {
    visitor.template operator()<int64_t>();
  }
}

void ZeroFill(Tensor& tensor);

}  // namespace lite::kernels::host
