#include "operators/normalize.h"

#include <algorithm>
#include <cmath>

#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "operators/axis_split.h"

namespace lite::kernels::host {
namespace {

struct Moments {
  Moments(const Reals& x, int64_t start, int64_t count, double epsilon, bool centered) {
    const auto n = static_cast<double>(count);
    for (int64_t i = start; centered && i < start + count; ++i) mean += x[i];
    mean /= n;
    double squares = 0;
    for (int64_t i = start; i < start + count; ++i) squares += (x[i] - mean) * (x[i] - mean);
    inverse_deviation = 1 / std::sqrt(squares / n + epsilon);
  }

  double Standardize(double value) const { return (value - mean) * inverse_deviation; }

  double mean = 0;
  double inverse_deviation;
};

class BatchNormCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::BatchNormParam>();
    const Reals x(p.X), scale(p.Scale), bias(p.Bias), mean(p.Mean), var(p.Var);
    const RealsOut out(p.Out);
    const int64_t channels = p.Scale->numel();
    const int64_t plane = p.X->dims().count(1) / channels;
    for (int64_t start = 0; start < p.X->numel(); start += plane) {
      const int64_t c = start / plane % channels;
      const double factor = scale[c] / std::sqrt(var[c] + p.epsilon);
      for (int64_t i = start; i < start + plane; ++i)
        out.Set(i, (x[i] - mean[c]) * factor + bias[c]);
    }
  }
};

class LayerNormCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::LayerNormParam>();
    const Reals x(p.X), scale(p.Scale, 1), bias(p.Bias);
    const RealsOut out(p.Out), mean(p.Mean), inverse_deviation(p.InvStdDev);
    DDim index = DDim::Filled(p.X->rank(), 0);
    for (int64_t row = 0; row < p.rows; ++row) {
      const Moments moments(x, row * p.size, p.size, p.epsilon, p.centered);
      mean.Set(row, moments.mean);
      inverse_deviation.Set(row, moments.inverse_deviation);
      for (int64_t i = row * p.size; i < (row + 1) * p.size; ++i, NextIndex(index, p.X->dims())) {
        out.Set(i, moments.Standardize(x[i]) * scale[Dot(index, p.scale_strides)] +
                       bias[Dot(index, p.bias_strides)]);
      }
    }
  }
};

class GroupNormCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::GroupNormParam>();
    const Reals x(p.X), scale(p.Scale), bias(p.Bias);
    const RealsOut out(p.Out);
    const int64_t channels = p.X->dims()[1];
    const int64_t plane = p.X->dims().count(2);
    const int64_t size = p.group_channels * plane;
    const int64_t channels_per_weight = channels / p.Scale->numel();
    for (int64_t start = 0; start < p.X->numel(); start += size) {
      const Moments moments(x, start, size, p.epsilon, true);
      for (int64_t i = start; i < start + size; ++i) {
        const int64_t weight = i / plane % channels / channels_per_weight;
        out.Set(i, moments.Standardize(x[i]) * scale[weight] + bias[weight]);
      }
    }
  }
};

class LrnCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::LrnParam>();
    const Reals x(p.X);
    const RealsOut out(p.Out);
    const auto split = operators::AxisSplit::Of(p.X->dims(), 1, 2);
    const int64_t cost = split.size * (16 + std::min<int64_t>(p.size, 1 << 14));
    workers().ForRanges(split.lines(), cost, [&](int64_t begin, int64_t end, int) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t start = split.Start(line);
        for (int64_t c = 0; c < split.size; ++c) {
          double squares = 0;
          const int64_t last = std::min(split.size - 1, c + p.size / 2);
          for (int64_t i = std::max<int64_t>(0, c - (p.size - 1) / 2); i <= last; ++i) {
            const double value = x[start + i * split.inner];
            squares += value * value;
          }
          const int64_t at = start + c * split.inner;
          out.Set(at, x[at] / std::pow(p.bias + p.alpha * squares / p.size, p.beta));
        }
      }
    });
  }
};

}  // namespace

REGISTER_LITE_KERNEL(batch_norm, kHost, kAny, kNCHW, BatchNormCompute, def)
    .Precisions(kFloatTypes)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(layer_norm, kHost, kAny, kNCHW, LayerNormCompute, def)
    .Precisions(kFloatTypes)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(rms_norm, kHost, kAny, kNCHW, LayerNormCompute, def)
    .Precisions(kFloatTypes)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(group_norm, kHost, kAny, kNCHW, GroupNormCompute, def)
    .Precisions(kFloatTypes)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(lrn, kHost, kAny, kNCHW, LrnCompute, def).Precisions(kFloatTypes).Finalize();

}  // namespace lite::kernels::host
