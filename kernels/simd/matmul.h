#pragma once

#include "backends/simd/gemm.h"
#include "backends/simd/transpose.h"
#include "kernels/simd/product.h"
#include "operators/matmul.h"

namespace lite::simd::inline LITE_ISA {

using operators::MatMulParam;

template <auto kMultiplier = &FloatMultiplier>
class PackedMatMul final : public ProductKernel {
 public:
  static constexpr Place kPlace = SimdKernel<>::kPlace;

  PackedMatMul() : ProductKernel(kMultiplier()) {}

  static void Configure(KernelBuilder& builder) {
    builder.Packs("Y").Cost([](const MatMulParam& p) {
      return kMultiplier().Cycles(static_cast<double>(p.batch.production() * p.m), p.k, p.n, 1);
    });
  }

 private:
  const MatMulParam& param() const { return Param<MatMulParam>(); }
  const operators::Epilogue& epilogue() const override { return param(); }
  const Tensor& weights() const override { return *param().Y; }
  size_t RowAxis() const override { return weights().dims().size() - 1; }
  int64_t PitchOf(const Tensor& /*product*/) const override { return param().n; }

  int64_t Matrices() const {
    return weights().rank() <= 2 ? 1 : weights().dims().count(0, weights().rank() - 2);
  }
  int64_t MatrixFloats() const { return multiplier().PackedFloats(param().k, param().n); }
  bool TransposesX() const { return param().transpose_x && param().m > 1; }

  int64_t SetUp() override { return CheckedMul(Matrices(), MatrixFloats()); }

  void PackWeights(float* packed) const override {
    const MatMulParam& p = param();
    const auto* y = p.Y->data<float>();
    if (p.k * p.n == 0) return;
    workers().ForRanges(Matrices(), p.k * p.n, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t i = begin; i < end; ++i) {
        multiplier().Pack({y + i * p.k * p.n, p.k, p.n, p.transpose_y ? 1 : p.n,
                           p.transpose_y ? p.k : 1, p.alpha},
                          packed + i * MatrixFloats());
      }
    });
  }

  int64_t Plan() override { return TransposesX() ? param().m * param().k * workers().size() : 0; }

  void Compute(const float* packed, const Sink& sink, float* scratch) const override {
    const MatMulParam& p = param();
    const auto* x = p.X->data<float>();
    const int64_t count = p.batch.production();
    if (Matrices() == 1 && !TransposesX()) {
      multiplier().Multiply(count * p.m, {x, p.k}, {packed, p.k, p.n}, sink, workers());
      return;
    }
    const bool by_matrix = count >= 2 * workers().size();
    const auto multiply = [&](int64_t begin, int64_t end, int worker) {
      for (int64_t i = begin; i < end; ++i) {
        DDim index = p.batch;
        for (int64_t axis = index.rank() - 1, rest = i; axis >= 0; rest /= p.batch[axis--]) {
          index[axis] = rest % p.batch[axis];
        }
        const float* a = x + Dot(index, p.x_batch_strides);
        if (TransposesX()) {
          float* rows = scratch + worker * p.m * p.k;
          Transpose({a, p.m}, {rows, p.k}, p.k, p.m);
          a = rows;
        }
        const int64_t matrix = p.k == 0 ? 0 : Dot(index, p.y_batch_strides) / (p.k * p.n);
        multiplier().Multiply(p.m, {a, p.k}, {packed + matrix * MatrixFloats(), p.k, p.n},
                              sink.From(i * p.m), by_matrix ? Workers::Inline() : workers());
      }
    };
    (by_matrix ? workers() : Workers::Inline()).ForRanges(count, p.m * p.k / 16 * p.n, multiply);
  }
};

}  // namespace lite::simd::inline LITE_ISA
