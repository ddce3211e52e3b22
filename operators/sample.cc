#include "operators/sample.h"

#include <string_view>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

constexpr std::string_view kGridModes[] = {"nearest", "linear", "cubic"};
constexpr std::string_view kGridPaddings[] = {"zeros", "border", "reflection"};
constexpr std::string_view kGridRoundings[] = {"half_to_even", "half_away", "half_away_within"};

DDim ImageDims(int64_t batch, int64_t channels, const DDim& spatial) {
  DDim dims{batch, channels};
  dims.Append(spatial);
  return dims;
}

}  // namespace

void GridSampleParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Grid", Grid).OwnType().Plain();
  f.Output("Out", Out);
  f.Attr("mode", mode, kGridModes);
  f.Attr("padding_mode", padding_mode, kGridPaddings);
  f.Attr("align_corners", align_corners);
  f.Attr("nearest_mode", nearest_mode, kGridRoundings);
}

void GridSampleParam::InferShape() {
  ExpectMinRank(X, "X", 3);
  ExpectRank(Grid, "Grid", X->rank());
  DDim grid = Grid->dims();
  grid[0] = X->dims()[0];
  grid.back() = X->rank() - 2;
  ExpectDims(Grid, "Grid", grid);
  LITE_ENSURE(X->dims().count(2) > 0, "X has no pixels");
  Out->Resize(ImageDims(grid[0], X->dims()[1], grid.Slice(1, grid.size() - 1)));
}

void AffineGridParam::Describe(Fields& f) {
  f.Input("Theta", Theta);
  f.Input("Size", Size).ShapesOutput();
  f.Output("Out", Out);
  f.Attr("align_corners", align_corners);
}

void AffineGridParam::InferShape() {
  const DDim size = Size->ToDims();
  LITE_ENSURE(size.rank() >= 3, "Size is ", size, ", but needs N, C and the spatial sizes");
  const int64_t axes = size.rank() - 2;
  ExpectDims(Theta, "Theta", {size[0], axes, axes + 1});
  DDim dims{size[0]};
  dims.Append(size.Slice(2));
  dims.push_back(axes);
  Out->Resize(dims);
}

void DeformConvParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("W", W);
  f.Input("Offset", Offset);
  f.Input("Bias", Bias).Optional();
  f.Input("Mask", Mask).Optional();
  f.Output("Out", Out);
  attrs.Describe(f);
  f.Attr("group", group);
  f.Attr("offset_group", offset_group);
}

void DeformConvParam::InferShape() {
  ExpectMinRank(X, "X", 3);
  ExpectRank(W, "W", X->rank());
  const DDim& x = X->dims();
  const DDim& w = W->dims();
  LITE_ENSURE(group > 0 && w[0] % group == 0 && CheckedMul(w[1], group) == x[1], "weights ", w,
              " with ", group, " groups do not fit ", x[1], " channels");
  LITE_ENSURE(offset_group > 0 && x[1] % offset_group == 0, "cannot divide ", x[1],
              " channels into ", offset_group, " offset groups");
  LITE_ENSURE(attrs.kernel_shape.empty() || w.Slice(2) == attrs.kernel_shape, "kernel_shape ",
              attrs.kernel_shape, " differs from the weights ", w);
  window = attrs.Resolve(x.Slice(2), w.Slice(2));
  const int64_t taps = CheckedMul(offset_group, w.count(2));
  ExpectDims(Offset, "Offset", ImageDims(x[0], CheckedMul(taps, x.rank() - 2), window.output));
  ExpectDims(Mask, "Mask", ImageDims(x[0], taps, window.output));
  ExpectCount(Bias, "Bias", w[0]);
  Out->Resize(ImageDims(x[0], w[0], window.output));
}

double DeformConvParam::Flops() const {
  return 2 * static_cast<double>(Out->numel()) * static_cast<double>(W->dims().count(1));
}

void Col2ImParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("ImageShape", ImageShape).ShapesOutput();
  f.Input("BlockShape", BlockShape).ShapesOutput();
  f.Output("Out", Out);
  attrs.Describe(f);
}

void Col2ImParam::InferShape() {
  ExpectRank(X, "X", 3);
  const DDim image = ImageShape->ToDims();
  for (const int64_t size : image) {
    LITE_ENSURE(size > 0 && size <= INT32_MAX, "ImageShape ", image, " is out of range");
  }
  ExpectCount(BlockShape, "BlockShape", image.rank());
  window = attrs.Resolve(image, BlockShape->ToDims());
  const int64_t taps = window.kernel.production();
  const int64_t channels = X->dims()[1] / taps;
  ExpectDims(X, "X", {X->dims()[0], channels * taps, window.output.production()});
  Out->Resize(ImageDims(X->dims()[0], channels, image));
}

void MaxUnpoolParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Indices", Indices).OwnType();
  f.Input("OutputShape", OutputShape).Optional().ShapesOutput();
  f.Output("Out", Out);
  attrs.Describe(f);
}

void MaxUnpoolParam::InferShape() {
  ExpectMinRank(X, "X", 3);
  ExpectRank(X, "X", static_cast<int>(attrs.kernel_shape.size()) + 2);
  ExpectDims(Indices, "Indices", X->dims());
  ExpectIntegers(Indices, "Indices");
  ExpectCount(OutputShape, "OutputShape", X->rank());
  if (OutputShape != nullptr) return Out->Resize(OutputShape->ToDims());
  const Window window = attrs.ResolveTransposed(X->dims().Slice(2), attrs.kernel_shape, {}, {});
  Out->Resize(ImageDims(X->dims()[0], X->dims()[1], window.input));
}

REGISTER_LITE_OP(grid_sample, GridSampleParam)
    .Doc("Samples an image at the positions in a grid.")
    .Discontinuous(1)
    .Finalize();
REGISTER_LITE_OP(affine_grid, AffineGridParam)
    .Doc("The sampling grid of an affine map.")
    .Finalize();
REGISTER_LITE_OP(deform_conv, DeformConvParam)
    .Doc("Convolution whose taps are moved and weighted by other inputs.")
    .Finalize();
REGISTER_LITE_OP(col2im, Col2ImParam).Doc("Adds sliding blocks into an image.").Finalize();
REGISTER_LITE_OP(max_unpool, MaxUnpoolParam)
    .Doc("Puts pooled maxima back in their places, among zeros.")
    .Finalize();

}  // namespace lite::operators
