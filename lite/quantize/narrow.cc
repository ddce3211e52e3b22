// Weights that are narrow in the file only, and run in float32; and the way to 4-bit ones.

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "lite/quantize/quantize.h"
#include "lite/quantize/weights.h"
#include "operators/passes/match.h"

namespace lite {
namespace quantizer {
namespace {

// kNoValue if they are better left as they are.
ValueId AddNarrowed(Graph& graph, const Node& node, ValueId id, PrecisionType type) {
  const Tensor* weights =
      type == PRECISION(kInt8) ? LearnedFloats(graph, id) : FiniteFloats(graph, id);
  if (weights == nullptr || weights->numel() < kLeastStored || weights->rank() < 2) return kNoValue;
  if (type == PRECISION(kInt8)) {
    const int axis = std::max(passes::WeightAxisOf(node, weights->rank()), 0);
    return AddDequantized(graph, ToInt8(*weights, axis, node.op == "conv"), axis, node.name);
  }
  const std::span<const float> values = weights->values<float>();
  if (std::ranges::any_of(values, [](float x) { return std::abs(x) > kLargestWeight; })) {
    return kNoValue;
  }
  Tensor halves(PRECISION(kFP16), weights->dims());
  std::ranges::transform(values, halves.mutable_data<Float16>(),
                         [](float x) { return Float16(x); });
  return graph.Add("cast", {graph.AddConstant(halves)}, {{"to", "float32"}},
                   node.name + "/weights");
}

void NarrowInAllGraphs(Graph& graph, PrecisionType type) {
  using passes::IsOneOf;
  std::map<ValueId, ValueId> narrowed;
  for (Node& node : std::exchange(graph.nodes(), {})) {
    EditSubgraphs(node, [&](Graph& subgraph) { NarrowInAllGraphs(subgraph, type); });
    const bool is_table = IsOneOf(node.op, {"gather", "lookup_table"});
    const bool has_weights = is_table || IsOneOf(node.op, {"conv", "conv_transpose", "matmul"}) ||
                             node.op.starts_with("rnn_") || IsOneOf(node.op, {"gru", "lstm"});
    for (ValueId& id : node.inputs) {
      if (has_weights && !narrowed.contains(id)) {
        if (const ValueId other = AddNarrowed(graph, node, id, type); other != kNoValue) {
          narrowed[id] = other;
        }
      }
      if (narrowed.contains(id)) id = narrowed[id];
    }
    graph.AddNode(std::move(node));
  }
  Editor editor(std::move(graph), {});              // Drops the float weights.
  editor.Sweep([](const Node&) { return false; });  // Infers the shapes again.
  graph = editor.Finish();
}

}  // namespace
}  // namespace quantizer

void NarrowWeights(Graph& graph, PrecisionType type) {
  LITE_ENSURE(type == PRECISION(kInt4) || type == PRECISION(kInt8) || type == PRECISION(kFP16),
              "weights can be stored as float16, int8 or int4, not as ", type);
  const PassOptions options = {.builtin_only = true};
  if (type != PRECISION(kFP16)) quantizer::ComputeInFloat32(graph, options);
  if (type == PRECISION(kInt4)) {
    quantizer::RoundToFourBits(graph);
    Optimize(graph, options);
    type = PRECISION(kInt8);
  }
  quantizer::NarrowInAllGraphs(graph, type);
}

}  // namespace lite
