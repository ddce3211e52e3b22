// Resampling, detection and signal processing.

#include <string_view>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

// A blend of integers that lies halfway between two rounds either way, by the error of its weights.
void AllowForTies(Case& c, std::string_view mode) {
  if (!HasReals(c) && mode != "nearest") c.Tolerance(0, 1);
}

}  // namespace

REGISTER_LITE_CASES(resize, "resize") {
  const int64_t channels = DrawChannels(c);
  const DDim dims = DrawImage(c, channels, c.Pick({2, 2, 1, 3}));
  c.Input(dims);
  c.Absent();
  if (c.Chance(0.5)) {
    Floats scales = {1, 1};
    while (scales.size() < dims.size())
      scales.push_back(c.Pick({2.0F, 1.0F, 0.5F, 1.7F, 3.0F, 0.6F}));
    c.Given(Tensor::From({dims.rank()}, scales));
  } else {
    Ints sizes = dims.Slice(0, 2).Vectorize();
    while (sizes.size() < dims.size()) sizes.push_back(c.Size(1, dims.rank() == 5 ? 6 : 24));
    c.Absent();
    c.GivenInts(sizes);
  }
  const std::string_view mode = c.Pick({"nearest", "linear", "linear", "nearest", "cubic"});
  c.Attr("mode", mode);
  AllowForTies(c, mode);
  c.Attr("coordinate_transformation_mode",
         c.Pick({"asymmetric", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                 "align_corners", "tf_half_pixel_for_nn"}));
  c.Attr("nearest_mode",
         c.Pick({"floor", "ceil", "round_prefer_floor", "round_prefer_ceil", "legacy"}));
  c.Attr("antialias", c.Chance(0.1));
  c.Attr("paddle_sampling", c.Chance(0.2));
}

// Any axes may change, as in a picture whose channels come last.
REGISTER_LITE_CASES(resize_any_axes, "resize") {
  const DDim dims = c.Shape(c.Int(1, 4), 20);
  c.Input(dims);
  c.Absent();
  c.Absent();
  Ints sizes = dims.Vectorize();
  for (int64_t& size : sizes) size = c.Chance(0.5) ? c.Size(1, 12) : size;
  c.GivenInts(sizes);
  const std::string_view mode = c.Pick({"linear", "nearest", "cubic"});
  c.Attr("mode", mode);
  c.Attr("antialias", c.Chance(0.3));
  c.Attr("exclude_outside", c.Chance(0.3));
  AllowForTies(c, mode);
}

REGISTER_LITE_CASES(grid_sample, "grid_sample") {
  const bool volume = c.Chance(0.2);
  const DDim dims = DrawImage(c, c.Int(1, 20), volume ? 3 : 2);
  c.Input(dims);
  DDim grid = {dims[0], c.Size(1, 9), c.Size(1, 9)};
  grid.Append(volume ? DDim{c.Size(1, 3), 3} : DDim{2});
  const double bound = c.Pick({2, 1, 6});
  c.Input(grid).Type(PRECISION(kFloat)).Range(-bound, bound).Extremes(c.Chance(0.1));
  c.Attr("mode", c.Pick({"linear", "nearest", "cubic"}));
  c.Attr("padding_mode", c.Pick({"zeros", "border", "reflection"}));
  c.Attr("align_corners", c.Chance(0.5));
}

REGISTER_LITE_CASES(affine_grid, "affine_grid") {
  const DDim size = DrawImage(c, 1, c.Int(2, 3));
  c.Input({size[0], size.rank() - 2, size.rank() - 1});
  c.GivenInts(size.Vectorize());
  c.Attr("align_corners", c.Chance(0.5));
}

REGISTER_LITE_CASES(deform_conv, "deform_conv") {
  const int64_t groups = c.Pick({1, 1, 2, 3});
  const int64_t offset_groups = c.Pick({1, 1, 2, 4});
  const int64_t channels = offset_groups * c.Int(1, 12);  // Of a group.
  const int64_t filters = groups * c.Int(1, 30);
  const int64_t batch = c.Size(0, 2);
  DDim x = {batch, groups * channels};
  DDim w = {filters, channels};
  DDim planes = {batch, offset_groups};
  const int64_t stride = c.Int(1, 2);
  const int64_t dilation = c.Int(1, 2);
  const int64_t pad = c.Int(0, 2);
  for (int axis = 0; axis < 2; ++axis) {
    w.push_back(c.Int(1, 3));
    const int64_t extent = (w.back() - 1) * dilation + 1;
    x.push_back(extent + c.Size(0, 9));
    planes.push_back((x.back() + 2 * pad - extent) / stride + 1);
    planes[1] *= w.back();
  }
  DDim offsets = planes;
  offsets[1] *= 2;
  c.Input(x);
  c.Input(w).Range(-0.2, 0.2).Constant(c.Chance(0.8));
  c.Input(offsets).Range(-3, 3).Holes(c.Chance(0.2));
  if (c.Chance(0.7)) {
    c.Input({filters});
  } else {
    c.Absent();
  }
  if (c.Chance(0.5)) c.Input(planes);
  c.Attr("group", groups);
  c.Attr("offset_group", offset_groups);
  c.Attr("strides", Ints(2, stride));
  c.Attr("dilations", Ints(2, dilation));
  c.Attr("pads", Ints(4, pad));
}

REGISTER_LITE_CASES(taps, "col2im max_unpool") {
  const int64_t channels = c.Int(1, 5);
  const int64_t height = c.Size(1, 7);
  const int64_t width = c.Size(1, 7);
  if (c.op() == "col2im") {
    c.Input({1, channels * 4, height * width});
    c.GivenInts({height + 1, width + 1});
    c.GivenInts({2, 2});
  } else {
    const DDim dims{1, channels, height, width};
    c.Input(dims);
    c.Input(dims).Type(PRECISION(kInt64)).Range(0, static_cast<double>(dims.production()));
    c.Attr("kernel_shape", Ints{2, 2});
  }
}

REGISTER_LITE_CASES(spaced_blocks, "col2im") {
  const int64_t stride = c.Int(1, 3);
  const int64_t pad = c.Int(0, 2);
  const int64_t dilation = c.Int(1, 2);
  const Ints blocks = {c.Size(3, 6), c.Size(3, 20)};
  const auto side = [&](int64_t count) {
    return (count - 1) * stride + 2 * dilation + 1 - 2 * pad;
  };
  c.Input({c.Size(1, 2), 9 * c.Int(1, 3), blocks[0] * blocks[1]});
  c.GivenInts({side(blocks[0]), side(blocks[1])});
  c.GivenInts({3, 3});
  c.Attr("strides", Ints{stride});
  c.Attr("pads", Ints{pad});
  c.Attr("dilations", Ints{dilation});
}

REGISTER_LITE_CASES(roi, "roi_align roi_pool") {
  const int64_t boxes = c.Size(0, 5);
  c.Input({2, c.Int(1, 20), c.Size(1, 9), c.Size(1, 9)});
  if (c.op() == "roi_pool") {
    c.Input({boxes, 5}).Range(0, 1.9);
    c.Attr("pooled_shape", Ints{c.Int(1, 3), c.Int(1, 3)});
    c.Attr("spatial_scale", 5);
    return;
  }
  c.Input({boxes, 4}).Range(-2, 11);
  c.Input({boxes}).Type(PRECISION(kInt64)).Range(0, 1);
  c.Attr("mode", c.Pick({"avg", "max"}));
  c.Attr("output_height", c.Int(1, 3));
  c.Attr("output_width", c.Int(1, 3));
  c.Attr("sampling_ratio", c.Int(0, 2));
  c.Attr("half_pixel", c.Chance(0.5));
}

REGISTER_LITE_CASES(nms, "non_max_suppression") {
  const int64_t boxes = c.Size(0, 30);
  c.Input({2, boxes, 4});
  c.Input({2, c.Int(1, 3), boxes});
  c.GivenInts({c.Int(0, 30)});
  c.Given(Tensor::Scalar(c.Real(0, 1)));
}

REGISTER_LITE_CASES(fourier, "dft stft") {
  const int64_t samples = c.Size(2, 70);
  c.Input({c.Size(1, 3), samples, c.Int(1, 2)});
  c.GivenInts({1});
  if (c.op() == "stft") {
    c.Input({c.Size(1, samples)});
  } else {
    c.Attr("inverse", c.Chance(0.5));
  }
  c.Attr("onesided", c.Chance(0.5));
}

REGISTER_LITE_CASES(filters, "cosine_window mel_weights") {
  c.GivenInts({c.Size(2, 40)});
  if (c.op() == "cosine_window") return c.Attr("coefficients", Floats{0.5F, -0.5F});
  for (const int64_t value : {c.Size(8, 200), int64_t{8000}, c.Int(0, 100), int64_t{4000}})
    c.GivenInts({value});
}

}  // namespace lite::check
