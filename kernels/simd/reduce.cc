// Reductions, softmax and normalisations, in both layouts.

#include "backends/simd/reduce.h"

#include <algorithm>
#include <cmath>

#include "kernels/simd/kernel.h"
#include "operators/normalize.h"
#include "operators/reduce.h"
#include "operators/softmax.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::AxisSplit;
using operators::GroupNormParam;
using operators::LayerNormParam;
using operators::ReduceParam;
using operators::SoftmaxParam;

// The cost of a kernel that takes `kCycles` for each vector of X.
template <class P, int kCycles>
double CyclesOverX(const P& p) {
  return static_cast<double>(p.X->numel()) * kCycles / kLanes;
}

// Shares out the lines of a split whose inner size is above 1: task(outer, first column, columns).
void ForColumnStrips(const AxisSplit& split, Workers& workers, int64_t cost,
                     FunctionRef<void(int64_t, int64_t, int64_t)> task) {
  constexpr int64_t kStrip = 64;
  const int64_t strips = std::max<int64_t>(split.inner / kStrip, 1);
  workers.ForRanges(split.outer * strips, split.size * split.inner / strips * cost,
                    [&](int64_t begin, int64_t end, int) {
                      while (begin < end) {
                        const int64_t first = begin % strips;
                        const int64_t last = std::min(strips, first + end - begin);
                        task(begin / strips, first * kStrip,
                             (last == strips ? split.inner : last * kStrip) - first * kStrip);
                        begin += last - first;
                      }
                    });
}

bool ReducesChannels(const ReduceParam& p) { return p.reduced_axes == 2 && p.keep_dims; }
bool ReducesPixels(const ReduceParam& p) { return p.reduced_axes + 4 == 1U << p.X->rank(); }

// Each line of `split` is a row of `in` if `along_rows`, and else a column of split.size rows.
void RunReduction(const ReduceParam& p, const AxisSplit& split, ConstRows in, bool along_rows,
                  Workers& workers) {
  using enum ReduceParam::Kind;
  Reduction kind = Reduction::kSum;
  if (p.kind == kMax) kind = Reduction::kMax;
  if (p.kind == kMin) kind = Reduction::kMin;
  if (p.kind == kL1) kind = Reduction::kMagnitudes;
  if (p.kind == kL2 || p.kind == kSumSquare) kind = Reduction::kSquares;
  const std::span<float> out = p.Out->mutable_values<float>();
  if (along_rows) {
    workers.ForRanges(split.outer, split.size / 2, [&](int64_t begin, int64_t end, int) {
      ReduceRows(kind, in.From(begin), end - begin, split.size, &out[begin]);
    });
  } else {
    ForColumnStrips(split, workers, 1, [&](int64_t outer, int64_t first, int64_t count) {
      ReduceColumns(kind, in.From(outer * split.size, first), split.size, count,
                    &out[outer * split.inner + first]);
    });
  }
  if (p.kind == kMean) {
    StandardizeRow(out.data(), std::ssize(out), {0, 1}, 1 / static_cast<float>(split.size), 0.0F,
                   out.data());
  }
  if (p.kind == kL2) std::ranges::transform(out, out.begin(), [](float x) { return std::sqrt(x); });
}

class PlainReduce : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("adjacent axes that are not empty",
              [](const ReduceParam& p) { return p.adjacent && p.split.size > 0; })
        .Cost(CyclesOverX<ReduceParam, 1>);
  }

  void Run() override {
    const auto& p = Param<ReduceParam>();
    const bool along_rows = p.split.inner == 1;
    const auto pitch = static_cast<ptrdiff_t>(along_rows ? p.split.size : p.split.inner);
    RunReduction(p, p.split, {p.X->data<float>(), pitch}, along_rows, workers());
  }
};

class ChannelsLastReduce : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("the channel axis, kept, or all spatial axes",
              [](const ReduceParam& p) {
                return p.X->rank() >= 3 && p.X->numel() > 0 &&
                       (ReducesChannels(p) || ReducesPixels(p));
              })
        .Strided("X")
        .Cost(CyclesOverX<ReduceParam, 1>);
  }

  void Run() override {
    const auto& p = Param<ReduceParam>();
    const DDim& dims = p.X->dims();
    const AxisSplit split = ReducesChannels(p) ? AxisSplit{PixelCount(*p.X), dims[1], 1}
                                               : AxisSplit{dims[0], dims.count(2), dims[1]};
    RunReduction(p, split, PixelsOf(*p.X), ReducesChannels(p), workers());
  }
};

void RunSoftmax(const SoftmaxParam& p, const AxisSplit& split, Workers& workers) {
  const bool log = p.kind == SoftmaxParam::Kind::kLogSoftmax;
  const auto pitch = static_cast<ptrdiff_t>(split.inner == 1 ? split.size : split.inner);
  const ConstRows in{p.X->data<float>(), pitch};
  const Rows out{p.Out->mutable_data<float>(), pitch};
  if (split.inner == 1) {
    workers.ForRanges(split.outer, split.size * 4, [&](int64_t begin, int64_t end, int) {
      SoftmaxRows(in.From(begin), end - begin, split.size, log, out.From(begin));
    });
    return;
  }
  ForColumnStrips(split, workers, 4, [&](int64_t outer, int64_t first, int64_t count) {
    const int64_t row = outer * split.size;
    SoftmaxColumns(in.From(row, first), split.size, count, log, out.From(row, first));
  });
}

class PlainSoftmax : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) { kernel.Cost(CyclesOverX<SoftmaxParam, 10>); }

  void Run() override { RunSoftmax(Param<SoftmaxParam>(), Param<SoftmaxParam>().split, workers()); }
};

class ChannelsLastSoftmax : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  // With few channels, converting the layout and working across pixels is faster.
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("the channel axis",
              [](const SoftmaxParam& p) {
                return p.X->rank() >= 3 && !p.flatten && NormalizeAxis(p.axis, p.X->rank()) == 1;
              })
        .Cost([](const SoftmaxParam& p) {
          return CyclesOverX<SoftmaxParam, 10>(p) + 50 * static_cast<double>(PixelCount(*p.X));
        });
  }

  void Run() override {
    const auto& p = Param<SoftmaxParam>();
    RunSoftmax(p, {PixelCount(*p.X), p.split.size, 1}, workers());
  }
};

class RowsLayerNorm : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("Scale and Bias as whole rows",
              [](const LayerNormParam& p) { return p.weights_are_rows && p.size > 0; })
        .Cost(CyclesOverX<LayerNormParam, 4>);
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

#define LITE_BOTH_LAYOUTS(op, Family)                                   \
  REGISTER_SIMD_KERNEL(op, kFloat, kNCHW, Plain##Family, plain)         \
      .With(Plain##Family::Configure)                                   \
      .Finalize();                                                      \
  REGISTER_SIMD_KERNEL(op, kFloat, kNHWC, ChannelsLast##Family, pixels) \
      .With(ChannelsLast##Family::Configure)                            \
      .Finalize()
LITE_BOTH_LAYOUTS(reduce_sum, Reduce);
LITE_BOTH_LAYOUTS(reduce_mean, Reduce);
LITE_BOTH_LAYOUTS(reduce_max, Reduce);
LITE_BOTH_LAYOUTS(reduce_min, Reduce);
LITE_BOTH_LAYOUTS(reduce_l1, Reduce);
LITE_BOTH_LAYOUTS(reduce_l2, Reduce);
LITE_BOTH_LAYOUTS(reduce_sum_square, Reduce);
LITE_BOTH_LAYOUTS(softmax, Softmax);
LITE_BOTH_LAYOUTS(log_softmax, Softmax);
#undef LITE_BOTH_LAYOUTS

REGISTER_SIMD_KERNEL(layer_norm, kFloat, kNCHW, RowsLayerNorm, rows)
    .With(RowsLayerNorm::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(rms_norm, kFloat, kNCHW, RowsLayerNorm, rows)
    .With(RowsLayerNorm::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(group_norm, kFloat, kNCHW, PlainGroupNorm, plain)
    .Cost(CyclesOverX<GroupNormParam, 4>)
    .Finalize();
REGISTER_SIMD_KERNEL(group_norm, kFloat, kNHWC, ChannelsLastGroupNorm, pixels)
    .When("spatial axes", [](const GroupNormParam& p) { return p.X->rank() >= 3; })
    .Strided("X")
    .Strided("Out")
    .Cost(CyclesOverX<GroupNormParam, 5>)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
