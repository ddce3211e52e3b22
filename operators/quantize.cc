#include "operators/quantize.h"

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

DDim QuantizationStrides(const QuantizeParam& p, const Tensor* values, const char* slot) {
  DDim dims = p.X->dims();
  DDim strides = DDim::Filled(dims.size(), 0);
  if (values == nullptr || values->numel() == 1) return strides;
  if (p.block_axis >= 0) {
    int64_t& size = dims[p.block_axis];
    size = size == 0 ? 0 : (size - 1) / p.block_size + 1;
  } else if (values->rank() == 1) {
    const int axis = NormalizeAxis(p.axis, dims.rank());
    ExpectCount(values, slot, dims[axis]);
    strides[axis] = 1;
    return strides;
  }
  LITE_ENSURE(values->rank() == dims.rank() && BroadcastDims(dims, values->dims()) == dims, slot,
              " has shape ", values->dims(), ", but needs ", dims);
  return BroadcastStrides(*values, dims);
}

}  // namespace

void QuantizeParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Scale", Scale).Optional().OwnType().Plain();
  f.Input("Zero", Zero).Optional().OwnType().Plain();
  f.Output("Out", Out).OwnType();
  f.Attr("axis", axis);
  f.Attr("block_size", block_size);
  f.Attr("type", type);
}

void QuantizeParam::InferShape(Shapes& shapes) {
  const Tensor* like = inverse ? Scale : Zero;
  const PrecisionType usual = inverse ? PRECISION(kFloat) : PRECISION(kUInt8);
  Out->set_precision(type != PRECISION(kAny) ? type : like != nullptr ? like->precision() : usual);
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  LITE_ENSURE(block_size >= 0, "block_size is ", block_size, ", but cannot be negative");
  block_axis = block_size > 0 ? NormalizeAxis(axis, X->rank()) : -1;
  scale_strides = QuantizationStrides(*this, Scale, "Scale");
  zero_strides = QuantizationStrides(*this, Zero, "Zero");
  const Tensor* steps = inverse ? X : Out;
  if (ElementTypeOf(steps->precision()).bits != 4) ExpectIntegers(steps, inverse ? "X" : "Out");
}

REGISTER_LITE_OP(quantize, QuantizeParam, false)
    .Doc("Reals to integers, by a scale and zero point per tensor, axis or block.")
    .RowWise()
    .ExactTypes()
    .Discontinuous(1)
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(dequantize, QuantizeParam, true)
    .Doc("Integers to reals, by a scale and zero point per tensor, axis or block.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
