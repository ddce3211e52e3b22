// Holds the errors that backends/simd/vec_math.h states, on each instruction set of this CPU.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Floats of both signs, spread evenly over the bit patterns, and more of them near 1.
Tensor Samples() {
  std::vector<float> values;
  const auto add = [&](float low, float high, uint32_t step) {
    for (auto bits = std::bit_cast<uint32_t>(low); bits < std::bit_cast<uint32_t>(high);
         bits += step) {
      values.push_back(std::bit_cast<float>(bits));
      values.push_back(-std::bit_cast<float>(bits));
    }
  };
  add(std::numeric_limits<float>::min(), kInfinity, 100'003);
#ifndef __arm__  // ARMv7's NEON has no denormal numbers.
  add(std::numeric_limits<float>::denorm_min(), std::numeric_limits<float>::min(), 10'007);
#endif
  add(1.0F / 16, 128, 1'009);
  return F32({std::ssize(values)}, values);
}

double InUlps(double /*x*/, double exact, double error) {
  const bool normal = std::isnormal(static_cast<float>(exact));
  return normal ? std::ldexp(error, 23 - std::ilogb(exact)) : 0;
}

class VecMath : public testing::TestWithParam<std::string> {
 protected:
  static Tensor Apply(const char* op, const Tensor& x) {
    Config config = ConfigOf(OneNode(op));
    config.set_isa(GetParam());
    Predictor predictor(config);
    const Tensor y = Feed(predictor, {x})[0];
    EXPECT_TRUE(predictor.Explain()[0].kernel->alias.ends_with(GetParam())) << op;
    return y;
  }

  static void ExpectWithin(double bound, const char* op, double (*exact)(double),
                           double (*measure)(double, double, double) = InUlps) {
    static const Tensor samples = Samples();
    const Tensor results = Apply(op, samples);
    const auto* y = results.data<float>();
    double worst = 0;
    float worst_x = 0;
    for (const float x : samples.values<float>()) {
      const double expected = exact(x);
      const double error = measure(x, expected, std::fabs(*y++ - expected));
      if (error <= worst) continue;
      worst = std::isnan(error) ? kInfinity : error;
      worst_x = x;
    }
    EXPECT_LE(worst, bound) << op << " at " << worst_x;
    RecordProperty(op, StrCat(worst));
  }
};

TEST_P(VecMath, StaysWithinItsStatedErrors) {
  ExpectWithin(2, "exp", [](double x) { return std::exp(x); });
  ExpectWithin(3, "log", [](double x) { return std::log(x); });
  ExpectWithin(4, "sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); });
  ExpectWithin(3, "tanh", [](double x) { return std::tanh(x); });
  ExpectWithin(
      3, "erf", [](double x) { return std::erf(x); },
      [](double x, double exact, double error) {
        return std::fabs(x) < 1e-37 ? 0 : InUlps(x, exact, error);
      });
  ExpectWithin(
      4e-7, "gelu", [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); },
      [](double x, double /*exact*/, double error) { return error / std::max(1.0, std::fabs(x)); });
}

TEST_P(VecMath, HasTheRightLimitsAndPassesNanOn) {
  const float nan = std::nanf("");
  const Tensor x = F32({4}, {-kInfinity, 0, kInfinity, nan});
  EXPECT_TRUE(Same(Apply("exp", x), F32({4}, {0, 1, kInfinity, nan})));
  EXPECT_TRUE(Same(Apply("log", x), F32({4}, {nan, -kInfinity, kInfinity, nan})));
  EXPECT_TRUE(Same(Apply("sigmoid", x), F32({4}, {0, 0.5, 1, nan})));
  EXPECT_TRUE(Same(Apply("tanh", x), F32({4}, {-1, 0, 1, nan})));
  EXPECT_TRUE(Same(Apply("erf", x), F32({4}, {-1, 0, 1, nan})));
  EXPECT_TRUE(Near(Apply("gelu", x), F32({4}, {0, 0, kInfinity, nan}), 4e-7));
}

INSTANTIATE_TEST_SUITE_P(Isa, VecMath, testing::ValuesIn(VectorIsas()),
                         [](const auto& info) { return info.param; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(VecMath);

}  // namespace
}  // namespace lite::test
