// Elementwise functions and reductions.

#include <limits>
#include <numbers>
#include <optional>
#include <string>
#include <utility>

#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/term.h"

namespace lite::paddle {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

// The graph's name for the operator, which is Paddle's unless `renamings` has another.
std::string_view Renamed(std::string_view type, std::initializer_list<Renaming> renamings) {
  for (const auto& [theirs, ours] : renamings) {
    if (type == theirs) return ours;
  }
  return type;
}

std::string_view Without(std::string_view prefix, std::string_view type) {
  return type.substr(type.starts_with(prefix) ? prefix.size() : 0);
}

ValueId Scaled(Op& op, ValueId x, double scale) {
  return scale == 1 ? x : op.Add("scale", {x}, {{"scale", scale}});
}

// log(1 + exp(x)), or x above the threshold.
ValueId Softplus(Op& op, ValueId x, double threshold) {
  constexpr double kIndistinguishable = 15;  // From here on the two are one float.
  const ValueId smooth = op.Add("softplus", {x});
  if (threshold >= kIndistinguishable) return smooth;
  const ValueId bound = op.Scalar(threshold, op.DeclaredPrecision("X"));
  return op.Add("where", {op.Add("greater", {x, bound}), x, smooth});
}

// Leaves out an `axis` that only spells out NumPy's broadcasting, which passes can fuse without
// knowing ranks.
Attributes Broadcasting(Op& op) {
  const int64_t axis = op.Int("axis", -1);
  const std::optional<DDim> x = op.Declared("X").dims;
  const std::optional<DDim> y = op.Declared("Y").dims;
  if (axis == -1 || (x && y && axis > 0 && axis == x->rank() - y->rank())) return {};
  return {{"axis", axis}};
}

ValueId Truth(Op& op, std::string_view slot) {
  const ValueId x = op.Input(slot);
  return op.DeclaredPrecision(slot) == PRECISION(kBool) ? x : op.Cast(x, PRECISION(kBool));
}

// A setting of relu6, swish or hard_swish. Paddle 2.6 no longer reads these, but a model from
// before was trained with them.
double RetiredSetting(Op& op, std::string_view name, double usual) {
  const double given = op.Real(name, usual);
  return op.WrittenSince(2, 6) ? usual : given;
}

ValueId Reduce(Op& op, std::string_view reduction, ValueId x) {
  op.Ignore("in_dtype");
  const bool keep = op.Flag("keep_dim keepdim");
  const bool known = op.IsKnown("dim axis");
  if (op.Flag("reduce_all")) return op.Add(reduction, {x}, {{"keep_dims", keep}});
  if (!known) return op.Add(reduction, {x, op.IntTensor("dim axis")}, {{"keep_dims", keep}});
  return op.Add(reduction, {x}, {{"keep_dims", keep}, {"axes", op.IntList("dim axis")}});
}

}  // namespace

REGISTER_PADDLE_OP(unary,
                   "relu sigmoid tanh abs sign ceil floor reciprocal sqrt exp log erf sin cos tan "
                   "asin acos atan sinh cosh asinh acosh atanh softsign silu log1p expm1 "
                   "bitwise_not isnan_v2 isinf_v2 pd_op.isnan pd_op.isinf",
                   "X > Out") {
  op.Emit(Renamed(op.type(), {{"silu", "swish"},
                              {"bitwise_not", "bit_not"},
                              {"isnan_v2", "is_nan"},
                              {"isnan", "is_nan"},
                              {"isinf_v2", "is_inf"},
                              {"isinf", "is_inf"}}),
          {op.Input("X")});
}

REGISTER_PADDLE_OP(logical_not, "logical_not", "X > Out") { op.Emit("bit_not", {Truth(op, "X")}); }

REGISTER_PADDLE_OP(is_finite, "isfinite_v2 pd_op.isfinite", "X > Out") {
  const Term x = Term::Input(op, "X");
  op.Return(x.Apply("is_nan").Apply("bit_or", x.Apply("is_inf")).Apply("bit_not"));
}

REGISTER_PADDLE_OP(log_to_base, "log2 log10", "X > Out") {
  const double unit = op.type() == "log2" ? std::numbers::ln2 : std::numbers::ln10;
  const Term x = Term::Input(op, "X");
  // In float64, so that the logarithm of a power of the base is a whole number.
  op.Return((x.Cast(PRECISION(kFP64)).Apply("log") / unit).Cast(op.DeclaredPrecision("Out")));
}

REGISTER_PADDLE_OP(square, "square", "X > Out") { op.Emit("mul", {op.Input("X"), op.Input("X")}); }

REGISTER_PADDLE_OP(rsqrt, "rsqrt", "X > Out") {
  op.Emit("reciprocal", {op.Add("sqrt", {op.Input("X")})});
}

REGISTER_PADDLE_OP(logsigmoid, "logsigmoid", "X > Out") {
  op.Emit("neg", {op.Add("softplus", {op.Add("neg", {op.Input("X")})})});
}

// Paddle rounded halves away from zero until version 3, and since then to even.
REGISTER_PADDLE_OP(round, "round", "X > Out") {
  LITE_SUPPORTS(op.Int("decimals", 0) == 0, "decimals must be 0");
  const ValueId x = op.Input("X");
  const ValueId even = op.Add("round", {x});
  if (op.WrittenSince(3)) return op.Return(even);
  // Adding a half to anything but a tie could round, as it does for 0.49999997.
  const ValueId half =
      op.Add("mul", {op.Add("sign", {x}), op.Scalar(0.5, op.DeclaredPrecision("X"))});
  const ValueId fell_short = op.Add("equal", {op.Add("sub", {x, even}), half});
  op.Emit("where", {fell_short, op.Add("add", {x, half}), even});
}

REGISTER_PADDLE_OP(relu6, "relu6", "X > Out") {
  op.Emit("clamp", {op.Input("X")}, {{"alpha", 0}, {"beta", RetiredSetting(op, "threshold", 6)}});
}

REGISTER_PADDLE_OP(hardtanh, "brelu hardtanh", "X > Out") {
  op.Emit("clamp", {op.Input("X")},
          {{"alpha", op.Real("t_min", 0)}, {"beta", op.Real("t_max", 24)}});
}

REGISTER_PADDLE_OP(leaky_relu, "leaky_relu", "X > Out") {
  op.Emit("leaky_relu", {op.Input("X")}, {{"alpha", op.Real("alpha negative_slope", 0.02)}});
}

REGISTER_PADDLE_OP(hard_sigmoid, "hard_sigmoid hardsigmoid", "X > Out") {
  op.Emit("hard_sigmoid", {op.Input("X")},
          {{"alpha", op.Real("slope", 0.2)}, {"beta", op.Real("offset", 0.5)}});
}

// x * clip(x + offset, 0, threshold) / scale
REGISTER_PADDLE_OP(hard_swish, "hard_swish hardswish", "X > Out") {
  const double threshold = RetiredSetting(op, "threshold", 6);
  const double scale = RetiredSetting(op, "scale", 6);
  LITE_ENSURE(threshold > 0 && scale != 0, "threshold must be positive, and scale not zero");
  op.Emit("hard_swish", {op.Input("X")},
          {{"alpha", 1 / threshold},
           {"beta", RetiredSetting(op, "offset", 3) / threshold},
           {"scale", threshold / scale}});
}

REGISTER_PADDLE_OP(swish, "swish", "X > Out") {
  op.Emit("swish", {op.Input("X")}, {{"alpha", RetiredSetting(op, "beta", 1)}});
}

REGISTER_PADDLE_OP(gelu, "gelu", "X > Out") {
  op.Emit(op.Flag("approximate") ? "gelu_tanh" : "gelu", {op.Input("X")});
}

REGISTER_PADDLE_OP(stanh, "stanh", "X > Out") {
  op.Emit("tanh", {Scaled(op, op.Input("X"), op.Real("scale_a", 0.67))},
          {{"scale", op.Real("scale_b", 1.7159)}});
}

REGISTER_PADDLE_OP(elu, "elu celu", "X > Out") {
  op.Emit(op.type(), {op.Input("X")}, {{"alpha", op.Real("alpha", 1)}});
}

REGISTER_PADDLE_OP(selu, "selu", "X > Out") {
  op.Emit("elu", {op.Input("X")},
          {{"alpha", op.Real("alpha", 1.6732632423543772)},
           {"beta", op.Real("scale", 1.0507009873554805)}});
}

REGISTER_PADDLE_OP(softplus, "softplus", "X > Out") {
  const double beta = op.Real("beta", 1);
  LITE_ENSURE(beta != 0, "beta may not be zero");
  const ValueId x = Scaled(op, op.Input("X"), beta);
  op.Return(Scaled(op, Softplus(op, x, op.Real("threshold", 20)), 1 / beta));
}

REGISTER_PADDLE_OP(mish, "mish", "X > Out") {
  LITE_SUPPORTS(op.Real("threshold lambda", 20) >= 10, "a threshold below 10 is not supported");
  op.Emit("mish", {op.Input("X")});
}

REGISTER_PADDLE_OP(shrink, "hard_shrink hardshrink softshrink", "X > Out") {
  const double threshold = op.Real("threshold lambda", 0.5);
  if (op.type() != "softshrink" && op.WrittenSince(3)) {  // It keeps the threshold itself.
    const ValueId x = op.Input("X");
    const PrecisionType precision = op.DeclaredPrecision("X");
    const ValueId small = op.Add("less", {op.Add("abs", {x}), op.Scalar(threshold, precision)});
    return op.Emit("where", {small, op.Scalar(0, precision), x});
  }
  op.Emit("shrink", {op.Input("X")},
          {{"alpha", threshold}, {"beta", op.type() == "softshrink" ? threshold : 0}});
}

REGISTER_PADDLE_OP(thresholded_relu, "thresholded_relu", "X > Out") {
  LITE_SUPPORTS(op.Real("value", 0) == 0, "value must be 0");
  op.Emit("thresholded_relu", {op.Input("X")}, {{"alpha", op.Real("threshold", 1)}});
}

REGISTER_PADDLE_OP(scale, "scale", "X ScaleTensor > Out") {
  constexpr std::string_view kScale = "ScaleTensor scale";
  const ValueId x = op.Input("X");
  const double bias = op.Real("bias", 0);
  const bool bias_last = op.Flag("bias_after_scale", true);
  const PrecisionType precision = op.DeclaredPrecision("X");
  if (op.IsKnown(kScale)) {
    const double scale = op.Real(kScale, 1);
    // Paddle ends each output with this, whatever its element type.
    if (scale == 1 && bias == 0) return op.Return(x);
    // A bias that comes first stays first: x * scale + bias * scale would cancel.
    if (precision == PRECISION(kFloat) && (bias_last || bias == 0)) {
      return op.Emit("scale", {x}, {{"scale", scale}, {"shift", bias}});
    }
  }
  const ValueId scale = op.ScalarTensor(kScale, 1, precision);
  const ValueId shift = op.Scalar(bias, precision);
  op.Return(bias_last ? op.Add("add", {op.Add("mul", {x, scale}), shift})
                      : op.Add("mul", {op.Add("add", {x, shift}), scale}));
}

REGISTER_PADDLE_OP(increment, "increment", "X > Out") {
  op.Emit("add", {op.Input("X"), op.ScalarTensor("step value", 1, op.DeclaredPrecision("X"))});
}

REGISTER_PADDLE_OP(clip, "clip", "X Min Max > Out") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const PrecisionType precision = op.DeclaredPrecision("X");
  if (precision == PRECISION(kFloat) && op.IsKnown("Min min") && op.IsKnown("Max max")) {
    return op.Emit(
        "clamp", {op.Input("X")},
        {{"alpha", op.Real("Min min", -kInfinity)}, {"beta", op.Real("Max max", kInfinity)}});
  }
  // The cast operator saturates, which the bounds of an integer tensor need.
  const auto bound = [&](std::string_view names, double otherwise) {
    return op.Add("cast", {op.ScalarTensor(names, otherwise, PRECISION(kFP64))},
                  {{"to", ToString(precision)}});
  };
  op.Emit("clip", {op.Input("X"), bound("Min min", -kInfinity), bound("Max max", kInfinity)});
}

REGISTER_PADDLE_OP(pow, "pow", "X > Out") {
  op.Emit("pow",
          {op.Input("X"), op.ScalarTensor("FactorTensor factor y", 1, op.DeclaredPrecision("X"))});
}

REGISTER_PADDLE_OP(cast, "cast", "X > Out") {
  op.Ignore("in_dtype");
  op.Return(op.Cast(op.Input("X"), op.Precision("out_dtype dtype", PRECISION(kFloat))));
}

REGISTER_PADDLE_OP(binary,
                   "elementwise_add elementwise_sub elementwise_mul elementwise_div "
                   "elementwise_max elementwise_min elementwise_pow elementwise_mod "
                   "add subtract multiply divide maximum minimum remainder "
                   "equal not_equal less_than less_equal greater_than greater_equal logical_and "
                   "logical_or logical_xor bitwise_and bitwise_or bitwise_xor",
                   "X Y > Out") {
  const std::string_view type = Without("elementwise_", op.type());
  const bool bits = type.starts_with("logical_") || type.starts_with("bitwise_");
  const std::string name = bits ? StrCat("bit_", type.substr(type.find('_') + 1))
                                : std::string(Renamed(type, {{"subtract", "sub"},
                                                             {"multiply", "mul"},
                                                             {"divide", "div"},
                                                             {"maximum", "max"},
                                                             {"minimum", "min"},
                                                             {"remainder", "mod"},
                                                             {"not_equal", "equal"},
                                                             {"less_than", "less"},
                                                             {"greater_than", "greater"}}));
  const auto operand = [&](std::string_view slot) {
    if (type.starts_with("logical_")) return Truth(op, slot);
    const bool orders_flags = (type.starts_with("less") || type.starts_with("greater")) &&
                              op.DeclaredPrecision(slot) == PRECISION(kBool);
    return orders_flags ? op.Cast(op.Input(slot), PRECISION(kInt32)) : op.Input(slot);
  };
  const ValueId result = op.Add(name, {operand("X"), operand("Y")}, Broadcasting(op));
  op.Return(type == "not_equal" ? op.Add("bit_not", {result}) : result);
}

// As in Python: the quotient towards zero, less 1 if what remains has the other sign than Y.
REGISTER_PADDLE_OP(floor_divide, "elementwise_floordiv pd_op.floor_divide", "X Y > Out") {
  const PrecisionType precision = op.DeclaredPrecision("X");
  const Attributes axis = Broadcasting(op);
  const auto apply = [&](std::string_view name, ValueId a, ValueId b) {
    return op.Add(name, {a, b}, axis);
  };
  const ValueId x = op.Input("X");
  const ValueId y = op.Input("Y");
  const ValueId zero = op.Scalar(0, precision);
  const ValueId rest = apply("fmod", x, y);
  const ValueId signs = apply("mul", op.Add("sign", {rest}), op.Add("sign", {y}));
  const ValueId excess = op.Cast(op.Add("less", {signs, zero}), precision);
  const ValueId plain = apply("div", x, y);
  if ((SetOf(precision) & kIntegerTypes) != 0) return op.Emit("sub", {plain, excess});
  // A real quotient may have been rounded up to a whole number, as 1 / 0.1F is.
  const ValueId whole = op.Add("round", {apply("div", apply("sub", x, rest), y)});
  const ValueId by_zero = apply("bit_and", op.Add("is_nan", {rest}), op.Add("equal", {y, zero}));
  op.Emit("where", {by_zero, plain, op.Add("sub", {whole, excess})});
}

REGISTER_PADDLE_OP(add_n, "sum add_n", "X > Out") {
  const std::vector<ValueId> terms = op.Inputs("X");
  ValueId total = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) total = op.Add("add", {total, terms[i]});
  op.Return(total);
}

REGISTER_PADDLE_OP(where, "where", "Condition X Y > Out") {
  op.Emit("where", {op.Input("Condition"), op.Input("X"), op.Input("Y")});
}

REGISTER_PADDLE_OP(softmax, "softmax log_softmax", "X > Out") {
  op.Ignore("data_format");
  op.Emit(op.type(), {op.Input("X")}, {{"axis", op.Int("axis", -1)}, {"clipped", true}});
}

REGISTER_PADDLE_OP(reduce,
                   "reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_amax "
                   "reduce_amin mean logsumexp pd_op.sum pd_op.max pd_op.min pd_op.prod "
                   "pd_op.amax pd_op.amin mean_all",
                   "X axis > Out") {
  const std::string_view type = Renamed(
      Without("reduce_", op.type()),
      {{"amax", "max"}, {"amin", "min"}, {"mean_all", "mean"}, {"logsumexp", "log_sum_exp"}});
  const PrecisionType given = op.DeclaredPrecision("X");
  const bool widens = type == "sum" && (given == PRECISION(kBool) || given == PRECISION(kInt32));
  const PrecisionType wanted =
      op.Precision("out_dtype dtype", widens ? op.DeclaredPrecision("Out") : given);
  const ValueId x = wanted == given ? op.Input("X") : op.Cast(op.Input("X"), wanted);
  op.ReturnReduced(Reduce(op, StrCat("reduce_", type), x));
}

REGISTER_PADDLE_OP(any, "reduce_any reduce_all pd_op.any pd_op.all", "X axis > Out") {
  op.Ignore("out_dtype");
  const ValueId flags = op.Cast(op.Input("X"), PRECISION(kBool));
  op.ReturnReduced(Reduce(op, op.type().ends_with("any") ? "reduce_max" : "reduce_min", flags));
}

REGISTER_PADDLE_OP(p_norm, "p_norm", "X > Out") {
  op.Ignore("epsilon axis");
  const double order = op.Real("porder", 2);
  LITE_SUPPORTS(order == 1 || order == 2, "porder must be 1 or 2");
  const Ints axes = op.Flag("asvector") ? Ints{} : Ints{op.Int("axis", -1)};
  op.ReturnReduced(op.Add(order == 1 ? "reduce_l1" : "reduce_l2", {op.Input("X")},
                          {{"axes", axes}, {"keep_dims", op.Flag("keepdim")}}));
}

REGISTER_PADDLE_OP(norm, "norm", "X > Out") {
  const ValueId x = op.Input("X");
  const ValueId squares = op.Add("reduce_sum_square", {x}, {{"axes", Ints{op.Int("axis", 1)}}});
  const ValueId epsilon = op.ScalarTensor("epsilon", 1e-10, op.DeclaredPrecision("X"));
  op.Emit("div", {x, op.Add("sqrt", {op.Add("add", {squares, epsilon})})});
}

REGISTER_PADDLE_OP(cos_sim, "cos_sim", "X Y > Out") {
  const ValueId x = op.Add("flatten", {op.Input("X")});
  const ValueId y = op.Add("flatten", {op.Input("Y")});
  const Attributes rows = {{"axes", Ints{1}}};
  const ValueId norms =
      op.Add("mul", {op.Add("reduce_l2", {x}, rows), op.Add("reduce_l2", {y}, rows)});
  op.Emit("div", {op.Add("reduce_sum", {op.Add("mul", {x, y})}, rows), norms});
}

REGISTER_PADDLE_OP(arg_max, "arg_max arg_min argmax argmin", "X axis > Out") {
  const bool flatten = op.Flag("flatten");
  const bool keep = op.Flag("keepdims");
  const int64_t axis = op.Int("axis", 0);
  const ValueId x = flatten ? op.Reshape(op.Input("X"), {-1}) : op.Input("X");
  ValueId out = op.Add(op.type().ends_with("max") ? "arg_max" : "arg_min", {x},
                       {{"axis", flatten ? 0 : axis}, {"keep_dims", keep}});
  if (flatten && keep) out = op.Reshape(out, Ints(op.DeclaredRank("Out"), 1));
  const PrecisionType precision = op.Precision("dtype", PRECISION(kInt64));
  op.ReturnReduced(precision == PRECISION(kInt64) ? out : op.Cast(out, precision));
}

REGISTER_PADDLE_OP(cumsum, "cumsum", "X axis > Out") {
  const ValueId x = op.Flag("flatten") ? op.Reshape(op.Input("X"), {-1}) : op.Input("X");
  op.Emit("cum_sum", {x, op.ScalarTensor("axis", -1, PRECISION(kInt64))},
          {{"exclusive", op.Flag("exclusive")}, {"reverse", op.Flag("reverse")}});
}

REGISTER_PADDLE_OP(top_k, "top_k top_k_v2 topk", "X K > Out Indices") {
  op.Ignore("sorted");
  const std::vector<ValueId> out =
      op.AddMulti("top_k", {op.Input("X"), op.IntTensor("K k")}, 2,
                  {{"axis", op.Int("axis", -1)}, {"largest", op.Flag("largest", true)}});
  op.Return(out[0]);
  op.Output("Indices", {out[1]});
}

REGISTER_PADDLE_OP(argsort, "argsort", "X > Out Indices") {
  op.Ignore("stable");
  const ValueId x = op.Input("X");
  const int64_t axis = op.Int("axis", -1);
  const ValueId size = op.Add("gather", {op.Add("shape", {x}), op.Constant({axis})});
  const std::vector<ValueId> out =
      op.AddMulti("top_k", {x, size}, 2, {{"axis", axis}, {"largest", op.Flag("descending")}});
  op.Return(out[0]);
  op.Output("Indices", {out[1]});
}

}  // namespace lite::paddle
