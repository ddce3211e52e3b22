#include "operators/resize.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "kernels/common/resize_taps.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "operators/axis_split.h"

namespace lite::kernels::host {
namespace {

using operators::AxisSplit;
using operators::ResizeParam;

// Whether an output position lies outside the input, and so takes the extrapolation value.
bool Extrapolates(const ResizeParam& p, int axis, int64_t position) {
  if (p.coordinate_transformation_mode != ResizeParam::Transform::kTfCropAndResize) return false;
  const double source = p.Source(axis, position);
  return !(source >= 0 && source <= static_cast<double>(p.plan[axis].input - 1));
}

class ResizeCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<ResizeParam>();
    capacity_ = std::max(p.X->numel(), p.Out->numel());
    RequestScratch(
        p.mode == ResizeParam::Mode::kNearest ? 0 : CheckedMul(capacity_, 2 * sizeof(double)));
  }

  void Run() override {
    const auto& p = Param<ResizeParam>();
    if (p.mode == ResizeParam::Mode::kNearest) {
      CopyNearest(p, 0, 0, 0);
    } else {
      Interpolate(p);
    }
  }

 private:
  // Fills the part of Out at `to` that has the axes from `axis` on, from the part of X at `from`.
  static void CopyNearest(const ResizeParam& p, int axis, int64_t from, int64_t to) {
    const int64_t count = p.Out->dims().count(axis);
    bool same = true;
    for (int a = axis; a < p.X->rank(); ++a) same = same && p.Keeps(a);
    if (same) {
      const auto width = static_cast<int64_t>(SizeOf(p.X->precision()));
      std::memcpy(static_cast<char*>(p.Out->mutable_raw_data()) + to * width,
                  static_cast<const char*>(p.X->raw_data()) + from * width, count * width);
      return;
    }
    const int64_t x_step = p.X->dims().count(axis + 1);
    const int64_t out_step = count / p.plan[axis].output;
    for (int64_t o = 0; o < p.plan[axis].output; ++o, to += out_step) {
      if (Extrapolates(p, axis, o)) {
        const RealsOut out(p.Out);
        for (int64_t i = 0; i < out_step; ++i) out.Set(to + i, p.extrapolation_value);
      } else {
        CopyNearest(p, axis + 1, from + p.Nearest(axis, o) * x_step, to);
      }
    }
  }

  // One axis at a time. Those that shrink go first, so that no step outgrows both X and Out.
  void Interpolate(const ResizeParam& p) const {
    double* from = scratch<double>();
    double* to = from + capacity_;
    const Reals x(p.X);
    for (int64_t i = 0; i < p.X->numel(); ++i) from[i] = x[i];
    DDim dims = p.X->dims();
    for (const bool shrinking : {true, false}) {
      for (int axis = 0; axis < dims.rank(); ++axis) {
        if (p.Keeps(axis) || (p.plan[axis].output < p.plan[axis].input) != shrinking) continue;
        InterpolateAxis(p, axis, AxisSplit::Of(dims, axis, axis + 1), from, to);
        dims[axis] = p.plan[axis].output;
        std::swap(from, to);
      }
    }
    const RealsOut out(p.Out);
    const bool real = operators::IsReal(p.Out->precision());
    for (int64_t i = 0; i < p.Out->numel(); ++i)
      out.Set(i, real ? from[i] : std::nearbyint(from[i]));
  }

  static void InterpolateAxis(const ResizeParam& p, int axis, const AxisSplit& split,
                              const double* from, double* to) {
    const int64_t size = p.plan[axis].output;
    std::fill_n(to, split.lines() * size, 0);
    for (int64_t o = 0; o < size; ++o) {
      if (Extrapolates(p, axis, o)) {
        for (int64_t outer = 0; outer < split.outer; ++outer) {
          std::fill_n(to + (outer * size + o) * split.inner, split.inner, p.extrapolation_value);
        }
        continue;
      }
      double total = 0;
      ForEachResizeTap(p, axis, o, [&](int64_t, double weight) { total += weight; });
      ForEachResizeTap(p, axis, o, [&](int64_t i, double weight) {
        weight /= total;
        for (int64_t outer = 0; outer < split.outer; ++outer) {
          const double* source = from + (outer * split.size + i) * split.inner;
          double* target = to + (outer * size + o) * split.inner;
          for (int64_t j = 0; j < split.inner; ++j) target[j] += weight * source[j];
        }
      });
    }
  }

  int64_t capacity_ = 0;
};

}  // namespace

REGISTER_LITE_KERNEL(resize, kHost, kAny, kNCHW, ResizeCompute, def).Finalize();

}  // namespace lite::kernels::host
