#include "backends/simd/resize.h"

#include <algorithm>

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

// Both layouts are stacks of images: a plain tensor's have one channel.
template <DataLayoutType kLayout>
class PairwiseResize : public SimdKernel<kLayout> {
 public:
  static bool Fits(const ResizeParam& p) { return ResizesByPairs(p, FirstAxis(p)); }

  void ReInitWhenNeeded() override {
    const ResizeParam& p = this->template Param<ResizeParam>();
    const int first = FirstAxis(p);
    const int last = p.X->rank() - 1;
    channels_ = kChannelsLast ? p.X->dims()[1] : 1;
    vertical_ = first < last ? p.plan[first] : ResizeParam::Axis{1, 1};
    horizontal_ = p.plan[last];
    row_floats_ =
        p.mode == ResizeParam::Mode::kNearest ? 0 : RoundUp(horizontal_.input * channels_, 16);
    this->RequestScratch(row_floats_ * this->workers().size() * int64_t{sizeof(float)} +
                         (vertical_.output + horizontal_.output) * int64_t{sizeof(ResizeTap)});
  }

  void Run() override {
    const ResizeParam& p = this->template Param<ResizeParam>();
    float* blended = this->template scratch<float>();
    auto* rows = reinterpret_cast<ResizeTap*>(blended + row_floats_ * this->workers().size());
    const std::span columns(rows + vertical_.output, static_cast<size_t>(horizontal_.output));
    rows[0] = {0, 0};
    if (FirstAxis(p) < p.X->rank() - 1) PlanResizeTaps(p, FirstAxis(p), rows);
    PlanResizeTaps(p, p.X->rank() - 1, columns.data());

    const ConstRows in = kChannelsLast ? PixelsOf(*p.X) : ConstRows{p.X->data<float>(), 1};
    const Rows out =
        kChannelsLast ? MutablePixelsOf(*p.Out) : Rows{p.Out->mutable_data<float>(), 1};
    const int64_t out_floats = horizontal_.output * channels_;
    this->workers().ForRanges(
        p.Out->numel() / out_floats, out_floats, [&](int64_t begin, int64_t end, int worker) {
          for (int64_t y = begin; y < end; ++y) {
            ResizeRow(in.From(y / vertical_.output * vertical_.input * horizontal_.input),
                      horizontal_.input, channels_, rows[y % vertical_.output], columns,
                      blended + worker * row_floats_, out.From(y * horizontal_.output));
          }
        });
  }

 private:
  static constexpr bool kChannelsLast = kLayout == DATALAYOUT(kNHWC);
  static int FirstAxis(const ResizeParam& p) {
    return kChannelsLast ? 2 : std::max(p.X->rank() - 2, 0);
  }

  int64_t channels_ = 1;
  int64_t row_floats_ = 0;
  ResizeParam::Axis vertical_;
  ResizeParam::Axis horizontal_;
};

using PlainResize = PairwiseResize<DATALAYOUT(kNCHW)>;
using ChannelsLastResize = PairwiseResize<DATALAYOUT(kNHWC)>;

REGISTER_SIMD_KERNEL(resize, kFloat, kNCHW, PlainResize, planes)
    .When("nearest or linear sampling of the last two axes", PlainResize::Fits)
    .Cost([](const ResizeParam& p) { return 2 * static_cast<double>(p.Out->numel()); })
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
