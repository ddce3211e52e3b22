#include "lite/formats/oar/narrow_weights.h"

#include <algorithm>
#include <memory>
#include <vector>

namespace lite::oar {
namespace {

bool IsValueOf(const Graph& graph, ValueId id) {
  return id >= 0 && id < std::ssize(graph.values());
}

// Null unless the input is a constant of this type.
const Tensor* StoredAs(const Graph& graph, ValueId id, PrecisionType precision) {
  const Tensor* tensor = IsValueOf(graph, id) ? graph.constant(id) : nullptr;
  return tensor != nullptr && tensor->precision() == precision ? tensor : nullptr;
}

bool Widen(Graph& graph, const Node& node, int64_t& bytes_left) {
  const Tensor* halves = StoredAs(graph, node.input(0), PRECISION(kFP16));
  const Tensor* steps = StoredAs(graph, node.input(0), PRECISION(kInt8));
  const Tensor* scales = StoredAs(graph, node.input(1), PRECISION(kFloat));
  const bool is_cast = node.op == "cast" && halves != nullptr && node.inputs.size() == 1 &&
                       node.attributes.GetString("to") == "float32";
  const bool is_scaled = node.op == "dequantize" && steps != nullptr && scales != nullptr &&
                         node.inputs.size() == 2 && scales->rank() == 1 &&
                         !node.attributes.Find("type") && !node.attributes.Find("block_size");
  if (!(is_cast || is_scaled) || node.outputs.size() != 1 || !IsValueOf(graph, node.outputs[0])) {
    return false;
  }
  const Tensor& narrow = is_cast ? *halves : *steps;
  const int64_t axis = node.attributes.GetInt("axis", 1);
  if (narrow.numel() > bytes_left / 4 || (is_scaled && (axis < 0 || axis >= narrow.rank() ||
                                                        narrow.dims()[axis] != scales->numel()))) {
    return false;
  }
  auto wide = std::make_shared<Tensor>(AsFloat32(narrow));
  bytes_left -= wide->bytes();
  if (is_scaled) {
    const int64_t inner = narrow.dims().count(axis + 1);
    const std::span<float> all = wide->mutable_values<float>();
    for (auto weight = all.begin(); weight != all.end();) {
      for (const float scale : scales->values<float>()) {
        for (int64_t i = 0; i < inner; ++i) *weight++ *= scale;
      }
    }
  }
  wide->set_constant(true);
  graph.value(node.outputs[0]).constant = std::move(wide);
  return true;
}

}  // namespace

void WidenWeights(Graph& graph, int64_t& bytes_left) {
  // The narrow weights are dropped with their last reader, or they would stay in memory.
  std::vector<int64_t> readers(graph.values().size());
  const auto count = [&](ValueId id) {
    if (IsValueOf(graph, id)) ++readers[id];
  };
  for (const Node& node : graph.nodes()) std::ranges::for_each(node.inputs, count);
  for (const Graph::Output& output : graph.outputs()) count(output.value);
  std::erase_if(graph.nodes(), [&](const Node& node) {
    if (!Widen(graph, node, bytes_left)) return false;
    if (--readers[node.inputs[0]] == 0) graph.value(node.inputs[0]).constant.reset();
    return true;
  });
}

}  // namespace lite::oar
