// What may stop a loop. tests/python/test_onnx_models.py compares results with ONNX Runtime.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>

#include "lite/api/predictor.h"
#include "tests/support/support.h"

namespace lite::test {
namespace {

constexpr int64_t kForever = std::numeric_limits<int64_t>::max();

// Takes a trip count, and stacks each turn's number or, if `growing`, all the numbers below it.
Config StackingLoop(bool growing) {
  const auto body = std::make_shared<Graph>();
  const ValueId turn = body->AddInput("turn");
  body->AddOutput("go_on", body->AddInput("go"));
  const auto scalar = [&](int64_t value) { return body->AddConstant(Tensor::Scalar(value)); };
  body->AddOutput("item", growing ? body->Add("range", {scalar(0), turn, scalar(1)}) : turn);

  Graph graph;
  const ValueId turns = graph.AddInput("turns");
  graph.AddOutput("stack",
                  graph.Add("loop", {turns}, {{"body", std::shared_ptr<const Graph>(body)}}));
  Config config;
  config.set_graph(graph);
  return config;
}

Tensor Stacked(Predictor& predictor, int64_t turns) {
  predictor.GetInput(0)->CopyFrom(Tensor::Scalar(turns));
  predictor.Run();
  return predictor.GetOutput(0)->Clone();
}

TEST(Loop, StopsAtTheTimeoutAndRunsAgain) {
  Predictor predictor(StackingLoop(false));
  predictor.set_timeout(std::chrono::milliseconds(1));
  EXPECT_TRUE(Throws([&] { Stacked(predictor, kForever); }, "timeout"));
  predictor.set_timeout({});
  EXPECT_TRUE(Same(Stacked(predictor, 3), I64({3}, {0, 1, 2})));
}

TEST(Loop, StopsAtTheMemoryLimitAndRunsAgain) {
  Config config = StackingLoop(false);
  config.set_limits({.max_memory_bytes = 4096});
  Predictor predictor(config);
  EXPECT_TRUE(Throws([&] { Stacked(predictor, kForever); }, "max_memory_bytes"));
  EXPECT_TRUE(Same(Stacked(predictor, 3), I64({3}, {0, 1, 2})));
}

TEST(Loop, RefusesToStackItemsOfDifferentShapes) {
  Predictor predictor(StackingLoop(true));
  EXPECT_TRUE(Throws([&] { Stacked(predictor, 2); }, "cannot be stacked"));
}

}  // namespace
}  // namespace lite::test
