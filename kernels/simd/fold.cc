// Reductions over any axes and in several element types, and running sums.

#include "backends/simd/fold.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "backends/simd/binary.h"
#include "backends/simd/reduce.h"
#include "backends/simd/unary.h"
#include "kernels/simd/any_type.h"
#include "operators/reduce.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::ReduceParam;

Folding FoldingOf(ReduceParam::Kind kind) {
  using enum ReduceParam::Kind;
  if (kind == kMax) return Folding::kMax;
  if (kind == kMin) return Folding::kMin;
  if (kind == kProd) return Folding::kProduct;
  if (kind == kL1) return Folding::kMagnitudes;
  return kind == kL2 || kind == kSumSquare ? Folding::kSquares : Folding::kSum;
}

template <Reduction kReduction>
void FoldFloatRows(const void* in, int64_t rows, int64_t width, int64_t /*inner*/, void* out) {
  ReduceRows(kReduction, {static_cast<const float*>(in), width}, rows, width,
             static_cast<float*>(out));
}

// Each run of neighbouring axes is folded in a pass of its own, the last run first.
class FoldingReduce final : public AnyTypeSimdKernel {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("some axes, and elements",
              [](const ReduceParam& p) { return p.reduced_axes != 0 && p.X->numel() > 0; })
        .Cost([](const ReduceParam& p) { return static_cast<double>(p.X->numel()); });
  }

  void ReInitWhenNeeded() override {
    const auto& p = Param<ReduceParam>();
    // The first pass leaves the most.
    const auto [first, last] = LastRun(p, p.X->rank());
    totals_ = p.X->numel() / p.X->dims().count(first, last);
    const int64_t powers = p.kind == ReduceParam::Kind::kLogSumExp ? p.X->numel() : 0;
    RequestScratch(CheckedMul(2 * totals_ + CeilDiv(powers, 2), sizeof(double)));
  }

  void Run() override {
    const auto& p = Param<ReduceParam>();
    if (p.kind == ReduceParam::Kind::kLogSumExp) return LogSumExp(p);
    const Folding folding = FoldingOf(p.kind);
    const void* totals = FoldAxes(p, folding, p.X->raw_data());
    if (p.X->precision() != PRECISION(kFloat) || folding >= Folding::kMax) {
      std::memcpy(p.Out->mutable_raw_data(), totals, p.Out->bytes());
      return;
    }
    const std::span<float> out = p.Out->mutable_values<float>();
    const int64_t terms = p.X->numel() / std::ssize(out);
    const double scale = p.kind == ReduceParam::Kind::kMean ? 1 / static_cast<double>(terms) : 1;
    for (size_t i = 0; i < out.size(); ++i) {
      double total = static_cast<const double*>(totals)[i] * scale;
      if (p.kind == ReduceParam::Kind::kL2) total = std::sqrt(total);
      if (p.kind == ReduceParam::Kind::kLogSum) total = std::log(total);
      out[i] = static_cast<float>(total);
    }
  }

 private:
  // The last run of reduced axes below `end`, as [first, last). It is empty if there is none.
  static std::pair<int, int> LastRun(const ReduceParam& p, int end) {
    while (end > 0 && !p.Reduces(end - 1)) --end;
    int first = end;
    while (first > 0 && p.Reduces(first - 1)) --first;
    return {first, end};
  }

  // Returns the totals, which lie in the scratch.
  const void* FoldAxes(const ReduceParam& p, Folding folding, const void* in) const {
    PrecisionType type = p.X->precision();
    DDim dims = p.X->dims();
    auto* to = scratch<std::byte>();
    std::byte* spare = to + totals_ * sizeof(double);
    for (auto run = LastRun(p, dims.rank()); run.second > 0; run = LastRun(p, run.first)) {
      const auto split = operators::AxisSplit::Of(dims, run.first, run.second);
      AxisFold fold = AxisFoldOf(folding, type);
      // Long rows of floats have faster routines. Their sums are floats, so a pass must follow.
      if (type == PRECISION(kFloat) && split.inner == 1 && split.size >= 64) {
        if (folding == Folding::kMax) fold.run = FoldFloatRows<Reduction::kMax>;
        if (folding == Folding::kMin) fold.run = FoldFloatRows<Reduction::kMin>;
        if (p.kind <= ReduceParam::Kind::kMean && LastRun(p, run.first).second > 0)
          fold = {FoldFloatRows<Reduction::kSum>, type};
      }
      const int64_t block = split.size * split.inner;
      workers().ForRanges(split.outer, block, [&](int64_t begin, int64_t end, int) {
        fold.run(static_cast<const std::byte*>(in) + begin * block * SizeOf(type), end - begin,
                 split.size, split.inner, to + begin * split.inner * SizeOf(fold.result));
      });
      for (int axis = run.first; axis < run.second; ++axis) dims[axis] = 1;
      if (folding < Folding::kProduct) folding = Folding::kSum;
      type = fold.result;
      in = to;
      std::swap(to, spare);
    }
    return in;
  }

  void LogSumExp(const ReduceParam& p) const {
    const std::span<float> peaks = p.Out->mutable_values<float>();
    std::memcpy(peaks.data(), FoldAxes(p, Folding::kMax, p.X->raw_data()), peaks.size_bytes());
    const DDim& dims = p.X->dims();
    DDim kept = dims;
    for (int axis = 0; axis < dims.rank(); ++axis) kept[axis] = p.Reduces(axis) ? 1 : dims[axis];
    DDim strides = RowMajorStrides(kept);
    for (int axis = 0; axis < dims.rank(); ++axis) strides[axis] *= p.Reduces(axis) ? 0 : 1;
    float* powers = scratch<float>() + 4 * totals_;
    BinaryLoop(dims, p.X->strides(), strides, p.X->strides())
        .Run(BinaryOp::kSub, p.X->data<float>(), peaks.data(), powers, workers());
    workers().ForRanges(p.X->numel(), 4, [&](int64_t begin, int64_t end, int) {
      ApplyUnary(UnaryFunction::kExp,
                 {{powers + begin, 1}, {powers + begin, 1}, end - begin, 1, 0, 0});
    });
    const auto* sums = static_cast<const double*>(FoldAxes(p, Folding::kSum, powers));
    for (size_t i = 0; i < peaks.size(); ++i) {
      if (std::isfinite(peaks[i])) peaks[i] = static_cast<float>(peaks[i] + std::log(sums[i]));
    }
  }

  int64_t totals_ = 0;
};

class VectorCumSum final : public AnyTypeSimdKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::CumulateParam>();
    const int64_t block = p.split.size * p.split.inner;
    workers().ForRanges(p.split.outer, block, [&](int64_t begin, int64_t end, int) {
      SumAlongAxis({p.split.size, p.split.inner, p.exclusive, p.reverse}, p.X->precision(),
                   ElementAt(*p.X, begin * block), end - begin,
                   MutableElementAt(*p.Out, begin * block));
    });
  }
};

constexpr PrecisionSet kFoldedFloats = SetOf(PRECISION(kFloat));
constexpr PrecisionSet kSummedTypes =
    SetOf(PRECISION(kFloat), PRECISION(kFP64), PRECISION(kInt32), PRECISION(kInt64));
constexpr PrecisionSet kExtremeTypes =
    SetOf(PRECISION(kFloat), PRECISION(kInt32), PRECISION(kInt64), PRECISION(kInt8),
          PRECISION(kUInt8), PRECISION(kBool));

#define LITE_FOLDING_REDUCE(op, types)                         \
  REGISTER_SIMD_KERNEL(op, kAny, kNCHW, FoldingReduce, passes) \
      .Precisions(types)                                       \
      .With(FoldingReduce::Configure)                          \
      .Finalize()
LITE_FOLDING_REDUCE(reduce_sum, kSummedTypes);
LITE_FOLDING_REDUCE(reduce_max, kExtremeTypes);
LITE_FOLDING_REDUCE(reduce_min, kExtremeTypes);
LITE_FOLDING_REDUCE(reduce_mean, kFoldedFloats);
LITE_FOLDING_REDUCE(reduce_prod, kFoldedFloats);
LITE_FOLDING_REDUCE(reduce_l1, kFoldedFloats);
LITE_FOLDING_REDUCE(reduce_l2, kFoldedFloats);
LITE_FOLDING_REDUCE(reduce_sum_square, kFoldedFloats);
LITE_FOLDING_REDUCE(reduce_log_sum, kFoldedFloats);
LITE_FOLDING_REDUCE(reduce_log_sum_exp, kFoldedFloats);
#undef LITE_FOLDING_REDUCE

REGISTER_SIMD_KERNEL(cum_sum, kAny, kNCHW, VectorCumSum, strips)
    .Precisions(kSummedTypes)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
