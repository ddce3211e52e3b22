// A deformable convolution samples the taps of a block of outputs, and hands those to the GEMM.

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <vector>

#include "backends/simd/deform.h"
#include "backends/simd/gemm.h"
#include "kernels/simd/kernel.h"
#include "operators/sample.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::DeformConvParam;

class SampledDeformConv : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  void PrepareForRun() override {
    const auto& p = Param<DeformConvParam>();
    if (!p.W->is_constant()) return;
    ListTaps(p);
    packed_ = Share([&] {
      Tensor packed(PRECISION(kFloat), {p.group * MatrixFloats(p)});
      PackWeights(p, packed.mutable_data<float>());
      return packed;
    });
  }

  void ReInitWhenNeeded() override {
    const auto& p = Param<DeformConvParam>();
    ListTaps(p);
    block_floats_ = RoundUp(CheckedMul(kBlock * p.group, p.W->dims().count(1)), 16);
    const int64_t weights = packed_ != nullptr ? 0 : p.group * MatrixFloats(p);
    RequestScratch(CheckedMul(block_floats_ * workers().size() + weights, sizeof(float)));
  }

  void Run() override {
    const DenormalScope flush(Denormals::kFlush);
    const auto& p = Param<DeformConvParam>();
    float* room = scratch<float>() + block_floats_ * workers().size();
    if (packed_ == nullptr) PackWeights(p, room);
    const float* weights = packed_ != nullptr ? packed_->data<float>() : room;
    const Sink sink{MutablePixelsOf(*p.Out), p.Bias != nullptr ? p.Bias->data<float>() : nullptr};
    const int64_t outputs = PixelCount(*p.Out);
    const int64_t filters = p.W->dims()[0] / p.group;
    const int64_t channels = p.W->dims()[1];
    const int64_t depth = p.W->dims().count(1);
    workers().For(CeilDiv(outputs, kBlock), [&](int64_t block, int worker) {
      const int64_t count = std::min(kBlock, outputs - block * kBlock);
      const Rows samples{scratch<float>() + worker * block_floats_, p.group * depth};
      for (int64_t i = 0; i < count; ++i) Sample(p, block * kBlock + i, samples[i]);
      std::array<GemmRow, kBlock> rows;
      for (int64_t group = 0; group < p.group; ++group) {
        for (ptrdiff_t i = 0; i < count; ++i) rows[i] = {samples[i] + group * channels, i};
        GemmRows({std::span(rows).first(count), sample_taps_, channels},
                 {weights + group * MatrixFloats(p), depth, filters},
                 sink.From(block * kBlock, group * filters));
      }
    });
  }

 private:
  static constexpr int64_t kBlock = 48;

  static int64_t MatrixFloats(const DeformConvParam& p) {
    return PackedFloats(p.W->dims().count(1), p.W->dims()[0] / p.group);
  }

  void ListTaps(const DeformConvParam& p) {
    weight_taps_.resize(p.W->dims().count(2));
    std::iota(weight_taps_.begin(), weight_taps_.end(), 0);
    sample_taps_.clear();
    for (const int64_t tap : weight_taps_) {
      sample_taps_.push_back(static_cast<ptrdiff_t>(tap * p.X->dims()[1]));
    }
  }

  void PackWeights(const DeformConvParam& p, float* packed) const {
    const int64_t depth = p.W->dims().count(1);
    const int64_t filters = p.W->dims()[0] / p.group;
    for (int64_t group = 0; group < p.group; ++group) {
      Pack({p.W->data<float>() + group * filters * depth, depth, filters, std::ssize(weight_taps_),
            depth, 1, weight_taps_},
           packed + group * MatrixFloats(p));
    }
  }

  static void Sample(const DeformConvParam& p, int64_t output, float* samples) {
    const int64_t pixels = p.window.output.production();
    const int64_t image = output / pixels;
    const auto planes = [&](const Tensor* t) {
      return t != nullptr ? t->data<float>() + image * t->dims()[1] * pixels : nullptr;
    };
    SampleDeformedTaps({p.window, PixelsOf(*p.X).From(image * p.window.input.production()),
                        planes(p.Offset), planes(p.Mask), p.X->dims()[1], p.offset_group},
                       output % pixels, samples);
  }

  std::shared_ptr<const Tensor> packed_;
  // Where each tap is within a channel of a filter, and within the samples of an output.
  std::vector<int64_t> weight_taps_;
  std::vector<ptrdiff_t> sample_taps_;
  int64_t block_floats_ = 0;
};

REGISTER_SIMD_KERNEL(deform_conv, kFloat, kNHWC, SampledDeformConv, sampled)
    .BindInput("W", {kPlainFloats})
    .BindInput("Offset", {kPlainFloats})
    .BindInput("Bias", {kPlainFloats})
    .BindInput("Mask", {kPlainFloats})
    .When("two spatial axes, and weights",
          [](const DeformConvParam& p) { return p.X->rank() == 4 && p.W->numel() > 0; })
    .Packs("W")
    .Strided("X")
    .Strided("Out")
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
