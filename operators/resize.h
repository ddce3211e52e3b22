#pragma once

#include <array>
#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// resize, with the inputs, attributes and names of ONNX's Resize. Exactly one of Scales and Sizes
// has elements.
struct ResizeParam {
  enum class Mode : uint8_t { kNearest, kLinear, kCubic };  // "nearest", "linear", "cubic"
  enum class Transform : uint8_t {
    kHalfPixel,           // "half_pixel"
    kHalfPixelSymmetric,  // "half_pixel_symmetric"
    kPytorchHalfPixel,    // "pytorch_half_pixel"
    kAlignCorners,        // "align_corners"
    kAsymmetric,          // "asymmetric"
    kTfHalfPixelForNn,    // "tf_half_pixel_for_nn"
    kTfCropAndResize,     // "tf_crop_and_resize"
  };
  enum class Rounding : uint8_t {
    kPreferFloor,  // "round_prefer_floor"
    kPreferCeil,   // "round_prefer_ceil"
    kFloor,        // "floor"
    kCeil,         // "ceil"
    kLegacy,       // "legacy": down when enlarging and up when shrinking, as before opset 11.
  };
  enum class Aspect : uint8_t { kStretch, kNotLarger, kNotSmaller };

  // How one axis is resampled.
  struct Axis {
    int64_t input = 0;
    int64_t output = 0;
    double scale = 1;
    bool exact = true;  // The scale is output / input, and sampling uses that fraction.
    double roi_start = 0;
    double roi_end = 1;
  };

  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  // Whether each output position along `axis` is just the same input position.
  bool Keeps(int axis) const;
  // Where along `axis` of the input an output position lies.
  double Source(int axis, int64_t position) const;
  // The input position that the mode "nearest" reads.
  int64_t Nearest(int axis, int64_t position) const;

  const Tensor* X = nullptr;
  const Tensor* Roi = nullptr;
  const Tensor* Scales = nullptr;
  const Tensor* Sizes = nullptr;
  Tensor* Out = nullptr;
  Mode mode = Mode::kNearest;
  Transform coordinate_transformation_mode = Transform::kHalfPixel;
  Rounding nearest_mode = Rounding::kPreferFloor;
  Aspect keep_aspect_ratio_policy = Aspect::kStretch;
  Ints axes;  // What Roi, Scales and Sizes refer to; by default all.
  float cubic_coeff_a = -0.75F;
  float extrapolation_value = 0;
  bool exclude_outside = false;
  bool antialias = false;
  bool scale_from_sizes = false;  // Scales only sets the size; sampling uses output / input.
  // Samples as Paddle does. Positions are multiples of a step, and both are rounded to float. A
  // resize that changes no size is a copy, whatever its scales. pytorch_half_pixel samples an axis
  // of one output at -0.5.
  bool paddle_sampling = false;

  std::array<Axis, kMaxRank> plan;  // Set by shape inference.
};

// The weight of a sample at `distance` in Keys' cubic convolution with coefficient `a`.
double CubicWeight(double distance, double a);

}  // namespace lite::operators
