// Convolutions and matmul in 16-bit arithmetic: the float32 algorithms, over another Multiplier.
// Where the weights turn out not to suit it, a kernel packs and multiplies them in float32.

#include <cstdint>

#include "backends/simd/half_gemm.h"
#include "kernels/simd/conv.h"
#include "kernels/simd/matmul.h"

namespace lite::simd::inline LITE_ISA {
namespace {

const Tensor& WeightsOf(const auto& p) { return *p.W; }
inline const Tensor& WeightsOf(const MatMulParam& p) { return *p.Y; }
inline const Tensor& WeightsOf(const ExpandDepthwiseParam& p) { return *p.expand.W; }

// Shallow products are often coordinates or angles, which need all their bits and cost little.
int64_t DepthOf(const ConvParam& p) { return p.W->dims().count(1); }
inline int64_t DepthOf(const MatMulParam& p) { return p.k; }
inline int64_t DepthOf(const ExpandDepthwiseParam& p) { return DepthOf(p.expand); }
inline int64_t DepthOf(const ConvTransposeParam& p) { return p.W->dims()[0] / p.group; }

template <class P, CpuFeatures kExtension>
void InHalf(KernelBuilder& builder) {
  builder.Computes(Arithmetic::kHalf)
      .Requires(kExtension)
      .When("sums of 8 terms or more", [](const P& p) { return DepthOf(p) >= 8; })
      .When("constant weights", [](const P& p) { return WeightsOf(p).is_constant(); });
}

#define LITE_HALF_CONV(name, Algorithm, Format, extension, input)                \
  LITE_CONV_KERNEL(conv, name, kNHWC, Algorithm, &HalfMultiplier<Format>, input) \
      .With(&InHalf<ConvParam, extension>)

#define LITE_HALF_KERNELS(suffix, Format, extension)                                            \
  LITE_HALF_CONV(direct_##suffix, DirectConv, Format, extension, kPixels).Finalize();           \
  LITE_HALF_CONV(stem_##suffix, DirectConv, Format, extension, kPlanar).Finalize();             \
  LITE_HALF_CONV(pointwise_##suffix, PointwiseConv, Format, extension, kPixels)                 \
      .With(&OnlyPointwise)                                                                     \
      .Finalize();                                                                              \
  LITE_CONV_KERNEL(conv_transpose, phased_##suffix, kNHWC, DirectConv, &HalfMultiplier<Format>, \
                   kPixels, kPixels, ConvTransposeParam)                                        \
      .With(&InHalf<ConvTransposeParam, extension>)                                             \
      .With(&OnlyFewPhases)                                                                     \
      .Finalize();                                                                              \
  using Ring_##suffix = RingExpandDepthwise<&HalfMultiplier<Format>>;                           \
  REGISTER_SIMD_KERNEL(expand_depthwise, kFloat, kNHWC, Ring_##suffix, ring_##suffix)           \
      .With(&Ring_##suffix::Configure)                                                          \
      .With(&InHalf<ExpandDepthwiseParam, extension>)                                           \
      .Finalize();                                                                              \
  using MatMul_##suffix = PackedMatMul<&HalfMultiplier<Format>>;                                \
  REGISTER_SIMD_KERNEL(matmul, kFloat, kNCHW, MatMul_##suffix, packed_##suffix)                 \
      .With(&MatMul_##suffix::Configure)                                                        \
      .With(&InHalf<MatMulParam, extension>)                                                    \
      .Finalize()

#define LITE_HALF_WINOGRAD(name, Algorithm, Format, extension, Only) \
  LITE_HALF_CONV(name, Algorithm, Format, extension, kPixels).With(&(Only)).Finalize()

// Winograd's transforms magnify rounding errors, the more the larger the tile. Each format has
// those that leave it no coarser than a direct product in bfloat16.
#define LITE_INT16_KERNELS(suffix, Format, extension)                                       \
  LITE_HALF_KERNELS(suffix, Format, extension);                                             \
  LITE_HALF_WINOGRAD(winograd2_##suffix, Winograd2d<2>, Format, extension, OnlyWinograd2d); \
  LITE_HALF_WINOGRAD(winograd4_##suffix, Winograd2d<4>, Format, extension, OnlyWinograd2d); \
  LITE_HALF_WINOGRAD(winograd_1d_short_##suffix, Winograd1d<3>, Format, extension,          \
                     OnlyShortWinograd1d);                                                  \
  LITE_HALF_WINOGRAD(winograd_1d_long_##suffix, Winograd1d<4>, Format, extension,           \
                     OnlyLongWinograd1d)

#ifdef LITE_HAS_INT16
LITE_INT16_KERNELS(int16, Int16Format, LITE_HAS_INT16);
#endif
#ifdef LITE_HAS_FUSED_INT16
LITE_INT16_KERNELS(int16_vnni, FusedInt16Format, LITE_HAS_FUSED_INT16);
#endif
#ifdef LITE_HAS_FLOAT16
LITE_HALF_KERNELS(float16, Float16Format, LITE_HAS_FLOAT16);
LITE_HALF_WINOGRAD(winograd2_float16, Winograd2d<2>, Float16Format, LITE_HAS_FLOAT16,
                   OnlyWinograd2d);
#endif
#ifdef LITE_HAS_BFLOAT16
LITE_HALF_KERNELS(bfloat16, BFloat16Format, LITE_HAS_BFLOAT16);
#endif

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
