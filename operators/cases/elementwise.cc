// Cases for the operators that work on each element, or each channel, alone.

#include <string_view>
#include <utility>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

// Half are images, which may be channels-last and strided.
DDim AnyShape(Case& c) {
  if (c.Chance(0.5)) return DrawImage(c, DrawChannels(c), c.Pick({2, 2, 1, 3}));
  return c.Shape(c.Int(0, 5), c.Pick({40, 300}));
}

REGISTER_LITE_CASES(activation,
                    "scale relu clamp leaky_relu hard_sigmoid hard_swish sigmoid swish tanh gelu "
                    "gelu_tanh") {
  const double bound = c.Pick({2, 10, 100});
  c.Input(AnyShape(c)).Range(-bound, bound).Extremes(c.Chance(0.2));
  if (c.Chance(0.5)) {
    c.Attr("alpha", c.op() == "clamp" ? c.Real(-3, 0) : c.Real(0.1F, 2));
    c.Attr("beta", c.Real(0.25F, 6));
  }
  if (c.Chance(0.4)) c.Attr("scale", c.Real(-2, 2));
  if (c.Chance(0.4)) c.Attr("shift", c.Real(-2, 2));
}

REGISTER_LITE_CASES(unary,
                    "abs neg sign bit_not ceil floor round reciprocal sqrt exp log erf sin cos tan "
                    "asin acos atan sinh cosh asinh acosh atanh softplus softsign mish elu celu "
                    "thresholded_relu shrink is_nan is_inf expm1 log1p") {
  const double bound = c.Pick({1, 5, 80});
  c.Input(AnyShape(c)).Range(c.Chance(0.3) ? 0 : -bound, bound).Extremes(c.Chance(0.2));
  const std::string_view op = c.op();
  const bool has_beta = op == "elu" || op == "shrink" || op == "is_inf";
  if (has_beta || op == "celu" || op == "thresholded_relu") c.Attr("alpha", c.Real(0.25F, 2));
  if (has_beta) c.Attr("beta", c.Real(0, 2));
}

REGISTER_LITE_CASES(binary,
                    "add sub mul div max min prelu mod fmod pow bit_and bit_or bit_xor shift_left "
                    "shift_right equal less less_equal greater greater_equal") {
  const DDim dims = AnyShape(c);
  DDim x = c.Chance(0.15) ? DrawBroadcast(c, dims) : dims;
  DDim y = c.Chance(0.6) ? DrawBroadcast(c, dims) : dims;
  if (c.Chance(0.1)) {
    const int64_t axis = c.Int(0, dims.rank());
    x = dims;
    y = dims.Slice(axis, c.Int(axis, dims.rank()));
    c.Attr("axis", axis);
  }
  if (c.Chance(0.2)) std::swap(x, y);
  const bool extremes = c.Chance(0.15);
  c.Input(x).Constant(c.Chance(0.1)).Extremes(extremes);
  if (c.op() == "pow" && c.precision() == PRECISION(kFloat) && c.Chance(0.5)) {
    c.Given(Tensor::Scalar(c.Pick({2.0F, 3.0F, 0.5F, -1.0F, 1.0F}))).Constant();
    return;
  }
  InputSpec& second = c.Input(y).Constant(c.Chance(0.3)).Extremes(extremes);
  const bool divides = c.op() == "div" || c.op().ends_with("mod");
  if (!HasReals(c) && (divides || c.op() == "pow" || c.op().starts_with("shift"))) {
    second.Range(1, 7);
  }
}

REGISTER_LITE_CASES(clip, "clip") {
  c.Input(AnyShape(c)).Extremes(c.Chance(0.2));
  for (const double least : {-1.0, 0.5}) {
    if (c.Chance(0.8)) {
      c.Input({}).Range(least, least + 1).Constant(c.Chance(0.5));
    } else {
      c.Absent();
    }
  }
}

REGISTER_LITE_CASES(where, "where") {
  const DDim dims = AnyShape(c);
  const auto operand = [&] { return c.Chance(0.4) ? DrawBroadcast(c, dims) : dims; };
  c.Input(operand()).Type(PRECISION(kBool));
  c.Input(operand());
  c.Input(operand());
  c.Exact();
}

REGISTER_LITE_CASES(cast, "cast") {
  c.Input(AnyShape(c)).Range(0, 100);
  c.Attr("to",
         ToString(static_cast<PrecisionType>(1 + c.Index(static_cast<int>(PRECISION(kBool))))));
  c.Exact();
}

// Floats that round, saturate or are no numbers, to and from the types that models mix.
REGISTER_LITE_CASES(hard_cast, "cast") {
  const bool from_float = c.Chance(0.7);
  const PrecisionType other =
      c.Pick({PRECISION(kFP16), PRECISION(kUInt8), PRECISION(kInt8), PRECISION(kInt16),
              PRECISION(kInt32), PRECISION(kInt64), PRECISION(kBool), PRECISION(kFP64)});
  const double bound = c.Pick({300.0, 1e-4, 7e4, 5e9});
  InputSpec& x = c.Input(AnyShape(c)).Type(from_float ? PRECISION(kFloat) : other);
  if (from_float || other == PRECISION(kFP16)) x.Range(-bound, bound).Extremes(c.Chance(0.5));
  c.Attr("to", ToString(from_float ? other : PRECISION(kFloat)));
  c.Exact();
}

REGISTER_LITE_CASES(channel_affine, "channel_affine") {
  const int64_t channels = DrawChannels(c);
  c.Input(DrawImage(c, channels, c.Pick({2, 2, 1, 0, 3})));
  const bool constant = !c.Chance(0.2);
  c.Input({channels}).Constant(constant);
  c.Input({channels}).Constant(constant);
  if (c.Chance(0.5)) c.Input({channels}).Constant(constant);
  DrawActivation(c);
}

}  // namespace
}  // namespace lite::check
