// Resizing of any axes of a row-major tensor. resize.cc has faster ways for the commonest forms.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "backends/simd/axis_filter.h"
#include "backends/simd/box_copy.h"
#include "backends/simd/element_rows.h"
#include "backends/simd/unary.h"
#include "kernels/common/resize_taps.h"
#include "kernels/simd/any_type.h"
#include "operators/axis_split.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::ResizeParam;

bool SamplesWithin(const ResizeParam& p) {
  return p.coordinate_transformation_mode != ResizeParam::Transform::kTfCropAndResize &&
         p.X->rank() > 0 && p.Out->numel() > 0;
}

// A row of Out is the last axis that changes, with all after it. It is picked from a row of X, or
// copied from the row before if that shows the same.
class NearestResize final : public AnyTypeSimdKernel {
 public:
  void ReInitWhenNeeded() override {
    const DDim& dims = Param<ResizeParam>().Out->dims();
    int64_t places = 0;
    for (int axis = 0; axis < dims.rank(); ++axis)
      places += dims.count(axis + 1) < kLeastCopiedBlock ? dims.count(axis) : dims[axis];
    RequestScratch(CheckedMul(places, sizeof(int64_t)));
  }

  void Run() override {
    const auto& p = Param<ResizeParam>();
    const DDim& dims = p.Out->dims();
    int last = dims.rank() - 1;
    while (last > 0 && p.Keeps(last)) --last;
    const int64_t block = dims.count(last + 1);
    const bool by_elements = block < kLeastCopiedBlock;

    // For each axis, the offset in X of each position.
    std::array<const int64_t*, kMaxRank> places{};
    auto* next = scratch<int64_t>();
    for (int axis = 0; axis <= last; ++axis) {
      places[axis] = next;
      const int64_t stride = p.X->dims().count(axis + 1);
      for (int64_t o = 0; o < dims[axis]; ++o) {
        const int64_t place = (p.Keeps(axis) ? o : p.Nearest(axis, o)) * stride;
        for (int64_t i = 0; i < (axis == last && by_elements ? block : 1); ++i) *next++ = place + i;
      }
    }

    const DDim rows = dims.Slice(0, last);
    const int64_t width = dims[last] * block;
    const int64_t bytes = ElementBytes(*p.X);
    const std::byte* x = ElementAt(*p.X);
    workers().ForRanges(rows.production(), width, [&](int64_t row, int64_t end, int) {
      DDim index = rows;
      for (int axis = 0; axis < last; ++axis) index[axis] = row / rows.count(axis + 1) % rows[axis];
      std::byte* out = MutableElementAt(*p.Out, row * width);
      for (int64_t previous = -1; row < end; ++row, out += width * bytes, NextIndex(index, rows)) {
        int64_t source = 0;
        for (int axis = 0; axis < last; ++axis) source += places[axis][index[axis]];
        if (std::exchange(previous, source) == source) {
          std::memcpy(out, out - width * bytes, width * bytes);
        } else if (by_elements) {
          CopyFromPlaces(out, x + source * bytes, places[last], width, bytes);
        } else {
          for (int64_t o = 0; o < dims[last]; ++o)
            std::memcpy(out + o * block * bytes, x + (source + places[last][o]) * bytes,
                        block * bytes);
        }
      }
    });
  }

 private:
  static constexpr int64_t kLeastCopiedBlock = 8;
};

// One axis after another, in floats.
class FilteredResize final : public AnyTypeSimdKernel {
 public:
  // Longer sums would lose digits.
  static bool Fits(const ResizeParam& p) {
    for (int axis = 0; axis < p.X->rank(); ++axis) {
      if (p.plan[axis].input > INT32_MAX || (p.antialias && p.plan[axis].scale < 0.001))
        return false;
    }
    return SamplesWithin(p) && p.mode != ResizeParam::Mode::kNearest;
  }

  void ReInitWhenNeeded() override {
    const auto& p = Param<ResizeParam>();
    capacity_ = RoundUp(std::max(p.X->numel(), p.Out->numel()), 16);
    // A filter is 4 outputs wide at most. The scales may change while the sizes do not, but an
    // output never stands for more than 2 * input / output inputs.
    positions_ = 0;
    int64_t taps = 0;
    for (int axis = 0; axis < p.X->rank(); ++axis) {
      positions_ = std::max(positions_, p.plan[axis].output + 1);
      taps = std::max(taps, 8 * p.plan[axis].input + 6 * p.plan[axis].output);
    }
    RequestScratch(CheckedMul(capacity_ + positions_ + taps, 2 * sizeof(float)));
  }

  void Run() override {
    const auto& p = Param<ResizeParam>();
    const bool real = p.X->precision() == PRECISION(kFloat);
    float* to = scratch<float>();
    float* spare = to + capacity_;
    const float* from = real ? p.X->data<float>() : spare;
    if (!real) Convert(p.X->raw_data(), p.X->precision(), spare, PRECISION(kFloat), p.X->numel());

    // The last axes are the slowest to filter, so they get their turn while the tensor is smallest.
    DDim order;
    DDim dims = p.X->dims();
    for (int axis = 0; axis < dims.rank(); ++axis) {
      if (p.plan[axis].output < dims[axis]) order.push_back(axis);
    }
    for (int axis = dims.rank(); axis-- > 0;) {
      if (p.plan[axis].output >= dims[axis] && !p.Keeps(axis)) order.push_back(axis);
    }
    for (const int64_t axis : order) {
      if (real && axis == order.back()) to = p.Out->mutable_data<float>();
      Filter(p, static_cast<int>(axis), dims, from, to);
      dims[axis] = p.plan[axis].output;
      from = to;
      std::swap(to, spare);
    }

    if (!real) {
      ApplyUnary(UnaryFunction::kRound, {{from, 1}, {to, 1}, p.Out->numel(), 1, 0, 0});
      Convert(to, PRECISION(kFloat), p.Out->mutable_raw_data(), p.Out->precision(), p.Out->numel());
    } else if (order.empty()) {
      std::memcpy(p.Out->mutable_raw_data(), from, p.Out->bytes());
    }
  }

 private:
  static void Convert(const void* from, PrecisionType from_type, void* to, PrecisionType to_type,
                      int64_t count) {
    CastRowOf(from_type, to_type)(to, &from, count);
  }

  void Filter(const ResizeParam& p, int axis, const DDim& dims, const float* from,
              float* to) const {
    auto* starts = reinterpret_cast<int64_t*>(scratch<float>() + 2 * capacity_);
    auto* taps = reinterpret_cast<FilterTap*>(starts + positions_);
    const int64_t output = p.plan[axis].output;
    int64_t count = starts[0] = 0;
    for (int64_t o = 0; o < output; starts[++o] = count) {
      double total = 0;
      kernels::ForEachResizeTap(p, axis, o, [&](int64_t index, double weight) {
        taps[count++] = {static_cast<int32_t>(index), static_cast<float>(weight)};
        total += weight;
      });
      for (int64_t i = starts[o]; i < count; ++i)
        taps[i].weight = static_cast<float>(taps[i].weight / total);
    }
    const auto split = operators::AxisSplit::Of(dims, axis, axis + 1);
    workers().ForRanges(split.outer * output, split.inner * CeilDiv(count + 1, output),
                        [&](int64_t begin, int64_t end, int) {
                          FilterAxis({split.size, output, split.inner, taps, starts}, from, begin,
                                     end, to);
                        });
  }

  int64_t capacity_ = 0;  // Floats in each of the two buffers.
  int64_t positions_ = 0;
};

REGISTER_SIMD_KERNEL(resize, kAny, kNCHW, NearestResize, nearest)
    .When("nearest sampling, without cropping",
          [](const ResizeParam& p) {
            return p.mode == ResizeParam::Mode::kNearest && SamplesWithin(p);
          })
    .Cost([](const ResizeParam& p) { return 2 * static_cast<double>(p.Out->numel()); })
    .Finalize();
REGISTER_SIMD_KERNEL(resize, kAny, kNCHW, FilteredResize, axes)
    .Precisions(SetOf(PRECISION(kFloat), PRECISION(kUInt8), PRECISION(kInt8)))
    .When("linear or cubic sampling, without cropping", FilteredResize::Fits)
    .Cost([](const ResizeParam& p) {
      return 4 * static_cast<double>(p.X->numel() + p.Out->numel());
    })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
