#include "operators/softmax.h"

#include <algorithm>
#include <cmath>

#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

using operators::SoftmaxParam;

class SoftmaxCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<SoftmaxParam>();
    const Reals x(p.X);
    const RealsOut out(p.Out);
    const int64_t step = p.split.inner;
    for (int64_t line = 0; line < p.split.lines(); ++line) {
      const int64_t begin = p.split.Start(line);
      const int64_t end = begin + p.split.size * step;
      int64_t top = begin;
      for (int64_t i = begin; i < end; i += step) {
        if (x[i] > x[top] || (std::isnan(x[i]) && !std::isnan(x[top]))) top = i;
      }
      const double max = x[top];
      // The sum less the largest's own term of 1, beside which the others could vanish.
      double rest = std::isfinite(max) ? 0 : NAN;
      for (int64_t i = begin; i < end; i += step) rest += i != top ? std::exp(x[i] - max) : 0;
      for (int64_t i = begin; i < end; i += step) {
        const double shifted = std::max<double>(x[i] - max, p.lowest());
        switch (p.kind) {
          case SoftmaxParam::Kind::kSoftmax:
            out.Set(i, std::exp(shifted) / (1 + rest));
            break;
          case SoftmaxParam::Kind::kLogSoftmax:
            out.Set(i, shifted - std::log1p(rest));
            break;
          case SoftmaxParam::Kind::kHardmax:
            out.Set(i, i == top ? 1 : 0);
            break;
        }
      }
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(softmax, kHost, kAny, kNCHW, SoftmaxCompute, def)
    .Precisions(kFloatTypes)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(log_softmax, kHost, kAny, kNCHW, SoftmaxCompute, def)
    .Precisions(kFloatTypes)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(hardmax, kHost, kAny, kNCHW, SoftmaxCompute, def)
    .Precisions(kFloatTypes)
    .InPlace()
    .Finalize();

}  // namespace lite::kernels::host
