// Edge cases and refusals of the reductions, layers and resampling operators. Their breadth is in
// tests/python/test_onnx_layers.py.

#include <cmath>
#include <limits>

#include "tests/support/support.h"

namespace lite::test {
namespace {

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

testing::AssertionResult Refuses(const char* op, const std::vector<Tensor>& inputs,
                                 const Attributes& attributes, const char* text) {
  return Throws([&] { RunOp(op, inputs, attributes); }, text);
}

TEST(Reduce, GivesTheIdentityOverAnEmptyAxis) {
  const Attributes rows = {{"axes", 1}, {"keep_dims", false}};
  EXPECT_TRUE(Same(RunOp("reduce_sum", {Iota({1, 0})}, rows), F32({1}, {0})));
  EXPECT_TRUE(Same(RunOp("reduce_prod", {Iota({1, 0})}, rows), F32({1}, {1})));
  EXPECT_TRUE(Same(RunOp("reduce_max", {Iota({1, 0})}, rows), F32({1}, {-kInf})));
  EXPECT_TRUE(Same(RunOp("reduce_min", {I64({1, 0}, {})}, rows), I64({1}, {INT64_MAX})));
  EXPECT_TRUE(Refuses("arg_max", {Iota({1, 0})}, {{"axis", 1}}, "no elements"));
}

TEST(Reduce, SkipsAKeptAxisBetweenReducedOnes) {
  EXPECT_TRUE(Near(RunOp("reduce_mean", {Iota({2, 2, 2})}, {{"axes", Ints{0, -1}}}),
                   F32({1, 2, 1}, {2.5, 4.5})));
}

TEST(Reduce, LetsNanWin) {
  const Tensor x = F32({10}, {1, 9, kNan, 3, 0, 1, 2, 3, 4, 5});
  EXPECT_TRUE(std::isnan(RunOp("reduce_max", {x}).RealAt(0)));
  EXPECT_TRUE(std::isnan(RunOp("reduce_min", {x}).RealAt(0)));
  EXPECT_TRUE(Same(RunOp("arg_min", {x}), I64({1}, {2})));
  EXPECT_TRUE(Same(RunMulti("top_k", {x, I64({1}, {2})}, 2)[1], I64({2}, {2, 1})));
}

TEST(Reduce, LogSumExpDoesNotOverflow) {
  EXPECT_TRUE(Near(RunOp("reduce_log_sum_exp", {F32({2}, {1000, 1000})}), F32({1}, {1000.693147})));
}

TEST(Softmax, GivesNothingToMinusInfinity) {
  EXPECT_TRUE(Near(RunOp("softmax", {F32({3}, {500, -kInf, 500})}), F32({3}, {0.5, 0, 0.5})));
}

TEST(LayerNorm, KeepsSmallDifferencesOnALargeMean) {
  EXPECT_TRUE(
      Near(RunOp("layer_norm", {F32({2}, {100001, 99999})}, {{"epsilon", 0}}), F32({2}, {1, -1})));
}

TEST(Resize, SizesInFloatArithmetic) {
  EXPECT_EQ(RunOp("resize", {Iota({10}), Absent(), F32({1}, {0.7})}).numel(), 7);
}

TEST(Resize, CopiesLargeIntegersExactly) {
  EXPECT_TRUE(Same(RunOp("resize", {I64({1}, {INT64_MAX - 1}), Absent(), F32({1}, {2})}),
                   I64({2}, {INT64_MAX - 1, INT64_MAX - 1})));
}

TEST(Attention, ReadsAndWritesHeadsWhereTheyLie) {
  // Queries of zero attend evenly, so each head gets the mean of its own values.
  const Tensor zeros(PRECISION(kFloat), {1, 2, 2, 1});
  const Ints perm = {0, 2, 1, 3};
  EXPECT_TRUE(
      Near(RunOp("attention", {zeros, zeros, Iota({1, 2, 2, 1})},
                 {{"q_perm", perm}, {"k_perm", perm}, {"v_perm", perm}, {"out_perm", perm}}),
           F32({1, 2, 2, 1}, {1, 2, 1, 2})));
}

TEST(Attention, ZeroesAQueryThatSeesNoKeyOnlyIfAsked) {
  const std::vector<Tensor> inputs = {Iota({1, 1}), Iota({2, 1}), Iota({2, 1}),
                                      F32({2}, {-kInf, -kInf})};
  EXPECT_TRUE(std::isnan(RunOp("attention", inputs).RealAt(0)));
  EXPECT_TRUE(Same(RunOp("attention", inputs, {{"nan_to_zero", true}}), F32({1, 1}, {0})));
  EXPECT_TRUE(Same(RunOp("attention", inputs, {{"hidden_to_zero", true}}), F32({1, 1}, {0})));
}

TEST(Attention, DoesNotTakeANanQueryForOneThatSeesNoKey) {
  const std::vector<Tensor> inputs = {F32({1, 1}, {kNan}), Iota({2, 1}), Iota({2, 1})};
  EXPECT_TRUE(std::isnan(RunOp("attention", inputs, {{"hidden_to_zero", true}}).RealAt(0)));
}

TEST(Attention, IgnoresWhatACacheHoldsPastItsCount) {
  const Tensor cache = F32({1, 3, 1}, {2, 4, kNan});
  EXPECT_TRUE(Near(RunOp("attention", {F32({1, 1, 1}, {0}), cache, cache, Absent(), I64({1}, {2})},
                         {{"causal", true}}),
                   F32({1, 1, 1}, {3})));
}

TEST(Rnn, HoldsItsStatePastTheEndOfASequence) {
  // With weights of 1 and Relu, the state is a running sum.
  const Tensor one = F32({1, 1, 1}, {1});
  const auto outputs =
      RunMulti("rnn_simple", {Iota({2, 3, 1}, 1), one, one, Absent(), I64({3}, {2, 0, 1})}, 2,
               {{"activations", "Relu"}, {"direction", "reverse"}});
  EXPECT_TRUE(Near(outputs[0], F32({2, 1, 3, 1}, {5, 0, 3, 4, 0, 0})));
  EXPECT_TRUE(Near(outputs[1], F32({1, 3, 1}, {5, 0, 3})));
}

TEST(GridSample, ReadsNothingAtCoordinatesThatAreNotFinite) {
  EXPECT_TRUE(
      Same(RunOp("grid_sample", {Iota({1, 1, 2, 2}, 1), F32({1, 1, 2, 2}, {kNan, 0, 0, kInf})}),
           F32({1, 1, 1, 2}, {0, 0})));
}

TEST(Quantize, RoundsTiesToEvenAndSaturates) {
  EXPECT_TRUE(Same(RunOp("quantize", {F32({4}, {1, 3, -9, kInf}), F32({}, {2})}),
                   Typed(PRECISION(kUInt8), {4}, {0, 2, 0, 255})));
}

TEST(Layers, RefuseIndicesOutOfRange) {
  const Tensor one = Iota({1, 1, 1});
  const Tensor image = Iota({1, 1, 2, 2});
  EXPECT_TRUE(Refuses("top_k", {Iota({3}), I64({1}, {4})}, {}, "K is 4"));
  EXPECT_TRUE(Refuses("rnn_simple", {one, one, one, Absent(), I64({1}, {2})}, {}, "length 2"));
  EXPECT_TRUE(Refuses("roi_align", {image, Iota({1, 4}), I64({1}, {1})}, {}, "image 1"));
  EXPECT_TRUE(
      Refuses("roi_align", {image, F32({1, 4}, {0, 0, 1e30, 1}), I64({1}, {0})}, {}, "far larger"));
  EXPECT_TRUE(Refuses("nll_loss", {Iota({1, 2}), I64({1}, {-1})}, {}, "label -1"));
  EXPECT_TRUE(Refuses("max_unpool", {one, I64({1, 1, 1}, {2})}, {{"kernel_shape", 2}}, "index 2"));
}

TEST(Layers, RefuseShapesThatDoNotFit) {
  const Tensor x = Iota({2, 3});
  EXPECT_TRUE(Refuses("layer_norm", {x, Iota({2, 2, 3})}, {}, "does not broadcast"));
  EXPECT_TRUE(
      Refuses("group_norm", {x, Iota({3}), Iota({3})}, {{"groups", 2}}, "3 channels into 2"));
  EXPECT_TRUE(Refuses("resize", {x, Absent(), F32({2}, {1, kInf})}, {}, "out of range"));
  EXPECT_TRUE(Refuses("resize", {x}, {}, "either Scales or Sizes"));
  EXPECT_TRUE(Refuses("attention", {x, x, x}, {{"q_perm", Ints{0, 0}}}, "not an order"));
  EXPECT_TRUE(Refuses("attention", {x, x, x, Iota({3})}, {}, "Mask has shape"));
  EXPECT_TRUE(Refuses("einsum", {x}, {{"equation", "ii->i"}}, "size 3, but 2"));
  EXPECT_TRUE(Refuses("einsum", {x}, {{"equation", "ij->ik"}}, "new or repeated"));
  EXPECT_TRUE(Refuses("stft", {x, I64({}, {0})}, {}, "step 0"));
}

}  // namespace
}  // namespace lite::test
