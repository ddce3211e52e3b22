#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lite {

// A function of one value that can be fused onto the end of an operator:
// scale * f(x) + shift, where f is named by `kind`.
struct Activation {
  enum class Kind : uint8_t {
    kNone,
    kRelu,
    kClip,         // min(max(x, alpha), beta)
    kLeakyRelu,    // x < 0 ? alpha * x : x
    kHardSigmoid,  // clip(alpha * x + beta, 0, 1)
    kHardSwish,    // x * clip(alpha * x + beta, 0, 1)
    kSigmoid,
    kSwish,  // x * sigmoid(alpha * x)
    kTanh,
    kGelu,
    kGeluTanh,
  };
  static constexpr std::array<std::string_view, 11> kNames = {
      "none",    "relu",  "clip", "leaky_relu", "hard_sigmoid", "hard_swish",
      "sigmoid", "swish", "tanh", "gelu",       "gelu_tanh"};

  bool IsIdentity() const { return kind == Kind::kNone && scale == 1 && shift == 0; }

  // The reference. NaN gives NaN.
  double operator()(double x) const;

  Kind kind = Kind::kNone;
  float alpha = 0;
  float beta = 0;
  float scale = 1;
  float shift = 0;
};

class Fields;

// Lists the attributes act, act_alpha, act_beta, act_scale and act_shift.
void DescribeActivation(Fields& fields, Activation& activation);

}  // namespace lite
