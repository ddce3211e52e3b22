#include "operators/algebra.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/host/arithmetic.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "operators/axis_split.h"

namespace lite::kernels::host {
namespace {

using operators::EinsumParam;

template <class Wide>
class EinsumLoops {
 public:
  explicit EinsumLoops(const EinsumParam& p) : p_(p), out_(p.Out) {
    for (size_t i = 0; i < p.X.size(); ++i) x_[i] = Reader<Wide>(p.X[i]);
  }

  // Runs the loops from `loop` inwards, and returns their sum. Writes Out on the way.
  Wide Run(int loop, KernelContext& context) {
    Wide total = loop == p_.loops ? 1 : 0;
    if (loop == p_.loops) {
      for (size_t i = 0; i < p_.X.size(); ++i) total = kTimes(total, x_[i][at_[i]]);
    } else {
      const auto start = at_;
      for (int64_t n = 0; n < p_.sizes[loop]; ++n) {
        total = kPlus(total, Run(loop + 1, context));
        for (size_t i = 0; i < p_.X.size(); ++i) at_[i] += p_.strides[i][loop];
      }
      at_ = start;
    }
    // A few small inputs can ask for any amount of work.
    if (++calls_ % 65536 == 0) context.CheckCancelled();
    if (loop == p_.Out->rank()) out_.Set(written_++, total);
    return total;
  }

 private:
  const EinsumParam& p_;
  std::array<Reader<Wide>, EinsumParam::kMaxInputs> x_;
  std::array<int64_t, EinsumParam::kMaxInputs> at_{};
  Writer<Wide> out_;
  int64_t written_ = 0;
  uint32_t calls_ = 0;
};

class EinsumCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<EinsumParam>();
    if (p.Flops() == 0) return ZeroFill(*p.Out);
    VisitWide(p.Out->precision(), [&]<class Wide>() { EinsumLoops<Wide>(p).Run(0, context()); });
  }
};

// Gaussian elimination with partial pivoting, which overwrites `a`.
double Determinant(double* a, int64_t n, KernelContext& context) {
  double determinant = 1;
  for (int64_t k = 0; k < n && determinant != 0; ++k) {
    context.CheckCancelled();
    double* row = a + k * n;
    double* pivot = row;
    for (double* other = row + n; other < a + n * n; other += n) {
      if (std::abs(other[k]) > std::abs(pivot[k])) pivot = other;
    }
    if (pivot != row) std::swap_ranges(row, row + n, pivot);
    determinant *= pivot != row ? -row[k] : row[k];
    for (double* other = row + n; other < a + n * n; other += n) {
      const double factor = other[k] / row[k];
      for (int64_t j = k; j < n; ++j) other[j] -= factor * row[j];
    }
  }
  return determinant;
}

class DetCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    const int64_t n = Param<operators::DetParam>().X->dims().back();
    RequestScratch(CheckedMul(n * n, sizeof(double)));
  }

  void Run() override {
    const auto& p = Param<operators::DetParam>();
    const Reals x(p.X);
    const RealsOut out(p.Out);
    const int64_t n = p.X->dims().back();
    for (int64_t m = 0; m < p.Out->numel(); ++m) {
      for (int64_t i = 0; i < n * n; ++i) scratch<double>()[i] = x[m * n * n + i];
      out.Set(m, Determinant(scratch<double>(), n, context()));
    }
  }
};

class NllLossCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    using Reduction = operators::NllLossParam::Reduction;
    const auto& p = Param<operators::NllLossParam>();
    const Reals x(p.X), weights(p.Weights, 1);
    const Reader<int64_t> labels(p.Labels);
    const RealsOut out(p.Out);
    const auto split = operators::AxisSplit::Of(p.X->dims(), 1, 2);
    double total = 0;
    double total_weight = 0;
    for (int64_t line = 0; line < split.lines(); ++line) {
      const int64_t label = labels[line];
      double loss = 0;
      if (label != p.ignore_index) {
        LITE_ENSURE(label >= 0 && label < split.size, "label ", label, " is not one of the ",
                    split.size, " classes");
        loss = -x[split.Start(line) + label * split.inner] * weights[label];
        total += loss;
        total_weight += weights[label];
      }
      if (p.reduction == Reduction::kNone) out.Set(line, loss);
    }
    if (p.reduction == Reduction::kSum) out.Set(0, total);
    if (p.reduction == Reduction::kMean) out.Set(0, total / total_weight);
  }
};

}  // namespace

REGISTER_LITE_KERNEL(einsum, kHost, kAny, kNCHW, EinsumCompute, def)
    .Precisions(kNumberTypes)
    .Finalize();
REGISTER_LITE_KERNEL(det, kHost, kAny, kNCHW, DetCompute, def).Precisions(kFloatTypes).Finalize();
REGISTER_LITE_KERNEL(nll_loss, kHost, kAny, kNCHW, NllLossCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();

}  // namespace lite::kernels::host
