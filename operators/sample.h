#pragma once

// Operators that read or write an image at positions which another input gives.

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"
#include "operators/window.h"

namespace lite::operators {

// grid_sample. Grid's last axis holds coordinates from -1 to 1, with X's last axis first.
struct GridSampleParam {
  enum class Mode : uint8_t { kNearest, kLinear, kCubic };
  enum class Padding : uint8_t { kZeros, kBorder, kReflection };
  // Which pixel the mode kNearest takes.
  enum class Rounding : uint8_t {
    kHalfToEven,
    kHalfAway,        // From zero.
    kHalfAwayWithin,  // Likewise, but a point beyond the centres of the outer pixels is padding.
  };

  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;     // [N, C, spatial...]
  const Tensor* Grid = nullptr;  // [N, output..., spatial axes]
  Tensor* Out = nullptr;
  Mode mode = Mode::kLinear;
  Padding padding_mode = Padding::kZeros;
  Rounding nearest_mode = Rounding::kHalfToEven;
  bool align_corners = false;
};

// affine_grid: the Grid with which grid_sample applies an affine map.
struct AffineGridParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* Theta = nullptr;  // [N, spatial axes, spatial axes + 1]
  const Tensor* Size = nullptr;   // N, C, spatial...
  Tensor* Out = nullptr;
  bool align_corners = false;
};

// deform_conv: a convolution whose taps are each moved by Offset and weighted by Mask.
struct DeformConvParam {
  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  const Tensor* X = nullptr;
  const Tensor* W = nullptr;
  const Tensor* Offset = nullptr;  // [N, offset_group * taps * spatial axes, output...]
  const Tensor* Bias = nullptr;    // Optional.
  const Tensor* Mask = nullptr;    // Optional, [N, offset_group * taps, output...].
  Tensor* Out = nullptr;
  WindowAttrs attrs;
  int64_t group = 1;
  int64_t offset_group = 1;

  Window window;  // Set by shape inference.
};

// col2im: adds the blocks of X [N, C * taps, blocks] into an image.
struct Col2ImParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* ImageShape = nullptr;
  const Tensor* BlockShape = nullptr;
  Tensor* Out = nullptr;
  WindowAttrs attrs;

  Window window;  // Set by shape inference: it slides over Out.
};

// max_unpool: puts the values of X back where a pool's Indices found them, among zeros.
struct MaxUnpoolParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Indices = nullptr;
  const Tensor* OutputShape = nullptr;  // Optional: by default, what the window implies.
  Tensor* Out = nullptr;                // Indices count its elements, in row-major order.
  WindowAttrs attrs;
};

}  // namespace lite::operators
