#pragma once

#include "lite/core/fields.h"

namespace lite::operators {

// From 8-bit interleaved pixels [N, H, W, C] to float planes [N, channels, H, W]:
// Out[c] = (X[channels[c]] - mean[c]) * scale[c].
struct NormalizeImageParam {
  void Describe(Fields& f);
  void InferShape() const;

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  Ints channels;
  Floats mean;
  Floats scale;
};

}  // namespace lite::operators
