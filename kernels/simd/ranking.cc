// The operators that look for the best elements along an axis.

#include "backends/simd/ranking.h"

#include <algorithm>

#include "backends/host/strided.h"
#include "kernels/simd/any_type.h"
#include "operators/reduce.h"
#include "operators/softmax.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::AxisSplit;

// out[line] = the position of the line's best element.
void FindBest(const Tensor& x, const AxisSplit& split, bool largest, int64_t* out,
              Workers& workers) {
  const Ranking ranking{x.precision(), largest, true};
  workers.ForRanges(split.lines(), split.size, [&](int64_t line, int64_t end, int) {
    if (split.inner == 1)
      return BestOfRows(ranking, ElementAt(x, line * split.size), end - line, split.size,
                        out + line);
    while (line < end) {
      const int64_t width = std::min(end - line, split.inner - line % split.inner);
      BestOfColumns(ranking, ElementAt(x, split.Start(line)), split.size, split.inner, width,
                    out + line);
      line += width;
    }
  });
}

class KeyedArgReduce final : public AnyTypeSimdKernel {
 public:
  static void Configure(KernelBuilder& kernel) {
    using P = operators::ArgReduceParam;
    kernel.Precisions(kRankedTypes)
        .When("the first index", [](const P& p) { return !p.select_last_index; })
        .Cost([](const P& p) { return 2 * static_cast<double>(p.X->numel()); });
  }

  void Run() override {
    const auto& p = Param<operators::ArgReduceParam>();
    FindBest(*p.X, p.split, p.largest, p.Out->mutable_data<int64_t>(), workers());
  }
};

class KeyedHardmax final : public SimdKernel<> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(CheckedMul(Param<operators::SoftmaxParam>().split.lines(), sizeof(int64_t)));
  }

  void Run() override {
    const auto& p = Param<operators::SoftmaxParam>();
    const AxisSplit& split = p.split;
    const int64_t* best = scratch<int64_t>();
    FindBest(*p.X, split, true, scratch<int64_t>(), workers());
    float* out = p.Out->mutable_data<float>();
    std::fill_n(out, p.Out->numel(), 0.0F);
    for (int64_t outer = 0; outer < split.outer; ++outer, out += split.size * split.inner) {
      for (int64_t i = 0; i < split.inner; ++i) out[*best++ * split.inner + i] = 1;
    }
  }
};

class KeyedTopK final : public AnyTypeSimdKernel {
 public:
  // Each thread has a line's entries, and room to make its elements adjacent.
  void ReInitWhenNeeded() override {
    share_ =
        CheckedMul(Param<operators::TopKParam>().split.size, sizeof(RankedEntry) + sizeof(int64_t));
    RequestScratch(CheckedMul(share_, workers().size()));
  }

  void Run() override {
    using backends::host::CopyRow;
    const auto& p = Param<operators::TopKParam>();
    const AxisSplit& split = p.split;
    const AxisSplit result{split.outer, p.k, split.inner};
    const int64_t bytes = ElementBytes(*p.X);
    const Ranking ranking{p.X->precision(), p.largest, p.largest};
    const std::byte* x = ElementAt(*p.X);
    std::byte* out = MutableElementAt(*p.Out);
    int64_t* indices = p.Indices != nullptr ? p.Indices->mutable_data<int64_t>() : nullptr;
    workers().ForRanges(split.lines(), split.size, [&](int64_t line, int64_t end, int worker) {
      auto* entries = reinterpret_cast<RankedEntry*>(scratch<std::byte>() + worker * share_);
      auto* adjacent = reinterpret_cast<std::byte*>(entries + split.size);
      for (; line < end; ++line) {
        const std::byte* in = x + split.Start(line) * bytes;
        if (split.inner != 1) {
          CopyRow(adjacent, 1, in, split.inner, split.size, bytes);
          in = adjacent;
        }
        BestOfLine(ranking, in, split.size, p.k, entries);
        for (int64_t i = 0, at = result.Start(line); i < p.k; ++i, at += split.inner) {
          CopyRow(out + at * bytes, 1, in + entries[i].second * bytes, 1, 1, bytes);
          if (indices != nullptr) indices[at] = entries[i].second;
        }
      }
    });
  }

 private:
  int64_t share_ = 0;
};

REGISTER_SIMD_KERNEL(arg_max, kAny, kNCHW, KeyedArgReduce, keys)
    .With(KeyedArgReduce::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(arg_min, kAny, kNCHW, KeyedArgReduce, keys)
    .With(KeyedArgReduce::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(hardmax, kFloat, kNCHW, KeyedHardmax, keys).Finalize();
REGISTER_SIMD_KERNEL(top_k, kAny, kNCHW, KeyedTopK, keys).Precisions(kRankedTypes).Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
