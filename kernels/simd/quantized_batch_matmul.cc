// The product of two 8-bit tensors, neither of which need be constant.

#include "backends/simd/integer_matmul.h"
#include "kernels/simd/batched_product.h"
#include "kernels/simd/quantized_product.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::QuantizedBatchMatMulParam;

template <DotKind kKind>
class IntegerBatchProduct : public Int8Kernel<DATALAYOUT(kNCHW)> {
 public:
  using P = QuantizedBatchMatMulParam;

  void ReInitWhenNeeded() override {
    const P& p = Param<P>();
    worker_bytes_ = IntegerMatMulScratch(kDot, std::min(p.rows, kMostPieceRows), p.depth);
    RequestScratch(worker_bytes_ * workers().size());
  }

  void Run() override {
    const P& p = Param<P>();
    if (p.Out->numel() == 0) return;
    const Requantizer requantizer(ResultOf(p));
    const auto scaling = ScalingOf(p);
    const QuantizedIn x = InOf(*p.X, p.x);
    const QuantizedIn w = InOf(*p.W, p.w);
    const bool one_zero = p.w.Zero == nullptr || p.w.Zero->numel() == 1;
    const auto multiply = [&](const ProductPiece& piece, int worker) {
      const auto zero = [&](int64_t i) {
        return one_zero ? w.coding.zero : p.w.zero(piece.column + i);
      };
      const auto own_scaling = [&](int64_t i) { return scaling(piece.column + i); };
      IntegerMatMul(
          kDot,
          {x.From(MatrixOffset(p.batch, p.x_batch_strides, piece.matrix) + piece.row * p.depth),
           w.From(MatrixOffset(p.batch, p.w_batch_strides, piece.matrix) + piece.column), zero,
           own_scaling, piece.rows, p.depth, piece.columns, p.filters},
          requantizer, (piece.matrix * p.rows + piece.row) * p.filters + piece.column,
          scratch<std::byte>() + worker * worker_bytes_);
    };
    ForProductPieces(p.batch.production(), p.rows, p.depth, p.filters, workers(), multiply);
  }

  static void Configure(KernelBuilder& builder) {
    builder
        .When("from 1 to 32768 products to a sum",
              [](const P& p) { return p.depth > 0 && p.depth <= kMaxIntegerDepth; })
        .Cost([](const P& p) {
          // Packing a panel takes about as long as eight rows.
          const double rows = static_cast<double>(p.batch.production()) * (p.rows + 8.0);
          return rows * static_cast<double>(RoundUp(p.filters, kPairLanes)) *
                 (static_cast<double>(p.depth) / ProductsPerCycle(kDot) + 3.0 / kLanes);
        });
  }

 private:
  // Finding safe pairs takes longer than a product.
  static constexpr DotKind kDot = kKind == DotKind::kPaired ? DotKind::kWide : kKind;

  int64_t worker_bytes_ = 0;
};

}  // namespace

REGISTER_INTEGER_PRODUCTS(quantized_batch_matmul, kNCHW, IntegerBatchProduct);
REGISTER_INTEGER_PRODUCTS(integer_batch_matmul, kNCHW, IntegerBatchProduct);

}  // namespace lite::simd::inline LITE_ISA
