// The tutorial's operator, examples/plugin/soft_cap.cc, costs a model nothing that a built-in one
// would not.

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// Embeddings, `op`, and then self-attention as exporters spell it, for any batch and length.
Graph Encoder(const char* op) {
  Graph g;
  uint32_t seed = 0;
  const auto weights = [&](const DDim& dims) { return g.AddConstant(Random(dims, ++seed)); };
  const auto list = [&](const Ints& values) {
    return g.AddConstant(I64({std::ssize(values)}, values));
  };
  const ValueId ids = g.AddInput("ids", PRECISION(kInt64), DDim{-1, -1});
  const ValueId x = g.Add(op, {g.Add("gather", {weights({10, 8}), ids})});
  const auto reshaped = [&](ValueId value, const Ints& last_sizes) {
    const ValueId leading = g.Add("slice", {g.Add("shape", {value}), list({0}), list({2})});
    return g.Add("reshape", {value, g.Add("concat", {leading, list(last_sizes)})});
  };
  const auto linear = [&](ValueId value) {
    return g.Add("add", {g.Add("matmul", {value, weights({8, 8})}), weights({8})});
  };
  const auto heads = [&](const Ints& perm) {
    return g.Add("transpose", {reshaped(linear(x), {2, 4})}, {{"perm", perm}});
  };
  const ValueId queries = heads({0, 2, 1, 3});
  const ValueId scores = g.Add("matmul", {queries, heads({0, 2, 3, 1})});
  const ValueId shares =
      g.Add("softmax", {g.Add("div", {scores, g.AddConstant(Tensor::Scalar(2.0F))})});
  const ValueId mixed = g.Add("matmul", {shares, heads({0, 2, 1, 3})});
  const ValueId joined = reshaped(g.Add("transpose", {mixed}, {{"perm", Ints{0, 2, 1, 3}}}), {8});
  g.AddOutput("y", g.Add("add", {linear(joined), x}));
  return g;
}

TEST(OutsideOperator, LeavesAsFewStepsAndAsLittleMemoryAsABuiltInOne) {
  const Tensor ids = I64({2, 3}, {1, 4, 9, 0, 2, 2});
  Predictor builtin(ConfigOf(Encoder("softsign")));
  Predictor outside(ConfigOf(Encoder("soft_cap")));
  Feed(builtin, {ids});
  EXPECT_TRUE(MatchesReference(outside, Encoder("soft_cap"), {ids}));
  EXPECT_EQ(StepsOf(outside, "attention").size(), 1);
  EXPECT_EQ(StepsOf(outside, "shape").size(), 0);
  EXPECT_EQ(outside.Explain().size(), builtin.Explain().size());
  EXPECT_EQ(outside.workspace_bytes(), builtin.workspace_bytes());
}

}  // namespace
}  // namespace lite::test
