#pragma once

// What each target provides for 8-bit data:
//
//   LoadBytes(from)          kLanes of int8_t or uint8_t, as floats
//   LoadShorts(from, flip)   kPairLanes bytes XOR `flip`, as signed 16-bit numbers
//   PackBytes(a, b, c, d)    floats of at most 255, rounded to bytes; a negative one gives 0
//   WideDot, and where there are such instructions PairedDot, ByteDot and MatrixDot
//
// A Dot adds the exact products of kStepBytes of a row's Operands and as many of each of kLanes
// columns to the lanes of a sum. In its Weights, kLaneBytes of each column take turns.

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/simd/quantize.h"
#include "backends/simd/vec.h"

namespace lite::simd::inline LITE_ISA {
// As many bytes as a Vec. Sums that may wrap round are done in the first.
using WordVec = uint32_t __attribute__((vector_size(4 * kLanes)));
using ShortVec = int16_t __attribute__((vector_size(4 * kLanes)));
using ByteVec = uint8_t __attribute__((vector_size(4 * kLanes)));
}  // namespace lite::simd::inline LITE_ISA

#if defined(__x86_64__)
#include "backends/x86/integer.h"
#else
#include "backends/arm/integer.h"
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// The first `count` of kPairLanes bytes. Slow unless that is all of them.
template <class Byte>
inline void LoadPair(const Byte* from, int64_t count, Vec& a, Vec& b) {
  Byte few[kPairLanes];
  if (count < kPairLanes) [[unlikely]] {
    std::memset(few, 0, sizeof(few));
    from = static_cast<const Byte*>(std::memcpy(few, from, count));
  }
  a = LoadBytes(from);
  b = LoadBytes(from + kLanes);
}

inline Vec ToFloats(IntVec a) { return {__builtin_convertvector(a, NativeVec)}; }

// Turns floats into the bytes of a ByteRange.
class ByteClamp {
 public:
  explicit ByteClamp(const ByteRange& range)
      : high_(Splat(range.high)), low_(ByteVec{} + range.low), flip_(ByteVec{} + range.flip) {}

  ByteVec operator()(Vec a, Vec b, Vec c, Vec d) const {
    const ByteVec bytes = PackBytes(Min(high_, a), Min(high_, b), Min(high_, c), Min(high_, d));
    return (bytes > low_ ? bytes : low_) ^ flip_;
  }

 private:
  Vec high_;
  ByteVec low_;
  ByteVec flip_;
};

template <int kFirst, int... kLane>
void StoreHalf(uint8_t* to, ByteVec bytes, std::integer_sequence<int, kLane...> /*lanes*/) {
  const auto words = reinterpret_cast<IntVec>(bytes);
  const auto half = __builtin_shufflevector(words, words, (kFirst + kLane)...);
  std::memcpy(to, &half, kPairLanes);
}

// A Requantizer's work on kPairLanes channels, for sums that are still in registers.
class PairWriter {
 public:
  PairWriter(const float* scale, const float* shift, const ByteRange& range)
      : scale_{Load(scale), Load(scale + kLanes)},
        shift_{Load(shift), Load(shift + kLanes)},
        clamp_(range) {}
  PairWriter(float scale, float shift, const ByteRange& range)
      : scale_{Splat(scale), Splat(scale)}, shift_{Splat(shift), Splat(shift)}, clamp_(range) {}

  Vec Map(Vec sum, int half) const { return Fma(sum, scale_[half], shift_[half]); }

  // Writes the row (a, b) to `first` and the row (c, d) to `second`.
  void Write(Vec a, Vec b, Vec c, Vec d, uint8_t* first, uint8_t* second) const {
    const ByteVec bytes = clamp_(Map(a, 0), Map(b, 1), Map(c, 0), Map(d, 1));
    StoreHalf<0>(first, bytes, std::make_integer_sequence<int, kLanes / 2>());
    StoreHalf<kLanes / 2>(second, bytes, std::make_integer_sequence<int, kLanes / 2>());
  }

  // Writes kRows rows, of which sum(row, half) gives the vectors.
  template <int kRows, class Sum>
  void WriteRows(const Sum& sum, uint8_t* out, ptrdiff_t pitch) const {
    Unroll<(kRows + 1) / 2>([&](auto pair) {
      constexpr int kUpper = 2 * decltype(pair)::value;
      constexpr int kLower = std::min(kUpper + 1, kRows - 1);
      Write(sum(kUpper, 0), sum(kUpper, 1), sum(kLower, 0), sum(kLower, 1), out,
            out + (kLower - kUpper) * pitch);
      out += 2 * pitch;
    });
  }

 private:
  Vec scale_[2];
  Vec shift_[2];
  ByteClamp clamp_;
};

// Calls body(bytes) with a pointer of the type that they have.
template <class Body>
inline void WithType(const QuantizedIn& x, const Body& body) {
  if (x.coding.is_signed) {
    body(reinterpret_cast<const int8_t*>(x.data));
  } else {
    body(x.data);
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
