#pragma once

#include <string_view>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "operators/activation_function.h"

namespace lite::operators {

// Out = scale * f(X) + shift. The operators are named for f: scale (the identity), relu, clamp,
// leaky_relu, hard_sigmoid, hard_swish, sigmoid, swish, tanh, gelu and gelu_tanh. All have the
// attributes alpha, beta, scale and shift.
struct ActivationParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  // The operator that computes `act`, and its attributes.
  static std::string_view OpOf(const Activation& act);
  static Attributes AttributesOf(const Activation& act);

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
