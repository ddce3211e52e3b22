#include "operators/quantized.h"

#include <numeric>

#include "lite/core/op_registry.h"
#include "operators/activation.h"
#include "operators/conv.h"

namespace lite::operators {
namespace {

bool IsEightBit(const Tensor& tensor) {
  return tensor.precision() == PRECISION(kInt8) || tensor.precision() == PRECISION(kUInt8);
}

// Builds the float form of a quantised operator: dequantize, its float namesake, quantize. Each
// position is that of a tensor's own slot; its scale and its zero point follow.
class FloatFormBuilder {
 public:
  FloatFormBuilder(std::string_view op, const Attributes& attributes) : form_{op, attributes} {}

  FloatFormBuilder& Real(int position) {
    form_.operands.push_back({position});
    return *this;
  }
  FloatFormBuilder& Coded(int position, int axis = 0) {
    form_.operands.push_back(
        {position, {{"dequantize", {{"axis", axis}}, {position + 1, position + 2}}}});
    return *this;
  }
  FloatFormBuilder& Then(const Activation& act) {
    if (!act.IsIdentity())
      form_.after.push_back({ActivationParam::OpOf(act), ActivationParam::AttributesOf(act)});
    return *this;
  }
  // `inputs` are those of the coded operands.
  std::optional<PrecisionForm> Finish(const Quantization& out, int scale_position,
                                      std::initializer_list<Quantization> inputs) {
    // The operator counts the values of a scale whatever its shape, but dequantize broadcasts it.
    for (const Quantization& input : inputs) {
      for (const Tensor* part : {input.Scale, input.Zero}) {
        if (part != nullptr && part->rank() > 1) return std::nullopt;
      }
    }
    if (out.Zero != nullptr)
      form_.after.push_back({"quantize", {}, {scale_position, scale_position + 1}});
    return form_;
  }

 private:
  PrecisionForm form_;
};

// Where the slots stand that are not the first. See the header.
constexpr int kWeights = 3;
constexpr int kBias = 6;
constexpr int kProductOutScale = 7;
constexpr int kResidual = 9;
constexpr int kOutScale = 3;
constexpr int kAddend = 5;

FloatFormBuilder ProductInFloat(std::string_view op, const Attributes& given, int weight_axis) {
  return FloatFormBuilder(op, given).Coded(0).Coded(kWeights, weight_axis).Real(kBias);
}

template <class P>
P OfWholeSums() {
  P param;
  param.whole_sums = true;
  return param;
}

DDim ByteMatrixStrides(const Tensor& matrices, const DDim& batch) {
  DDim strides = DDim::Filled(batch.size(), 0);
  const int axes = matrices.rank() - 2;
  for (int i = 0; i < axes; ++i) {
    if (matrices.dims()[i] != 1) strides[batch.rank() - axes + i] = matrices.dims().count(i + 1);
  }
  return strides;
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

void Quantization::InferType(const Shapes& shapes, Tensor& out) const {
  LITE_ENSURE(Zero != nullptr || Scale == nullptr,
              "OutScale needs an OutZero, which gives the type");
  out.set_precision(Zero != nullptr ? Zero->precision() : PRECISION(kFloat));
  if (Zero != nullptr && shapes.concrete()) Check(out);
}

float Quantization::scale(int64_t channel) const {
  return Scale == nullptr ? 1 : Scale->data<float>()[channel % Scale->numel()];
}

int Quantization::zero(int64_t channel) const {
  return Zero == nullptr ? 0 : static_cast<int>(Zero->IntAt(channel % Zero->numel()));
}

void QuantizedProduct::DescribeProduct(Fields& f) {
  f.Input("X", X).OwnType();
  if (whole_sums) {
    f.Input("XZero", x.Zero).Optional().OwnType().Plain();
    f.Input("W", W).OwnType().Plain();
    f.Input("WZero", w.Zero).Optional().OwnType().Plain();
    f.Output("Out", Out).OwnType();
    return;
  }
  x.Describe(f, "XScale", "XZero");
  f.Input("W", W).OwnType().Plain();
  w.Describe(f, "WScale", "WZero");
  f.Input("Bias", Bias).Optional().OwnType().Plain();
  out.Describe(f, "OutScale", "OutZero");
  f.Output("Out", Out).OwnType();
  DescribeActivation(f, act);
}

void QuantizedProduct::InferType(const Shapes& shapes) const {
  whole_sums ? Out->set_precision(PRECISION(kInt32)) : out.InferType(shapes, *Out);
}

void QuantizedProduct::InferProduct(Shapes& shapes, const SymbolicShape& dims, int64_t channels,
                                    int64_t weight_scales) {
  shapes.Set(Out, dims);
  if (!shapes.concrete()) return;
  filters = channels;
  x.Check(*X);
  w.Check(*W, weight_scales);
  LITE_ENSURE(
      Bias == nullptr || (Bias->numel() == filters && Bias->precision() == PRECISION(kFloat)),
      "the bias is ", *Bias, ", but needs ", filters, " values of float32");
}

double QuantizedProduct::Flops() const {
  return 2.0 * static_cast<double>(Out->numel()) * static_cast<double>(depth);
}

double QuantizedProduct::BiasOf(int64_t channel) const {
  return Bias != nullptr ? Bias->data<float>()[channel] : 0;
}

void QuantizedConvParam::Describe(Fields& f) {
  DescribeProduct(f);
  if (!whole_sums) {
    f.Input("Residual", Residual).Optional().OwnType();
    residual.Describe(f, "ResidualScale", "ResidualZero");
  }
  attrs.Describe(f);
  f.Attr("group", group);
}

void QuantizedConvParam::InferShape(Shapes& shapes) {
  InferType(shapes);
  const SymbolicShape dims = InferConv(shapes, X, W, attrs, group, window);
  InferProduct(shapes, dims, dims[1].number(), dims[1].number());
  if (!shapes.concrete()) return;
  depth = W->dims().count(1);
  if (Residual == nullptr) return;
  residual.Check(*Residual);
  LITE_ENSURE(Residual->dims() == Out->dims(), "the residual is ", *Residual, ", but the result ",
              dims);
}

std::optional<PrecisionForm> QuantizedConvParam::FloatForm(const Attributes& given) const {
  if (whole_sums) return std::nullopt;
  return ProductInFloat("conv", given, WeightAxis(W->rank()))
      .Coded(kResidual)
      .Finish(out, kProductOutScale, {x, w, residual});
}

void QuantizedConvTransposeParam::Describe(Fields& f) {
  DescribeProduct(f);
  attrs.Describe(f);
  f.Attr("group", group);
  f.Attr("output_padding", output_padding);
  f.Attr("output_shape", output_shape);
}

void QuantizedConvTransposeParam::InferShape(Shapes& shapes) {
  InferType(shapes);
  const SymbolicShape dims =
      InferConvTranspose(shapes, X, W, attrs, group, output_padding, output_shape, window);
  InferProduct(shapes, dims, dims[1].number(), shapes.Of(W)[1].number());
  if (!shapes.concrete()) return;
  depth = W->dims()[0] / group;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    depth = CheckedMul(
        depth, CeilDiv(window.kernel[axis],
                       window.stride[axis] / std::gcd(window.stride[axis], window.dilation[axis])));
  }
}

std::optional<PrecisionForm> QuantizedConvTransposeParam::FloatForm(const Attributes& given) const {
  return ProductInFloat("conv_transpose", given, WeightAxis(W->rank()))
      .Finish(out, kProductOutScale, {x, w});
}

void QuantizedMatMulParam::Describe(Fields& f) {
  DescribeProduct(f);
  f.Attr("transpose_y", transpose_y);
}

void QuantizedMatMulParam::InferShape(Shapes& shapes) {
  InferType(shapes);
  SymbolicShape dims = shapes.Of(X);
  const DDim weights = shapes.Of(W).numbers();
  LITE_ENSURE(dims.rank() >= 1 && weights.rank() == 2, "X needs an axis, and W must be a matrix");
  depth = weights[1 - WeightAxis(2)];
  LITE_ENSURE(MayEqual(dims.back(), depth), "X has ", dims.back(), " columns, but W has ", depth,
              " rows");
  const int64_t columns = weights[WeightAxis(2)];
  dims[dims.size() - 1] = columns;
  InferProduct(shapes, dims, columns, columns);
}

std::optional<PrecisionForm> QuantizedMatMulParam::FloatForm(const Attributes& given) const {
  if (whole_sums) return std::nullopt;
  return ProductInFloat("matmul", given, WeightAxis(2)).Finish(out, kProductOutScale, {x, w});
}

void QuantizedBatchMatMulParam::InferShape(Shapes& shapes) {
  InferType(shapes);
  const SymbolicShape left = shapes.Of(X);
  const SymbolicShape right = shapes.Of(W);
  LITE_ENSURE(left.rank() >= 2 && right.rank() >= 2, "X and W need two axes or more");
  LITE_ENSURE(MayEqual(left.back(), right[right.rank() - 2]), "X has ", left.back(),
              " columns, but W has ", right[right.rank() - 2], " rows");
  SymbolicShape dims = Broadcast(left.Slice(0, left.rank() - 2), right.Slice(0, right.rank() - 2));
  if (shapes.concrete()) {
    batch = dims.numbers();
    x_batch_strides = ByteMatrixStrides(*X, batch);
    w_batch_strides = ByteMatrixStrides(*W, batch);
    rows = X->dims()[X->rank() - 2];
    depth = X->dims().back();
  }
  dims.push_back(left[left.rank() - 2]);
  dims.push_back(right.back());
  InferProduct(shapes, dims, right.back().number_or(0), right.back().number_or(0));
}

std::optional<PrecisionForm> QuantizedBatchMatMulParam::FloatForm(const Attributes& given) const {
  if (whole_sums) return std::nullopt;
  return ProductInFloat("matmul", given, -1).Finish(out, kProductOutScale, {x, w});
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

void QuantizedAddParam::InferShape(Shapes& shapes) const {
  out.InferType(shapes, *Out);
  shapes.Set(Out, adds ? Broadcast(shapes.Of(X), shapes.Of(Y)) : shapes.Of(X));
  if (!shapes.concrete()) return;
  x.Check(*X);
  if (adds) y.Check(*Y);
}

std::optional<PrecisionForm> QuantizedAddParam::FloatForm(const Attributes& /*given*/) const {
  if (adds)
    return FloatFormBuilder("add", {}).Coded(0).Coded(kAddend).Then(act).Finish(out, kOutScale,
                                                                                {x, y});
  return FloatFormBuilder(ActivationParam::OpOf(act), ActivationParam::AttributesOf(act))
      .Coded(0)
      .Finish(out, kOutScale, {x});
}

void QuantizedPoolParam::Describe(Fields& f) {
  PoolParam::Describe(f);
  x.Describe(f, "XScale", "XZero");
  out.Describe(f, "OutScale", "OutZero");
}

void QuantizedPoolParam::InferShape(Shapes& shapes) {
  LITE_SUPPORTS(kind != Kind::kLp && Indices == nullptr, "has no Lp pooling and no indices");
  out.InferType(shapes, *Out);
  PoolParam::InferShape(shapes);
  if (shapes.concrete()) x.Check(*X);
}

std::optional<PrecisionForm> QuantizedPoolParam::FloatForm(const Attributes& given) const {
  return FloatFormBuilder("pool", given).Coded(0).Finish(out, kOutScale, {x});
}

REGISTER_LITE_OP(quantized_conv, QuantizedConvParam)
    .Doc("Convolution of 8-bit tensors, with bias, activation and requantisation.")
    .RowWise()
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(quantized_conv_transpose, QuantizedConvTransposeParam)
    .Doc("Transposed convolution of 8-bit tensors, with the same ending as quantized_conv.")
    .RowWise()
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(quantized_matmul, QuantizedMatMulParam)
    .Doc("8-bit rows times an 8-bit matrix, with bias, activation and requantisation.")
    .AlongLastAxis()
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(quantized_batch_matmul, QuantizedBatchMatMulParam)
    .Doc("NumPy's matmul of 8-bit matrices, with the same ending as quantized_matmul.")
    .RowWise()
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(integer_conv, QuantizedConvParam, OfWholeSums<QuantizedConvParam>())
    .Doc("The int32 sums of quantized_conv.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(integer_matmul, QuantizedMatMulParam, OfWholeSums<QuantizedMatMulParam>())
    .Doc("The int32 sums of quantized_matmul.")
    .AlongLastAxis()
    .Finalize();
REGISTER_LITE_OP(integer_batch_matmul, QuantizedBatchMatMulParam,
                 OfWholeSums<QuantizedBatchMatMulParam>())
    .Doc("The int32 sums of quantized_batch_matmul.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(quantized_add, QuantizedAddParam, true)
    .Doc("The sum of two 8-bit tensors, with activation and requantisation.")
    .RowWise()
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(requantize, QuantizedAddParam, false)
    .Doc("An activation of an 8-bit tensor, or just another scale and zero point.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(quantized_pool, QuantizedPoolParam)
    .Doc("Max or average pooling of an 8-bit tensor, with requantisation.")
    .RowWise()
    .Inexact()
    .Finalize();

}  // namespace lite::operators
