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
DDim CheckConvWeights(const Tensor& x, const Tensor& w, const WindowAttrs& attrs, int64_t group) {
  LITE_ENSURE(x.rank() >= 3, "the input needs a batch, a channel and at least one spatial axis");
  LITE_ENSURE(w.rank() == x.rank(), "the input has rank ", x.rank(), ", but the weights ",
              w.rank());
  LITE_ENSURE(group >= 1 && w.dims()[0] % group == 0, "group is ", group,
              ", which does not divide the ", w.dims()[0], " channels of weights ", w.dims());
  const DDim kernel = w.dims().Slice(2);
  // Weights without channels have no values to bound their window, which kernels still walk.
  constexpr int64_t kMaxEmptyTaps = 1 << 10;
  LITE_SUPPORTS(w.numel() > 0 || kernel.production() <= kMaxEmptyTaps, "weights ", w.dims(),
                " have no values, and so may have at most ", kMaxEmptyTaps, " taps");
  LITE_ENSURE(attrs.kernel_shape.empty() || std::ranges::equal(attrs.kernel_shape, kernel),
              "kernel_shape ", attrs.kernel_shape, " disagrees with weights ", w.dims());
  return kernel;
}

void CheckConvChannels(const Tensor& x, const Tensor& w, int64_t group, int64_t needed) {
  LITE_ENSURE(x.dims()[1] == needed, "input has ", x.dims()[1], " channels, but weights ", w.dims(),
              " with ", group, group == 1 ? " group" : " groups", " need ", needed);
}

// Each weight meets each position of the side that is not spread out by the stride.
double ConvFlops(const Tensor& x, const Tensor& w, const Window& window) {
  return 2.0 * static_cast<double>(x.dims()[0] * window.output.production()) *
         static_cast<double>(w.numel());
}

}  // namespace

Window ConvWindow(const Tensor& x, const Tensor& w, const WindowAttrs& attrs, int64_t group) {
  const DDim kernel = CheckConvWeights(x, w, attrs, group);
  CheckConvChannels(x, w, group, CheckedMul(w.dims()[1], group));
  return attrs.Resolve(x.dims().Slice(2), kernel);
}

Window TransposedWindow(const Tensor& x, const Tensor& w, const WindowAttrs& attrs, int64_t group,
                        const Ints& output_padding, const Ints& output_shape) {
  const DDim kernel = CheckConvWeights(x, w, attrs, group);
  CheckConvChannels(x, w, group, w.dims()[0]);
  return attrs.ResolveTransposed(x.dims().Slice(2), kernel, output_padding, output_shape);
}

void ConvParam::Describe(Fields& f) { DescribeConvolution(*this, f); }

void ConvParam::InferShape() {
  LITE_ENSURE(W->precision() == X->precision(), "the input and the weights differ in type");
  window = ConvWindow(*X, *W, attrs, group);
  DDim dims = {X->dims()[0], W->dims()[0]};
  dims.Append(window.output);
  InferEpilogue(dims, dims[1]);
}

double ConvParam::Flops() const { return ConvFlops(*X, *W, window); }

void ConvTransposeParam::Describe(Fields& f) {
  DescribeConvolution(*this, f);
  f.Attr("output_padding", output_padding);
  f.Attr("output_shape", output_shape);
}

void ConvTransposeParam::InferShape() {
  LITE_ENSURE(W->precision() == X->precision(), "the input and the weights differ in type");
  window = TransposedWindow(*X, *W, attrs, group, output_padding, output_shape);
  DDim dims = {X->dims()[0], CheckedMul(W->dims()[1], group)};
  dims.Append(window.input);
  InferEpilogue(dims, dims[1]);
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
