// Each graph is optimised, its remaining operators are compared with what should be left, and its
// results with those of the graph as it was.

#include "lite/graph/optimize.h"

#include <gmock/gmock.h>

#include <cmath>
#include <memory>
#include <numbers>
#include <string>

#include "lite/api/load.h"
#include "lite/api/tuning.h"
#include "lite/graph/pass.h"
#include "tests/support/support.h"

namespace lite::test {
namespace {

class Passes : public testing::Test {
 protected:
  // An input that is declared as `declared` and fed with random values of shape `dims`.
  ValueId In(const DDim& dims, const std::optional<DDim>& declared) {
    feeds_.push_back(Random(dims, ++seed_));
    return g_.AddInput(StrCat("in", seed_), PRECISION(kFloat), declared);
  }
  ValueId In(const DDim& dims) { return In(dims, dims); }
  ValueId W(const DDim& dims) { return g_.AddConstant(Random(dims, ++seed_)); }
  ValueId C(float value) { return g_.AddConstant(Tensor::Scalar(value)); }
  // Scales that lie within a factor of two.
  ValueId Even(const DDim& dims) { return g_.AddConstant(Iota(dims, 9)); }
  ValueId Floats(const DDim& dims, const std::vector<float>& values) {
    return g_.AddConstant(F32(dims, values));
  }
  ValueId List(const Ints& values) { return g_.AddConstant(I64({std::ssize(values)}, values)); }
  ValueId Op(std::string_view op, const std::vector<ValueId>& inputs, const Attributes& a = {}) {
    return g_.Add(op, inputs, a);
  }
  ValueId Add(ValueId a, ValueId b) { return Op("add", {a, b}); }
  ValueId Mul(ValueId a, ValueId b) { return Op("mul", {a, b}); }
  ValueId Div(ValueId a, ValueId b) { return Op("div", {a, b}); }
  ValueId Transpose(ValueId x, const Ints& perm) { return Op("transpose", {x}, {{"perm", perm}}); }
  ValueId Conv(ValueId x, const Attributes& a = {}) { return Op("conv", {x, W({4, 4, 3, 3})}, a); }
  ValueId BatchNorm(ValueId x, int64_t n) {
    return Op("batch_norm", {x, W({n}), W({n}), W({n}), g_.AddConstant(Iota({n}, 1))});
  }
  ValueId Size(ValueId x, int64_t axis) { return Op("gather", {Op("shape", {x}), List({axis})}); }
  ValueId Slice(ValueId x, int64_t start, int64_t end) {
    return Op("slice", {x, List({start}), List({end}), List({1})});
  }

  // The operators left of the graph with these outputs, whose results must not change.
  std::string Left(const std::vector<ValueId>& outputs) {
    optimized_ = Graph(g_);
    for (size_t i = 0; i < outputs.size(); ++i) optimized_.AddOutput(StrCat("y", i), outputs[i]);
    const RunOptions as_it_is = {.targets = {TARGET(kHost)}, .optimize = false};
    const std::vector<Tensor> expected = RunGraph(optimized_, feeds_, as_it_is);
    Optimize(optimized_);
    LowerGraph(optimized_, Config());
    const std::vector<Tensor> actual = RunGraph(optimized_, feeds_, as_it_is);
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_TRUE(Near(actual[i], expected[i], 2e-5));
      EXPECT_EQ(optimized_.outputs()[i].name, StrCat("y", i));
    }
    std::string ops;
    for (const Node& node : optimized_.nodes()) ops += (ops.empty() ? "" : " ") + node.op;
    return ops;
  }
  std::string Left(ValueId output) { return Left(std::vector{output}); }

  // What the whole product makes of a graph with this output.
  Tensor Result(ValueId output) {
    Graph graph(g_);
    graph.AddOutput("y", output);
    return RunGraph(graph, feeds_)[0];
  }
  ValueId Fed(const Tensor& values) {
    const ValueId x = In(values.dims());
    feeds_.back() = values;
    return x;
  }

  const Attributes same_ = {{"pads", 1}};
  Graph g_;
  Graph optimized_;
  std::vector<Tensor> feeds_;
  uint32_t seed_ = 0;
};

TEST_F(Passes, JoinsExpandAndDepthwiseWhereTheTensorBetweenIsLarge) {
  const auto block = [&](ValueId x) {
    const ValueId wide = Op("relu", {Op("conv", {x, W({16, 4, 1, 1}), W({16})})});
    return Op("tanh", {Op("conv", {wide, W({16, 1, 3, 3})}, {{"group", 16}, {"pads", 1}})});
  };
  EXPECT_EQ(Left(block(In({2, 4, 5, 6}, DDim{-1, 4, -1, -1}))), "expand_depthwise");
  EXPECT_EQ(Left(block(In({2, 4, 5, 6}))), "conv conv");
}

TEST_F(Passes, MovesTheGateOfOneImageIntoTheWeights) {
  const auto gated = [&](int64_t batch) {
    return Op("conv", {Mul(In({batch, 4, 1, 1}), In({batch, 4, 6, 6})), W({3, 4, 1, 1})});
  };
  EXPECT_EQ(Left(gated(1)), "mul conv");
  EXPECT_EQ(optimized_.nodes()[1].inputs[1], optimized_.nodes()[0].outputs[0]);
  EXPECT_EQ(Left(gated(2)), "mul conv");
  EXPECT_EQ(optimized_.nodes()[1].inputs[0], optimized_.nodes()[0].outputs[0]);
}

TEST_F(Passes, FoldsConstantsAndFixedSizes) {
  const ValueId x = In({2, 6}, DDim{-1, 6});
  EXPECT_EQ(Left(Add(x, Op("exp", {Transpose(W({6, 1}), {1, 0})}))), "add");
  EXPECT_EQ(Left(Size(x, 1)), "");
  EXPECT_EQ(Left(Size(x, 0)), "shape gather");
}

TEST_F(Passes, DoesNotBlowUpAConstant) {
  EXPECT_EQ(Left(Op("expand", {C(1), List({300, 300})})), "expand");
}

TEST_F(Passes, DropsWhatDoesNothing) {
  ValueId y = Op("cast", {Op("identity", {In({2, 3, 4})})}, {{"to", "float32"}});
  y = Transpose(Transpose(Mul(y, C(1)), {1, 2, 0}), {2, 0, 1});
  EXPECT_EQ(Left(Op("reshape", {Op("flatten", {y}), List({2, -1, 4})})), "");
  EXPECT_EQ(Left(Op("slice", {y, List({-1}), List({-9}), List({1}), List({-1})})), "slice");
}

TEST_F(Passes, ComputesARepeatedValueOnce) {
  const ValueId x = In({2, 3});
  const auto softmax = [&](int axis) { return Op("softmax", {x}, {{"axis", axis}}); };
  EXPECT_EQ(Left({softmax(0), softmax(1), softmax(0)}), "softmax softmax");
}

TEST_F(Passes, KeepsTheZerosOfMergedReshapes) {
  const ValueId flat = Op("reshape", {In({0, 3, 4}), List({3, 4, 0})}, {{"allowzero", true}});
  Left(Op("reshape", {flat, List({4, 0, 3})}, {{"allowzero", true}}));
}

TEST_F(Passes, LeavesAnInvalidNodeToTheRuntime) {
  g_.AddOutput("y", BatchNorm(Conv(In({1, 3, 5, 5})), 4));
  Optimize(g_);
  EXPECT_TRUE(Throws([&] { RunGraph(g_, feeds_); }, "channels"));
}

TEST_F(Passes, FindsHardSwishInAnyOrder) {
  const ValueId x = Mul(In({50}), C(5));
  const auto gate = [&] { return Op("clip", {Add(x, C(3)), C(0), C(6)}); };
  EXPECT_EQ(Left(Div(Mul(x, gate()), C(6))), "scale hard_swish");
  EXPECT_EQ(Left(Mul(Div(gate(), C(6)), x)), "scale hard_swish");
  EXPECT_EQ(Left(Mul(Div(x, C(6)), gate())), "scale hard_swish");
  EXPECT_EQ(Left(Mul(x, Op("hard_sigmoid", {x}))), "scale hard_swish");
  EXPECT_EQ(Left(Mul(x, Op("clip", {x, C(1), C(6)}))), "scale clamp mul");
}

TEST_F(Passes, FindsSwishAndGelu) {
  const ValueId x = In({50});
  const auto erf = [&](float divisor) { return Add(Op("erf", {Div(x, C(divisor))}), C(1)); };
  EXPECT_EQ(Left(Mul(Op("sigmoid", {Mul(x, C(1.702F))}), x)), "swish");
  EXPECT_EQ(Left(Mul(Mul(x, erf(std::numbers::sqrt2_v<float>)), C(0.5F))), "gelu");
  EXPECT_EQ(Left(Mul(Mul(x, C(0.5F)), erf(std::numbers::sqrt2_v<float>))), "gelu");
  EXPECT_EQ(Left(Mul(x, erf(1.5F))), "scale erf scale mul");
  const ValueId cubic = Mul(Add(x, Mul(Op("pow", {x, C(3)}), C(0.044715F))), C(0.7978846F));
  EXPECT_EQ(Left(Mul(Mul(x, C(0.5F)), Add(Op("tanh", {cubic}), C(1)))), "gelu_tanh");
}

TEST_F(Passes, JoinsScalarArithmetic) {
  const ValueId x = In({8});
  EXPECT_EQ(Left(Op("sub", {C(2), Div(Op("sub", {x, C(1)}), C(4))})), "scale");
  EXPECT_EQ(Left(Op("min", {Op("relu", {x}), C(0.5F)})), "clamp");
  EXPECT_EQ(Left(Op("prelu", {x, C(0.1F)})), "leaky_relu");
  EXPECT_EQ(Left(Div(C(2), x)), "div");
  EXPECT_EQ(Left(Add(x, W({1, 1}))), "add");
}

TEST_F(Passes, KeepsArithmeticWhoseRoundingMatters) {
  const ValueId x = In({2});
  feeds_[0] = F32({2}, {41, 0.3F});
  EXPECT_EQ(Left(Op("floor", {Div(x, C(41))})), "div floor");
  EXPECT_EQ(Left(Op("sub", {Add(x, C(12582912)), C(12582912)})), "scale scale");
}

TEST_F(Passes, KeepsADivisionHoweverFarAwayItIsRounded) {
  const ValueId x = Fed(F32({2, 2}, {21, 49, 91, 105}));
  ValueId y = Op("max", {Op("clip", {Div(x, C(7)), C(0), C(52)}), C(1)});
  for (int i = 0; i < 101; ++i) y = Op("abs", {Transpose(y, {1, 0})});
  y = Op("matmul", {y, Floats({2, 2}, {0, 1, 1, 0})});
  EXPECT_TRUE(Same(Result(Op("ceil", {y})), F32({2, 2}, {13, 3, 15, 7})));
}

TEST_F(Passes, KeepsADivisionThatIsRoundedAcrossTheEdgeOfASubgraph) {
  const ValueId x = Fed(F32({2}, {21, 49}));
  const ValueId taken = Op("less", {In({}), C(2)});
  const auto in_branch = [&](const char* op, const std::vector<ValueId>& inputs) {
    auto branch = std::make_shared<Graph>();
    std::vector<ValueId> arguments;
    arguments.reserve(inputs.size());
    for (const ValueId id : inputs) arguments.push_back(branch->AddInput(StrCat("x", id)));
    branch->AddOutput("y", branch->Add(op, arguments));
    const std::shared_ptr<const Graph> body = branch;
    std::vector<ValueId> all = inputs;
    all.insert(all.begin(), taken);
    return Op("if", all, {{"then_branch", body}, {"else_branch", body}});
  };
  EXPECT_TRUE(Same(Result(in_branch("ceil", {Div(x, C(7))})), F32({2}, {3, 7})));
  EXPECT_TRUE(Same(Result(Op("ceil", {in_branch("div", {x, C(7)})})), F32({2}, {3, 7})));
}

TEST_F(Passes, StaysInsideTheDomainOfARoot) {
  const ValueId rest = Op("sub", {C(3), Div(Fed(F32({1}, {21})), C(7))});
  EXPECT_TRUE(Same(Result(Op("sqrt", {rest})), F32({1}, {0})));
}

TEST_F(Passes, StillFusesTrainedLayersAheadOfAComparison) {
  const ValueId x = Div(In({1, 4, 5, 5}), C(255));
  EXPECT_EQ(Left(Op("greater", {Op("relu", {BatchNorm(Conv(x), 4)}), C(0.5F)})), "conv greater");
}

TEST_F(Passes, SubtractsAMeanBeforeItScales) {
  const ValueId x = Fed(F32({2, 2}, {1000001, 2020, 999998, 2020}));
  const ValueId mean = Floats({2}, {1e6F, 2020});
  const ValueId standard = Div(Op("sub", {x, mean}), Floats({2}, {10, 1e-8F}));
  const ValueId normed = Op(
      "batch_norm", {x, Floats({2}, {1, 1}), Floats({2}, {0, 0}), mean, Floats({2}, {100, 1e-16F})},
      {{"epsilon", 0.0}});
  for (const ValueId y : {standard, normed}) {
    EXPECT_EQ(Left(y), "channel_affine");
    EXPECT_TRUE(Near(Result(y), F32({2, 2}, {0.1F, 0, -0.2F, 0}), 1e-7));
    const ValueId dense = Op("matmul", {y, Floats({2, 1}, {0.3F, 0.7F})});
    EXPECT_TRUE(Near(Result(dense), F32({2, 1}, {0.03F, -0.06F}), 1e-7));
  }
  const ValueId scalars = Div(Op("sub", {Fed(F32({1}, {37.2F})), C(37.2F)}), C(1e-3F));
  EXPECT_TRUE(Same(Result(scalars), F32({1}, {0})));
}

TEST_F(Passes, KeepsUnevenScalesOfInputsOutOfWeights) {
  const ValueId x = In({2, 3});
  const auto dense = [&](ValueId scales) { return Op("matmul", {Div(x, scales), W({3, 3})}); };
  EXPECT_EQ(Left(dense(Floats({3}, {0.229F, 0.224F, 0.225F}))), "matmul");
  EXPECT_EQ(Left(dense(Floats({3}, {1, 50, 2000}))), "div matmul");
}

TEST_F(Passes, KeepsWeightsInRange) {
  const ValueId x = Fed(F32({1, 1, 1, 1}, {1e-30F}));
  const ValueId y = Mul(Op("conv", {x, Floats({1, 1, 1, 1}, {1e30F})}), C(1e10F));
  EXPECT_TRUE(Near(Result(y), F32({1, 1, 1, 1}, {1e10F})));
}

TEST_F(Passes, TakesNoInfiniteFactorForTheStepOfBytes) {
  feeds_.push_back(Typed(PRECISION(kInt8), {1, 2}, {3, -1}));
  const ValueId x = Op("dequantize", {g_.AddInput("x", PRECISION(kInt8), DDim{1, 2})});
  const ValueId y = Op("matmul", {Mul(x, C(INFINITY)), Floats({2, 1}, {1, 1})});
  EXPECT_TRUE(std::isnan(Result(y).RealAt(0)));
}

TEST_F(Passes, LetsAMaskWidenTheScoresOfAFusedAttention) {
  const DDim open{-1, -1};
  for (const auto& [queries, keys] : {std::pair{1, 5}, {3, 1}, {1, 1}}) {
    const ValueId scores = Op("matmul", {In({queries, 4}, open), In({4, keys}, open)});
    const ValueId weights = Op("softmax", {Add(scores, In({3, 5}, open))});
    const ValueId y = Op("matmul", {weights, In({5, 2}, open)});
    EXPECT_EQ(Left(y), "attention");
    EXPECT_TRUE(Near(Result(y), RunGraph(optimized_, feeds_, {{TARGET(kHost)}})[0]));
  }
}

TEST_F(Passes, FindsAttentionUnderABiasOrAFill) {
  // The second entry of the batch has all its keys hidden.
  const ValueId hidden = Op("less", {Fed(F32({2, 1, 3}, {1, 0, 1, 0, 0, 0})), C(0.5)});
  const auto product = [&] { return Op("matmul", {In({2, 3, 4}), In({2, 4, 3})}); };
  const auto attend = [&](ValueId scores) {
    return Op("matmul", {Op("softmax", {scores}), In({2, 3, 4})});
  };
  for (const float fill : {-3.4e38F, -1e4F, -1.0F}) {
    EXPECT_EQ(Left(attend(Op("where", {hidden, C(fill), product()}))), "less bit_not attention");
    EXPECT_EQ(Left(attend(Op("where", {hidden, product(), C(fill)}))), "less attention");
  }
  const ValueId open = Op("matmul", {In({2, 3, 4}, DDim{-1, -1, 4}), In({2, 4, 3})});
  const ValueId expanded = Op("expand", {hidden, Op("shape", {open})});
  EXPECT_EQ(Left(attend(Op("where", {expanded, C(-1e9F), open}))), "less bit_not attention");

  const ValueId bias = In({3, 3});
  const ValueId mask = In({2, 1, 3});
  const auto biased = [&] { return Add(product(), bias); };
  EXPECT_EQ(Left({attend(Add(biased(), mask)), attend(Add(mask, biased()))}),
            "add attention attention");
  EXPECT_EQ(Left(attend(Op("where", {hidden, C(-3.4e38F), biased()}))), "less where attention");
  EXPECT_EQ(Left(attend(Op("where", {hidden, C(-1e4F), biased()}))),
            "less matmul add where softmax matmul");
}

TEST_F(Passes, FindsLayerNormAndRmsNorm) {
  const ValueId x = In({2, 3, 8}, DDim{-1, -1, 8});
  const auto mean = [&](ValueId v, int axis) { return Op("reduce_mean", {v}, {{"axes", axis}}); };
  const auto norm = [&](ValueId v, int axis) {
    return Div(v, Op("sqrt", {Add(mean(Op("pow", {v, C(2)}), axis), C(1e-3F))}));
  };
  const ValueId centred = Op("sub", {x, mean(x, 2)});
  EXPECT_EQ(Left(Add(Mul(norm(centred, -1), W({8})), W({8}))), "layer_norm");
  EXPECT_EQ(Left(Mul(W({8}), norm(x, -1))), "rms_norm");
  EXPECT_EQ(Left(Mul(Add(norm(centred, -1), W({8})), W({8}))), "layer_norm mul");
  EXPECT_EQ(Left(norm(x, 1)), "pow reduce_mean scale sqrt div");
}

TEST_F(Passes, TurnsASpatialMeanIntoPooling) {
  const ValueId x = In({2, 3, 4, 5});
  EXPECT_EQ(Left(Op("reduce_mean", {x}, {{"axes", Ints{3, 2}}, {"keep_dims", 0}})), "pool flatten");
  EXPECT_EQ(Left(Op("reduce_mean", {x}, {{"axes", Ints{1, 2}}})), "reduce_mean");
}

TEST_F(Passes, JoinsPerChannelArithmetic) {
  const ValueId x = In({2, 4, 4, 4});
  const ValueId y = Op("sub", {W({1, 4, 1, 1}), Mul(BatchNorm(x, 4), W({4, 1, 1}))});
  EXPECT_EQ(Left(Mul(Op("relu", {y}), C(2))), "channel_affine");
  EXPECT_EQ(Left(Op("add", {BatchNorm(x, 4), W({4})}, {{"axis", 1}})), "channel_affine");
  EXPECT_EQ(Left(Add(BatchNorm(x, 4), W({4}))), "channel_affine add");
}

TEST_F(Passes, FusesAWholeEpilogueAndRecordsIt) {
  const ValueId x = In({1, 4, 5, 5}, std::nullopt);
  const ValueId y = BatchNorm(g_.Add("conv", {x, W({4, 4, 3, 3})}, same_, "stem"), 4);
  EXPECT_EQ(Left(Add(Op("relu", {Add(x, Mul(y, C(2)))}), C(1))), "conv");
  EXPECT_EQ(optimized_.nodes()[0].name, "stem");
  EXPECT_THAT(optimized_.nodes()[0].fused,
              testing::AllOf(testing::SizeIs(5), Contains(testing::StartsWith("batch_norm"))));
}

TEST_F(Passes, FoldsNothingAcrossAnActivationOrAResidual) {
  const ValueId x = In({1, 4, 5, 5});
  EXPECT_EQ(Left(BatchNorm(Op("relu", {Conv(x)}), 4)), "conv channel_affine");
  EXPECT_EQ(Left(BatchNorm(Add(Conv(x, same_), x), 4)), "conv channel_affine");
  EXPECT_EQ(Left(Add(Op("relu", {Conv(x, same_)}), x)), "conv add");
}

TEST_F(Passes, KeepsWhatOthersRead) {
  const ValueId w = W({4, 4, 1, 1});
  const ValueId plain = Op("conv", {In({1, 4, 3, 3}), w});
  EXPECT_EQ(Left({BatchNorm(Op("conv", {plain, w}), 4), Op("relu", {plain}), plain}),
            "conv conv relu");
}

TEST_F(Passes, ScalesGroupedWeights) {
  const ValueId x = In({1, 4, 3, 3});
  const Attributes groups = {{"group", 2}};
  const auto norm = [&](ValueId v, int64_t n) {
    return Op("batch_norm", {v, Even({n}), W({n}), W({n}), Even({n})});
  };
  EXPECT_EQ(Left(norm(Op("conv_transpose", {norm(x, 4), W({4, 3, 2, 2})}, groups), 6)),
            "channel_affine conv_transpose");
  EXPECT_EQ(Left(Op("conv_transpose", {Mul(x, Even({4, 1, 1})), W({4, 3, 2, 2})}, groups)),
            "conv_transpose");
  EXPECT_EQ(Left(BatchNorm(Op("conv", {norm(x, 4), W({6, 2, 2, 2}), W({6})}, groups), 6)), "conv");
}

TEST_F(Passes, MovesNoShiftIntoAPaddedConv) {
  const ValueId x = In({1, 4, 5, 5});
  EXPECT_EQ(Left(Conv(Add(x, C(1)), same_)), "scale conv");
  EXPECT_EQ(Left(Conv(Add(x, C(1)), {{"auto_pad", "same_upper"}})), "scale conv");
  EXPECT_EQ(Left(Conv(Mul(x, C(2)), same_)), "conv");
}

TEST_F(Passes, MovesOnlyZeroPaddingIntoConv) {
  const ValueId x = In({1, 4, 5, 5});
  const ValueId amounts = List({0, 0, 1, 0, 0, 0, 2, 3});
  EXPECT_EQ(Left(Conv(Op("pad", {Add(x, C(1)), amounts}), same_)), "scale conv");
  EXPECT_EQ(Left(Conv(Op("pad", {x, amounts, C(1)}))), "pad conv");
  EXPECT_EQ(Left(Conv(Op("pad", {x, amounts}, {{"mode", "edge"}}))), "pad conv");
  EXPECT_EQ(Left(Op("pool", {Op("pad", {x, amounts})}, {{"kernel_shape", Ints{2, 2}}})),
            "pad pool");
}

TEST_F(Passes, SimplifiesSqueezeExcite) {
  const ValueId x = In({1, 4, 5, 5}, DDim{-1, 4, -1, -1});
  const auto squeezed = [&] {
    return Op("conv", {Op("pool", {x}, {{"kind", "average"}, {"global", 1}}), W({4, 4, 1, 1})});
  };
  EXPECT_EQ(Left(Add(x, Mul(x, Op("hard_sigmoid", {squeezed()})))), "pool conv mul");
  EXPECT_EQ(Left(Add(x, squeezed())), "pool conv add");
}

TEST_F(Passes, FusesAroundMatMul) {
  const ValueId x = In({2, 3, 3});
  const auto dense = [&](ValueId v) { return Op("matmul", {v, W({3, 3})}); };
  EXPECT_EQ(Left(Op("tanh", {Add(x, Mul(Add(W({3}), dense(Mul(x, Even({3})))), W({3})))})),
            "matmul");
  EXPECT_EQ(Left(Div(Op("matmul", {Transpose(x, {0, 2, 1}), Mul(x, C(0.3F))}), C(2))), "matmul");
  EXPECT_EQ(Left(BatchNorm(dense(x), 3)), "matmul channel_affine");
  EXPECT_EQ(Left(Add(dense(x), W({2, 1, 1, 3}))), "matmul add");
  EXPECT_EQ(Left(Add(Op("matmul", {x, W({3})}), W({3}))), "matmul add");
}

TEST_F(Passes, FindsChannelShuffleAndSplit) {
  const ValueId x = Conv(In({2, 4, 5, 6}, DDim{-1, 4, -1, -1}));
  const ValueId both = Op("concat", {Slice(x, 1, 9), Op("exp", {Slice(x, 0, 1)})}, {{"axis", 1}});
  const auto view = [&](ValueId v, const Ints& channels) {
    const std::vector sizes = {Size(x, 0), List(channels), Size(x, 2), Size(x, 3)};
    return Op("reshape", {v, Op("concat", sizes)});
  };
  EXPECT_EQ(Left(view(Transpose(view(both, {2, 2}), {0, 2, 1, 3, 4}), {4})),
            "conv split exp channel_shuffle");
  EXPECT_EQ(Left({Slice(x, 0, 3), Slice(x, 2, 4)}), "conv slice slice");
}

TEST_F(Passes, FindsAGroupNormThatIsSpeltWithAnInstanceNorm) {
  const ValueId x = In({2, 6, 3, 4}, DDim{-1, 6, -1, -1});
  const auto norm = [&](const Ints& grouped, int64_t groups) {
    const ValueId rows = Op("reshape", {x, List(grouped)});
    return Op("reshape", {Op("group_norm", {rows, W({groups}), W({groups})}), Op("shape", {x})});
  };
  EXPECT_EQ(Left(Add(Mul(norm({0, 3, -1}, 3), W({6, 1, 1})), W({6, 1, 1}))), "group_norm");
  EXPECT_EQ(Left(norm({0, 1, -1}, 1)), "group_norm");
  // Four groups cut through the channels, and three of the whole batch through its entries.
  EXPECT_THAT(Left(norm({0, 4, -1}, 4)), testing::HasSubstr("reshape"));
  EXPECT_THAT(Left(norm({1, 3, -1}, 3)), testing::HasSubstr("reshape"));
}

TEST_F(Passes, TurnsAGatherOfEverySliceInOrderIntoAReshape) {
  const ValueId x = In({2, 3, 1});
  const auto gather = [&](int64_t axis, const DDim& dims, const Ints& indices) {
    return Left(Op("gather", {x, g_.AddConstant(I64(dims, indices))}, {{"axis", axis}}));
  };
  EXPECT_EQ(gather(-1, {1, 1}, {0}), "reshape");
  EXPECT_EQ(gather(1, {1, 3}, {0, 1, 2}), "reshape");
  EXPECT_EQ(gather(1, {1, 3}, {0, 2, 1}), "gather");
  EXPECT_EQ(gather(1, {1, 2}, {0, 1}), "gather");
}

TEST_F(Passes, FindsAttentionWithOpenSizes) {
  const ValueId x = In({2, 5, 8}, DDim{-1, -1, 8});
  const ValueId mask = In({2, 1, 1, 5}, DDim{-1, 1, 1, -1});
  const auto view = [&](ValueId v, const Ints& last) {
    return Op("reshape", {v, Op("concat", {Size(v, 0), Size(v, 1), List(last)})});
  };
  const auto attend = [&](int axis) {
    const auto heads = [&](const Ints& perm) {
      return Transpose(view(Op("matmul", {x, W({8, 8})}), {-1, 4}), perm);
    };
    const ValueId q = Mul(heads({0, 2, 1, 3}), C(0.7F));
    const ValueId scores = Add(Div(Op("matmul", {q, heads({0, 2, 3, 1})}), C(2)), mask);
    const ValueId p = Op("softmax", {scores}, {{"axis", axis}});
    const ValueId guarded = Op("where", {Op("is_nan", {p}), C(0), p});
    return view(Transpose(Op("matmul", {guarded, heads({0, 2, 1, 3})}), {0, 2, 1, 3}), {8});
  };
  EXPECT_EQ(Left(attend(3)), "matmul reshape matmul reshape matmul reshape attention reshape");
  EXPECT_THAT(Left(attend(2)), testing::HasSubstr("softmax"));
}

TEST_F(Passes, OptimisesSubgraphsAndInlinesAFixedBranch) {
  auto branch = std::make_shared<Graph>();
  const std::vector arguments = {branch->AddInput("x"), branch->AddInput("w")};
  branch->AddOutput("y", branch->Add("relu", {branch->Add("conv", arguments)}));
  const std::shared_ptr<const Graph> body = branch;
  const ValueId x = In({1, 4, 3, 3});
  const auto choose = [&](ValueId v) {
    return Op("if", {Op("less", {v, C(0)}), x, W({4, 4, 1, 1})},
              {{"then_branch", body}, {"else_branch", body}});
  };
  EXPECT_EQ(Left(choose(C(1))), "conv");
  EXPECT_EQ(Left(choose(In({}))), "less if");
  const auto inner = optimized_.nodes()[1].attributes.Find("else_branch")->AsGraph();
  ASSERT_EQ(inner->nodes().size(), 1);
  EXPECT_NE(inner->constant(inner->nodes()[0].inputs[1]), nullptr);
}

TEST_F(Passes, HandsWeightsToTheBodyOfALoopOrScan) {
  const std::shared_ptr<const Graph> no_stacks = std::make_shared<Graph>();
  for (const bool is_loop : {true, false}) {
    auto body = std::make_shared<Graph>();
    if (is_loop) {
      body->AddInput("turn");
      body->AddOutput("goes_on", body->AddInput("condition"));
    }
    const ValueId state = body->AddInput("state");
    const ValueId x = is_loop ? state : body->Add("add", {state, body->AddInput("slice")});
    body->AddOutput("next", body->Add("tanh", {body->Add("matmul", {x, body->AddInput("w")})}));
    const Attributes attributes = {
        {"body", std::shared_ptr<const Graph>(body)}, {"states", 1}, {"empty_stacks", no_stacks}};
    Left(is_loop ? Op("loop", {List({3}), kNoValue, In({2, 4}), W({4, 4})}, attributes)
                 : Op("scan", {In({2, 4}), In({3, 2, 4}), W({4, 4})}, attributes));
    const auto inner = optimized_.nodes()[0].attributes.Find("body")->AsGraph();
    EXPECT_EQ(inner->nodes().back().op, "matmul");
    EXPECT_NE(inner->constant(inner->nodes().back().inputs[1]), nullptr);
  }
}

// A loop or scan with one changing state, whose body the test fills in.
class Hoisting : public Passes {
 protected:
  void Begin(bool is_loop) {
    is_loop_ = is_loop;
    body_ = Graph();
    if (is_loop) {
      body_.AddInput("turn");
      body_.AddOutput("goes_on", body_.AddInput("condition"));
    }
    state_ = body_.AddInput("state");
  }
  std::vector<ValueId> End(std::vector<ValueId> args, int states, ValueId turns = kNoValue) {
    if (is_loop_) args.insert(args.begin(), {turns == kNoValue ? List({3}) : turns, kNoValue});
    const std::shared_ptr<const Graph> body = std::make_shared<Graph>(body_);
    return g_.AddMulti(is_loop_ ? "loop" : "scan", args,
                       body_.outputs().size() - (is_loop_ ? 1 : 0),
                       {{"body", body}, {"states", states}}, "repeat");
  }
  // The operators in a subgraph of the last node.
  std::string OpsIn(std::string_view subgraph) const {
    const Attribute* found = optimized_.nodes().back().attributes.Find(subgraph);
    if (found == nullptr) return "absent";
    std::string ops;
    for (const Node& node : found->AsGraph()->nodes()) ops += (ops.empty() ? "" : " ") + node.op;
    return ops;
  }
  // state + x @ w, for an x of this width.
  ValueId LoopOverProduct(int64_t width, ValueId turns = kNoValue) {
    Begin(true);
    const ValueId w = body_.AddConstant(Random({4, 4}));
    const ValueId product = body_.Add("matmul", {body_.AddInput("x"), w}, {}, "projection");
    body_.AddOutput("next", body_.Add("max", {state_, product}));
    return End({In({2, 4}), In({2, width}, DDim{-1, -1})}, 1, turns)[0];
  }

  bool is_loop_ = true;
  Graph body_;
  ValueId state_ = kNoValue;
};

TEST_F(Hoisting, MovesWhatIsTheSameOnEveryTurn) {
  for (const bool is_loop : {true, false}) {
    Begin(is_loop);
    const ValueId kept = body_.AddInput("kept");
    const ValueId slice = is_loop ? state_ : body_.AddInput("slice", PRECISION(kFloat), DDim{2, 4});
    const ValueId outer = body_.AddInput("outer");
    const ValueId steady = body_.Add("softmax", {body_.Add("matmul", {kept, outer})});
    const ValueId varying = body_.Add("max", {body_.Add("sin", {slice}), state_});
    body_.AddOutput("next", body_.Add("mul", {varying, steady}));
    body_.AddOutput("kept", kept);
    body_.AddOutput("item", steady);
    body_.value(steady).dims = DDim{7};  // A wrong hint.
    std::vector args = {In({2, 4}), In({2, 4}), In({4, 4})};
    if (!is_loop) args.insert(args.begin() + 2, In({3, 2, 4}));
    EXPECT_EQ(Left(End(args, 2)), is_loop ? "loop" : "scan");
    EXPECT_EQ(OpsIn("prologue"), "matmul softmax");
    EXPECT_EQ(OpsIn("body"), "sin max mul");
    optimized_.Validate();
  }
}

TEST_F(Hoisting, PartsAProductFromAResidualThatChanges) {
  for (const std::string op : {"matmul", "conv"}) {
    for (const bool activated : {true, false}) {
      Begin(true);
      const ValueId w = body_.AddConstant(Random(op == "conv" ? DDim{4, 4, 1, 1} : DDim{4, 4}));
      const ValueId sum = body_.Add("add", {body_.Add(op, {body_.AddInput("x"), w}), state_});
      body_.AddOutput("next", activated ? body_.Add("leaky_relu", {sum}, {{"alpha", 0.3}}) : sum);
      Left(End({In({1, 4, 1, 4}), In({1, 4, 4, 4})}, 1));
      EXPECT_EQ(OpsIn("prologue"), op);
      EXPECT_EQ(OpsIn("body"), activated ? "add leaky_relu" : "add");
    }
  }
}

TEST_F(Hoisting, LeavesStatesThatChangePlaces) {
  Begin(true);
  const ValueId other = body_.AddInput("other");
  body_.AddOutput("next", other);
  body_.AddOutput("other", state_);
  body_.AddOutput("item", body_.Add("sin", {other}));
  Left(End({In({2}), In({2})}, 2));
  EXPECT_EQ(OpsIn("prologue"), "absent");
}

TEST_F(Hoisting, LeavesImpureNodes) {
  Graph same;
  same.AddOutput("y", same.AddInput("x"));
  const std::shared_ptr<const Graph> branch = std::make_shared<Graph>(same);
  Begin(true);
  const ValueId x = body_.AddInput("x");
  const ValueId chosen = body_.Add("if", {body_.Add("is_nan", {x}), x},
                                   {{"then_branch", branch}, {"else_branch", branch}});
  body_.AddOutput("next", body_.Add("max", {state_, body_.Add("sin", {chosen})}));
  Left(End({In({}), In({})}, 1));
  EXPECT_EQ(OpsIn("prologue"), "is_nan");
  EXPECT_EQ(OpsIn("body"), "if sin max");
}

TEST_F(Hoisting, CarriesTheLoDIntoTheBody) {
  Begin(true);
  const ValueId rows = body_.Add("mul", {body_.Add("sin", {body_.AddInput("x")}), state_});
  body_.AddOutput("next", body_.Add("cos", {state_}));
  body_.AddOutput("item", body_.Add("sequence_pool", {rows}));
  const ValueId x = In({5, 3}, DDim{-1, 3});
  feeds_[0] = WithLod(feeds_[0], {{0, 2, 5}});
  Left(End({In({3}), x}, 1));
  EXPECT_EQ(OpsIn("prologue"), "sin");
}

TEST_F(Hoisting, FailsOnlyIfThereIsATurn) {
  const ValueId turns = Op("cast", {Fed(F32({1}, {0}))}, {{"to", "int64"}});
  const ValueId y = LoopOverProduct(5, turns);
  Left(y);
  EXPECT_EQ(OpsIn("prologue"), "matmul");
  feeds_[0] = F32({1}, {1});
  EXPECT_TRUE(Throws([&] { Result(y); }, "loop \"repeat\": matmul \"projection\""));
}

TEST_F(Hoisting, ComputesAfreshInEachRunOfAnInnerLoop) {
  Begin(true);
  body_.AddOutput("next", body_.Add("sub", {state_, body_.Add("sin", {body_.AddInput("x")})}));
  const std::shared_ptr<const Graph> inner = std::make_shared<Graph>(body_);
  Begin(true);
  const ValueId doubled = body_.Add("concat", {state_, state_}, {{"axis", 0}});
  const ValueId turns = body_.AddConstant(I64({1}, {2}));
  body_.AddOutput("next", body_.Add("loop", {turns, kNoValue, doubled, doubled},
                                    {{"body", inner}, {"states", 1}}));
  Left(End({In({20})}, 1));
  const auto outer = optimized_.nodes().back().attributes.Find("body")->AsGraph();
  EXPECT_NE(outer->nodes().back().attributes.Find("prologue"), nullptr);
}

TEST_F(Hoisting, YieldsToATightMemoryLimit) {
  g_.AddOutput("y", LoopOverProduct(4));
  Config config;
  for (const int64_t limit : {DefaultMemoryLimit(), int64_t{1} << 20}) {
    optimized_ = Graph(g_);
    config.set_limits({.max_memory_bytes = limit});
    LowerGraph(optimized_, config);
    EXPECT_EQ(OpsIn("prologue"), limit == DefaultMemoryLimit() ? "matmul" : "absent");
  }
}

TEST_F(Hoisting, KeepsTuningFilesValid) {
  g_.AddOutput("y", LoopOverProduct(4));
  optimized_ = Graph(g_);
  LowerGraph(optimized_, Config());
  EXPECT_EQ(OpsIn("prologue"), "matmul");
  EXPECT_EQ(SerializeTuning(optimized_, {}, Arithmetic::kFloat32),
            SerializeTuning(g_, {}, Arithmetic::kFloat32));
}

TEST_F(Passes, KeepsTheLoD) {
  const ValueId x = In({5, 3}, DDim{-1, 3});
  feeds_[0] = WithLod(feeds_[0], {{0, 2, 5}});
  const ValueId y = Op("relu", {Add(Op("matmul", {x, W({3, 3})}), W({3}))});
  EXPECT_EQ(Left({y, Op("shape", {Op("sequence_pool", {y})})}), "matmul sequence_pool shape");
}

TEST_F(Passes, MergesALongChain) {
  ValueId y = In({2});
  for (int i = 0; i < 20000; ++i) y = Op(i % 2 == 0 ? "relu" : "identity", {y});
  g_.AddOutput("y", y);
  Optimize(g_);
  ASSERT_EQ(g_.nodes().size(), 1);
  EXPECT_EQ(g_.nodes()[0].fused.size(), 9999);
}

TEST_F(Passes, FoldsALongChainOfViewsOfAConstant) {
  ValueId y = g_.AddConstant(Iota({2, 3}));
  for (int i = 0; i < 100000; ++i) y = Op("flatten", {y}, {{"axis", i % 2}});
  g_.AddOutput("y", y);
  Optimize(g_);
  EXPECT_TRUE(Same(*g_.constant(g_.outputs()[0].value), Iota({1, 6})));
}

bool DropDoubleNegation(Editor& editor, const Node& node) {
  const Node* inner = editor.Producer(node.inputs[0], "neg");
  if (inner != nullptr) editor.Replace(node.outputs[0], inner->inputs[0]);
  return inner != nullptr;
}
REGISTER_LITE_PASS(drop_double_negation, kSimplify, DropDoubleNegation).On({"neg"}).Finalize();

TEST_F(Passes, RunsAPassOfTheApplication) {
  EXPECT_EQ(Left(Op("exp", {Op("neg", {Op("neg", {In({2})})})})), "exp");
}

}  // namespace
}  // namespace lite::test
