#pragma once

// What the kernels of the 8-bit products share.

#include <algorithm>
#include <cstdint>

#include "backends/simd/integer_conv.h"
#include "kernels/simd/quantized.h"

namespace lite::simd::inline LITE_ISA {

// `count` weights of one filter less their zero point: those of W from `first` on, `step` apart.
inline void ReadWeights(const operators::QuantizedProduct& p, int64_t filter, int64_t first,
                        int64_t step, int64_t count, int16_t* to) {
  const int flip = CodingOf(*p.W, {}).flip();
  const int zero = p.w.zero(filter) + flip;
  const auto* from = static_cast<const uint8_t*>(p.W->raw_data()) + first;
  for (int64_t k = 0; k < count; ++k) to[k] = static_cast<int16_t>((from[k * step] ^ flip) - zero);
}

inline void ReadFilter(const operators::QuantizedConvParam& p, int64_t filter, int16_t* to) {
  ReadWeights(p, filter, filter * p.depth, 1, p.depth, to);
}

template <class P>
QuantizedOut ResultOf(const P& p) {
  if (p.whole_sums) {
    return {nullptr, nullptr, {}, {}, {}, p.Out->template mutable_data<int32_t>()};
  }
  QuantizedOut out = OutOf(*p.Out, p.out, p.act);
  if constexpr (requires { p.Residual; }) {
    if (p.Residual != nullptr) out.residual = InOf(*p.Residual, p.residual);
  }
  return out;
}

inline auto ScalingOf(const operators::QuantizedProduct& p) {
  const int64_t scales = p.w.Scale != nullptr ? p.w.Scale->numel() : 0;
  return [x = double{p.x.scale()}, scales, w = scales > 0 ? p.w.Scale->data<float>() : nullptr,
          bias = p.Bias != nullptr ? p.Bias->data<float>() : nullptr](int64_t filter) {
    const int64_t i = filter < scales ? filter : scales > 1 ? filter % scales : 0;
    return FilterScaling{w != nullptr ? x * w[i] : x, bias != nullptr ? bias[filter] : 0};
  };
}

template <class P>
bool HasPackableWeights(const P& p) {
  return p.W->is_constant() && (p.w.Zero == nullptr || p.w.Zero->is_constant()) &&
         p.W->numel() > 0 && p.depth <= kMaxIntegerDepth;
}

template <class P>
bool HasSymmetricWeights(const P& p) {
  const int middle = p.W->precision() == PRECISION(kInt8) ? 0 : 128;
  for (int64_t i = 0; HasPackableWeights(p) && i < p.filters; ++i) {
    if (p.w.zero(i) != middle) return false;
  }
  return true;
}

// Whether a padded copy of the input stays small. The answer is the same at every size of the
// input, as it must be for a kernel that lets its weights be freed.
inline bool IsCompact(const Window& window) {
  double border = 1;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const double pads =
        static_cast<double>(window.pad_begin[axis]) + static_cast<double>(window.pad_end[axis]);
    border *= std::max(pads, static_cast<double>(window.Extent(axis))) +
              static_cast<double>(window.stride[axis]);
  }
  return border <= 1 << 18;
}

template <DotKind kKind, class P>
void NeedsPackableWeights(KernelBuilder& builder) {
  builder.Packs("W").When("constant weights, at most 32768 to a sum", HasPackableWeights<P>);
  if (kKind > DotKind::kPaired) builder.When("symmetric weights", HasSymmetricWeights<P>);
}

// The cycles that IntegerConv takes.
inline double IntegerCycles(DotKind kind, const IntegerConvShape& shape) {
  const double columns = static_cast<double>(shape.batch * shape.window.output.production()) *
                         static_cast<double>(shape.groups * RoundUp(shape.filters, kLanes));
  const FilterLayout layout(kind, shape);
  const auto depth = static_cast<double>(layout.runs * layout.run);
  return columns * (depth / ProductsPerCycle(kind) + 3.0 / kLanes);
}

}  // namespace lite::simd::inline LITE_ISA

// Registers Kernel<kind> for each kind of multiplication, each with its Kernel::Configure.
#define LITE_REGISTER_DOT(op, layout, Kernel, name, kind, features)    \
  REGISTER_SIMD_KERNEL(op, kInt8, layout, Kernel<DotKind::kind>, name) \
      .With(Kernel<DotKind::kind>::Configure)                          \
      .Requires(features)                                              \
      .Finalize();
#ifdef LITE_HAS_BYTE_DOT
#define LITE_REGISTER_BYTE_DOT(...) LITE_REGISTER_DOT(__VA_ARGS__, dot, kByte, LITE_HAS_BYTE_DOT)
#else
#define LITE_REGISTER_BYTE_DOT(...)
#endif
#ifdef LITE_HAS_MATRIX_DOT
#define LITE_REGISTER_MATRIX_DOT(...) \
  LITE_REGISTER_DOT(__VA_ARGS__, i8mm, kMatrix, LITE_HAS_MATRIX_DOT)
#else
#define LITE_REGISTER_MATRIX_DOT(...)
#endif
#define REGISTER_INTEGER_PRODUCTS(...)  \
  LITE_REGISTER_BYTE_DOT(__VA_ARGS__)   \
  LITE_REGISTER_MATRIX_DOT(__VA_ARGS__) \
  LITE_REGISTER_DOT(__VA_ARGS__, wide, kPaired, 0U) static_assert(true)
