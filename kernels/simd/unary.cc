#include "backends/simd/unary.h"

#include "kernels/simd/kernel.h"
#include "operators/unary.h"

namespace lite::simd::inline LITE_ISA {
namespace {

void RunUnary(UnaryFunction function, const operators::UnaryParam& p, Workers& workers) {
  const ConstRows x{p.X->data<float>(), RowPitch(*p.X)};
  const Rows out{p.Out->mutable_data<float>(), RowPitch(*p.Out)};
  const RowShape shape = RowShapeOf(*p.X);
  const int64_t cost = (function < UnaryFunction::kSqrt ? 1 : 4) * shape.width;
  workers.ForRanges(shape.rows, cost, [&](int64_t begin, int64_t end, int) {
    ApplyUnary(function,
               {x.From(begin), out.From(begin), end - begin, shape.width, p.alpha, p.beta});
  });
}

template <UnaryFunction kFunction>
class VectorUnary final : public SimdKernel<DATALAYOUT(kAny)> {
 public:
  void Run() override { RunUnary(kFunction, Param<operators::UnaryParam>(), workers()); }
};

void ConfigureUnary(KernelBuilder& kernel) { kernel.Strided("X").Strided("Out").InPlace(); }

#define LITE_VECTOR_UNARY(op, function)                                              \
  REGISTER_SIMD_KERNEL(op, kFloat, kAny, VectorUnary<UnaryFunction::function>, rows) \
      .With(ConfigureUnary)                                                          \
      .Finalize()
LITE_VECTOR_UNARY(abs, kAbs);
LITE_VECTOR_UNARY(neg, kNeg);
LITE_VECTOR_UNARY(ceil, kCeil);
LITE_VECTOR_UNARY(floor, kFloor);
LITE_VECTOR_UNARY(round, kRound);
LITE_VECTOR_UNARY(reciprocal, kReciprocal);
LITE_VECTOR_UNARY(sqrt, kSqrt);
LITE_VECTOR_UNARY(exp, kExp);
LITE_VECTOR_UNARY(log, kLog);
LITE_VECTOR_UNARY(erf, kErf);
LITE_VECTOR_UNARY(sin, kSin);
LITE_VECTOR_UNARY(cos, kCos);
LITE_VECTOR_UNARY(softplus, kSoftplus);
LITE_VECTOR_UNARY(softsign, kSoftsign);
LITE_VECTOR_UNARY(mish, kMish);
LITE_VECTOR_UNARY(elu, kElu);
LITE_VECTOR_UNARY(celu, kCelu);
#undef LITE_VECTOR_UNARY

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
