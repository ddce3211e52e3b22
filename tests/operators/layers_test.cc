// matmul, the activations and the channel operators.

#include <cmath>

#include "tests/support/support.h"

namespace lite::test {
namespace {

TEST(MatMul, MultipliesWithEitherOperandTransposed) {
  const Tensor product = F32({2, 2}, {22, 28, 49, 64});
  EXPECT_TRUE(Same(RunOp("matmul", {Iota({2, 3}, 1), Iota({3, 2}, 1)}), product));
  EXPECT_TRUE(
      Same(RunOp("matmul", {F32({3, 2}, {1, 4, 2, 5, 3, 6}), F32({2, 3}, {1, 3, 5, 2, 4, 6})},
                 {{"transpose_x", true}, {"transpose_y", true}}),
           product));
}

TEST(MatMul, DropsTheAxisOfAVectorAndBroadcastsBatches) {
  const Tensor vector = F32({2}, {10, 1});
  EXPECT_TRUE(Same(RunOp("matmul", {vector, Iota({2, 3}, 1)}), F32({3}, {14, 25, 36})));
  EXPECT_TRUE(Same(RunOp("matmul", {Iota({3, 2}, 1), vector}), F32({3}, {12, 34, 56})));
  EXPECT_TRUE(Same(RunOp("matmul", {vector, vector}), F32({}, {101})));
  EXPECT_TRUE(Same(RunOp("matmul", {F32({2, 1, 1, 1}, {1, 10}), Constant(Iota({3, 1, 1}, 1))}),
                   F32({2, 3, 1, 1}, {1, 2, 3, 10, 20, 30})));
}

TEST(MatMul, ScalesOnlyTheProductAndSumsNothingToZero) {
  const Tensor bias = F32({2}, {100, 200});
  EXPECT_TRUE(
      Same(RunOp("matmul", {F32({1, 1}, {3}), Iota({1, 2}, 1), bias, F32({}, {1})}, {{"alpha", 2}}),
           F32({1, 2}, {107, 213})));
  EXPECT_TRUE(Same(RunOp("matmul", {Iota({1, 0}), Iota({0, 2}), bias}), F32({1, 2}, {100, 200})));
}

TEST(MatMul, KeepsEveryDigitOfAnInteger) {
  constexpr int64_t kLarge = (int64_t{1} << 60) + 1;
  EXPECT_EQ(RunOp("matmul", {I64({2}, {kLarge, 1}), I64({2}, {2, -1})}).IntAt(0), 2 * kLarge - 1);
}

TEST(MatMul, RefusesSizesThatDisagree) {
  EXPECT_TRUE(
      Throws([] { RunOp("matmul", {Iota({2, 3}), Iota({2, 3})}); }, "3 columns, but Y has 2"));
  EXPECT_TRUE(Throws([] { RunOp("matmul", {Iota({2}), Iota({2, 3}), Iota({2})}); }, "bias has 2"));
}

TEST(Activations, GiveTheValuesOfTheirFormulas) {
  struct Row {
    const char* op;
    Attributes attributes;
    std::vector<float> expected;
  };
  const Row rows[] = {{"scale", {{"scale", 2}, {"shift", 1}}, {-7, -1, 1, 5}},
                      {"relu", {}, {0, 0, 0, 2}},
                      {"relu", {{"scale", -1}, {"shift", 3}}, {3, 3, 3, 1}},
                      {"clamp", {{"alpha", -2}, {"beta", 1}}, {-2, -1, 0, 1}},
                      {"leaky_relu", {}, {-0.04, -0.01, 0, 2}},
                      {"hard_sigmoid", {}, {0, 0.3, 0.5, 0.9}},
                      {"hard_swish", {}, {0, -1.0 / 3, 0, 5.0 / 3}},
                      {"sigmoid", {}, {0.01798621, 0.26894142, 0.5, 0.88079708}},
                      {"swish", {}, {-0.07194484, -0.26894142, 0, 1.76159416}},
                      {"tanh", {}, {-0.9993293, -0.76159416, 0, 0.96402758}},
                      {"gelu", {}, {-0.00012668, -0.15865525, 0, 1.95449974}},
                      {"gelu_tanh", {}, {-0.00007025, -0.15880801, 0, 1.95459769}}};
  for (const Row& row : rows) {
    EXPECT_TRUE(Near(RunOp(row.op, {F32({4}, {-4, -1, 0, 2})}, row.attributes),
                     F32({4}, row.expected), 1e-6))
        << row.op;
    EXPECT_TRUE(std::isnan(RunOp(row.op, {F32({}, {std::nanf("")})}, row.attributes).RealAt(0)))
        << row.op;
  }
}

TEST(ChannelAffine, ScalesAndShiftsAlongAxisOne) {
  const Tensor scale = F32({2}, {10, -1});
  const Tensor shift = F32({2}, {1, 6});
  EXPECT_TRUE(Same(RunOp("channel_affine", {Iota({2, 2, 2}), scale, shift}, {{"act", "relu"}}),
                   F32({2, 2, 2}, {1, 11, 4, 3, 41, 51, 0, 0})));
  EXPECT_TRUE(
      Throws([&] { RunOp("channel_affine", {Iota({1, 3}), scale, shift}); }, "need 3 values"));
}

TEST(ChannelShuffle, JoinsItsInputsAndInterleavesTheGroups) {
  const std::vector<Tensor> parts = {Iota({1, 4, 1}), Iota({1, 2, 1}, 4)};
  EXPECT_TRUE(
      Same(RunOp("channel_shuffle", parts, {{"groups", 2}}), F32({1, 6, 1}, {0, 3, 1, 4, 2, 5})));
  EXPECT_TRUE(
      Same(RunOp("channel_shuffle", parts, {{"groups", 3}}), F32({1, 6, 1}, {0, 2, 4, 1, 3, 5})));
  EXPECT_TRUE(Throws([&] { RunOp("channel_shuffle", parts, {{"groups", 4}}); }, "do not divide 6"));
}

}  // namespace
}  // namespace lite::test
