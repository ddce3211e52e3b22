#include "tests/support/networks.h"

#include <memory>
#include <random>

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

using Subgraph = std::shared_ptr<const Graph>;

// Multiplies its state by a matrix on the first turn, and takes its tanh on the others.
Subgraph LoopBody() {
  auto first = std::make_shared<Graph>();
  first->AddOutput(
      "y", first->Add("matmul", {first->AddInput("x"), first->AddConstant(Random({8, 8}))}));
  auto later = std::make_shared<Graph>();
  later->AddOutput("y", later->Add("tanh", {later->AddInput("x")}));

  auto body = std::make_shared<Graph>();
  const ValueId turn = body->AddInput("turn");
  body->AddOutput("again", body->AddInput("condition"));
  body->AddOutput("next",
                  body->Add("if", {turn, body->AddInput("state")},
                            {{"then_branch", Subgraph(later)}, {"else_branch", Subgraph(first)}}));
  return body;
}

}  // namespace

Graph SmallNetwork() {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat));
  const ValueId stem = graph.Add("relu", {AddConv(graph, x, 3, 16)});
  const ValueId sum = graph.Add("add", {stem, AddConv(graph, stem, 16, 16, 3, 16)});
  const ValueId both = graph.Add("concat", {sum, AddConv(graph, stem, 16, 16, 1)}, {{"axis", 1}});
  const ValueId half = graph.AddMulti("split", {both}, 2, {{"axis", 1}})[1];
  const ValueId gate = graph.Add("pool", {half}, {{"kind", "average"}, {"global", true}});
  const ValueId gated = graph.Add("mul", {sum, graph.Add("sigmoid", {gate})});
  const ValueId batch =
      graph.Add("gather", {graph.Add("shape", {gated}), graph.AddConstant(I64({1}, {0}))});
  const ValueId shape = graph.Add("concat", {batch, graph.AddConstant(I64({2}, {-1, 16}))});
  const ValueId rows = graph.Add("reshape", {gated, shape});
  const ValueId scores = graph.Add("matmul", {rows, graph.AddConstant(Random({16, 10}))});
  graph.AddOutput("classes", graph.Add("softmax", {scores}, {{"axis", -1}}));
  graph.AddOutput("features", both);
  graph.AddOutput("ones",
                  graph.Add("expand", {graph.AddConstant(F32({}, {1})), graph.Add("shape", {x})}));
  return graph;
}

Graph MixedNetwork() {
  Graph graph = SmallNetwork();
  const ValueId words = graph.AddInput("words", PRECISION(kFloat));
  const ValueId indices = graph.AddInput("indices", PRECISION(kInt64));
  const ValueId turns = graph.AddInput("turns", PRECISION(kInt64));
  const ValueId hidden = graph.Add("gru", {words, graph.AddConstant(Random({8, 24}))});
  const ValueId window = graph.Add("sequence_conv", {hidden, graph.AddConstant(Random({24, 8}))},
                                   {{"context_length", 3}, {"context_start", -1}});
  const ValueId pooled = graph.Add("sequence_pool", {window});
  graph.AddOutput("spread", graph.Add("sequence_expand", {pooled, words}));
  graph.AddOutput("looped", graph.Add("loop", {turns, kNoValue, pooled},
                                      {{"body", LoopBody()}, {"states", 1}}));
  graph.AddOutput("picked", graph.Add("gather", {graph.AddConstant(Random({3, 2})), indices}));
  graph.AddOutput("found", graph.Add("neg", {graph.Add("nonzero", {indices})}));
  return graph;
}

std::vector<MixedCase> MixedCases(uint32_t count) {
  const Graph graph = MixedNetwork();
  std::mt19937 random(1);
  const auto between = [&](int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random() % (most - least + 1));
  };
  std::vector<MixedCase> cases(count);
  for (uint32_t i = 0; i < count; ++i) {
    LoD::Level offsets = {0};
    for (int64_t n = between(1, 5); n > 0; --n) offsets.push_back(offsets.back() + between(0, 4));
    Tensor x = Random({between(1, 2), 3, between(1, 6), between(1, 5)}, i);
    Tensor words = WithLod(Random({static_cast<int64_t>(offsets.back()), 24}, i), {offsets});
    Tensor indices(PRECISION(kInt64), {between(1, 6)});
    for (int64_t& index : indices.mutable_values<int64_t>()) index = between(0, 2);

    MixedCase& made = cases[i];
    if (i % 10 == 1) {
      ++offsets.back();
      words = WithLod(words, {offsets});
      made.error = "LoD level 0 ends with";
    } else if (i % 10 == 3) {
      x = Random({1, 4, between(1, 6), 2});
      made.error = "4 channels";
    } else if (i % 10 == 6) {
      words.mutable_lod()->clear();
      made.error = "gru";
    } else if (i % 10 == 7) {
      *indices.mutable_data<int64_t>() = 3;
      made.error = "gather";
    }
    made.inputs = {x, words, indices, Tensor::Scalar(between(0, 3))};
    if (made.error != nullptr) continue;
    made.outputs = RunGraph(graph, made.inputs, {{TARGET(kHost)}, 1, false});
  }
  return cases;
}

testing::AssertionResult Handles(Predictor& predictor, const MixedCase& given) {
  if (given.error != nullptr) return Throws([&] { Feed(predictor, given.inputs); }, given.error);
  const std::vector<Tensor> outputs = Feed(predictor, given.inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    testing::AssertionResult result = Near(outputs[i], given.outputs[i], 1e-4);
    if (!result) return result << " in output " << i;
  }
  return testing::AssertionSuccess();
}

}  // namespace lite::test
