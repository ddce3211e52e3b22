// matmul of float64, and of 32-bit and 64-bit integers.

#include <type_traits>

#include "backends/simd/wide_gemm.h"
#include "kernels/simd/batched_product.h"
#include "kernels/simd/kernel.h"
#include "operators/matmul.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::MatMulParam;

// Whether the residual is the same row for all, or else of the product's own shape.
bool HasRowResidual(const MatMulParam& p) {
  return p.Out->dims() == p.product_dims && p.Residual->numel() == p.n &&
         (p.n == 1 || p.Residual->dims().back() == p.n) && p.Y->rank() > 1;
}

class WideMatMul : public SimdKernel<DATALAYOUT(kNCHW), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<MatMulParam>();
    if (p.X->precision() == PRECISION(kFP64)) return Multiply<double>(p);
    SizeOf(p.X->precision()) == 4 ? Multiply<uint32_t>(p) : Multiply<uint64_t>(p);
  }

 private:
  template <class T>
  static const T* ValuesOf(const Tensor* tensor) {
    return tensor != nullptr ? static_cast<const T*>(tensor->raw_data()) : nullptr;
  }

  template <class T>
  void Multiply(const MatMulParam& p) {
    if (p.Out->numel() == 0) return;
    auto* out = static_cast<T*>(p.Out->mutable_raw_data());
    const bool transposes_x = p.transpose_x && p.m > 1;
    const bool transposes_y = p.transpose_y && p.n > 1;
    // Under one right operand, all the rows are one matrix.
    const bool joined = p.Y->rank() <= 2 && !transposes_x;
    const int64_t matrices = joined ? 1 : p.batch.production();
    const int64_t rows = joined ? p.batch.production() * p.m : p.m;
    ForProductPieces(matrices, rows, p.k, p.n, workers(), [&](const ProductPiece& piece, int) {
      WideMatrix<T> a{ValuesOf<T>(p.X), transposes_x ? 1 : p.k, transposes_x ? p.m : 1};
      WideMatrix<T> b{ValuesOf<T>(p.Y), transposes_y ? 1 : p.n, transposes_y ? p.k : 1};
      if (p.k > 0) {
        a.data = a.At(piece.row, 0) + MatrixOffset(p.batch, p.x_batch_strides, piece.matrix);
        b.data = b.At(0, piece.column) + MatrixOffset(p.batch, p.y_batch_strides, piece.matrix);
      }
      const int64_t first = (piece.matrix * rows + piece.row) * p.n;
      WideGemm<T>({a, b, out + first + piece.column, p.n, piece.rows, p.k, piece.columns});
      if (p.alpha != 1 || p.Bias != nullptr || p.Residual != nullptr) Finish(p, piece, first, out);
    });
  }

  template <class T>
  static void Finish(const MatMulParam& p, const ProductPiece& piece, int64_t first, T* out) {
    const T* bias = ValuesOf<T>(p.Bias);
    const T* residual = ValuesOf<T>(p.Residual);
    const bool fits = p.ResidualFits();
    for (int64_t at = first; at < first + piece.rows * p.n; at += p.n) {
      for (int64_t j = piece.column; j < piece.column + piece.columns; ++j) {
        T& sum = out[at + j];
        if constexpr (std::is_same_v<T, double>) sum *= p.alpha;
        if (bias != nullptr) sum += bias[j];
        if (residual != nullptr) sum += residual[fits ? at + j : j];
      }
    }
  }
};

REGISTER_SIMD_KERNEL(matmul, kAny, kNCHW, WideMatMul, wide)
    .Precisions(SetOf(PRECISION(kFP64), PRECISION(kInt32), PRECISION(kInt64), PRECISION(kUInt32),
                      PRECISION(kUInt64)))
    .When("no activation, no factor on integers, and a residual of one row or of all",
          [](const MatMulParam& p) {
            return p.act.IsIdentity() && (p.alpha == 1 || p.X->precision() == PRECISION(kFP64)) &&
                   (p.ResidualFits() || HasRowResidual(p));
          })
    .Cost([](const MatMulParam& p) { return p.Flops() / kLanes; })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
