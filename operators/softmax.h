#pragma once

#include <cstdint>
#include <limits>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"
#include "operators/axis_split.h"

namespace lite::operators {

// softmax, log_softmax and hardmax.
struct SoftmaxParam {
  enum class Kind : uint8_t { kSoftmax, kLogSoftmax, kHardmax };
  static constexpr float kClipAt = -64;

  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;

  // The least that X less its maximum counts as.
  float lowest() const { return clipped ? kClipAt : -std::numeric_limits<float>::infinity(); }

  Kind kind = Kind::kSoftmax;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int axis = -1;
  bool flatten = false;  // Works over all the axes from `axis` on, as ONNX did before opset 13.
  bool clipped = false;  // As in Paddle, X less its maximum is raised to at least kClipAt.

  AxisSplit split{};  // Set by shape inference.
};

}  // namespace lite::operators
