#include "operators/matmul.h"

#include <type_traits>

#include "kernels/host/epilogue.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

constexpr PrecisionSet kMatMulTypes = kFloatTypes | SetOf(PRECISION(kInt32), PRECISION(kInt64),
                                                          PRECISION(kUInt32), PRECISION(kUInt64));

template <class T>
void MultiplyMatrices(const operators::MatMulParam& p, Workers& workers) {
  const bool has_rows = p.X->rank() > 1;
  const bool has_columns = p.Y->rank() > 1;
  const T* x = p.X->data<T>();
  const T* y = p.Y->data<T>();
  const int channel_axis = has_columns ? p.product_dims.rank() - 1 : -1;
  FillWithEpilogue<T>(p, channel_axis, p.k, workers, [&](const DDim& at) {
    const DDim batch = at.Slice(0, p.batch.size());
    const int64_t i = has_rows ? at[batch.size()] : 0;
    const int64_t j = has_columns ? at.back() : 0;
    const T* row = x + Dot(batch, p.x_batch_strides) + (p.transpose_x ? i : i * p.k);
    const T* column = y + Dot(batch, p.y_batch_strides) + (p.transpose_y ? j * p.k : j);
    const int64_t row_step = p.transpose_x ? p.m : 1;
    const int64_t column_step = p.transpose_y ? 1 : p.n;
    SumOf<T> sum = 0;
    for (int64_t l = 0; l < p.k; ++l) {
      sum += static_cast<SumOf<T>>(row[l * row_step]) * column[l * column_step];
    }
    if (p.alpha == 1) return sum;
    if constexpr (std::is_integral_v<T>) {
      return static_cast<SumOf<T>>(Narrow<T>(static_cast<double>(static_cast<T>(sum)) * p.alpha));
    } else {
      return sum * p.alpha;
    }
  });
}

class HostMatMul : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::MatMulParam>();
    VisitType<kMatMulTypes>(p.X->precision(),
                            [&]<class T>() { MultiplyMatrices<T>(p, workers()); });
  }
};

REGISTER_LITE_KERNEL(matmul, kHost, kAny, kNCHW, HostMatMul, def)
    .Precisions(kMatMulTypes)
    .Finalize();

}  // namespace
}  // namespace lite::kernels::host
