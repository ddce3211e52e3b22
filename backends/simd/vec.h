#pragma once

// Vec holds kLanes floats. Each target provides:
//
//   Splat, + - * /, Sqrt
//   Fma(a, b, c)             a * b + c, fused where the CPU can
//   Min(a, b), Max(a, b)     a NaN in b comes through; `a` must not be NaN
//   MaxSkippingNan(a, b)     a NaN in a gives b
//   MaxKeepingNan(a, b)      a NaN in either comes through
//   IfLess(a, b, yes, no)    a < b ? yes : no, lane by lane
//   Accumulate, and AccumulateLane over a Quad, for register tiles
//
// The rest is built on those here. Nothing needs alignment, and nothing reads or writes past the
// floats that it is given.

#include <cstdint>
#include <type_traits>
#include <utility>

#if defined(__x86_64__)
#include "backends/x86/vec.h"
#else
#include "backends/arm/vec.h"
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

using NativeVec = decltype(Vec::v);
// The same lanes as integers, with the compiler's own operators.
using IntVec = int32_t __attribute__((vector_size(4 * kLanes)));

// Calls body(i) for i in [0, kCount), where i is a constant expression. Arrays of Vec that are
// indexed only this way stay in registers, in a function that is marked [[gnu::flatten]].
template <int kCount, class Body>
void Unroll(const Body& body) {
  if constexpr (kCount > 0) {
    Unroll<kCount - 1>(body);
    body(std::integral_constant<int, kCount - 1>());
  }
}

// The alignment belongs to the alias: Clang ignores one that follows the type.
inline Vec Load(const float* from) {
  using Unaligned [[gnu::aligned(4)]] = float __attribute__((vector_size(4 * kLanes)));
  return {*reinterpret_cast<const Unaligned*>(from)};
}

inline void Store(float* to, Vec a) {
  using Unaligned [[gnu::aligned(4)]] = float __attribute__((vector_size(4 * kLanes)));
  *reinterpret_cast<Unaligned*>(to) = a.v;
}

// Copies count <= kLanes floats in pieces of a fixed size, which needs no call and no loop.
template <int kPiece = kLanes>
inline void CopyFew(const float* from, float* to, int64_t count) {
  if ((count & kPiece) != 0) {
    __builtin_memcpy(to, from, kPiece * sizeof(float));
    if constexpr (kPiece == kLanes) return;
    from += kPiece;
    to += kPiece;
  }
  if constexpr (kPiece > 1) CopyFew<kPiece / 2>(from, to, count);
}

// The first `count` <= kLanes lanes; the others are `fill`. Slow: prefer Overlapped.
inline Vec LoadPartial(const float* from, int64_t count, float fill = 0) {
  float lanes[kLanes];
  Store(lanes, Splat(fill));
  CopyFew(from, lanes, count);
  return Load(lanes);
}

inline void StorePartial(float* to, Vec a, int64_t count) {
  float lanes[kLanes];
  Store(lanes, a);
  CopyFew(lanes, to, count);
}

inline IntVec Bits(Vec a) { return reinterpret_cast<IntVec>(a.v); }
inline Vec FromBits(IntVec bits) { return {reinterpret_cast<NativeVec>(bits)}; }

inline Vec operator-(Vec a) { return FromBits(Bits(a) ^ INT32_MIN); }
inline Vec Abs(Vec a) { return FromBits(Bits(a) & INT32_MAX); }
// `magnitude`, which is not negative, with the sign of `sign`.
inline Vec WithSign(Vec magnitude, Vec sign) {
  return FromBits(Bits(magnitude) | (Bits(sign) & INT32_MIN));
}
// NaN stays NaN.
inline Vec Clamp(Vec x, Vec low, Vec high) { return Min(high, Max(low, x)); }

// Lane i is lane kPick(i) of a followed by b.
template <auto kPick, int... kLane>
Vec Shuffle(Vec a, Vec b, std::integer_sequence<int, kLane...> /*lanes*/) {
  return {__builtin_shufflevector(a.v, b.v, kPick(kLane)...)};
}
template <auto kPick>
Vec Shuffle(Vec a, Vec b) {
  return Shuffle<kPick>(a, b, std::make_integer_sequence<int, kLanes>());
}

template <int kHalf>
constexpr int ZipLane(int i) {
  return kHalf * kLanes / 2 + i / 2 + i % 2 * kLanes;
}
template <int kParity>
constexpr int UnzipLane(int i) {
  return 2 * i + kParity;
}
template <int kDistance>
constexpr int PartnerLane(int i) {
  return i ^ kDistance;
}

// The first (0) or second (1) half of a0 b0 a1 b1 ...
template <int kHalf>
Vec Zip(Vec a, Vec b) {
  return Shuffle<ZipLane<kHalf>>(a, b);
}
// The even (0) or odd (1) lanes of a followed by b.
template <int kParity>
Vec Unzip(Vec a, Vec b) {
#if LITE_ISA_LANES == 8
  // Two instructions, where GCC finds six.
  constexpr int k = kParity;
  using Pairs = double __attribute__((vector_size(32)));
  const auto pairs = reinterpret_cast<Pairs>(
      __builtin_shufflevector(a.v, b.v, k, k + 2, k + 8, k + 10, k + 4, k + 6, k + 12, k + 14));
  return {reinterpret_cast<NativeVec>(__builtin_shufflevector(pairs, pairs, 0, 2, 1, 3))};
#else
  return Shuffle<UnzipLane<kParity>>(a, b);
#endif
}

template <int kDistance = kLanes / 2>
float ReduceSum(Vec a) {
  if constexpr (kDistance == 0) {
    return a.v[0];
  } else {
    return ReduceSum<kDistance / 2>(a + Shuffle<PartnerLane<kDistance>>(a, a));
  }
}

template <int kDistance = kLanes / 2>
float ReduceMax(Vec a) {
  if constexpr (kDistance == 0) {
    return a.v[0];
  } else {
    return ReduceMax<kDistance / 2>(Max(a, Shuffle<PartnerLane<kDistance>>(a, a)));
  }
}

// In each four lanes: two of a's and then two of b's, the even ones or the odd.
template <int kParity>
constexpr int PairLane(int i) {
  return i / 4 * 4 + i % 2 * 2 + kParity + (i % 4 < 2 ? 0 : kLanes);
}

// Lane i is the sum of the lanes of v[i % 4].
inline Vec SumsOfFour(const Vec* v) {
  const auto pairs = [](Vec a, Vec b) {
    return Shuffle<PairLane<0>>(a, b) + Shuffle<PairLane<1>>(a, b);
  };
  Vec sums = pairs(pairs(v[0], v[1]), pairs(v[2], v[3]));
  Unroll<kLanes / 8>([&](auto step) {
    sums = sums + Shuffle<PartnerLane<(4 << decltype(step)::value)>>(sums, sums);
  });
  return sums;
}

// out[i] = f(in[i]...) over `count` floats, where f takes and gives vectors. `out` may be one of
// the inputs.
template <class Function, class... Inputs>
[[gnu::always_inline]] inline void Map(int64_t count, float* out, const Function& f,
                                       const Inputs*... in) {
  if (count < kLanes) {
    StorePartial(out, f(LoadPartial(in, count)...), count);
    return;
  }
  const Vec last = f(Load(in + count - kLanes)...);
  for (int64_t i = 0; i < count - kLanes; i += kLanes) Store(out + i, f(Load(in + i)...));
  Store(out + count - kLanes, last);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
