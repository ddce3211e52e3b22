#include "lite/quantize/quantize.h"

#include <gtest/gtest.h>

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

void FeedRandomRows(size_t index, Predictor& predictor) {
  predictor.GetInput(0)->CopyFrom(Random({16, 64}, index + 1));
}

TEST(Quantize, MakesAProduct8BitAndKeepsItNearFloat) {
  const Graph graph = OneNode("matmul", {Random({64, 48}, 99)});
  const QuantizedModel model = Quantize(ConfigOf(graph), {.count = 8, .feed = FeedRandomRows});
  ASSERT_EQ(model.errors.size(), 1U);
  // Rounding both sides to 256 steps leaves about sqrt(2) / 255.
  EXPECT_NEAR(model.errors[0].error, 0.0055, 0.002);
  EXPECT_EQ(model.graph.nodes().back().op, "quantized_matmul");
  Predictor predictor(ConfigOf(model.graph));
  EXPECT_TRUE(MatchesReference(predictor, graph, {Random({16, 64}, 50)}, 0.02));
}

TEST(Quantize, RefusesNoSamplesAndAnotherTypeOfWeights) {
  Graph graph = OneNode("matmul", {Random({64, 48})});
  EXPECT_TRUE(Throws([&] { Quantize(ConfigOf(graph), {}); }, "at least one sample"));
  EXPECT_TRUE(Throws([&] { NarrowWeights(graph, PRECISION(kInt32)); }, "int8 or int4"));
}

}  // namespace
}  // namespace lite::test
