#include "operators/matmul.h"

#include "lite/core/op_registry.h"

namespace lite::operators {
namespace {

DDim MatrixBatchDims(const Tensor& t) { return t.dims().Slice(0, t.rank() < 2 ? 0 : t.rank() - 2); }

DDim MatrixBatchStrides(const Tensor& t, const DDim& batch) {
  const DDim own = MatrixBatchDims(t);
  DDim strides = DDim::Filled(batch.size(), 0);
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] != 1) strides[batch.size() - own.size() + i] = t.dims().count(i + 1);
  }
  return strides;
}

// The size of the last axis but `back`, or of the other of the last two if `swapped`.
int64_t MatrixSide(const Tensor& t, int back, bool swapped) {
  return t.dims()[t.rank() - 1 - (swapped ? 1 - back : back)];
}

}  // namespace

void MatMulParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Y", Y);
  f.Attr("transpose_x", transpose_x);
  f.Attr("transpose_y", transpose_y);
  f.Attr("alpha", alpha);
  DescribeEpilogue(f);
}

void MatMulParam::InferShape() {
  LITE_ENSURE(X->rank() >= 1 && Y->rank() >= 1, "cannot multiply a scalar");
  LITE_ENSURE(X->precision() == Y->precision(), "the operands differ in type");
  const bool x_is_vector = X->rank() == 1;
  const bool y_is_vector = Y->rank() == 1;
  m = x_is_vector ? 1 : MatrixSide(*X, 1, transpose_x);
  k = x_is_vector ? X->dims()[0] : MatrixSide(*X, 0, transpose_x);
  n = y_is_vector ? 1 : MatrixSide(*Y, 0, transpose_y);
  const int64_t y_rows = y_is_vector ? Y->dims()[0] : MatrixSide(*Y, 1, transpose_y);
  LITE_ENSURE(k == y_rows, "X has ", k, " columns, but Y has ", y_rows, " rows");

  batch = BroadcastDims(MatrixBatchDims(*X), MatrixBatchDims(*Y));
  x_batch_strides = MatrixBatchStrides(*X, batch);
  y_batch_strides = MatrixBatchStrides(*Y, batch);
  DDim dims = batch;
  if (!x_is_vector) dims.push_back(m);
  if (!y_is_vector) dims.push_back(n);
  InferEpilogue(dims, n);
}

double MatMulParam::Flops() const {
  return 2.0 * static_cast<double>(product_dims.production()) * static_cast<double>(k);
}

REGISTER_LITE_OP(matmul, MatMulParam)
    .Doc("NumPy's matmul: act(alpha * X @ Y + Bias + Residual).")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
