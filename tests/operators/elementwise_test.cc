// Corners of the elementwise operators. tests/python/test_onnx_operators.py has the breadth.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>

#include "tests/support/support.h"

namespace lite::test {
namespace {

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

Tensor Flags(const DDim& dims, const std::vector<double>& values) {
  return Typed(PRECISION(kBool), dims, values);
}

TEST(Binary, BroadcastsBothOperands) {
  EXPECT_TRUE(
      Same(RunOp("sub", {F32({2, 1}, {10, 20}), Iota({3})}), F32({2, 3}, {10, 9, 8, 20, 19, 18})));
  EXPECT_TRUE(Same(RunOp("less", {Iota({3}), F32({}, {1})}), Flags({3}, {1, 0, 0})));
  EXPECT_TRUE(Same(RunOp("mul", {Iota({0, 1}), Iota({3})}), Iota({0, 3})));
}

TEST(Binary, AlignsTheOperandOfLowerRankAtAnAxis) {
  const Tensor sum = F32({1, 2, 2}, {10, 11, 22, 23});
  EXPECT_TRUE(Same(RunOp("add", {Iota({1, 2, 2}), F32({2}, {10, 20})}, {{"axis", 1}}), sum));
  EXPECT_TRUE(Same(RunOp("add", {F32({2}, {10, 20}), Iota({1, 2, 2})}, {{"axis", 1}}), sum));
}

TEST(Binary, RefusesOperandsThatDoNotFit) {
  EXPECT_TRUE(Throws([] { RunOp("add", {Iota({2}), Iota({3})}); }, "cannot be broadcast"));
  EXPECT_TRUE(Throws([] { RunOp("add", {Iota({1}), I64({1}, {1})}); }, "one element type"));
  EXPECT_TRUE(Throws([] { RunOp("add", {Iota({2, 2}), Iota({2})}, {{"axis", 2}}); }, "axis 2"));
}

TEST(Binary, IntegerDivisionNeverTraps) {
  const Tensor x = I64({3}, {kLowest, -7, 7});
  const Tensor y = I64({3}, {-1, 2, -2});
  EXPECT_TRUE(Same(RunOp("div", {x, y}), I64({3}, {kLowest, -3, -3})));
  EXPECT_TRUE(Same(RunOp("mod", {x, y}), I64({3}, {0, 1, -1})));
  EXPECT_TRUE(Same(RunOp("fmod", {x, y}), I64({3}, {0, -1, 1})));
  EXPECT_TRUE(Throws([&] { RunOp("div", {x, I64({}, {0})}); }, "divided by zero"));
}

TEST(Binary, NanWinsAMaximumFromEitherSide) {
  EXPECT_TRUE(
      Same(RunOp("max", {F32({3}, {NAN, 1, 1}), F32({3}, {1, NAN, 2})}), F32({3}, {NAN, NAN, 2})));
}

TEST(Pow, KeepsEveryDigitOfAnInteger) {
  EXPECT_TRUE(Same(RunOp("pow", {I64({3}, {3, 2, 9}), F32({3}, {39, -1, 0.5})}),
                   I64({3}, {4052555153018976267, 0, 3})));
}

TEST(Unary, RoundsTiesToEven) {
  EXPECT_TRUE(Same(RunOp("round", {F32({4}, {0.5, 1.5, 2.5, -2.5})}), F32({4}, {0, 2, 2, -2})));
}

TEST(Unary, SoftplusDoesNotOverflow) {
  EXPECT_TRUE(Near(RunOp("softplus", {F32({3}, {-200, 0, 200})}), F32({3}, {0, 0.6931472F, 200})));
}

TEST(Cast, SaturatesRealsThatNoIntegerHolds) {
  EXPECT_TRUE(Same(RunOp("cast", {F32({4}, {NAN, INFINITY, -1e30F, -2.9F})}, {{"to", "int64"}}),
                   I64({4}, {0, kHighest, kLowest, -2})));
}

TEST(Clip, MaxWinsWhenTheBoundsCross) {
  EXPECT_TRUE(
      Same(RunOp("clip", {I64({2}, {0, 9}), I64({}, {5}), I64({}, {3})}), I64({2}, {3, 3})));
}

TEST(Where, BroadcastsAllThreeInputs) {
  EXPECT_TRUE(Same(RunOp("where", {Flags({2, 1}, {1, 0}), Iota({2}), F32({}, {9})}),
                   F32({2, 2}, {0, 1, 9, 9})));
}

}  // namespace
}  // namespace lite::test
