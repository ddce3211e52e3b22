#include "operators/reduce.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include "kernels/host/arithmetic.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

using operators::ReduceParam;

// Whether `a` is strictly larger, or smaller, than `b`. NaN beats every number either way.
template <class Wide>
bool Beats(Wide a, Wide b, bool largest) {
  if constexpr (std::is_floating_point_v<Wide>) {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  }
  return largest ? a > b : a < b;
}

// The maximum, or the minimum, of no elements of this type.
template <class Wide>
Wide EmptyExtreme(PrecisionType precision, bool largest) {
  Wide extreme = 0;
  if constexpr (std::is_floating_point_v<Wide>) {
    extreme = largest ? -INFINITY : INFINITY;
  } else {
    VisitType<kIntegerTypes | SetOf(PRECISION(kBool))>(precision, [&]<class T>() {
      using Range = std::numeric_limits<T>;
      extreme = static_cast<Wide>(largest ? Range::min() : Range::max());
    });
  }
  return extreme;
}

class ReduceCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
  using Kind = ReduceParam::Kind;

 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<ReduceParam>();
    const DDim strides = RowMajorStrides(p.X->dims());
    kept_ = reduced_ = {};
    for (int axis = 0; axis < p.X->rank(); ++axis) {
      Walk& walk = p.Reduces(axis) ? reduced_ : kept_;
      walk.dims.push_back(p.X->dims()[axis]);
      walk.strides.push_back(strides[axis]);
    }
  }

  void Run() override {
    const auto& p = Param<ReduceParam>();
    if (p.kind == Kind::kL2 || p.kind == Kind::kLogSum || p.kind == Kind::kLogSumExp) {
      ReduceAll<double>(p);
    } else {
      VisitWide(p.X->precision(), [&]<class Wide>() { ReduceAll<Wide>(p); });
    }
  }

 private:
  // Some of the axes of X.
  struct Walk {
    DDim dims;
    DDim strides;
  };

  template <class Wide>
  void ReduceAll(const ReduceParam& p) const {
    const Reader<Wide> x(p.X);
    const Writer<Wide> out(p.Out);
    DDim index = DDim::Filled(kept_.dims.size(), 0);
    for (int64_t i = 0; i < p.Out->numel(); ++i, NextIndex(index, kept_.dims)) {
      out.Set(i, Fold(p.kind, x, Dot(index, kept_.strides), p.X->precision()));
    }
  }

  template <class Wide>
  Wide Fold(Kind kind, const Reader<Wide>& x, int64_t start, PrecisionType precision) const {
    Wide total = kind == Kind::kProd ? 1 : 0;
    if (kind == Kind::kMax || kind == Kind::kMin) {
      total = EmptyExtreme<Wide>(precision, kind == Kind::kMax);
    }
    Wide shift = 0;
    if (kind == Kind::kLogSumExp) {
      shift = Fold(Kind::kMax, x, start, precision);
      if (!std::isfinite(shift)) return shift;
    }
    const int64_t count = reduced_.dims.production();
    DDim index = DDim::Filled(reduced_.dims.size(), 0);
    for (int64_t i = 0; i < count; ++i, NextIndex(index, reduced_.dims)) {
      total = Step(kind, total, x[start + Dot(index, reduced_.strides)], shift);
    }
    if constexpr (std::is_floating_point_v<Wide>) {
      if (kind == Kind::kL2) return std::sqrt(total);
      if (kind == Kind::kLogSum || kind == Kind::kLogSumExp) return std::log(total) + shift;
    } else if (count == 0) {
      return total;
    }
    return kind == Kind::kMean ? total / static_cast<Wide>(count) : total;
  }

  template <class Wide>
  static Wide Step(Kind kind, Wide total, Wide value, Wide shift) {
    switch (kind) {
      case Kind::kMax:
      case Kind::kMin:
        return Beats(value, total, kind == Kind::kMax) ? value : total;
      case Kind::kProd:
        return kTimes(total, value);
      case Kind::kL1:
        return IsNegative(value) ? kMinus(total, value) : kPlus(total, value);
      case Kind::kL2:
      case Kind::kSumSquare:
        return kPlus(total, kTimes(value, value));
      case Kind::kLogSumExp:
        return total + static_cast<Wide>(std::exp(value - shift));
      default:
        return kPlus(total, value);
    }
  }

  Walk kept_;
  Walk reduced_;
};

class ArgReduceCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::ArgReduceParam>();
    int64_t* out = p.Out->mutable_data<int64_t>();
    VisitWide(p.X->precision(), [&]<class Wide>() {
      const Reader<Wide> x(p.X);
      for (int64_t line = 0; line < p.split.lines(); ++line) {
        const int64_t start = p.split.Start(line);
        Wide best = x[start];
        out[line] = 0;
        for (int64_t i = 1; i < p.split.size; ++i) {
          const Wide value = x[start + i * p.split.inner];
          if (Beats(value, best, p.largest) || (p.select_last_index && value == best)) {
            best = value;
            out[line] = i;
          }
        }
      }
    });
  }
};

// log(exp(a) + exp(b)), which cannot overflow.
double LogOfSum(double a, double b) {
  if (a == b) return a + std::numbers::ln2;  // Equal infinities have no difference.
  return kGreatest(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

class CumulateCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::CumulateParam>();
    VisitWide(p.X->precision(), [&]<class Wide>() {
      const Reader<Wide> x(p.X);
      const Writer<Wide> out(p.Out);
      for (int64_t line = 0; line < p.split.lines(); ++line) {
        const int64_t start = p.split.Start(line);
        Wide total = p.logarithms ? EmptyExtreme<Wide>(p.X->precision(), true) : p.product ? 1 : 0;
        for (int64_t i = 0; i < p.split.size; ++i) {
          const int64_t at = start + (p.reverse ? p.split.size - 1 - i : i) * p.split.inner;
          Wide next = p.product ? kTimes(total, x[at]) : kPlus(total, x[at]);
          if constexpr (std::is_floating_point_v<Wide>) {
            if (p.logarithms) next = LogOfSum(total, x[at]);
          }
          out.Set(at, p.exclusive ? total : next);
          total = next;
        }
      }
    });
  }
};

// An integer that is ordered as the values are, with NaN above them all.
template <class Wide>
uint64_t SortKey(Wide value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<Wide>) {
    if (std::isnan(value)) return UINT64_MAX;
    const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
    return value < 0 ? kSign - magnitude : kSign + magnitude;
  } else {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<Wide> ? kSign : 0);
  }
}

class TopKCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
  using Entry = std::pair<uint64_t, int64_t>;  // A key and an index. The least comes first.

 public:
  void ReInitWhenNeeded() override {
    RequestScratch(CheckedMul(Param<operators::TopKParam>().split.size, sizeof(Entry)));
  }

  void Run() override {
    const auto& p = Param<operators::TopKParam>();
    const operators::AxisSplit result{p.split.outer, p.k, p.split.inner};
    const Writer<int64_t> indices(p.Indices);
    const uint64_t flip = p.largest ? UINT64_MAX : 0;
    Entry* order = scratch<Entry>();
    VisitWide(p.X->precision(), [&]<class Wide>() {
      const Reader<Wide> x(p.X);
      const Writer<Wide> out(p.Out);
      for (int64_t line = 0; line < p.split.lines(); ++line) {
        const int64_t start = p.split.Start(line);
        for (int64_t i = 0; i < p.split.size; ++i)
          order[i] = {SortKey(x[start + i * p.split.inner]) ^ flip, i};
        std::partial_sort(order, order + p.k, order + p.split.size);
        for (int64_t i = 0, at = result.Start(line); i < p.k; ++i, at += result.inner) {
          out.Set(at, x[start + order[i].second * p.split.inner]);
          indices.Set(at, order[i].second);
        }
      }
    });
  }
};

}  // namespace

#define LITE_REDUCTION_KERNEL(op, Kernel, types) \
  REGISTER_LITE_KERNEL(op, kHost, kAny, kNCHW, Kernel, def).Precisions(types).Finalize()
LITE_REDUCTION_KERNEL(reduce_sum, ReduceCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(reduce_mean, ReduceCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(reduce_max, ReduceCompute, kAllTypes);
LITE_REDUCTION_KERNEL(reduce_min, ReduceCompute, kAllTypes);
LITE_REDUCTION_KERNEL(reduce_prod, ReduceCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(reduce_l1, ReduceCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(reduce_l2, ReduceCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(reduce_sum_square, ReduceCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(reduce_log_sum, ReduceCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(reduce_log_sum_exp, ReduceCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(arg_max, ArgReduceCompute, kAllTypes);
LITE_REDUCTION_KERNEL(arg_min, ArgReduceCompute, kAllTypes);
LITE_REDUCTION_KERNEL(cum_sum, CumulateCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(cum_prod, CumulateCompute, kNumberTypes);
LITE_REDUCTION_KERNEL(cum_log_sum_exp, CumulateCompute, kFloatTypes);
LITE_REDUCTION_KERNEL(top_k, TopKCompute, kNumberTypes);
#undef LITE_REDUCTION_KERNEL

}  // namespace lite::kernels::host
