#include "operators/low_bit.h"

#include <memory>
#include <vector>

#include "backends/simd/low_bit_product.h"
#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::LowBitMatMulParam;

static_assert(kLeastRoundedSpan == LowBitMatMulParam::kLeastRounded);

LowBitWeights PackLowBitLines(const LowBitMatMulParam& p, DigitOrder order, Workers& workers) {
  std::vector<float> zeros;
  zeros.reserve(p.Zero != nullptr ? p.lines * p.blocks : 0);
  for (int64_t line = 0; p.Zero != nullptr && line < p.lines; ++line) {
    for (int64_t block = 0; block < p.blocks; ++block) zeros.push_back(p.ZeroAt(line, block));
  }
  return PackLowBitWeights({p.W->data<uint8_t>(), p.line_bytes, p.lines, p.depth, p.block_size,
                            p.bits, p.Scale->data<float>(), zeros.empty() ? nullptr : zeros.data()},
                           order, workers);
}

// kWide stands for floats, which serve where X is not rounded.
template <DotKind kKind>
class LowBitMatMul final : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel.Packs("W").Packs("Scale").Packs("Zero");
    kernel.When(kRounds ? "round_x" : "X that is not rounded",
                [](const LowBitMatMulParam& p) { return p.round_x == kRounds; });
    kernel.When("constant weights, in blocks of a multiple of 16", [](const LowBitMatMulParam& p) {
      return p.W->is_constant() && p.Scale->is_constant() &&
             (p.Zero == nullptr || p.Zero->is_constant()) && p.block_size % 16 == 0;
    });
    kernel.Cost([](const LowBitMatMulParam& p) {
      return p.Flops() / 2 / (kRounds ? ProductsPerCycle(kKind) : 1.5 * kLanes);
    });
  }

  void PrepareForRun() override {
    weights_ = Share([&] {
      const DigitOrder order = kRounds ? DigitOrderOf(kKind) : DigitOrder();
      return PackLowBitLines(Param<LowBitMatMulParam>(), order, workers());
    });
  }

  void ReInitWhenNeeded() override {
    const int64_t rows = Param<LowBitMatMulParam>().rows;
    RequestScratch(kRounds ? RoundedScratchBytes(*weights_, rows)
                           : ExactScratchBytes(*weights_, rows, workers().size()));
  }

  void Run() override {
    const DenormalScope flush(Denormals::kFlush);
    const LowBitMatMulParam& p = Param<LowBitMatMulParam>();
    Sink sink = {.out = {p.Out->mutable_data<float>(), p.lines}, .act = p.act};
    if (p.Bias != nullptr) sink.bias = p.Bias->data<float>();
    if (p.Residual != nullptr) sink.residual = {p.Residual->data<float>(), p.lines};
    const LowBitProduct product = {*weights_, p.rows, p.X->data<float>(), sink};
    if constexpr (kRounds) {
      MultiplyRounded(kKind, product, p.RoundingSpan(), scratch<void>(), workers());
    } else {
      MultiplyExactly(product, scratch<void>(), workers());
    }
  }

 private:
  static constexpr bool kRounds = kKind != DotKind::kWide;

  std::shared_ptr<const LowBitWeights> weights_;
};

#define LITE_REGISTER_LOW_BIT(name, kind, features)                                      \
  REGISTER_SIMD_KERNEL(low_bit_matmul, kFloat, kNCHW, LowBitMatMul<DotKind::kind>, name) \
      .With(LowBitMatMul<DotKind::kind>::Configure)                                      \
      .Requires(features)                                                                \
      .Finalize()

LITE_REGISTER_LOW_BIT(exact, kWide, 0U);
LITE_REGISTER_LOW_BIT(nibbles, kPaired, 0U);
#ifdef LITE_HAS_BYTE_DOT
LITE_REGISTER_LOW_BIT(dot, kByte, LITE_HAS_BYTE_DOT);
#endif
#ifdef LITE_HAS_MATRIX_DOT
LITE_REGISTER_LOW_BIT(i8mm, kMatrix, LITE_HAS_MATRIX_DOT);
#endif

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
