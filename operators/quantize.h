#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// quantize: saturate(round(X / Scale) + Zero), with ties to even. dequantize: (X - Zero) * Scale.
//
// Scale and Zero each hold one value; or one for each index of `axis`; or have X's rank and
// broadcast to it, with one value for each `block_size` indices of `axis`.
struct QuantizeParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  bool inverse = false;
  const Tensor* X = nullptr;
  const Tensor* Scale = nullptr;  // Optional: by default 1.
  const Tensor* Zero = nullptr;   // Optional: by default 0.
  Tensor* Out = nullptr;
  int64_t axis = 1;
  int64_t block_size = 0;
  // Out's. By default, Zero's or uint8 when quantising, and Scale's or float when dequantising.
  PrecisionType type = PRECISION(kAny);

  // Set by shape inference.
  int block_axis = -1;   // If there are blocks.
  DDim scale_strides{};  // Along X's axes.
  DDim zero_strides{};
};

}  // namespace lite::operators
