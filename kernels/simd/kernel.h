#pragma once

// What vector kernels share, in this folder and in plugins. They are compiled once for each
// instruction set. The built-in ones keep their vector code in backends/simd.

#include <cstdint>

#include "backends/simd/isa.h"
#include "backends/simd/rows.h"
#include "lite/core/denormals.h"
#include "lite/core/op_registry.h"

namespace lite::simd::inline LITE_ISA {

template <DataLayoutType kLayout = DATALAYOUT(kNCHW), PrecisionType kPrecision = PRECISION(kFloat)>
using SimdKernel = KernelLite<TARGET(LITE_ISA_TARGET), kPrecision, kLayout>;

// For BindInput and BindOutput.
inline constexpr Place kPlainFloats = LiteType::GetTensorTy(TARGET(LITE_ISA_TARGET));
inline constexpr Place kChannelsLastFloats =
    LiteType::GetTensorTy(TARGET(LITE_ISA_TARGET), PRECISION(kFloat), DATALAYOUT(kNHWC));

// The pixels of a channels-last tensor.
inline ConstRows PixelsOf(const Tensor& t) { return {t.data<float>(), t.pitch()}; }
inline Rows MutablePixelsOf(Tensor& t) { return {t.mutable_data<float>(), t.pitch()}; }
inline int64_t PixelCount(const Tensor& t) { return t.dims()[0] * t.dims().count(2); }

// A tensor of either layout as rows: its pixels, or else its single elements.
struct RowShape {
  int64_t rows;
  int64_t width;
};
inline RowShape RowShapeOf(const Tensor& t) {
  if (t.layout() == DATALAYOUT(kNHWC)) return {PixelCount(t), t.dims()[1]};
  return {t.numel(), 1};
}
inline int64_t RowPitch(const Tensor& t) { return t.layout() == DATALAYOUT(kNHWC) ? t.pitch() : 1; }

// The cost of a kernel that takes `kCycles` for each vector of X.
template <class P, int kCycles>
double CyclesOverX(const P& p) {
  return static_cast<double>(p.X->numel()) * kCycles / kLanes;
}

}  // namespace lite::simd::inline LITE_ISA

#ifdef OARLOCK_COMPILED_ONCE
#define LITE_WARN_IF_COMPILED_ONCE \
  _Pragma("GCC warning \"SSE2 only: see 'Vector code' in docs/extending.md\"")
#else
#define LITE_WARN_IF_COMPILED_ONCE
#endif

// REGISTER_LITE_KERNEL for the instruction set being built, whose name ends the alias:
// REGISTER_SIMD_KERNEL(softmax, kFloat, kNCHW, Softmax, rows) gives softmax/x86/.../rows_avx2.
#define REGISTER_SIMD_KERNEL(op, precision, layout, KernelClass, name)                             \
  LITE_WARN_IF_COMPILED_ONCE LITE_SIMD_EXPAND(op, LITE_ISA_TARGET, precision, layout, KernelClass, \
                                              name, LITE_ISA)
#define LITE_SIMD_EXPAND(...) LITE_SIMD_REGISTER(__VA_ARGS__)
#define LITE_SIMD_REGISTER(op, target, precision, layout, KernelClass, name, isa)                  \
  LITE_REGISTER_KERNEL_IF(                                                                         \
      OARLOCK_KEEPS_VECTOR_KERNEL(#op, #target "/" #precision "/" #layout "/" #name "_" #isa),     \
      op##_##precision##layout##_##name##_##isa, #op, #name "_" #isa, KernelClass, TARGET(target), \
      PRECISION(precision), DATALAYOUT(layout))                                                    \
      .Requires(::lite::simd::kFeatures)
