#include "backends/simd/fold.h"

#include <algorithm>
#include <limits>

#include "backends/simd/element_loop.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

template <Folding kFolding, class T, class Total>
struct AxisFolder {
  static constexpr Total Start() {
    using Range = std::numeric_limits<Total>;
    if (kFolding == Folding::kMin) return Range::has_infinity ? Range::infinity() : Range::max();
    if (kFolding == Folding::kMax) return Range::has_infinity ? -Range::infinity() : Range::min();
    return kFolding == Folding::kProduct ? 1 : 0;
  }

  static Total Join(Total a, Total b) {
    if constexpr (kFolding >= Folding::kMax) return ExtremeOf < kFolding == Folding::kMax > (a, b);
    return static_cast<Total>(kFolding == Folding::kProduct ? a * b : a + b);
  }

  static Total Take(Total total, Total x) {
    if constexpr (kFolding == Folding::kMagnitudes) return total + __builtin_fabs(x);
    if constexpr (kFolding == Folding::kSquares) return total + x * x;
    return Join(total, x);
  }

  [[gnu::noinline, gnu::flatten]] static void Columns(const T* in, int64_t rows, int64_t width,
                                                      Total* totals) {
    ForEachElement(width, [=](int64_t i) { totals[i] = Start(); });
    for (int64_t row = 0; row < rows; ++row, in += width)
      ForEachElement(width, [=](int64_t i) { totals[i] = Take(totals[i], in[i]); });
  }

  static void Run(const void* from, int64_t outer, int64_t size, int64_t inner, void* to) {
    const auto* in = static_cast<const T*>(from);
    auto* out = static_cast<Total*>(to);
    if (inner == 1 && size <= 4) {  // The channels of a pixel, or a point's coordinates.
      for (int64_t row = 0; row < outer; ++row, in += size) {
        Total total = Start();
#pragma GCC unroll 4
        for (int64_t i = 0; i < size; ++i) total = Take(total, in[i]);
        out[row] = total;
      }
      return;
    }
    // Rows that are narrower than a block are folded a group at a time, as one wide row.
    const int64_t group = size >= 2 * kElementBlock ? kElementBlock : 0;
    const int64_t wide_rows = group == 0 ? 0 : size / group;
    Total partial[kElementBlock * kElementBlock];
    for (; outer > 0; --outer, in += size * inner, out += inner) {
      if (inner >= kElementBlock) {
        Columns(in, size, inner, out);
        continue;
      }
      if (group != 0) Columns(in, wide_rows, group * inner, partial);
      for (int64_t column = 0; column < inner; ++column) {
        Total total = Start();
        for (int64_t i = 0; i < group; ++i) total = Join(total, partial[i * inner + column]);
        for (int64_t i = wide_rows * group; i < size; ++i)
          total = Take(total, in[i * inner + column]);
        out[column] = total;
      }
    }
  }
};

template <class T, class Total>
[[gnu::flatten]] void RunningSums(const RunningSum& sum, const void* from, int64_t outer,
                                  void* to) {
  constexpr int64_t kStrip = 512;
  const auto [size, inner, exclusive, reverse] = sum;
  const int64_t step = reverse ? -inner : inner;
  // An exclusive sum is the inclusive one, written a step later.
  const int64_t lag = exclusive ? step : 0;
  const int64_t steps = exclusive ? size - 1 : size;
  for (int64_t block = 0; block < outer; ++block) {
    const int64_t start = (block * size + (reverse ? size - 1 : 0)) * inner;
    const T* in = static_cast<const T*>(from) + start;
    T* out = static_cast<T*>(to) + start;
    if (exclusive) std::fill_n(out, inner, 0);
    if (inner == 1) {
      Total total = 0;
      for (int64_t i = 0; i < steps; ++i)
        out[i * step + lag] = static_cast<T>(total += in[i * step]);
      continue;
    }
    for (int64_t first = 0; first < inner; first += kStrip) {
      const int64_t width = std::min(kStrip, inner - first);
      Total totals[kStrip];
      std::fill_n(totals, width, 0);
      for (int64_t i = 0; i < steps; ++i) {
        const T* x = in + i * step + first;
        T* y = out + i * step + lag + first;
        ForEachElement(width, [&](int64_t c) { y[c] = static_cast<T>(totals[c] += x[c]); });
      }
    }
  }
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {
namespace {

template <class T>
AxisFunction ExtremeFold(Folding folding) {
  if (folding == Folding::kMax) return AxisFolder<Folding::kMax, T, T>::Run;
  if (folding == Folding::kMin) return AxisFolder<Folding::kMin, T, T>::Run;
  return nullptr;
}

template <class T>
AxisFunction IntegerFold(Folding folding) {
  return folding == Folding::kSum ? AxisFolder<Folding::kSum, Modular<T>, Modular<T>>::Run
                                  : ExtremeFold<T>(folding);
}

template <class T>
AxisFunction FoldInDouble(Folding folding) {
  if (folding == Folding::kSum) return AxisFolder<Folding::kSum, T, double>::Run;
  if (folding == Folding::kProduct) return AxisFolder<Folding::kProduct, T, double>::Run;
  if constexpr (std::is_same_v<T, float>) {
    if (folding == Folding::kMagnitudes) return AxisFolder<Folding::kMagnitudes, T, double>::Run;
    if (folding == Folding::kSquares) return AxisFolder<Folding::kSquares, T, double>::Run;
  }
  return nullptr;
}

}  // namespace

AxisFold AxisFoldOf(Folding folding, PrecisionType type) {
  switch (type) {
    case PRECISION(kFloat):
      if (folding >= Folding::kMax) return {ExtremeFold<float>(folding), type};
      return {FoldInDouble<float>(folding), PRECISION(kFP64)};
    case PRECISION(kFP64):
      return {FoldInDouble<double>(folding), type};
    case PRECISION(kInt32):
      return {IntegerFold<int32_t>(folding), type};
    case PRECISION(kInt64):
      return {IntegerFold<int64_t>(folding), type};
    case PRECISION(kInt8):
      return {ExtremeFold<int8_t>(folding), type};
    case PRECISION(kUInt8):
    case PRECISION(kBool):
      return {ExtremeFold<uint8_t>(folding), type};
    default:
      return {};
  }
}

void SumAlongAxis(const RunningSum& sum, PrecisionType type, const void* in, int64_t outer,
                  void* out) {
  if (type == PRECISION(kFloat)) return RunningSums<float, double>(sum, in, outer, out);
  if (type == PRECISION(kFP64)) return RunningSums<double, double>(sum, in, outer, out);
  if (type == PRECISION(kInt32)) return RunningSums<uint32_t, uint32_t>(sum, in, outer, out);
  RunningSums<uint64_t, uint64_t>(sum, in, outer, out);
}

}  // namespace lite::simd::inline LITE_ISA
