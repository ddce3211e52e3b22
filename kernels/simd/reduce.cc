// Reductions and softmax, in both layouts.

#include "backends/simd/reduce.h"

#include <algorithm>
#include <cmath>

#include "kernels/simd/kernel.h"
#include "operators/reduce.h"
#include "operators/softmax.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::ArgReduceParam;
using operators::AxisSplit;
using operators::ReduceParam;
using operators::SoftmaxParam;

// Shares out the lines of a split whose inner size is above 1: task(outer, first column, columns).
void ForColumnStrips(const AxisSplit& split, Workers& workers, int64_t cost,
                     FunctionRef<void(int64_t, int64_t, int64_t)> task) {
  constexpr int64_t kStrip = 64;
  const int64_t strips = std::max<int64_t>(split.inner / kStrip, 1);
  workers.ForRanges(split.outer * strips, split.size * split.inner / strips * cost,
                    [&](int64_t begin, int64_t end, int) {
                      while (begin < end) {
                        const int64_t first = begin % strips;
                        const int64_t last = std::min(strips, first + end - begin);
                        task(begin / strips, first * kStrip,
                             (last == strips ? split.inner : last * kStrip) - first * kStrip);
                        begin += last - first;
                      }
                    });
}

bool ReducesChannels(const ReduceParam& p) { return p.reduced_axes == 2 && p.keep_dims; }
bool ReducesPixels(const ReduceParam& p) { return p.reduced_axes + 4 == 1U << p.X->rank(); }

// Each line of `split` is a row of `in` if `along_rows`, and else a column of split.size rows.
void RunReduction(const ReduceParam& p, const AxisSplit& split, ConstRows in, bool along_rows,
                  Workers& workers) {
  using enum ReduceParam::Kind;
  Reduction kind = Reduction::kSum;
  if (p.kind == kMax) kind = Reduction::kMax;
  if (p.kind == kMin) kind = Reduction::kMin;
  if (p.kind == kL1) kind = Reduction::kMagnitudes;
  if (p.kind == kL2 || p.kind == kSumSquare) kind = Reduction::kSquares;
  const std::span<float> out = p.Out->mutable_values<float>();
  if (along_rows) {
    workers.ForRanges(split.outer, split.size / 2, [&](int64_t begin, int64_t end, int) {
      ReduceRows(kind, in.From(begin), end - begin, split.size, &out[begin]);
    });
  } else {
    ForColumnStrips(split, workers, 1, [&](int64_t outer, int64_t first, int64_t count) {
      ReduceColumns(kind, in.From(outer * split.size, first), split.size, count,
                    &out[outer * split.inner + first]);
    });
  }
  if (p.kind == kMean) {
    StandardizeRow(out.data(), std::ssize(out), {0, 1}, 1 / static_cast<float>(split.size), 0.0F,
                   out.data());
  }
  if (p.kind == kL2) std::ranges::transform(out, out.begin(), [](float x) { return std::sqrt(x); });
}

// Lines that fill no vector go element by element, and a short row costs as much as a long one.
template <class P, int kCycles>
double CyclesOverLines(const P& p) {
  const bool narrow = p.split.inner == 1 ? p.split.size < 16 : p.split.inner < kLanes;
  return CyclesOverX<P, kCycles>(p) * (narrow ? 2 * kLanes : 1);
}

class PlainReduce : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("adjacent axes that are not empty",
              [](const ReduceParam& p) { return p.adjacent && p.split.size > 0; })
        .Cost(CyclesOverLines<ReduceParam, 1>);
  }

  void Run() override {
    const auto& p = Param<ReduceParam>();
    const bool along_rows = p.split.inner == 1;
    const auto pitch = static_cast<ptrdiff_t>(along_rows ? p.split.size : p.split.inner);
    RunReduction(p, p.split, {p.X->data<float>(), pitch}, along_rows, workers());
  }
};

class ChannelsLastReduce : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("the channel axis, kept, or all spatial axes",
              [](const ReduceParam& p) {
                return p.X->rank() >= 3 && p.X->numel() > 0 &&
                       (ReducesChannels(p) || ReducesPixels(p));
              })
        .Strided("X")
        .Cost(CyclesOverX<ReduceParam, 1>);
  }

  void Run() override {
    const auto& p = Param<ReduceParam>();
    const DDim& dims = p.X->dims();
    const AxisSplit split = ReducesChannels(p) ? AxisSplit{PixelCount(*p.X), dims[1], 1}
                                               : AxisSplit{dims[0], dims.count(2), dims[1]};
    RunReduction(p, split, PixelsOf(*p.X), ReducesChannels(p), workers());
  }
};

void RunArgReduction(const ArgReduceParam& p, Workers& workers) {
  const AxisSplit& split = p.split;
  constexpr int64_t kBlock = 256;
  const Reduction kind = p.largest ? Reduction::kMax : Reduction::kMin;
  const ConstRows in{p.X->data<float>(),
                     static_cast<ptrdiff_t>(split.inner == 1 ? split.size : split.inner)};
  int64_t* out = p.Out->mutable_data<int64_t>();
  if (split.inner == 1) {
    workers.ForRanges(split.outer, split.size, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row) {
        float best = 0;
        ReduceRows(kind, in.From(row), 1, split.size, &best);
        out[row] = FindInRow(in[row], split.size, best);
      }
    });
    return;
  }
  ForColumnStrips(split, workers, 1, [&](int64_t outer, int64_t first, int64_t count) {
    float best[kBlock];
    float found[kBlock];
    for (const int64_t end = first + count; first < end; first += kBlock) {
      const int64_t width = std::min(kBlock, end - first);
      ReduceColumns(kind, in.From(outer * split.size, first), split.size, width, best);
      FindInColumns(in.From(outer * split.size, first), split.size, width, best, found);
      std::copy_n(found, width, out + outer * split.inner + first);
    }
  });
}

class PlainArgReduce : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When(
            "the first index, below 2^24",
            [](const ArgReduceParam& p) { return !p.select_last_index && p.split.size <= 1 << 24; })
        .Cost(CyclesOverLines<ArgReduceParam, 3>);
  }

  void Run() override { RunArgReduction(Param<ArgReduceParam>(), workers()); }
};

void RunSoftmax(const SoftmaxParam& p, const AxisSplit& split, Workers& workers) {
  const bool log = p.kind == SoftmaxParam::Kind::kLogSoftmax;
  const auto pitch = static_cast<ptrdiff_t>(split.inner == 1 ? split.size : split.inner);
  const ConstRows in{p.X->data<float>(), pitch};
  const Rows out{p.Out->mutable_data<float>(), pitch};
  if (split.inner == 1) {
    workers.ForRanges(split.outer, split.size * 4, [&](int64_t begin, int64_t end, int) {
      SoftmaxRows(in.From(begin), end - begin, split.size, log, p.lowest(), out.From(begin));
    });
    return;
  }
  ForColumnStrips(split, workers, 4, [&](int64_t outer, int64_t first, int64_t count) {
    const int64_t row = outer * split.size;
    SoftmaxColumns(in.From(row, first), split.size, count, log, p.lowest(), out.From(row, first));
  });
}

class PlainSoftmax : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) { kernel.Cost(CyclesOverX<SoftmaxParam, 10>); }

  void Run() override { RunSoftmax(Param<SoftmaxParam>(), Param<SoftmaxParam>().split, workers()); }
};

class ChannelsLastSoftmax : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  // With few channels, converting the layout and working across pixels is faster.
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("the channel axis",
              [](const SoftmaxParam& p) {
                return p.X->rank() >= 3 && !p.flatten && NormalizeAxis(p.axis, p.X->rank()) == 1;
              })
        .Cost([](const SoftmaxParam& p) {
          return CyclesOverX<SoftmaxParam, 10>(p) + 50 * static_cast<double>(PixelCount(*p.X));
        });
  }

  void Run() override {
    const auto& p = Param<SoftmaxParam>();
    RunSoftmax(p, {PixelCount(*p.X), p.split.size, 1}, workers());
  }
};

#define LITE_BOTH_LAYOUTS(op, Family)                                   \
  REGISTER_SIMD_KERNEL(op, kFloat, kNCHW, Plain##Family, plain)         \
      .With(Plain##Family::Configure)                                   \
      .Finalize();                                                      \
  REGISTER_SIMD_KERNEL(op, kFloat, kNHWC, ChannelsLast##Family, pixels) \
      .With(ChannelsLast##Family::Configure)                            \
      .Finalize()
LITE_BOTH_LAYOUTS(reduce_sum, Reduce);
LITE_BOTH_LAYOUTS(reduce_mean, Reduce);
LITE_BOTH_LAYOUTS(reduce_max, Reduce);
LITE_BOTH_LAYOUTS(reduce_min, Reduce);
LITE_BOTH_LAYOUTS(reduce_l1, Reduce);
LITE_BOTH_LAYOUTS(reduce_l2, Reduce);
LITE_BOTH_LAYOUTS(reduce_sum_square, Reduce);
LITE_BOTH_LAYOUTS(log_softmax, Softmax);
#undef LITE_BOTH_LAYOUTS

// Only softmax works in place: log_softmax reads X again after it has used Out for the powers.
REGISTER_SIMD_KERNEL(softmax, kFloat, kNCHW, PlainSoftmax, plain)
    .With(PlainSoftmax::Configure)
    .InPlace()
    .Finalize();
REGISTER_SIMD_KERNEL(softmax, kFloat, kNHWC, ChannelsLastSoftmax, pixels)
    .With(ChannelsLastSoftmax::Configure)
    .InPlace()
    .Finalize();

REGISTER_SIMD_KERNEL(arg_max, kFloat, kNCHW, PlainArgReduce, plain)
    .With(PlainArgReduce::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(arg_min, kFloat, kNCHW, PlainArgReduce, plain)
    .With(PlainArgReduce::Configure)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
