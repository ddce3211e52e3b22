#include "operators/pool.h"

#include <algorithm>

#include "backends/simd/long_sums.h"
#include "backends/simd/pool.h"
#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::PoolParam;

PoolShape PoolShapeOf(const PoolParam& p) {
  const PoolKind kind = p.kind == PoolParam::Kind::kMax       ? PoolKind::kMax
                        : p.kind == PoolParam::Kind::kAverage ? PoolKind::kAverage
                                                              : PoolKind::kLp;
  return {InThreeAxes(p.window), p.X->dims()[0], p.X->dims()[1], kind, p.p};
}

// Scratch starts with the tables, and goes on with what the routine needs.
template <DataLayoutType kLayout>
class PoolKernel : public SimdKernel<kLayout> {
 protected:
  const PoolParam& param() const { return this->template Param<PoolParam>(); }
  const PoolShape& shape() const { return shape_; }
  float* routine_scratch() const { return this->template scratch<float>() + table_floats_; }

  void Plan(FunctionRef<int64_t()> plan_routine) {
    shape_ = PoolShapeOf(param());
    const DDim& output = shape_.window.output;
    entries_ = output[0] + output[1] + output[2];
    table_floats_ = RoundUp(entries_ * (sizeof(WindowSpan) / sizeof(float) + 1), 16);
    this->RequestScratch(CheckedMul(CheckedAdd(table_floats_, plan_routine()), sizeof(float)));
  }

  PoolTables FillTables() const {
    auto* span = this->template scratch<WindowSpan>();
    auto* factor = reinterpret_cast<float*>(span + entries_);
    const int added_axes = 3 - static_cast<int>(param().window.rank());
    PoolTables tables{};
    for (int axis = 0; axis < 3; ++axis) {
      tables.spans[axis] = span;
      tables.factors[axis] = factor;
      for (int64_t o = 0; o < shape_.window.output[axis]; ++o, ++span, ++factor) {
        *span = axis < added_axes ? WindowSpan{0, 1, 1} : param().SpanOf(axis - added_axes, o);
        *factor = 1 / static_cast<float>(span->divisor);
      }
    }
    return tables;
  }

 private:
  PoolShape shape_;
  int64_t entries_ = 0;
  int64_t table_floats_ = 0;
};

template <auto kPool>
class PixelPool final : public PoolKernel<DATALAYOUT(kNHWC)> {
 public:
  void ReInitWhenNeeded() override {
    Plan([&] { return PoolScratchFloats(shape().channels, workers().size()); });
  }
  void Run() override {
    kPool(shape(), FillTables(), PixelsOf(*param().X), MutablePixelsOf(*param().Out),
          routine_scratch(), workers());
  }
};

class PlanarPool final : public PoolKernel<DATALAYOUT(kNCHW)> {
 public:
  void ReInitWhenNeeded() override {
    Plan([&] { return PlanarPoolScratchFloats(shape().window, workers().size()); });
  }
  void Run() override {
    PoolPlanes(shape(), FillTables(), param().X->data<float>(), param().Out->mutable_data<float>(),
               routine_scratch(), workers());
  }
};

void OnlyVectorPools(KernelBuilder& builder) {
  builder.When("one to three spatial axes", [](const PoolParam& p) { return p.window.rank() <= 3; })
      .When("no Indices", [](const PoolParam& p) { return p.Indices == nullptr; })
      // Powers are summed as floats, which other orders could overflow.
      .When("an order from 1/4 to 8", [](const PoolParam& p) {
        return p.kind != PoolParam::Kind::kLp || (p.p >= 0.25F && p.p <= 8);
      });
}

void ConfigurePixelPool(KernelBuilder& builder) {
  builder.With(&OnlyVectorPools).Strided("X").Strided("Out").Cost([](const PoolParam& p) {
    const int64_t channels = std::max<int64_t>(p.X->dims()[1], 1);
    const double share =
        static_cast<double>(CeilDiv(channels, kLanes)) / static_cast<double>(channels);
    return p.Flops() * share * (channels < kLanes ? 12 : 1) +
           20 * static_cast<double>(PixelCount(*p.Out));
  });
}

REGISTER_SIMD_KERNEL(pool, kFloat, kNHWC, PixelPool<PoolPixels>, pixels)
    .With(&ConfigurePixelPool)
    .When("max or average pooling",
          [](const PoolParam& p) { return p.kind != PoolParam::Kind::kLp; })
    .Finalize();

REGISTER_SIMD_KERNEL(pool, kFloat, kNHWC, PixelPool<PoolPixelNorms>, pixel_norms)
    .With(&ConfigurePixelPool)
    .When("Lp pooling", [](const PoolParam& p) { return p.kind == PoolParam::Kind::kLp; })
    .Finalize();

REGISTER_SIMD_KERNEL(pool, kFloat, kNCHW, PlanarPool, planar)
    .With(&OnlyVectorPools)
    .When("a sliding window, at most 4096 wide and high, with a stride of 1 or 2 along the width",
          [](const PoolParam& p) {
            const size_t last = p.window.rank() - 1;
            return !p.global && !p.adaptive && p.window.stride[last] <= 2 &&
                   p.window.Extent(last) <= 4096 &&
                   p.window.kernel.count(0, last) <= kLongestPlainSum;
          })
    .Cost([](const PoolParam& p) {
      const Window& w = p.window;
      const auto rows = static_cast<double>(p.Out->dims().count(0, p.Out->rank() - 1));
      const auto vectors = [](int64_t width) {
        return width < kLanes ? 12.0 : static_cast<double>(CeilDiv(width, kLanes));
      };
      const double down = p.Flops() / std::max<double>(1, p.Out->numel()) / w.kernel.back();
      return rows *
             (50 + down * vectors(w.input.back()) + 2 * w.kernel.back() * vectors(w.output.back()));
    })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
