#pragma once

#include "lite/core/activation.h"
#include "lite/core/fields.h"

namespace lite::operators {

// Out = scale * f(X) + shift. The operators are named for f: scale (the identity), relu, clamp,
// leaky_relu, hard_sigmoid, hard_swish, sigmoid, swish, tanh, gelu and gelu_tanh. All have the
// attributes alpha, beta, scale and shift.
struct ActivationParam {
  void Describe(Fields& f);
  void InferShape() const;

  Activation act;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};

}  // namespace lite::operators

// Calls APPLY(name) for each operator of the family.
#define LITE_FOR_EACH_ACTIVATION(APPLY) \
  APPLY(scale);                         \
  APPLY(relu);                          \
  APPLY(clamp);                         \
  APPLY(leaky_relu);                    \
  APPLY(hard_sigmoid);                  \
  APPLY(hard_swish);                    \
  APPLY(sigmoid);                       \
  APPLY(swish);                         \
  APPLY(tanh);                          \
  APPLY(gelu);                          \
  APPLY(gelu_tanh)
