#include "lite/formats/oar/migrate.h"

#include <string_view>
#include <utility>

namespace lite::oar {
namespace {

// Version 1 stored this fusion, which suits the built-in kernel alone. As two convolutions again,
// they are fused at load if that kernel is to run them, and are a plugin's to take otherwise.
void SplitExpandDepthwise(Graph& graph, Node node) {
  constexpr std::string_view kPrefix = "expand_";
  Attributes expand;
  Attributes depthwise;
  for (const auto& [name, value] : node.attributes) {
    name.starts_with(kPrefix) ? expand.Set(name.substr(kPrefix.size()), value)
                              : depthwise.Set(name, value);
  }
  depthwise.Set("group", graph.constant(node.input(3))->dims()[0]);
  const ValueId expanded = graph.Add("conv", {node.input(0), node.input(1), node.input(2)}, expand,
                                     node.name + "/expand");
  node.op = "conv";
  node.inputs = {expanded, node.input(3), node.input(4)};
  node.attributes = depthwise;
  graph.AddNode(std::move(node));
}

void MigrateFromVersion1(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes(), {})) {
    EditSubgraphs(node, [](Graph& subgraph) { MigrateFromVersion1(subgraph); });
    const Tensor* filters = graph.constant(node.input(3));
    if (node.op == "expand_depthwise" && filters != nullptr && filters->rank() > 0) {
      SplitExpandDepthwise(graph, std::move(node));
    } else {
      graph.AddNode(std::move(node));
    }
  }
}

}  // namespace

void Migrate(Graph& graph, uint32_t version) {
  if (version < 2) MigrateFromVersion1(graph);
}

}  // namespace lite::oar
