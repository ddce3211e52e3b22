#include "operators/resize.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

constexpr std::string_view kResizeModes[] = {"nearest", "linear", "cubic"};
constexpr std::string_view kResizeTransforms[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"};
constexpr std::string_view kResizeRoundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                                 "ceil", "legacy"};
constexpr std::string_view kResizeAspects[] = {"stretch", "not_larger", "not_smaller"};

bool HasElements(const Tensor* tensor) { return tensor != nullptr && tensor->numel() > 0; }

void SetScale(ResizeParam::Axis& axis, double scale, double output) {
  LITE_ENSURE(scale >= 0 && output < 0x1p53, "scale ", scale, " is out of range");
  axis.scale = scale;
  axis.output = static_cast<int64_t>(output);
  axis.exact = false;
}

void SetSize(ResizeParam::Axis& axis, int64_t output) {
  axis.output = output;
  axis.scale = axis.input == 0 ? 1 : static_cast<double>(output) / static_cast<double>(axis.input);
  axis.exact = true;
}

// Where some sizes are open: an axis that is not scaled keeps its size, and Sizes gives its own.
SymbolicShape OpenOutput(const ResizeParam& p, const Shapes& shapes) {
  SymbolicShape dims = shapes.Of(p.X);
  const int64_t count = p.axes.empty() ? dims.rank() : std::ssize(p.axes);
  const bool has_scales =
      p.Scales != nullptr && shapes.HasValues(p.Scales) && p.Scales->numel() == count;
  const bool stretches =
      p.Sizes != nullptr && p.keep_aspect_ratio_policy == ResizeParam::Aspect::kStretch;
  const SymbolicShape sizes =
      stretches ? shapes.Elements(p.Sizes).value_or(SymbolicShape()) : SymbolicShape();
  for (int64_t i = 0; i < count; ++i) {
    SymbolicSize& size = dims[NormalizeAxis(p.axes.empty() ? i : p.axes[i], dims.rank())];
    if (has_scales && p.Scales->RealAt(i) == 1) continue;
    size = sizes.rank() == count ? sizes[i] : SymbolicSize::Unknown();
  }
  return dims;
}

double PaddleSource(const ResizeParam::Axis& a, ResizeParam::Transform transform, double x) {
  using enum ResizeParam::Transform;
  const auto input = static_cast<double>(a.input);
  const auto output = static_cast<double>(a.output);
  auto step = static_cast<float>(a.exact ? input / output : 1 / a.scale);
  if (transform == kAlignCorners)
    step = static_cast<float>((input - 1) / std::max(output - 1, 1.0));
  if (transform == kAlignCorners || transform == kAsymmetric) return static_cast<float>(step * x);
  return transform == kPytorchHalfPixel && a.output == 1 ? -0.5 : step * (x + 0.5) - 0.5;
}

}  // namespace

void ResizeParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Roi", Roi).Optional().ShapesOutput();
  f.Input("Scales", Scales).Optional().ShapesOutput();
  f.Input("Sizes", Sizes).Optional().ShapesOutput();
  f.Output("Out", Out);
  f.Attr("mode", mode, kResizeModes);
  f.Attr("coordinate_transformation_mode", coordinate_transformation_mode, kResizeTransforms);
  f.Attr("nearest_mode", nearest_mode, kResizeRoundings);
  f.Attr("keep_aspect_ratio_policy", keep_aspect_ratio_policy, kResizeAspects);
  f.Attr("axes", axes);
  f.Attr("cubic_coeff_a", cubic_coeff_a);
  f.Attr("extrapolation_value", extrapolation_value);
  f.Attr("exclude_outside", exclude_outside);
  f.Attr("antialias", antialias);
  f.Attr("scale_from_sizes", scale_from_sizes);
  f.Attr("paddle_sampling", paddle_sampling);
}

void ResizeParam::InferShape(Shapes& shapes) {
  if (!shapes.concrete()) return shapes.Set(Out, OpenOutput(*this, shapes));
  const int rank = X->rank();
  for (int a = 0; a < rank; ++a) plan[a] = {X->dims()[a], X->dims()[a]};
  const int64_t count = axes.empty() ? rank : std::ssize(axes);
  const auto listed = [&](int64_t i) -> Axis& {
    return plan[NormalizeAxis(axes.empty() ? i : axes[i], rank)];
  };

  const bool by_sizes = HasElements(Sizes);
  LITE_ENSURE(by_sizes != HasElements(Scales), "needs either Scales or Sizes, and not both");
  ExpectCount(by_sizes ? Sizes : Scales, by_sizes ? "Sizes" : "Scales", count);
  const bool crops =
      coordinate_transformation_mode == Transform::kTfCropAndResize && HasElements(Roi);
  if (crops) ExpectCount(Roi, "Roi", 2 * count);

  double common_scale = 0;
  for (int64_t i = 0; i < count; ++i) {
    Axis& axis = listed(i);
    if (crops) {
      axis.roi_start = Roi->RealAt(i);
      axis.roi_end = Roi->RealAt(count + i);
      LITE_ENSURE(std::isfinite(axis.roi_end - axis.roi_start), "Roi must be finite");
    }
    if (by_sizes) {
      SetSize(axis, Sizes->IntAt(i));
      const bool smallest = keep_aspect_ratio_policy == Aspect::kNotLarger;
      if (i == 0 || (axis.scale < common_scale) == smallest) common_scale = axis.scale;
    } else {
      const double scale = Scales->RealAt(i);
      LITE_ENSURE(scale > 0, "scale ", scale, " must be positive");
      // The product has the type of Scales, as in ONNX's own shape inference: 10 * 0.7F is 7.
      const double length = static_cast<double>(axis.input) * scale;
      const bool wide = Scales->precision() == PRECISION(kFP64);
      if (scale != 1) SetScale(axis, scale, wide ? length : static_cast<float>(length));
      if (scale_from_sizes) SetSize(axis, axis.output);
    }
  }
  for (int64_t i = 0; by_sizes && keep_aspect_ratio_policy != Aspect::kStretch && i < count; ++i) {
    SetScale(listed(i), common_scale, common_scale * static_cast<double>(listed(i).input) + 0.5);
  }

  DDim dims;
  for (int a = 0; a < rank; ++a) dims.push_back(plan[a].output);
  Out->Resize(dims);
  if (paddle_sampling && dims == X->dims()) {
    for (int a = 0; a < rank; ++a) SetSize(plan[a], dims[a]);
  }
  LITE_ENSURE(X->numel() > 0 || Out->numel() == 0, "cannot resize an empty input to ", dims);
}

bool ResizeParam::Keeps(int axis) const {
  const Axis& a = plan[axis];
  return a.input == a.output && a.scale == 1 && a.roi_start == 0 && a.roi_end == 1;
}

double ResizeParam::Source(int axis, int64_t position) const {
  const Axis& a = plan[axis];
  const auto x = static_cast<double>(position);
  const auto input = static_cast<double>(a.input);
  const auto output = static_cast<double>(a.output);
  if (Keeps(axis)) return x;
  if (paddle_sampling) return PaddleSource(a, coordinate_transformation_mode, x);
  // A scale such as 0.6 is a little off as a float. Dividing in float lands on the whole numbers
  // and ties that it was meant to give.
  const auto unscale = [&](double value) -> double {
    if (a.exact) return value * input / output;
    return mode == Mode::kNearest ? static_cast<float>(value / a.scale) : value / a.scale;
  };
  switch (coordinate_transformation_mode) {
    case Transform::kHalfPixel:
      return unscale(x + 0.5) - 0.5;
    case Transform::kHalfPixelSymmetric:
      return (input - unscale(output)) / 2 + unscale(x + 0.5) - 0.5;
    case Transform::kPytorchHalfPixel:
      return a.output > 1 ? unscale(x + 0.5) - 0.5 : 0;
    case Transform::kAlignCorners:
      return a.output > 1 ? x * (input - 1) / (output - 1) : 0;
    case Transform::kAsymmetric:
      return unscale(x);
    case Transform::kTfHalfPixelForNn:
      return unscale(x + 0.5);
    case Transform::kTfCropAndResize:
      break;
  }
  const double span = (a.roi_end - a.roi_start) * (input - 1);
  return a.roi_start * (input - 1) + (a.output > 1 ? x * span / (output - 1) : span / 2);
}

int64_t ResizeParam::Nearest(int axis, int64_t position) const {
  double x = Source(axis, position);
  if (nearest_mode == Rounding::kPreferFloor) x -= 0.5;
  if (nearest_mode == Rounding::kPreferCeil) x += 0.5;
  const bool up = nearest_mode == Rounding::kPreferFloor || nearest_mode == Rounding::kCeil ||
                  (nearest_mode == Rounding::kLegacy && plan[axis].scale < 1);
  x = up ? std::ceil(x) : std::floor(x);
  return x > 0 ? static_cast<int64_t>(std::min(x, static_cast<double>(plan[axis].input - 1))) : 0;
}

double CubicWeight(double distance, double a) {
  const double x = std::abs(distance);
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

REGISTER_LITE_OP(resize, ResizeParam)
    .Doc("Resamples any axes by nearest, linear or cubic interpolation.")
    .RowWise()
    .Discontinuous(1)
    .Finalize();

}  // namespace lite::operators
