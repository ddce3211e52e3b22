// Packed tokens through the C++ interface, with operators from outside between the layers.
// tests/python/test_padding.py has the masks, against ONNX Runtime.

#include <gmock/gmock.h>

#include "lite/core/op_registry.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

using testing::HasSubstr;

// Running sums along one axis. Its InferShape takes no symbols.
struct RunningSumParam {
  void Describe(Fields& f) {
    f.Input("X", X);
    f.Output("Out", Out);
  }
  void InferShape() const { Out->Resize(X->dims()); }

  int axis = 0;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};

class RunningSum : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    const auto& p = Param<RunningSumParam>();
    const int64_t step = p.X->dims().count(p.axis + 1);
    auto* out = p.Out->mutable_data<float>();
    for (int64_t i = 0; i < p.X->numel(); ++i) {
      const bool is_first = i / step % p.X->dims()[p.axis] == 0;
      out[i] = p.X->data<float>()[i] + (is_first ? 0 : out[i - step]);
    }
  }
};

REGISTER_LITE_OP(sum_features, RunningSumParam, 2).AlongLastAxis().Finalize();
REGISTER_LITE_OP(sum_tokens, RunningSumParam, 1).RowWise().Finalize();
REGISTER_LITE_KERNEL(sum_features, kHost, kFloat, kNCHW, RunningSum, def).Finalize();
REGISTER_LITE_KERNEL(sum_tokens, kHost, kFloat, kNCHW, RunningSum, def).Finalize();

// Embeddings, attention, `op`, and attention again.
Graph Encoder(const char* op, bool first_token_only) {
  Graph g;
  const ValueId ids = g.AddInput("ids", PRECISION(kInt64), DDim{-1, -1});
  const ValueId marks = g.AddInput("mask", PRECISION(kInt64), DDim{-1, -1});
  const ValueId flags = g.Add("cast", {marks}, {{"to", "bool"}});
  const ValueId mask = g.Add("unsqueeze", {flags, g.AddConstant(I64({2}, {1, 2}))});
  const auto attend = [&](ValueId x) {
    return g.Add("attention", {x, x, x, mask}, {{"heads", 2}});
  };
  const ValueId words = g.Add("gather", {g.AddConstant(Random({10, 8}, 1)), ids});
  const ValueId y = attend(g.Add(op, {attend(words)}));
  const ValueId zero = g.AddConstant(Tensor::Scalar<int64_t>(0));
  g.AddOutput("y", first_token_only ? g.Add("gather", {y, zero}, {{"axis", 1}}) : y);
  return g;
}

std::vector<Tensor> Batch() {
  return {I64({2, 3}, {1, 4, 9, 0, 2, 2}), I64({2, 3}, {1, 0, 0, 1, 0, 1})};
}

TEST(Padding, IsLeftOutOfAnOutsideOperatorThatWorksAlongTheLastAxis) {
  const Graph graph = Encoder("sum_features", true);
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(MatchesReference(predictor, graph, Batch()));
  EXPECT_EQ(StepsOf(predictor, "sum_features").at(0).inputs[0].dims, (DDim{3, 1, 8}));
}

TEST(Padding, IsComputedForAnOperatorThatOnlyKeepsTheRowsOfTheBatchApart) {
  const Graph graph = Encoder("sum_tokens", true);
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(MatchesReference(predictor, graph, Batch()));
  EXPECT_THAT(predictor.padding().text, HasSubstr("padding is computed: sum_tokens"));
}

TEST(Padding, SequencesComeBackWithTheirLoDAndStayInTheInput) {
  const Graph graph = Encoder("relu", false);
  Config config = ConfigOf(graph);
  config.set_skip_padding(true);
  Predictor predictor(config);
  Tensor ids = I64({4}, {7, 3, 5, 1});
  ids.set_lod({{0, 2}, {0, 1, 4}});
  predictor.GetInput(0)->CopyFrom(ids);
  predictor.Prepare();
  predictor.Run();
  predictor.Run();
  EXPECT_EQ(predictor.GetInput(0)->dims(), ids.dims());
  const Tensor tokens = predictor.TakeOutput(0);
  EXPECT_EQ(tokens.lod(), ids.lod());
  ASSERT_EQ(tokens.dims(), (DDim{4, 8}));

  Predictor reference(ReferenceConfigOf(graph));
  Tensor second = Feed(reference, {I64({1, 3}, {3, 5, 1}), I64({1, 3}, {1, 1, 1})})[0];
  second.Resize({3, 8});
  EXPECT_TRUE(Near(tokens.Slice<float>(1, 4), second, 1e-5));
}

}  // namespace
}  // namespace lite::test
