#include "kernels/simd/conv.h"

#include "backends/simd/planar_depthwise.h"
#include "backends/simd/tiled_conv_transpose.h"

namespace lite::simd::inline LITE_ISA {
namespace {

LITE_CONV_KERNEL(conv, direct, kNHWC, DirectConv).Finalize();

// For a network's first layer: it reads the planes of the input as they are.
LITE_CONV_KERNEL(conv, stem, kNHWC, DirectConv, &FloatMultiplier, kPlanar).Finalize();

LITE_CONV_KERNEL(conv, pointwise, kNHWC, PointwiseConv).With(&OnlyPointwise).Finalize();

void OnlyDepthwise(KernelBuilder& builder) {
  builder.When("one input channel in each group",
               [](const ConvParam& p) { return p.W->dims()[1] == 1; });
}

LITE_CONV_KERNEL(conv, depthwise, kNHWC, DepthwiseConv)
    .With(&OnlyDepthwise)
    .When("a vector of output channels",
          [](const ConvParam& p) { return p.W->dims()[0] >= kLanes; })
    .When("a kernel of at most 256 rows and 512 columns",
          [](const ConvParam& p) {
            const DDim& kernel = p.window.kernel;
            return kernel.count(0, kernel.size() - 1) <= DepthwiseConv::kMostKernelRows &&
                   kernel.back() <= DepthwiseConv::kMostKernelWidth;
          })
    .When("at most 4096 taps",
          [](const ConvParam& p) { return p.window.kernel.production() <= kLongestPlainSum; })
    .Finalize();

LITE_CONV_KERNEL(conv, planar_depthwise, kNCHW, PlanarDepthwiseConv, &FloatMultiplier, kPlanar,
                 kPlanar)
    .With(&OnlyDepthwise)
    .Finalize();

LITE_CONV_KERNEL(conv, winograd2, kNHWC, Winograd2d<2>).With(&OnlyWinograd2d).Finalize();
LITE_CONV_KERNEL(conv, winograd4, kNHWC, Winograd2d<4>).With(&OnlyWinograd2d).Finalize();
LITE_CONV_KERNEL(conv, winograd6, kNHWC, Winograd2d<6>).With(&OnlyWinograd2d).Finalize();

LITE_CONV_KERNEL(conv, winograd_1d_short, kNHWC, Winograd1d<3>)
    .With(&OnlyShortWinograd1d)
    .Finalize();
LITE_CONV_KERNEL(conv, winograd_1d_long, kNHWC, Winograd1d<4>).With(&OnlyLongWinograd1d).Finalize();

LITE_CONV_KERNEL(conv_transpose, phased, kNHWC, DirectConv, &FloatMultiplier, kPixels, kPixels,
                 ConvTransposeParam)
    .With(&OnlyFewPhases)
    .Finalize();

LITE_CONV_KERNEL(conv_transpose, tiled, kNHWC, TiledConvTranspose, &FloatMultiplier, kPixels,
                 kPixels, ConvTransposeParam)
    .When("one group, and windows that tile the output",
          [](const ConvTransposeParam& p) {
            const Window& w = p.window;
            return p.group == 1 && w.kernel == w.stride && AllAre(w.dilation, 1) &&
                   AllAre(w.pad_begin, 0) && AllAre(w.pad_end, 0) && AllAre(p.output_padding, 0) &&
                   p.output_shape.empty();
          })
    .Finalize();

REGISTER_SIMD_KERNEL(expand_depthwise, kFloat, kNHWC, RingExpandDepthwise<>, ring)
    .With(&RingExpandDepthwise<>::Configure)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
