#include "operators/activation.h"

#include <limits>

#include "lite/core/op_registry.h"

namespace lite::operators {

void ActivationParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("alpha", act.alpha);
  f.Attr("beta", act.beta);
  f.Attr("scale", act.scale);
  f.Attr("shift", act.shift);
}

void ActivationParam::InferShape(Shapes& shapes) const { shapes.SetLike(Out, X); }

std::string_view ActivationParam::OpOf(const Activation& act) {
  if (act.kind == Activation::Kind::kNone) return "scale";
  if (act.kind == Activation::Kind::kClip) return "clamp";
  return Activation::kNames[static_cast<size_t>(act.kind)];
}

Attributes ActivationParam::AttributesOf(const Activation& act) {
  return {{"alpha", act.alpha}, {"beta", act.beta}, {"scale", act.scale}, {"shift", act.shift}};
}

#define LITE_ACTIVATION_OP(name, doc, ...)                                           \
  REGISTER_LITE_OP(name, ActivationParam, Activation{Activation::Kind::__VA_ARGS__}) \
      .Doc(doc)                                                                      \
      .Elementwise()                                                                 \
      .Finalize()

LITE_ACTIVATION_OP(scale, "scale * x + shift. The other activations end with this too.", kNone);
LITE_ACTIVATION_OP(relu, "max(x, 0).", kRelu);
LITE_ACTIVATION_OP(clamp, "min(max(x, alpha), beta).", kClip,
                   -std::numeric_limits<float>::infinity(), std::numeric_limits<float>::infinity());
LITE_ACTIVATION_OP(leaky_relu, "alpha * x below zero, else x.", kLeakyRelu, 0.01F);
LITE_ACTIVATION_OP(hard_sigmoid, "clip(alpha * x + beta, 0, 1).", kHardSigmoid, 0.2F, 0.5F);
LITE_ACTIVATION_OP(hard_swish, "x * clip(alpha * x + beta, 0, 1).", kHardSwish, 1.0F / 6, 0.5F);
LITE_ACTIVATION_OP(sigmoid, "1 / (1 + exp(-x)).", kSigmoid);
LITE_ACTIVATION_OP(swish, "x * sigmoid(alpha * x).", kSwish, 1);
LITE_ACTIVATION_OP(tanh, "The hyperbolic tangent.", kTanh);
LITE_ACTIVATION_OP(gelu, "x times the normal distribution function of x.", kGelu);
LITE_ACTIVATION_OP(gelu_tanh, "GELU's approximation through tanh.", kGeluTanh);

}  // namespace lite::operators
