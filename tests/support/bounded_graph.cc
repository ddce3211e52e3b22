#include "tests/support/bounded_graph.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <memory>
#include <span>

#include "lite/core/kernel_runner.h"
#include "lite/core/operator.h"
#include "lite/core/registry.h"
#include "operators/passes/match.h"

namespace lite::test {
namespace {

using Bounded = BoundedGraph::Bounded;
using Operands = std::vector<Bounded>;
using passes::IsOneOf;

constexpr double kFree = std::numeric_limits<double>::infinity();
// What one operator may be off by, relative to its result or to the terms of its sum.
constexpr double kRounding = 4 * double{FLT_EPSILON};

// The result of the node's host kernel on other inputs.
Tensor Evaluate(std::string_view name, const Attributes& attributes,
                const std::vector<Tensor>& inputs) {
  Operator op(registry::GetOp(name), attributes);
  std::vector<const Tensor*> bound;
  bound.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    bound.push_back(input.precision() == PRECISION(kAny) ? nullptr : &input);
  }
  Tensor out;
  op.Bind(bound, std::vector{&out});
  op.InferShape();
  for (const KernelInfo* info : registry::KernelsOf(name)) {
    if (info->place.target != TARGET(kHost) || !info->Rejects(op, 0).empty()) continue;
    KernelRunner(*info, op).Launch();
    return out;
  }
  LITE_THROW(kInvalid, "no host kernel runs ", name);
}

// A float64 tensor with f(value, error) for each element.
template <class Function>
Tensor Map(const Bounded& x, Function f) {
  Tensor result(PRECISION(kFP64), x.value.dims());
  auto* out = result.mutable_data<double>();
  const auto* error = x.error.data<double>();
  for (int64_t i = 0; i < result.numel(); ++i) out[i] = f(x.value.RealAt(i), error[i]);
  return result;
}

// The node's result in float64, on f(value, error) of each operand. Integers stay as they are.
template <class Function>
Tensor EvaluateOn(const Node& node, const Operands& operands, Function f) {
  std::vector<Tensor> inputs;
  for (const Bounded& x : operands) {
    inputs.push_back(x.value.precision() == PRECISION(kFloat) ? Map(x, f) : x.value);
  }
  return Evaluate(node.op, node.attributes, inputs);
}

template <class Predicate>
bool AnyElement(const Bounded& x, Predicate holds) {
  if (x.value.precision() == PRECISION(kAny)) return false;  // An input that is left out.
  const Tensor found = Map(x, holds);
  return std::ranges::count(found.values<double>(), 1.0) > 0;
}

double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? kFree : std::abs(a - b);
}

double FiniteSize(double value) { return std::isfinite(value) ? std::abs(value) : 0; }

// The errors of an operator that works element by element, and is monotonic in each operand
// between the ends of its range: the furthest that any choice of ends moves the result.
void BoundElementwise(const Node& node, const Operands& operands, Bounded& y) {
  const auto at = [&](unsigned upper_ends, double reach) {
    Operands moved = operands;
    for (Bounded& x : moved) {
      const double sign = upper_ends % 2 == 0 ? -reach : reach;
      upper_ends /= 2;
      if (x.value.precision() != PRECISION(kFloat)) continue;
      x.value = Map(x, [&](double v, double e) { return v + sign * FiniteSize(e); });
    }
    return EvaluateOn(node, moved, [](double v, double /*error*/) { return v; });
  };
  const Tensor center = at(0, 0);
  const std::span<double> error = y.error.mutable_values<double>();
  // Only the first two operands are ever computed.
  for (unsigned ends = 0; ends < (operands.size() > 1 ? 4 : 2); ++ends) {
    const Tensor corner = at(ends, 1);
    for (int64_t i = 0; i < center.numel(); ++i) {
      error[i] = std::max(error[i], Distance(corner.RealAt(i), center.RealAt(i)));
      if (std::isfinite(center.RealAt(i)) && std::isinf(y.value.RealAt(i))) error[i] = kFree;
    }
  }
  for (size_t position = 0; position < std::min<size_t>(operands.size(), 2); ++position) {
    if (position == 1 && node.op == "batch_norm") break;
    const bool divides = node.op == "reciprocal" || (node.op == "div" && position == 1);
    const bool is_whole = operands[position].value.precision() != PRECISION(kFloat);
    const Tensor lost = Map(operands[position], [&](double v, double e) {
      return e == kFree || (e > 0 && (is_whole || (divides && e >= std::abs(v)))) ? kFree : 0;
    });
    y.error = Evaluate("add", {}, {y.error, lost});
  }
}

void BoundProduct(const Node& node, const Operands& operands, Bounded& y) {
  const Tensor terms = EvaluateOn(node, operands, [](double v, double) { return FiniteSize(v); });
  const Tensor most = EvaluateOn(node, operands, [](double v, double e) {
    return FiniteSize(v) + (std::abs(v) < FLT_MIN && v != 0 ? FLT_MIN : 1e-100) + e;
  });
  const auto is_infinite = [](double v, double /*error*/) { return std::isinf(v); };
  const auto may_be_zero = [](double v, double e) {
    return std::abs(v) < e + FLT_MIN && (e > 0 || v != 0);
  };
  const bool is_open =
      (AnyElement(operands[0], is_infinite) && AnyElement(operands[1], may_be_zero)) ||
      (AnyElement(operands[1], is_infinite) && AnyElement(operands[0], may_be_zero));
  const std::span<double> error = y.error.mutable_values<double>();
  for (int64_t i = 0; i < terms.numel(); ++i) {
    error[i] = most.RealAt(i) * (1 + kRounding) - terms.RealAt(i);
    // Beside an infinite term, a huge one may be scaled up to the opposite infinity.
    if ((is_open || terms.RealAt(i) > 1e36) && !std::isfinite(y.value.RealAt(i))) error[i] = kFree;
  }
  const auto is_long = [](double v, double /*error*/) {
    return !(std::abs(v) < 256) || v != std::rint(v);
  };
  y.has_one_right_result &=
      std::ranges::none_of(operands, [&](const Bounded& x) { return AnyElement(x, is_long); });
}

// Each weight is furthest off when its score goes one way and all the others the other way.
void BoundSoftmax(const Node& node, const Bounded& x, Bounded& y) {
  const DDim& dims = x.value.dims();
  const int axis = NormalizeAxis(node.attributes.GetInt("axis", -1), dims.rank());
  const int64_t stride = dims.count(axis + 1);
  const std::span<double> error = y.error.mutable_values<double>();
  for (int64_t i = 0; i < x.value.numel(); ++i) {
    const int64_t first = i - i / stride % dims[axis] * stride;
    for (const double sign : {-1, 1}) {
      double sum = 1;
      for (int64_t j = first; j < first + dims[axis] * stride; j += stride) {
        const double gap = x.value.RealAt(j) - x.value.RealAt(i);
        const double doubt = x.error.RealAt(i) + x.error.RealAt(j) + kRounding * FiniteSize(gap);
        if (doubt == kFree) error[i] = kFree;
        if (j != i) sum += std::exp(gap + sign * doubt);
      }
      if (!std::isnan(sum + y.value.RealAt(i))) {
        error[i] = std::max(error[i], std::abs(1 / sum - y.value.RealAt(i)));
      }
    }
  }
}

// The size of what an operator's own rounding is relative to, apart from its result. A gate is
// accurate relative to its range, and a batch norm relative to the spread that it declares.
double RangeOf(const Node& node, const Operands& operands, int64_t index) {
  if (node.op == "batch_norm") {
    const DDim& dims = operands[0].value.dims();
    const int64_t channel = index / dims.count(2) % dims[1];
    return std::abs(operands[1].value.RealAt(channel)) +
           std::abs(operands[2].value.RealAt(channel));
  }
  if (node.op == "clip" && operands[1].value.RealAt(0) == 0) {
    return FiniteSize(operands[2].value.RealAt(0));
  }
  return node.op == "hard_sigmoid" ? 1 : 0;
}

bool IsStep(const Node& node, const Operands& operands) {
  const auto is_large = [](double v, double /*error*/) { return FiniteSize(v) > 1000; };
  return IsOneOf(node.op, {"floor", "ceil", "round", "sign", "less", "greater_equal", "equal"}) ||
         (node.op == "cast" && node.attributes.GetString("to", "") != "float32") ||
         (node.op == "sub" && operands[1].value.is_constant() && AnyElement(operands[1], is_large));
}

Bounded Bound(const Node& node, Operands operands) {
  std::vector<Tensor> inputs;
  for (const Bounded& x : operands) inputs.push_back(x.value);
  Bounded y;
  y.value = Evaluate(node.op, node.attributes, inputs);
  y.error = Tensor(PRECISION(kFP64), y.value.dims());
  y.has_one_right_result = std::ranges::all_of(operands, &Bounded::has_one_right_result);
  if (node.op == "shape") return {y.value, y.error};
  const auto is_float = [](const Bounded& x) { return x.value.precision() == PRECISION(kFloat); };
  if (y.has_one_right_result && !is_float(y) && std::ranges::none_of(operands, is_float)) return y;
  if (y.has_one_right_result && IsStep(node, operands)) {
    if (node.op != "sub") return y;
    operands[0].error = Tensor(PRECISION(kFP64), operands[0].value.dims());
  }

  if (IsOneOf(node.op, {"identity", "reshape", "flatten", "squeeze", "unsqueeze", "transpose",
                        "slice", "concat", "gather", "pad", "reduce_max"})) {
    if (y.value.precision() != PRECISION(kFloat)) return y;
    y.error = EvaluateOn(node, operands, [](double /*value*/, double e) { return e; });
    return y;
  }
  if (node.op == "sigmoid") {  // Its exponential rounds the argument, as it changes the base.
    operands[0].error =
        Map(operands[0], [](double v, double e) { return e + kRounding * FiniteSize(v); });
  }
  if (node.op == "where") {  // Only as where(is_nan(x), 0, x).
    y.error = operands[2].error.Clone();
  } else if (passes::IsProduct(node)) {
    BoundProduct(node, operands, y);
  } else if (node.op == "reduce_mean") {
    y.error = EvaluateOn(node, operands,
                         [](double v, double e) { return e + kRounding * FiniteSize(v); });
  } else if (node.op == "equal") {
    const Bounded gap = Bound({"sub", "", {}, {}, {}, {}}, operands);
    y.error = Map(gap, [](double v, double e) { return e == kFree || std::abs(v) <= e; });
  } else if (node.op == "softmax") {
    BoundSoftmax(node, operands[0], y);
  } else if (node.op == "quantize") {  // An 8-bit operator may tip over to the next step.
    const double step = operands[1].value.RealAt(0);
    y.error =
        Map(operands[0], [&](double v, double e) { return std::isnan(v) ? kFree : 1 + e / step; });
  } else if (node.op == "dequantize") {
    const double step = operands.size() > 1 ? operands[1].value.RealAt(0) : 1;
    y.error = Map(operands[0], [&](double /*value*/, double e) { return e * step; });
  } else {
    BoundElementwise(node, operands, y);
  }
  y.has_one_right_result &=
      !IsOneOf(node.op, {"sigmoid", "hard_sigmoid", "tanh", "erf", "pow", "softmax", "batch_norm",
                         "reduce_mean", "quantize", "dequantize"});

  const bool rounds = y.value.precision() == PRECISION(kFloat) &&
                      !IsOneOf(node.op, {"relu", "clip", "min", "max", "neg", "abs", "floor",
                                         "ceil", "round", "sign"});
  const std::span<double> error = y.error.mutable_values<double>();
  for (int64_t i = 0; i < y.value.numel(); ++i) {
    const double size = FiniteSize(y.value.RealAt(i));
    error[i] += kRounding * RangeOf(node, operands, i) +
                (rounds ? kRounding * (size + error[i]) + FLT_MIN : 0);
    // Such an error comes from terms that would overflow on their own.
    if (!(error[i] < kRounding * FLT_MAX)) error[i] = kFree;
  }
  return y;
}

}  // namespace

ValueId BoundedGraph::AddInput(const Tensor& values, const DDim& declared) {
  inputs_.push_back(values);
  values_.push_back({values, Tensor(PRECISION(kFP64), values.dims())});
  return graph_.AddInput(StrCat("x", inputs_.size()), values.precision(), declared);
}

ValueId BoundedGraph::AddConstant(const Tensor& values) {
  values_.push_back({values, Tensor(PRECISION(kFP64), values.dims())});
  values_.back().value.set_constant(true);
  return graph_.AddConstant(values);
}

ValueId BoundedGraph::Add(std::string_view op, const std::vector<ValueId>& inputs,
                          const Attributes& attributes) {
  Operands operands;
  for (const ValueId id : inputs) operands.push_back(id == kNoValue ? Bounded() : values_[id]);
  const ValueId id = graph_.Add(op, inputs, attributes);
  values_.push_back(Bound(graph_.nodes().back(), operands));
  return id;
}

testing::AssertionResult BoundedGraph::Allows(ValueId id, const Tensor& actual,
                                              const Tensor& expected) const {
  if (actual.dims() != expected.dims() || actual.precision() != expected.precision()) {
    return testing::AssertionFailure() << ToString(actual) << " instead of " << ToString(expected);
  }
  for (int64_t i = 0; i < expected.numel(); ++i) {
    const double error = values_[id].error.RealAt(i);
    if (Distance(actual.RealAt(i), expected.RealAt(i)) <= error) continue;
    return testing::AssertionFailure()
           << "element " << i << " of %" << id << " is " << actual.RealAt(i) << " instead of "
           << expected.RealAt(i) << ", but rounding explains only " << error;
  }
  return testing::AssertionSuccess();
}

int64_t BoundedGraph::CountTight(ValueId id) const {
  const Tensor tight =
      Map(values_[id], [](double v, double e) { return e <= 1e-3 * FiniteSize(v) + 1e-30; });
  return std::ranges::count(tight.values<double>(), 1.0);
}

}  // namespace lite::test
