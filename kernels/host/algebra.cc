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

// Gaussian elimination with partial pivoting, on n rows of `width` numbers. It makes a triangle of
// the first n columns, and returns their determinant. It stops at a pivot of 0.
double Eliminate(double* a, int64_t n, int64_t width, KernelContext& context) {
  double determinant = 1;
  for (int64_t k = 0; k < n; ++k) {
    context.CheckCancelled();
    double* row = a + k * width;
    double* pivot = row;
    for (double* other = row + width; other < a + n * width; other += width) {
      if (std::abs(other[k]) > std::abs(pivot[k])) pivot = other;
    }
    if (pivot != row) std::swap_ranges(row, row + width, pivot);
    determinant *= pivot != row ? -row[k] : row[k];
    if (row[k] == 0) break;
    for (double* other = row + width; other < a + n * width; other += width) {
      const double factor = other[k] / row[k];
      for (int64_t j = k; j < width; ++j) other[j] -= factor * row[j];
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
      out.Set(m, Eliminate(scratch<double>(), n, n, context()));
    }
  }
};

// The steps that turn a matrix into the identity turn the identity beside it into the inverse.
class InverseCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    const int64_t n = Param<operators::InverseParam>().X->dims().back();
    RequestScratch(CheckedMul(n * n, 2 * sizeof(double)));
  }

  void Run() override {
    const auto& p = Param<operators::InverseParam>();
    const Reals x(p.X);
    const RealsOut out(p.Out);
    const int64_t n = p.X->dims().back();
    const auto left = [&](int64_t row) { return scratch<double>() + row * 2 * n; };
    const auto right = [&](int64_t row) { return left(row) + n; };
    for (int64_t start = 0; start < p.X->numel(); start += n * n) {
      for (int64_t i = 0; i < n * n; ++i) {
        left(i / n)[i % n] = x[start + i];
        right(i / n)[i % n] = i / n == i % n ? 1 : 0;
      }
      Eliminate(left(0), n, 2 * n, context());
      for (int64_t row = n - 1; row >= 0; --row) {
        context().CheckCancelled();
        LITE_ENSURE(left(row)[row] != 0, "matrix ", start / n / n, " is singular");
        for (int64_t j = 0; j < n; ++j) {
          for (int64_t k = row + 1; k < n; ++k) right(row)[j] -= left(row)[k] * right(k)[j];
          right(row)[j] /= left(row)[row];
          out.Set(start + row * n + j, right(row)[j]);
        }
      }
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
REGISTER_LITE_KERNEL(inverse, kHost, kAny, kNCHW, InverseCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(nll_loss, kHost, kAny, kNCHW, NllLossCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();

}  // namespace lite::kernels::host
