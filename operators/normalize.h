#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// batch_norm: (X - Mean) / sqrt(Var + epsilon) * Scale + Bias. The other inputs have one value for
// each index of axis 1, or one for each element of a sample.
struct BatchNormParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* X = nullptr;
  const Tensor* Scale = nullptr;
  const Tensor* Bias = nullptr;
  const Tensor* Mean = nullptr;
  const Tensor* Var = nullptr;
  Tensor* Out = nullptr;
  float epsilon = 1e-5F;
};

// layer_norm and rms_norm: standardises X over the axes from `axis` on, then multiplies by Scale
// and adds Bias. Both are optional and broadcast to X. rms_norm takes the mean to be zero.
struct LayerNormParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;

  bool centered = true;  // False for rms_norm.
  const Tensor* X = nullptr;
  const Tensor* Scale = nullptr;
  const Tensor* Bias = nullptr;
  Tensor* Out = nullptr;
  Tensor* Mean = nullptr;       // Optional, with size 1 along the normalised axes.
  Tensor* InvStdDev = nullptr;  // Likewise.
  int axis = -1;
  float epsilon = 1e-5F;
  bool flat_weights = false;  // Scale and Bias are vectors of `size` values, as Paddle has them.

  // Set by shape inference: X is a matrix [rows, size].
  int64_t rows = 0;
  int64_t size = 0;
  DDim scale_strides{};  // Along X's axes.
  DDim bias_strides{};
  bool weights_are_rows = false;  // Scale and Bias, where present, are each one whole row.
};

// group_norm: standardises each group of channels of each sample of X [N, C, spatial...]. Scale and
// Bias have one value for each channel, or one for each group.
struct GroupNormParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;

  const Tensor* X = nullptr;
  const Tensor* Scale = nullptr;
  const Tensor* Bias = nullptr;
  Tensor* Out = nullptr;
  int64_t groups = 0;  // 0 for one group per channel: instance normalisation.
  float epsilon = 1e-5F;

  int64_t group_channels = 0;  // Set by shape inference.
};

// lrn: X / (bias + alpha / size * sum of squares over `size` neighbouring channels) ^ beta.
struct LrnParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;
  double Flops() const;

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int size = 1;
  float alpha = 1e-4F;
  float beta = 0.75F;
  float bias = 1;
};

}  // namespace lite::operators
