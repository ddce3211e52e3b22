#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"
#include "operators/axis_split.h"

namespace lite::operators {

// softmax, log_softmax and hardmax.
struct SoftmaxParam {
  enum class Kind : uint8_t { kSoftmax, kLogSoftmax, kHardmax };

  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  Kind kind = Kind::kSoftmax;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int axis = -1;
  bool flatten = false;  // Works over all the axes from `axis` on, as ONNX did before opset 13.

  AxisSplit split{};  // Set by shape inference.
};

}  // namespace lite::operators
