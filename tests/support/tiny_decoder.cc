#include "tests/support/tiny_decoder.h"

#include <cmath>
#include <vector>

namespace lite::test {
namespace {

Tensor Waves(const DDim& dims, float frequency) {
  Tensor tensor(PRECISION(kFloat), dims);
  float phase = 0;
  for (float& x : tensor.mutable_values<float>()) {
    x = std::sin(frequency * phase * phase);
    phase += 1;
  }
  return tensor;
}

}  // namespace

Graph TinyDecoder() {
  Graph graph;
  const ValueId tokens = graph.AddInput("input_ids", PRECISION(kInt64), DDim{1, -1});
  const auto embed = [&](int64_t width, float frequency) {
    return graph.Add("gather",
                     {graph.AddConstant(Waves({kTinyVocabulary, width}, frequency)), tokens});
  };
  std::vector<ValueId> past;
  std::vector<ValueId> present;
  for (const char* kind : {"key", "value"}) {
    past.push_back(
        graph.AddInput(StrCat("past.", kind), PRECISION(kFloat), DDim{1, 1, -1, kTinyHeadSize}));
    const ValueId fresh = graph.Add(
        "split_heads", {embed(kTinyHeadSize, past.size() == 1 ? 0.1F : 0.2F)}, {{"heads", 1}});
    present.push_back(graph.Add("concat", {past.back(), fresh}, {{"axis", 2}}));
  }
  const ValueId q = embed(2 * kTinyHeadSize, 0.3F);
  const ValueId attended =
      graph.Add("attention", {q, present[0], present[1], kNoValue, kNoValue, past[0]},
                {{"heads", 2}, {"causal", true}});
  const ValueId head = graph.AddConstant(Waves({2 * kTinyHeadSize, kTinyVocabulary}, 0.4F));
  graph.AddOutput("logits", graph.Add("matmul", {attended, head}));
  graph.AddOutput("present.key", present[0]);
  graph.AddOutput("present.value", present[1]);
  return graph;
}

}  // namespace lite::test
