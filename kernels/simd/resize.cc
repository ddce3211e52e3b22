#include "backends/simd/resize.h"

#include <algorithm>
#include <utility>

#include "kernels/simd/kernel.h"
#include "operators/resize.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::ResizeParam;

// Whether every output is a blend of two neighbours along each of the axes from `first` on, which
// are the last one or two.
bool ResizesByPairs(const ResizeParam& p, int first) {
  if (first < 0 || first >= p.X->rank() || first + 2 < p.X->rank()) return false;
  for (int axis = 0; axis < p.X->rank(); ++axis) {
    if (axis < first ? !p.Keeps(axis) : p.plan[axis].input > INT32_MAX) return false;
    if (p.antialias && p.plan[axis].scale < 1) return false;
  }
  return p.mode != ResizeParam::Mode::kCubic &&
         p.coordinate_transformation_mode != ResizeParam::Transform::kTfCropAndResize;
}

void PlanResizeTaps(const ResizeParam& p, int axis, ResizeTap* taps) {
  for (int64_t o = 0; o < p.plan[axis].output; ++o) {
    if (p.mode == ResizeParam::Mode::kNearest) {
      taps[o] = {static_cast<int32_t>(p.Nearest(axis, o)), 0};
      continue;
    }
    const double source = std::clamp<double>(p.Source(axis, o), 0, p.plan[axis].input - 1);
    const auto index = static_cast<int32_t>(source);
    taps[o] = {index, static_cast<float>(source - index)};
  }
}

// Both layouts are stacks of images: a plain tensor's have one channel. Each thread keeps the last
// two input rows that it resampled, and blends output rows from them.
class PairwiseResizer {
 public:
  // Returns the bytes of scratch that Run needs.
  int64_t Plan(const ResizeParam& p, int first_axis, int64_t channels, int threads) {
    const int last = p.X->rank() - 1;
    channels_ = channels;
    vertical_axis_ = first_axis < last ? first_axis : -1;
    vertical_ = first_axis < last ? p.plan[first_axis] : ResizeParam::Axis{1, 1};
    horizontal_ = p.plan[last];
    // Whole vectors are copied from the input as fast as from a kept row.
    keeps_rows_ =
        vertical_axis_ >= 0 && (p.mode != ResizeParam::Mode::kNearest || channels < kLanes);
    row_floats_ = keeps_rows_ ? RoundUp(horizontal_.output * channels, 16) : 0;
    return CheckedAdd(CheckedMul(row_floats_, 2 * threads * int64_t{sizeof(float)}),
                      CheckedMul(vertical_.output + horizontal_.output, sizeof(ResizeTap)));
  }

  void Run(const ResizeParam& p, ConstRows in, Rows out, float* scratch, Workers& workers) const {
    auto* rows = reinterpret_cast<ResizeTap*>(scratch + 2 * row_floats_ * workers.size());
    const std::span columns(rows + vertical_.output, static_cast<size_t>(horizontal_.output));
    rows[0] = {0, 0};
    if (vertical_axis_ >= 0) PlanResizeTaps(p, vertical_axis_, rows);
    PlanResizeTaps(p, p.X->rank() - 1, columns.data());
    const int64_t out_floats = horizontal_.output * channels_;
    workers.ForRanges(p.Out->numel() / out_floats, out_floats,
                      [&](int64_t begin, int64_t end, int worker) {
                        int64_t held[2] = {-1, -1};
                        const auto resampled = [&](int64_t row) {
                          float* kept = scratch + (2 * worker + row % 2) * row_floats_;
                          if (std::exchange(held[row % 2], row) != row) {
                            ResampleRow(in.From(row * horizontal_.input), columns, channels_,
                                        {kept, static_cast<ptrdiff_t>(channels_)});
                          }
                          return kept;
                        };
                        for (int64_t y = begin; y < end; ++y) {
                          const auto [index, weight] = rows[y % vertical_.output];
                          const int64_t row = y / vertical_.output * vertical_.input + index;
                          const Rows to = out.From(y * horizontal_.output);
                          if (keeps_rows_) {
                            BlendRows(resampled(row), resampled(weight == 0 ? row : row + 1),
                                      weight, horizontal_.output, channels_, to);
                          } else {
                            ResampleRow(in.From(row * horizontal_.input), columns, channels_, to);
                          }
                        }
                      });
  }

 private:
  int64_t channels_ = 1;
  int64_t row_floats_ = 0;
  int vertical_axis_ = -1;
  bool keeps_rows_ = false;
  ResizeParam::Axis vertical_;
  ResizeParam::Axis horizontal_;
};

class PlainResize : public SimdKernel<> {
 public:
  static bool Fits(const ResizeParam& p) { return ResizesByPairs(p, std::max(p.X->rank() - 2, 0)); }

  void ReInitWhenNeeded() override {
    const auto& p = Param<ResizeParam>();
    RequestScratch(resizer_.Plan(p, std::max(p.X->rank() - 2, 0), 1, workers().size()));
  }

  void Run() override {
    const auto& p = Param<ResizeParam>();
    resizer_.Run(p, {p.X->data<float>(), 1}, {p.Out->mutable_data<float>(), 1}, scratch<float>(),
                 workers());
  }

 private:
  PairwiseResizer resizer_;
};

class ChannelsLastResize : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  static bool Fits(const ResizeParam& p) { return ResizesByPairs(p, 2); }

  void ReInitWhenNeeded() override {
    const auto& p = Param<ResizeParam>();
    RequestScratch(resizer_.Plan(p, 2, p.X->dims()[1], workers().size()));
  }

  void Run() override {
    const auto& p = Param<ResizeParam>();
    resizer_.Run(p, PixelsOf(*p.X), MutablePixelsOf(*p.Out), scratch<float>(), workers());
  }

 private:
  PairwiseResizer resizer_;
};

REGISTER_SIMD_KERNEL(resize, kFloat, kNCHW, PlainResize, planes)
    .When("nearest or linear sampling of the last two axes", PlainResize::Fits)
    .Cost([](const ResizeParam& p) {
      // Only the input's rows are resampled float by float.
      const ResizeParam::Axis& vertical = p.plan[std::max(p.X->rank() - 2, 0)];
      return static_cast<double>(p.Out->numel()) *
             (2.0 / kLanes + 3 / std::max(vertical.scale, 1.0));
    })
    .Finalize();
REGISTER_SIMD_KERNEL(resize, kFloat, kNHWC, ChannelsLastResize, pixels)
    .When("nearest or linear sampling of one or two spatial axes", ChannelsLastResize::Fits)
    .Strided("X")
    .Strided("Out")
    .Cost([](const ResizeParam& p) {
      return static_cast<double>(PixelCount(*p.Out)) *
             (6 + 2 * static_cast<double>(p.Out->dims()[1]) / kLanes);
    })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
