#pragma once

// The kernel classes and the conditions that convolutions share, in float32 and in 16 bits.

#include <algorithm>
#include <memory>
#include <optional>

#include "backends/simd/depthwise.h"
#include "backends/simd/direct_conv.h"
#include "backends/simd/expand_depthwise.h"
#include "backends/simd/long_sums.h"
#include "backends/simd/winograd.h"
#include "kernels/simd/product.h"
#include "operators/conv.h"
#include "operators/expand_depthwise.h"

namespace lite::simd::inline LITE_ISA {

using operators::ConvParam;
using operators::ConvTransposeParam;
using operators::ExpandDepthwiseParam;

inline constexpr DataLayoutType kPlanar = DATALAYOUT(kNCHW);
inline constexpr DataLayoutType kPixels = DATALAYOUT(kNHWC);

inline ConvShape ConvShapeOf(const ConvParam& p) {
  const DDim& w = p.W->dims();
  return {InThreeAxes(p.window), p.X->dims()[0], p.group, w[1], w[0] / p.group};
}

inline ConvShape ConvShapeOf(const ConvTransposeParam& p) {
  const DDim& w = p.W->dims();
  return {InThreeAxes(p.window), p.X->dims()[0], p.group, w[0] / p.group, w[1], true};
}

inline bool AllAre(const DDim& values, int64_t wanted) {
  return std::ranges::count(values, wanted) == values.rank();
}

// Runs one algorithm of backends/simd/convolution.h.
template <class Algorithm, auto kMultiplier = &FloatMultiplier, DataLayoutType kInput = kPixels,
          DataLayoutType kOutput = kPixels, class P = ConvParam>
class ConvKernel final : public ProductKernel {
 public:
  static constexpr Place kPlace = SimdKernel<kOutput>::kPlace;

  ConvKernel() : ProductKernel(kMultiplier()) {}

  static void Configure(KernelBuilder& builder) {
    builder.BindInput("X", {kInput == kPlanar ? kPlainFloats : kChannelsLastFloats})
        .When("one to three spatial axes", [](const P& p) { return p.window.rank() <= 3; })
        .Cost([](const P& p) { return Algorithm::Cycles(ShapeOf(p, kMultiplier())); })
        .Packs("W");
    if (kInput == kPixels) builder.Strided("X");
    if (kOutput == kPixels) builder.Strided("Residual").Strided("Out");
  }

 private:
  static ConvShape ShapeOf(const P& p, const Multiplier& multiplier) {
    ConvShape shape = ConvShapeOf(p);
    shape.planar_input = kInput == kPlanar;
    shape.multiplier = &multiplier;
    return shape;
  }
  static int64_t Pitch(const Tensor& t, DataLayoutType layout) {
    return layout == kPixels ? t.pitch() : t.dims().count(2);
  }

  const operators::Epilogue& epilogue() const override { return Param<P>(); }
  const Tensor& weights() const override { return *Param<P>().W; }
  int64_t SetUp() override {
    return algorithm_.emplace(ShapeOf(Param<P>(), multiplier())).packed_floats();
  }
  void PackWeights(float* packed) const override {
    algorithm_->Pack(weights().template data<float>(), packed);
  }
  int64_t Plan() override {
    return algorithm_->Plan(ShapeOf(Param<P>(), multiplier()), workers().size());
  }
  int64_t PitchOf(const Tensor& product) const override { return Pitch(product, kOutput); }
  void Compute(const float* packed, const Sink& sink, float* scratch) const override {
    const Tensor& x = *Param<P>().X;
    algorithm_->Run({{x.data<float>(), Pitch(x, kInput)}, packed, sink, scratch}, workers());
  }

  std::optional<Algorithm> algorithm_;
};

template <auto kMultiplier = &FloatMultiplier>
class RingExpandDepthwise final : public SimdKernel<kPixels> {
 public:
  static void Configure(KernelBuilder& builder) {
    builder
        .When("constant weights, a vector of channels, and at most 4096 taps within 256x256",
              [](const ExpandDepthwiseParam& p) {
                const Window& w = p.depthwise.window;
                return p.expand.W->is_constant() && p.depthwise.W->is_constant() &&
                       p.depthwise.group >= kLanes && w.kernel.production() <= kLongestPlainSum &&
                       std::max(w.Extent(0), w.Extent(1)) <= DepthwiseConv::kMostKernelRows;
              })
        .Cost([](const ExpandDepthwiseParam& p) {
          return PointwiseConv::Cycles(ExpandShape(p, &kMultiplier())) +
                 DepthwiseConv::Cycles(ConvShapeOf(p.depthwise));
        })
        .Packs("ExpandW")
        .Packs("W")
        .Strided("X")
        .Strided("Out");
  }

  void PrepareForRun() override {
    const ExpandDepthwiseParam& p = Param<ExpandDepthwiseParam>();
    packed_ = Share([&] {
      const Multiplier* multiplier = MultiplierFor(&kMultiplier(), *p.expand.W, 1);
      const ExpandDepthwise algorithm(ExpandShape(p, multiplier), ConvShapeOf(p.depthwise));
      Tensor packed(PRECISION(kFloat), {algorithm.packed_floats()});
      algorithm.Pack(p.expand.W->data<float>(), p.depthwise.W->data<float>(),
                     packed.mutable_data<float>());
      return PackedWeights{packed, multiplier};
    });
  }

  void ReInitWhenNeeded() override {
    const auto& p = Param<ExpandDepthwiseParam>();
    algorithm_.emplace(ExpandShape(p, packed_->multiplier), ConvShapeOf(p.depthwise));
    RequestScratch(CheckedMul(algorithm_->scratch_floats(workers().size()), sizeof(float)));
  }

  void Run() override {
    const DenormalScope flush(Denormals::kFlush);
    const auto& p = Param<ExpandDepthwiseParam>();
    const auto sink = [](const ConvParam& conv, Rows out) {
      return Sink{out, conv.Bias != nullptr ? conv.Bias->data<float>() : nullptr, {}, conv.act};
    };
    algorithm_->Run({PixelsOf(*p.expand.X), packed_->floats.data<float>(),
                     sink(p.depthwise, MutablePixelsOf(*p.depthwise.Out)), scratch<float>()},
                    sink(p.expand, {}), workers());
  }

 private:
  static ConvShape ExpandShape(const ExpandDepthwiseParam& p, const Multiplier* multiplier) {
    ConvShape shape = ConvShapeOf(p.expand);
    shape.multiplier = multiplier;
    return shape;
  }

  std::shared_ptr<const PackedWeights> packed_;
  std::optional<ExpandDepthwise> algorithm_;
};

inline void OnlyPointwise(KernelBuilder& builder) {
  builder.When("a window of one pixel, with no stride or padding", [](const ConvParam& p) {
    const Window& w = p.window;
    return AllAre(w.kernel, 1) && AllAre(w.stride, 1) && w.input == w.output;
  });
}

inline void OnlyWinograd(KernelBuilder& builder) {
  builder.When("constant weights", [](const ConvParam& p) { return p.W->is_constant(); })
      .When("one group and stride 1",
            [](const ConvParam& p) { return p.group == 1 && AllAre(p.window.stride, 1); })
      .When("a vector of channels on each side",
            [](const ConvParam& p) { return std::min(p.W->dims()[0], p.W->dims()[1]) >= kLanes; });
}

inline void OnlyWinograd2d(KernelBuilder& builder) {
  builder.With(&OnlyWinograd).When("a 3x3 kernel without dilation", [](const ConvParam& p) {
    return p.window.kernel == DDim{3, 3} && AllAre(p.window.dilation, 1);
  });
}

inline void OnlyShortWinograd1d(KernelBuilder& builder) {
  builder.With(&OnlyWinograd).When("a 1-D kernel of 3 taps", [](const ConvParam& p) {
    return p.window.kernel == DDim{3};
  });
}

inline void OnlyLongWinograd1d(KernelBuilder& builder) {
  builder.With(&OnlyWinograd).When("a 1-D kernel of 4 taps or more", [](const ConvParam& p) {
    return p.window.rank() == 1 && p.window.kernel[0] >= 4;
  });
}

inline bool HasFewPhases(const ConvTransposeParam& p) {
  double phases = 1;
  double reach = 1;
  for (size_t axis = 0; axis < p.window.rank(); ++axis) {
    phases *= static_cast<double>(p.window.stride[axis]);
    reach *= static_cast<double>(p.window.Extent(axis));
  }
  return std::max(phases, reach) <= 65536;
}

inline void OnlyFewPhases(KernelBuilder& builder) {
  builder.When("at most 65536 phases, and taps within 65536 positions", &HasFewPhases);
}

}  // namespace lite::simd::inline LITE_ISA

// Registers ConvKernel<...> for `op`, which is conv or conv_transpose.
#define LITE_CONV_KERNEL(op, name, layout, ...) \
  using Conv_##name = ConvKernel<__VA_ARGS__>;  \
  REGISTER_SIMD_KERNEL(op, kFloat, layout, Conv_##name, name).With(&Conv_##name::Configure)
