#include "operators/matmul.h"

#include <algorithm>

#include "lite/core/op_registry.h"

namespace lite::operators {
namespace {

SymbolicShape MatrixBatch(const SymbolicShape& dims) {
  return dims.Slice(0, std::max(dims.rank() - 2, 0));
}

DDim MatrixBatchStrides(const Tensor& t, const DDim& batch) {
  const DDim own = MatrixBatch(t.dims()).numbers();
  DDim strides = DDim::Filled(batch.size(), 0);
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] != 1) strides[batch.size() - own.size() + i] = t.dims().count(i + 1);
  }
  return strides;
}

// The size of the last axis but `back`, or of the other of the last two if `swapped`.
SymbolicSize MatrixSide(const SymbolicShape& dims, int back, bool swapped) {
  return dims[dims.rank() - 1 - (swapped ? 1 - back : back)];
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

void MatMulParam::InferShape(Shapes& shapes) {
  LITE_ENSURE(MayEqual(X->precision(), Y->precision()), "the operands differ in type");
  Out->set_precision(BetterKnown(X->precision(), Y->precision()));
  if (!shapes.HasRank(X) || !shapes.HasRank(Y)) return;
  const SymbolicShape x = shapes.Of(X);
  const SymbolicShape y = shapes.Of(Y);
  LITE_ENSURE(x.rank() >= 1 && y.rank() >= 1, "cannot multiply a scalar");
  const bool x_is_vector = x.rank() == 1;
  const bool y_is_vector = y.rank() == 1;
  const SymbolicSize rows = x_is_vector ? 1 : MatrixSide(x, 1, transpose_x);
  const SymbolicSize depth = x_is_vector ? x[0] : MatrixSide(x, 0, transpose_x);
  const SymbolicSize columns = y_is_vector ? 1 : MatrixSide(y, 0, transpose_y);
  const SymbolicSize y_rows = y_is_vector ? y[0] : MatrixSide(y, 1, transpose_y);
  LITE_ENSURE(MayEqual(depth, y_rows), "X has ", depth, " columns, but Y has ", y_rows, " rows");

  SymbolicShape product = Broadcast(MatrixBatch(x), MatrixBatch(y));
  if (shapes.concrete()) {
    m = rows.number();
    k = depth.number();
    n = columns.number();
    batch = product.numbers();
    x_batch_strides = MatrixBatchStrides(*X, batch);
    y_batch_strides = MatrixBatchStrides(*Y, batch);
  }
  if (!x_is_vector) product.push_back(rows);
  if (!y_is_vector) product.push_back(columns);
  InferEpilogue(shapes, product, columns);
}

double MatMulParam::Flops() const {
  return 2.0 * static_cast<double>(product_dims.production()) * static_cast<double>(k);
}

REGISTER_LITE_OP(matmul, MatMulParam)
    .Doc("NumPy's matmul: act(alpha * X @ Y + Bias + Residual).")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
