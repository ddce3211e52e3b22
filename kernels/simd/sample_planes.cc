// Sampling of channels-first images, a plane at a time, and its inverse col2im.

#include <algorithm>
#include <array>

#include "backends/simd/plane_sampler.h"
#include "backends/simd/resize.h"
#include "kernels/simd/kernel.h"
#include "operators/sample.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::GridSampleParam;

class PlanarGridSample final : public SimdKernel<> {
 public:
  static bool Fits(const GridSampleParam& p) {
    const DDim plane = p.X->dims().Slice(2);
    const auto exact_in_float = [](int64_t size) { return size > 0 && size < 1 << 24; };
    return (plane.rank() == 2 || (plane.rank() == 3 && p.mode != GridSampleParam::Mode::kCubic)) &&
           std::ranges::all_of(plane, exact_in_float) && plane.production() <= INT32_MAX &&
           p.nearest_mode == GridSampleParam::Rounding::kHalfToEven;
  }

  void Run() override {
    using enum GridSampleParam::Padding;
    using Outside = PlaneSampling::Outside;
    const auto& p = Param<GridSampleParam>();
    const DDim& dims = p.X->dims();
    const int rank = dims.rank() - 2;
    const int64_t points = p.Out->dims().count(2);
    const int taps = p.mode == GridSampleParam::Mode::kNearest  ? 1
                     : p.mode == GridSampleParam::Mode::kLinear ? 2
                                                                : 4;
    const Outside outside = p.padding_mode == kZeros    ? Outside::kZeros
                            : p.padding_mode == kBorder ? Outside::kBorder
                                                        : Outside::kReflection;
    const PlaneSampling sampling{
        rank,    taps,  outside, p.align_corners, {dims[rank + 1], dims[rank], dims[rank - 1]},
        dims[1], points};
    workers().ForRanges(dims[0] * points, taps * (dims[1] + 8), [&](int64_t i, int64_t end, int) {
      while (i < end) {
        const int64_t image = i / points;
        const int64_t count = std::min(end - i, points - i % points);
        SamplePlanes(sampling, p.X->data<float>() + image * dims.count(1),
                     p.Grid->data<float>() + i * rank, count,
                     p.Out->mutable_data<float>() + image * dims[1] * points + i % points);
        i += count;
      }
    });
  }
};

// Only the share of the last axis changes along a row.
class RowAffineGrid final : public SimdKernel<> {
 public:
  void Run() override {
    const auto& p = Param<operators::AffineGridParam>();
    const DDim& dims = p.Out->dims();
    const int64_t axes = dims.back();
    const int64_t width = dims[axes];
    // Position i of an axis lies at start + i * step.
    const auto step_of = [&](int64_t size) {
      return 2 / static_cast<double>(p.align_corners ? std::max<int64_t>(size - 1, 1) : size);
    };
    const auto start_of = [&](int64_t size) {
      return p.align_corners ? -1 : step_of(size) / 2 - 1;
    };
    const DDim rows = dims.Slice(0, axes);
    DDim at = DDim::Filled(rows.size(), 0);
    float* out = p.Out->mutable_data<float>();
    for (int64_t row = 0; row < rows.production();
         ++row, out += width * axes, NextIndex(at, rows)) {
      for (int64_t k = 0; k < axes; ++k) {
        const float* theta = p.Theta->data<float>() + (at[0] * axes + k) * (axes + 1);
        double start = theta[axes] + theta[0] * start_of(width);
        for (int64_t j = 1; j < axes; ++j) {
          const int64_t size = dims[axes - j];
          start += theta[j] * (start_of(size) + static_cast<double>(at[axes - j]) * step_of(size));
        }
        const double step = theta[0] * step_of(width);
        for (int64_t x = 0; x < width; ++x)
          out[x * axes + k] = static_cast<float>(start + static_cast<double>(x) * step);
      }
    }
  }
};

// Each tap's blocks are added into the image a row at a time.
class RowCol2Im final : public SimdKernel<> {
 public:
  void Run() override {
    const auto& p = Param<operators::Col2ImParam>();
    const Window& window = p.window;
    const int64_t pixels = window.input.production();
    const int64_t taps = window.kernel.production();
    const int64_t blocks = window.output.production();
    workers().ForRanges(
        p.Out->numel() / pixels, taps * blocks, [&](int64_t plane, int64_t end, int) {
          for (; plane < end; ++plane) {
            float* image = p.Out->mutable_data<float>() + plane * pixels;
            std::fill_n(image, pixels, 0.0F);
            for (int64_t tap = 0; tap < taps; ++tap)
              AddTap(window, tap, p.X->data<float>() + (plane * taps + tap) * blocks, image);
          }
        });
  }

 private:
  static void AddTap(const Window& window, int64_t tap, const float* blocks, float* image) {
    const int64_t left = window.At(1, 0, tap % window.kernel[1]);
    const int64_t stride = window.At(1, 1, 0) - window.At(1, 0, 0);
    const int64_t first = CeilDiv(std::max<int64_t>(-left, 0), stride);
    const int64_t end =
        std::min(window.output[1], CeilDiv(std::max<int64_t>(window.input[1] - left, 0), stride));
    for (int64_t row = 0; row < window.output[0] && first < end; ++row) {
      const int64_t y = window.At(0, row, tap / window.kernel[1]);
      if (y < 0 || y >= window.input[0]) continue;
      const float* from = blocks + row * window.output[1] + first;
      float* to = image + (y * window.input[1] + left + first * stride);
      if (stride == 1) {
        AddPixel(from, 1, end - first, to);
      } else {
        for (int64_t i = 0; i < end - first; ++i) to[i * stride] += from[i];
      }
    }
  }
};

REGISTER_SIMD_KERNEL(grid_sample, kFloat, kNCHW, PlanarGridSample, planes)
    .BindInput("Grid", {kPlainFloats})
    .When("an image, or a volume that is not sampled by cubics", PlanarGridSample::Fits)
    .Cost([](const GridSampleParam& p) {
      return static_cast<double>(40 * PixelCount(*p.Out) + 6 * p.Out->numel());
    })
    .Finalize();
REGISTER_SIMD_KERNEL(affine_grid, kFloat, kNCHW, RowAffineGrid, rows).Finalize();
REGISTER_SIMD_KERNEL(col2im, kFloat, kNCHW, RowCol2Im, rows)
    .When("two spatial axes", [](const operators::Col2ImParam& p) { return p.window.rank() == 2; })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
