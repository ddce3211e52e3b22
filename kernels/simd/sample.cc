// Bilinear sampling of channels-last images, a whole pixel at a time.

#include "operators/sample.h"

#include <algorithm>
#include <cmath>

#include "backends/simd/resize.h"
#include "kernels/common/roi_axis.h"
#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using kernels::RoiAxis;
using operators::GridSampleParam;
using operators::RoiAlignParam;

// out += scale * the image's value where a row's and a column's samples cross.
void AddBilinear(ConstRows image, const DDim& dims, const RoiAxis::Sample& row,
                 const RoiAxis::Sample& column, float scale, float* out) {
  for (int corner = 0; corner < 4; ++corner) {
    const float weight = row.weight[corner / 2] * column.weight[corner % 2] * scale;
    if (weight != 0)
      AddPixel(image[row.pixel[corner / 2] * dims[3] + column.pixel[corner % 2]], weight, dims[1],
               out);
  }
}

RoiAxis::Sample GridNeighbours(const GridSampleParam& p, float coordinate, int64_t pixels) {
  const auto size = static_cast<double>(pixels);
  const double unit = (coordinate + 1.0) / 2;
  double x = p.align_corners ? unit * (size - 1) : unit * size - 0.5;
  if (p.padding_mode == GridSampleParam::Padding::kBorder) x = std::clamp(x, 0.0, size - 1);
  if (!(x > -1 && x < size)) return {};
  const int64_t low = x < 0 ? -1 : static_cast<int64_t>(x);
  const auto fraction = static_cast<float>(x - static_cast<double>(low));
  return {{low, low + 1}, {low < 0 ? 0 : 1 - fraction, low + 1 < pixels ? fraction : 0}};
}

class BilinearGridSample : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  void Run() override {
    const auto& p = Param<GridSampleParam>();
    const DDim& dims = p.X->dims();
    const float* grid = p.Grid->data<float>();
    const ConstRows in = PixelsOf(*p.X);
    const Rows out = MutablePixelsOf(*p.Out);
    const int64_t points = p.Out->dims().count(2);
    workers().ForRanges(PixelCount(*p.Out), 4 * dims[1] + 64, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        std::fill_n(out[i], dims[1], 0.0F);
        AddBilinear(in.From(i / points * dims[2] * dims[3]), dims,
                    GridNeighbours(p, grid[2 * i + 1], dims[2]),
                    GridNeighbours(p, grid[2 * i], dims[3]), 1, out[i]);
      }
    });
  }
};

class AveragingRoiAlign : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  void Run() override {
    const auto& p = Param<RoiAlignParam>();
    const DDim& dims = p.X->dims();
    const int64_t bins = p.output_height * p.output_width;
    const Rows out = MutablePixelsOf(*p.Out);
    workers().For(p.Out->dims()[0], [&](int64_t box, int) {
      const float* corners = p.Boxes->data<float>() + box * 4;
      const ConstRows image =
          PixelsOf(*p.X).From(kernels::ImageOfBox(*p.X, p.Images->IntAt(box)) * dims[2] * dims[3]);
      const RoiAxis rows(p, corners[1], corners[3], p.output_height, dims[2]);
      const RoiAxis columns(p, corners[0], corners[2], p.output_width, dims[3]);
      const int64_t samples = rows.samples() * columns.samples();
      for (int64_t bin = 0; bin < bins; ++bin) {
        float* sum = out[box * bins + bin];
        std::fill_n(sum, dims[1], 0.0F);
        for (int64_t s = 0; s < samples; ++s) {
          AddBilinear(image, dims, rows.At(bin / p.output_width, s / columns.samples()),
                      columns.At(bin % p.output_width, s % columns.samples()),
                      1 / static_cast<float>(samples), sum);
        }
      }
    });
  }
};

REGISTER_SIMD_KERNEL(grid_sample, kFloat, kNHWC, BilinearGridSample, pixels)
    .BindInput("Grid", {kPlainFloats})
    .When("bilinear sampling with zeros or the border outside",
          [](const GridSampleParam& p) {
            return p.X->rank() == 4 && p.mode == GridSampleParam::Mode::kLinear &&
                   p.padding_mode != GridSampleParam::Padding::kReflection;
          })
    .Strided("X")
    .Strided("Out")
    .Cost([](const GridSampleParam& p) {
      return static_cast<double>(100 * PixelCount(*p.Out)) +
             8 * static_cast<double>(p.Out->numel()) / kLanes;
    })
    .Finalize();
REGISTER_SIMD_KERNEL(roi_align, kFloat, kNHWC, AveragingRoiAlign, pixels)
    .When("the mode avg",
          [](const RoiAlignParam& p) { return p.mode == RoiAlignParam::Mode::kAverage; })
    .Strided("X")
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
