#include "operators/sample.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/host/arithmetic.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"
#include "operators/resize.h"

namespace lite::kernels::host {
namespace {

using operators::GridSampleParam;

// A point between the pixels of a plane, as the pixels round it and their weights.
class SamplePoint {
 public:
  using Mode = GridSampleParam::Mode;
  using Padding = GridSampleParam::Padding;
  using Rounding = GridSampleParam::Rounding;

  SamplePoint(const DDim& plane, Mode mode, Padding padding, bool align_corners,
              Rounding rounding = Rounding::kHalfToEven)
      : plane_(plane),
        mode_(mode),
        padding_(padding),
        rounding_(rounding),
        margin_(align_corners ? 0 : 0.5) {}

  // `x` counts pixels.
  void MoveTo(int axis, double x) {
    const int64_t size = plane_[axis];
    // Cubic sampling pads its taps but leaves the point where it is.
    if (mode_ != Mode::kCubic) x = Pad(x, size);
    if (mode_ == Mode::kNearest) x = Round(x, size);
    const int count = mode_ == Mode::kNearest ? 1 : mode_ == Mode::kLinear ? 2 : 4;
    const double first = std::floor(x) - (mode_ == Mode::kCubic ? 1 : 0);
    Taps& taps = taps_[axis];
    taps.count = 0;
    for (int i = 0; i < count; ++i) {
      const double distance = std::abs(first + i - x);
      const double pixel = Pad(first + i, size);
      if (!(pixel >= 0 && pixel < static_cast<double>(size))) continue;
      taps.pixel[taps.count] = static_cast<int64_t>(pixel);
      taps.weight[taps.count++] =
          mode_ == Mode::kCubic ? operators::CubicWeight(distance, -0.75) : 1 - distance;
    }
  }

  // The value at this point in plane number `index` of `x`.
  double Read(const Reals& x, int64_t index, int axis = 0) const {
    const Taps& taps = taps_[axis];
    double sum = 0;
    for (int i = 0; i < taps.count; ++i) {
      const int64_t next = index * plane_[axis] + taps.pixel[i];
      sum += taps.weight[i] * (axis + 1 == plane_.rank() ? x[next] : Read(x, next, axis + 1));
    }
    return sum;
  }

 private:
  struct Taps {
    int count;
    std::array<int64_t, 4> pixel;
    std::array<double, 4> weight;
  };

  double Round(double x, int64_t size) const {
    if (rounding_ == Rounding::kHalfToEven) return std::nearbyint(x);
    const bool beyond = x < 0 || x > static_cast<double>(size - 1);
    return beyond && rounding_ == Rounding::kHalfAwayWithin ? -1 : std::round(x);
  }

  double Pad(double x, int64_t size) const {
    if (padding_ == Padding::kZeros) return x;
    const auto last = static_cast<double>(size - 1);
    if (padding_ == Padding::kReflection && size > 1) {
      x = std::abs(std::remainder(x + margin_, 2 * (last + 2 * margin_))) - margin_;
    }
    return std::clamp(x, 0.0, last);
  }

  DDim plane_;
  Mode mode_;
  Padding padding_;
  Rounding rounding_;
  double margin_;  // How far the image reaches past the centres of its outer pixels.
  std::array<Taps, kMaxRank> taps_{};
};

// Where a coordinate from -1 to 1 lies along an axis of `size` pixels.
double PixelAt(const GridSampleParam& p, double coordinate, int64_t size) {
  const double half_span = static_cast<double>(p.align_corners ? size - 1 : size) / 2;
  const double margin = p.align_corners ? 0 : 0.5;
  if (p.mode != GridSampleParam::Mode::kNearest || p.Grid->precision() == PRECISION(kFP64)) {
    return (coordinate + 1) * half_span - margin;
  }
  // Other engines round each step to float, and that decides which coordinates land on a tie.
  // `volatile` keeps the compiler from fusing the product with the difference.
  const volatile float scaled = static_cast<float>(coordinate + 1) * static_cast<float>(half_span);
  return scaled - static_cast<float>(margin);
}

class GridSampleCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<GridSampleParam>();
    const Reals x(p.X), grid(p.Grid);
    const RealsOut out(p.Out);
    const DDim plane = p.X->dims().Slice(2);
    const int64_t channels = p.X->dims()[1];
    const int64_t pixels = p.Out->dims().count(2);
    workers().ForRanges(
        p.X->dims()[0] * pixels, channels * 8, [&](int64_t begin, int64_t end, int) {
          SamplePoint point(plane, p.mode, p.padding_mode, p.align_corners, p.nearest_mode);
          for (int64_t i = begin; i < end; ++i) {
            for (int axis = 0; axis < plane.rank(); ++axis) {
              point.MoveTo(axis, PixelAt(p, grid[(i + 1) * plane.rank() - 1 - axis], plane[axis]));
            }
            const int64_t first = i / pixels * channels;
            for (int64_t c = first; c < first + channels; ++c)
              out.Set(c * pixels + i % pixels, point.Read(x, c));
          }
        });
  }
};

class AffineGridCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::AffineGridParam>();
    const Reals theta(p.Theta);
    const RealsOut out(p.Out);
    const DDim& dims = p.Out->dims();
    const int64_t axes = dims.back();
    DDim at = DDim::Filled(dims.size(), 0);
    for (int64_t i = 0; i < p.Out->numel(); ++i, NextIndex(at, dims)) {
      const int64_t row = (at[0] * axes + at.back()) * (axes + 1);
      double sum = theta[row + axes];
      for (int64_t j = 0; j < axes; ++j) {
        const auto position = static_cast<double>(at[axes - j]);
        const auto size = static_cast<double>(dims[axes - j]);
        const double unit =
            p.align_corners ? position / std::max(size - 1, 1.0) : (position + 0.5) / size;
        sum += theta[row + j] * (2 * unit - 1);
      }
      out.Set(i, sum);
    }
  }
};

class DeformConvCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<operators::DeformConvParam>();
    patch_size_ = p.W->dims().count(1) * p.group;
    RequestScratch(CheckedMul(patch_size_, workers().size() * int64_t{sizeof(double)}));
  }

  void Run() override {
    const auto& p = Param<operators::DeformConvParam>();
    const Reals w(p.W), bias(p.Bias);
    const RealsOut out(p.Out);
    const int64_t filters = p.W->dims()[0];
    const int64_t depth = p.W->dims().count(1);
    const int64_t pixels = p.window.output.production();
    workers().ForRanges(p.X->dims()[0] * pixels, p.W->numel(),
                        [&](int64_t begin, int64_t end, int worker) {
                          double* patch = scratch<double>() + worker * patch_size_;
                          for (int64_t i = begin; i < end; ++i) {
                            if (depth > 0) SamplePatch(p, i / pixels, i % pixels, patch);
                            for (int64_t m = 0; m < filters; ++m) {
                              const double* values = patch + m / (filters / p.group) * depth;
                              double sum = bias[m];
                              for (int64_t k = 0; k < depth; ++k)
                                sum += w[m * depth + k] * values[k];
                              out.Set((i / pixels * filters + m) * pixels + i % pixels, sum);
                            }
                          }
                        });
  }

 private:
  // What the taps of one output pixel see, as [channels, taps].
  static void SamplePatch(const operators::DeformConvParam& p, int64_t n, int64_t pixel,
                          double* patch) {
    const Reals x(p.X), offset(p.Offset), mask(p.Mask, 1);
    const Window& window = p.window;
    const int axes = window.input.rank();
    const int64_t channels = p.X->dims()[1];
    const int64_t shared = channels / p.offset_group;
    const int64_t taps = window.kernel.production();
    const int64_t pixels = window.output.production();
    SamplePoint point(window.input, SamplePoint::Mode::kLinear, SamplePoint::Padding::kZeros, true);
    DDim tap = DDim::Filled(axes, 0);
    for (int64_t i = 0; i < p.offset_group * taps; ++i, NextIndex(tap, window.kernel)) {
      const int64_t plane = n * p.offset_group * taps + i;
      for (int axis = 0; axis < axes; ++axis) {
        const int64_t o = pixel / window.output.count(axis + 1) % window.output[axis];
        point.MoveTo(axis, static_cast<double>(window.At(axis, o, tap[axis])) +
                               offset[(plane * axes + axis) * pixels + pixel]);
      }
      for (int64_t c = i / taps * shared; c < (i / taps + 1) * shared; ++c) {
        patch[c * taps + i % taps] = point.Read(x, n * channels + c) * mask[plane * pixels + pixel];
      }
    }
  }

  int64_t patch_size_ = 0;
};

class Col2ImCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::Col2ImParam>();
    const Window& window = p.window;
    ZeroFill(*p.Out);
    VisitWide(p.X->precision(), [&]<class Wide>() {
      const Reader<Wide> x(p.X), sums(p.Out);
      const Writer<Wide> out(p.Out);
      DDim block = DDim::Filled(window.rank(), 0);
      DDim tap = block;
      for (int64_t i = 0, plane = 0; i < p.X->numel(); ++i) {
        int64_t at = plane;
        for (size_t axis = 0; axis < window.rank() && at >= 0; ++axis) {
          const int64_t position = window.At(axis, block[axis], tap[axis]);
          at = position >= 0 && position < window.input[axis] ? at * window.input[axis] + position
                                                              : -1;
        }
        if (at >= 0) out.Set(at, kPlus(sums[at], x[i]));
        if (!NextIndex(block, window.output) && !NextIndex(tap, window.kernel)) ++plane;
      }
    });
  }
};

class MaxUnpoolCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::MaxUnpoolParam>();
    const Reader<int64_t> indices(p.Indices);
    const int64_t size = p.Out->numel();
    ZeroFill(*p.Out);
    VisitType<kFloatTypes>(p.X->precision(), [&]<class T>() {
      const std::span<const T> x = p.X->values<T>();
      T* out = p.Out->mutable_data<T>();
      for (int64_t i = 0; i < std::ssize(x); ++i) {
        const int64_t index = indices[i];
        LITE_ENSURE(index >= 0 && index < size, "index ", index, " is outside ", p.Out->dims());
        out[index] = x[i];
      }
    });
  }
};

}  // namespace

REGISTER_LITE_KERNEL(grid_sample, kHost, kAny, kNCHW, GridSampleCompute, def).Finalize();
REGISTER_LITE_KERNEL(affine_grid, kHost, kAny, kNCHW, AffineGridCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(deform_conv, kHost, kAny, kNCHW, DeformConvCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(col2im, kHost, kAny, kNCHW, Col2ImCompute, def).Finalize();
REGISTER_LITE_KERNEL(max_unpool, kHost, kAny, kNCHW, MaxUnpoolCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();

}  // namespace lite::kernels::host
