#include <utility>

#include "lite/formats/onnx/model_proto.h"
#include "lite/formats/onnx/name_table.h"

namespace lite::onnx {
namespace {

// For each name, the index of the node that produces it, or one of these.
using Producers = NameTable;
constexpr int32_t kGiven = -1;
constexpr int32_t kFree = -2;

Producers FindProducers(GraphProto& graph) {
  Producers producers;
  producers.Reserve(graph.inputs.size() + graph.nodes.size() + graph.initializers.size());
  const auto define = [&](std::string_view name, int32_t producer) {
    LITE_ENSURE(name.empty() || producers.Add(name, producer), "value \"", name,
                "\" is defined twice");
  };
  for (const Initializer& initializer : graph.initializers) define(initializer.name, kGiven);
  std::erase_if(graph.inputs,
                [&](const ValueInfoProto& input) { return producers.Find(input.name) != nullptr; });
  for (const ValueInfoProto& input : graph.inputs) define(input.name, kGiven);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string_view name : graph.nodes[i].outputs)
      define(name, static_cast<int32_t>(i));
  }
  return producers;
}

void FindCaptures(NodeProto& node) {
  Producers seen;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.graph == nullptr) continue;
    for (const std::string_view name : attribute.graph->free_names) {
      if (seen.Add(name, kFree)) node.captures.push_back(name);
    }
  }
}

}  // namespace

// A depth-first search with its own stack, which leaves a graph that is in order as it is.
void ResolveNames(GraphProto& graph) {
  Producers producers = FindProducers(graph);
  const auto producer_of = [&](std::string_view name) {
    if (name.empty()) return kGiven;
    if (const int32_t* producer = producers.Find(name)) return *producer;
    producers.Add(name, kFree);
    graph.free_names.push_back(name);
    return kFree;
  };
  for (NodeProto& node : graph.nodes) FindCaptures(node);

  enum class State : uint8_t { kWaiting, kOnStack, kPlaced };
  std::vector<State> states(graph.nodes.size(), State::kWaiting);
  std::vector<std::pair<size_t, size_t>> stack;  // A node, and how many of its reads are met.
  std::vector<NodeProto> ordered;
  ordered.reserve(graph.nodes.size());
  for (size_t root = 0; root < states.size(); ++root) {
    if (states[root] == State::kWaiting) stack.emplace_back(root, 0);
    while (!stack.empty()) {
      const size_t index = stack.back().first;
      const size_t read = stack.back().second++;
      NodeProto& node = graph.nodes[index];
      states[index] = State::kOnStack;
      if (read == node.inputs.size() + node.captures.size()) {
        states[index] = State::kPlaced;
        ordered.push_back(std::move(node));
        stack.pop_back();
        continue;
      }
      const std::string_view name =
          read < node.inputs.size() ? node.inputs[read] : node.captures[read - node.inputs.size()];
      const int32_t producer = producer_of(name);
      if (producer < 0 || states[producer] == State::kPlaced) continue;
      LITE_ENSURE(states[producer] == State::kWaiting, "the graph is cyclic: ", node, " reads \"",
                  name, "\", which depends on it");
      stack.emplace_back(producer, 0);
    }
  }
  graph.nodes = std::move(ordered);
  for (const ValueInfoProto& output : graph.outputs) producer_of(output.name);
}

}  // namespace lite::onnx
