#include "operators/activation_function.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lite/core/fields.h"

namespace lite {
namespace {

double Clip(double x, double low, double high) { return std::min(std::max(x, low), high); }

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double Unscaled(const Activation& f, double x) {
  using enum Activation::Kind;
  switch (f.kind) {
    case kNone:
      break;
    case kRelu:
      return std::max(x, 0.0);
    case kClip:
      return Clip(x, f.alpha, f.beta);
    case kLeakyRelu:
      return x < 0 ? f.alpha * x : x;
    case kHardSigmoid:
      return Clip(f.alpha * x + f.beta, 0, 1);
    case kHardSwish:
      return x * Clip(f.alpha * x + f.beta, 0, 1);
    case kSigmoid:
      return Sigmoid(x);
    case kSwish:
      return x * Sigmoid(f.alpha * x);
    case kTanh:
      return std::tanh(x);
    case kGelu:
      return std::isinf(x) ? std::max(x, 0.0) : 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    case kGeluTanh:
      return x * Sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
  }
  return x;
}

}  // namespace

double Activation::operator()(double x) const {
  // Adding -0 changes nothing, where adding 0 would turn -0 into 0.
  return scale * Unscaled(*this, x) + (shift == 0 ? -0.0 : shift);
}

void DescribeActivation(Fields& fields, Activation& activation) {
  fields.Attr("act", activation.kind, Activation::kNames);
  fields.Attr("act_alpha", activation.alpha);
  fields.Attr("act_beta", activation.beta);
  fields.Attr("act_scale", activation.scale);
  fields.Attr("act_shift", activation.shift);
}

}  // namespace lite
