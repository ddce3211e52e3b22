#include "operators/conv.h"

#include <algorithm>

#include "lite/core/op_registry.h"

namespace lite::operators {
namespace {

template <class Param>
void DescribeConvolution(Param& p, Fields& f) {
  f.Input("X", p.X);
  f.Input("W", p.W).Plain();
  p.attrs.Describe(f);
  f.Attr("group", p.group);
  p.DescribeEpilogue(f);
}

// Returns the kernel's spatial sizes.
DDim CheckConvWeights(const SymbolicShape& x, const DDim& w, const WindowAttrs& attrs,
                      int64_t group) {
  LITE_ENSURE(x.rank() >= 3, "the input needs a batch, a channel and at least one spatial axis");
  LITE_ENSURE(w.rank() == x.rank(), "the input has rank ", x.rank(), ", but the weights ",
              w.rank());
  LITE_ENSURE(group >= 1 && w[0] % group == 0, "group is ", group, ", which does not divide the ",
              w[0], " channels of weights ", w);
  const DDim kernel = w.Slice(2);
  // Weights without channels have no values to bound their window, which kernels still walk.
  constexpr int64_t kMaxEmptyTaps = 1 << 10;
  LITE_SUPPORTS(w.production() > 0 || kernel.production() <= kMaxEmptyTaps, "weights ", w,
                " have no values, and so may have at most ", kMaxEmptyTaps, " taps");
  LITE_ENSURE(attrs.kernel_shape.empty() || std::ranges::equal(attrs.kernel_shape, kernel),
              "kernel_shape ", attrs.kernel_shape, " disagrees with weights ", w);
  return kernel;
}

void CheckConvChannels(const SymbolicShape& x, const DDim& w, int64_t group, int64_t needed) {
  LITE_ENSURE(MayEqual(x[1], needed), "input has ", x[1], " channels, but weights ", w, " with ",
              group, group == 1 ? " group" : " groups", " need ", needed);
}

void InferConvType(const Tensor& x, const Tensor& w, Tensor& out) {
  LITE_ENSURE(MayEqual(w.precision(), x.precision()), "the input and the weights differ in type");
  out.set_precision(BetterKnown(x.precision(), w.precision()));
}

// Each weight meets each position of the side that is not spread out by the stride.
double ConvFlops(const Tensor& x, const Tensor& w, const Window& window) {
  return 2.0 * static_cast<double>(x.dims()[0] * window.output.production()) *
         static_cast<double>(w.numel());
}

}  // namespace

SymbolicShape InferConv(const Shapes& shapes, const Tensor* X, const Tensor* W,
                        const WindowAttrs& attrs, int64_t group, Window& window) {
  const DDim w = shapes.Of(W).numbers();
  const SymbolicShape x = shapes.Of(X, w.rank());
  const DDim kernel = CheckConvWeights(x, w, attrs, group);
  CheckConvChannels(x, w, group, CheckedMul(w[1], group));
  const SymbolicShape input = x.Slice(2);
  if (input.IsStatic()) window = attrs.Resolve(input.numbers(), kernel);
  SymbolicShape product = {x[0], w[0]};
  product.Append(input.IsStatic() ? window.output : attrs.OpenOutput(input));
  return product;
}

SymbolicShape InferConvTranspose(const Shapes& shapes, const Tensor* X, const Tensor* W,
                                 const WindowAttrs& attrs, int64_t group,
                                 const Ints& output_padding, const Ints& output_shape,
                                 Window& window) {
  const DDim w = shapes.Of(W).numbers();
  const SymbolicShape x = shapes.Of(X, w.rank());
  const DDim kernel = CheckConvWeights(x, w, attrs, group);
  CheckConvChannels(x, w, group, w[0]);
  const SymbolicShape input = x.Slice(2);
  if (input.IsStatic())
    window = attrs.ResolveTransposed(input.numbers(), kernel, output_padding, output_shape);
  SymbolicShape product = {x[0], CheckedMul(w[1], group)};
  product.Append(input.IsStatic() ? window.input : SymbolicShape::Unknown(input.rank()));
  return product;
}

void ConvParam::Describe(Fields& f) { DescribeConvolution(*this, f); }

void ConvParam::InferShape(Shapes& shapes) {
  InferConvType(*X, *W, *Out);
  const SymbolicShape product = InferConv(shapes, X, W, attrs, group, window);
  InferEpilogue(shapes, product, product[1]);
}

double ConvParam::Flops() const { return ConvFlops(*X, *W, window); }

void ConvTransposeParam::Describe(Fields& f) {
  DescribeConvolution(*this, f);
  f.Attr("output_padding", output_padding);
  f.Attr("output_shape", output_shape);
}

void ConvTransposeParam::InferShape(Shapes& shapes) {
  InferConvType(*X, *W, *Out);
  const SymbolicShape product =
      InferConvTranspose(shapes, X, W, attrs, group, output_padding, output_shape, window);
  InferEpilogue(shapes, product, product[1]);
}

double ConvTransposeParam::Flops() const { return ConvFlops(*X, *W, window); }

REGISTER_LITE_OP(conv, ConvParam)
    .Doc("Convolution over any number of spatial axes: act(X * W + Bias + Residual).")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(conv_transpose, ConvTransposeParam)
    .Doc("Transposed convolution, with the same epilogue as conv.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
