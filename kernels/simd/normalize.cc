#include "operators/normalize.h"

#include <algorithm>
#include <cmath>

#include "backends/simd/reduce.h"
#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::GroupNormParam;
using operators::LayerNormParam;
using operators::LrnParam;

class RowsLayerNorm : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("Scale and Bias as whole rows",
              [](const LayerNormParam& p) { return p.weights_are_rows && p.size > 0; })
        .Cost(CyclesOverX<LayerNormParam, 4>)
        .InPlace();
  }

  void Run() override {
    const auto& p = Param<LayerNormParam>();
    const float* in = p.X->data<float>();
    const float* scale = p.Scale != nullptr ? p.Scale->data<float>() : nullptr;
    const float* shift = p.Bias != nullptr ? p.Bias->data<float>() : nullptr;
    float* out = p.Out->mutable_data<float>();
    float* means = p.Mean != nullptr ? p.Mean->mutable_data<float>() : nullptr;
    float* inverses = p.InvStdDev != nullptr ? p.InvStdDev->mutable_data<float>() : nullptr;
    workers().ForRanges(p.rows, p.size * 2, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row) {
        const RowMoments moments = MomentsOfRow(in + row * p.size, p.size, p.epsilon, p.centered);
        StandardizeRow(in + row * p.size, p.size, moments, scale, shift, out + row * p.size);
        if (means != nullptr) means[row] = moments.mean;
        if (inverses != nullptr) inverses[row] = moments.inverse_deviation;
      }
    });
  }
};

// Which of Scale's and Bias's values a channel takes.
int64_t GroupNormWeight(const GroupNormParam& p, int64_t channel) {
  return p.Scale->numel() == p.X->dims()[1] ? channel : channel / p.group_channels;
}

class PlainGroupNorm : public SimdKernel<> {
 public:
  void Run() override {
    const auto& p = Param<GroupNormParam>();
    const auto plane = static_cast<ptrdiff_t>(p.X->dims().count(2));
    const int64_t size = plane * p.group_channels;
    const ConstRows in{p.X->data<float>(), plane};
    const Rows out{p.Out->mutable_data<float>(), plane};
    workers().ForRanges(p.X->numel() / size, size * 2, [&](int64_t begin, int64_t end, int) {
      RowMoments moments{};
      for (int64_t row = begin * p.group_channels; row < end * p.group_channels; ++row) {
        if (row % p.group_channels == 0) moments = MomentsOfRow(in[row], size, p.epsilon, true);
        const int64_t weight = GroupNormWeight(p, row % p.X->dims()[1]);
        StandardizeRow(in[row], plane, moments, p.Scale->data<float>()[weight],
                       p.Bias->data<float>()[weight], out[row]);
      }
    });
  }
};

// Threads take bands of pixels, and each band leaves a row of sums.
class ChannelsLastGroupNorm : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  void ReInitWhenNeeded() override {
    const DDim& dims = Param<GroupNormParam>().X->dims();
    bands_ = std::clamp<int64_t>(dims.count(1) / kFloatsPerBand, 1, dims.count(2));
    RequestScratch((bands_ + 3) * dims[1] * int64_t{sizeof(float)});
  }

  void Run() override {
    const auto& p = Param<GroupNormParam>();
    const int64_t channels = p.X->dims()[1];
    const int64_t pixels = p.X->dims().count(2);
    float* mean = scratch<float>();
    float* scale = mean + channels;
    float* shift = scale + channels;
    for (int64_t n = 0; n < p.X->dims()[0]; ++n) {
      const ConstRows in = PixelsOf(*p.X).From(n * pixels);
      const Rows out = MutablePixelsOf(*p.Out).From(n * pixels);
      GroupMeans(Reduction::kSum, in, nullptr, mean);
      GroupMeans(Reduction::kSquares, in, mean, scale);
      bool refine = false;
      for (int64_t c = 0; c < channels; ++c)
        refine |= MeanNeedsRefining(mean[c], scale[c] + p.epsilon);
      if (refine) {
        GroupMeans(Reduction::kSum, in, mean, shift);
        for (int64_t c = 0; c < channels; ++c) mean[c] += shift[c];
        GroupMeans(Reduction::kSquares, in, mean, scale);
      }
      for (int64_t c = 0; c < channels; ++c) {
        scale[c] = p.Scale->data<float>()[GroupNormWeight(p, c)] / std::sqrt(scale[c] + p.epsilon);
        shift[c] = p.Bias->data<float>()[GroupNormWeight(p, c)];
      }
      workers().ForRanges(pixels, channels, [&](int64_t begin, int64_t end, int) {
        StandardizeColumns(in.From(begin), end - begin, channels, mean, scale, shift,
                           out.From(begin));
      });
    }
  }

 private:
  static constexpr int64_t kFloatsPerBand = 16384;

  // Gives each channel the mean of a sum over its whole group.
  void GroupMeans(Reduction kind, ConstRows in, const float* centers, float* means) const {
    const auto& p = Param<GroupNormParam>();
    const auto channels = static_cast<ptrdiff_t>(p.X->dims()[1]);
    const int64_t pixels = p.X->dims().count(2);
    const Rows sums{scratch<float>() + 3 * channels, channels};
    workers().For(bands_, [&](int64_t band, int) {
      const int64_t first = pixels * band / bands_;
      ReduceColumns(kind, in.From(first), pixels * (band + 1) / bands_ - first, channels,
                    sums[band], centers);
    });
    ReduceColumns(Reduction::kSum, {sums.data, channels}, bands_, channels, means);
    for (float* group = means; group < means + channels; group += p.group_channels) {
      float total = 0;
      ReduceRows(Reduction::kSum, {group}, 1, p.group_channels, &total);
      std::fill_n(group, p.group_channels, total / static_cast<float>(pixels * p.group_channels));
    }
  }

  int64_t bands_ = 1;
};

class ChannelsLastLrn : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<LrnParam>();
    worker_floats_ = RoundUp(p.X->dims()[1] + p.size, 16);
    RequestScratch(worker_floats_ * workers().size() * int64_t{sizeof(float)});
  }

  void Run() override {
    const auto& p = Param<LrnParam>();
    const int64_t channels = p.X->dims()[1];
    const ConstRows in = PixelsOf(*p.X);
    const Rows out = MutablePixelsOf(*p.Out);
    workers().ForRanges(PixelCount(*p.X), channels * 8,
                        [&](int64_t begin, int64_t end, int worker) {
                          for (int64_t i = begin; i < end; ++i) {
                            NormalizeResponses(in[i], channels, {p.size, p.alpha, p.beta, p.bias},
                                               scratch<float>() + worker * worker_floats_, out[i]);
                          }
                        });
  }

 private:
  int64_t worker_floats_ = 0;
};

REGISTER_SIMD_KERNEL(layer_norm, kFloat, kNCHW, RowsLayerNorm, rows)
    .With(RowsLayerNorm::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(rms_norm, kFloat, kNCHW, RowsLayerNorm, rows)
    .With(RowsLayerNorm::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(group_norm, kFloat, kNCHW, PlainGroupNorm, plain)
    .Cost(CyclesOverX<GroupNormParam, 4>)
    .InPlace()
    .Finalize();
REGISTER_SIMD_KERNEL(group_norm, kFloat, kNHWC, ChannelsLastGroupNorm, pixels)
    .When("spatial axes", [](const GroupNormParam& p) { return p.X->rank() >= 3; })
    .Strided("X")
    .Strided("Out")
    .Cost(CyclesOverX<GroupNormParam, 5>)
    .Finalize();
REGISTER_SIMD_KERNEL(lrn, kFloat, kNHWC, ChannelsLastLrn, pixels)
    .When("spatial axes, a size up to 64 and a positive divisor",
          [](const LrnParam& p) {
            return p.X->rank() >= 3 && p.size <= 64 && p.bias > 0 && p.alpha >= 0;
          })
    .Strided("X")
    .Strided("Out")
    .Cost(CyclesOverX<LrnParam, 30>)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
