#include "operators/quantized.h"

#include <numeric>

#include "lite/core/op_registry.h"
#include "operators/conv.h"

namespace lite::operators {
namespace {

bool IsEightBit(const Tensor& tensor) {
  return tensor.precision() == PRECISION(kInt8) || tensor.precision() == PRECISION(kUInt8);
}

}  // namespace

void Quantization::Describe(Fields& f, const char* scale_slot, const char* zero_slot) {
  f.Input(scale_slot, Scale).Optional().OwnType().Plain();
  f.Input(zero_slot, Zero).Optional().OwnType().Plain();
}

void Quantization::Check(const Tensor& values, int64_t channels) const {
  LITE_ENSURE(IsEightBit(values), "needs int8 or uint8, not ", values.precision());
  LITE_ENSURE(Scale == nullptr || Scale->precision() == PRECISION(kFloat), "a scale is ",
              Scale->precision(), ", but must be float32");
  LITE_ENSURE(Zero == nullptr || Zero->precision() == values.precision(), "the zero point of ",
              values, " is ", Zero->precision());
  for (const Tensor* part : {Scale, Zero}) {
    LITE_ENSURE(part == nullptr || part->numel() == 1 || part->numel() == channels, values, " has ",
                part->numel(), " scales or zero points, but needs ", channels);
  }
}

void Quantization::InferType(Tensor& out) const {
  LITE_ENSURE(Zero != nullptr || Scale == nullptr,
              "OutScale needs an OutZero, which gives the type");
  out.set_precision(Zero != nullptr ? Zero->precision() : PRECISION(kFloat));
  if (Zero != nullptr) Check(out);
}

float Quantization::scale(int64_t channel) const {
  return Scale == nullptr ? 1 : Scale->data<float>()[channel % Scale->numel()];
}

int Quantization::zero(int64_t channel) const {
  return Zero == nullptr ? 0 : static_cast<int>(Zero->IntAt(channel % Zero->numel()));
}

void QuantizedProduct::DescribeProduct(Fields& f) {
  f.Input("X", X).OwnType();
  x.Describe(f, "XScale", "XZero");
  f.Input("W", W).OwnType().Plain();
  w.Describe(f, "WScale", "WZero");
  f.Input("Bias", Bias).Optional().OwnType().Plain();
  out.Describe(f, "OutScale", "OutZero");
  f.Output("Out", Out).OwnType();
  DescribeActivation(f, act);
}

void QuantizedProduct::InferProduct(const DDim& dims, int64_t channels, int64_t weight_scales) {
  filters = channels;
  x.Check(*X);
  w.Check(*W, weight_scales);
  LITE_ENSURE(
      Bias == nullptr || (Bias->numel() == filters && Bias->precision() == PRECISION(kFloat)),
      "the bias is ", *Bias, ", but needs ", filters, " values of float32");
  Out->Resize(dims);
  out.InferType(*Out);
}

double QuantizedProduct::Flops() const {
  return 2.0 * static_cast<double>(Out->numel()) * static_cast<double>(depth);
}

double QuantizedProduct::BiasOf(int64_t channel) const {
  return Bias != nullptr ? Bias->data<float>()[channel] : 0;
}

void QuantizedConvParam::Describe(Fields& f) {
  DescribeProduct(f);
  f.Input("Residual", Residual).Optional().OwnType();
  residual.Describe(f, "ResidualScale", "ResidualZero");
  attrs.Describe(f);
  f.Attr("group", group);
}

void QuantizedConvParam::InferShape() {
  window = ConvWindow(*X, *W, attrs, group);
  DDim dims = {X->dims()[0], W->dims()[0]};
  dims.Append(window.output);
  depth = W->dims().count(1);
  InferProduct(dims, dims[1], dims[1]);
  if (Residual == nullptr) return;
  residual.Check(*Residual);
  LITE_ENSURE(Residual->dims() == dims, "the residual is ", *Residual, ", but the result ", dims);
}

void QuantizedConvTransposeParam::Describe(Fields& f) {
  DescribeProduct(f);
  attrs.Describe(f);
  f.Attr("group", group);
  f.Attr("output_padding", output_padding);
  f.Attr("output_shape", output_shape);
}

void QuantizedConvTransposeParam::InferShape() {
  window = TransposedWindow(*X, *W, attrs, group, output_padding, output_shape);
  DDim dims = {X->dims()[0], CheckedMul(W->dims()[1], group)};
  dims.Append(window.input);
  depth = W->dims()[0] / group;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    depth = CheckedMul(
        depth, CeilDiv(window.kernel[axis],
                       window.stride[axis] / std::gcd(window.stride[axis], window.dilation[axis])));
  }
  InferProduct(dims, dims[1], W->dims()[1]);
}

void QuantizedMatMulParam::Describe(Fields& f) {
  DescribeProduct(f);
  f.Attr("transpose_y", transpose_y);
}

void QuantizedMatMulParam::InferShape() {
  LITE_ENSURE(X->rank() >= 1 && W->rank() == 2, "X needs an axis, and W must be a matrix");
  depth = W->dims()[transpose_y ? 1 : 0];
  DDim dims = X->dims();
  LITE_ENSURE(dims.back() == depth, "X has ", dims.back(), " columns, but W has ", depth, " rows");
  dims.back() = W->dims()[transpose_y ? 0 : 1];
  InferProduct(dims, dims.back(), dims.back());
}

void QuantizedAddParam::Describe(Fields& f) {
  f.Input("X", X).OwnType();
  x.Describe(f, "XScale", "XZero");
  out.Describe(f, "OutScale", "OutZero");
  if (adds) {
    f.Input("Y", Y).OwnType();
    y.Describe(f, "YScale", "YZero");
  }
  f.Output("Out", Out).OwnType();
  DescribeActivation(f, act);
}

void QuantizedAddParam::InferShape() const {
  x.Check(*X);
  if (adds) y.Check(*Y);
  Out->Resize(adds ? BroadcastDims(X->dims(), Y->dims()) : X->dims());
  out.InferType(*Out);
}

void QuantizedPoolParam::Describe(Fields& f) {
  PoolParam::Describe(f);
  x.Describe(f, "XScale", "XZero");
  out.Describe(f, "OutScale", "OutZero");
}

void QuantizedPoolParam::InferShape() {
  LITE_SUPPORTS(kind != Kind::kLp && Indices == nullptr, "has no Lp pooling and no indices");
  PoolParam::InferShape();
  x.Check(*X);
  out.InferType(*Out);
}

REGISTER_LITE_OP(quantized_conv, QuantizedConvParam)
    .Doc("Convolution of 8-bit tensors, with bias, activation and requantisation.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(quantized_conv_transpose, QuantizedConvTransposeParam)
    .Doc("Transposed convolution of 8-bit tensors, with the same ending as quantized_conv.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(quantized_matmul, QuantizedMatMulParam)
    .Doc("8-bit rows times an 8-bit matrix, with bias, activation and requantisation.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(quantized_add, QuantizedAddParam, true)
    .Doc("The sum of two 8-bit tensors, with activation and requantisation.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(requantize, QuantizedAddParam, false)
    .Doc("An activation of an 8-bit tensor, or just another scale and zero point.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(quantized_pool, QuantizedPoolParam)
    .Doc("Max or average pooling of an 8-bit tensor, with requantisation.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
