#include "lite/graph/graph.h"

#include <algorithm>
#include <set>
#include <utility>

#include "lite/core/names.h"
#include "lite/core/registry.h"

namespace lite {
namespace {

class Validator {
 public:
  explicit Validator(const Limits& limits) : limits_(limits) {}

  void Check(const Graph& graph, int depth) {
    if (depth > limits_.max_nesting) {
      LITE_THROW(kLimit, "subgraphs nest deeper than the limit max_nesting of ",
                 limits_.max_nesting);
    }
    nodes_ += std::ssize(graph.nodes());
    if (nodes_ > limits_.max_nodes) {
      LITE_THROW(kLimit, "the model has more nodes than the limit max_nodes of ",
                 limits_.max_nodes);
    }
    std::vector<bool> defined(graph.values().size());
    for (size_t id = 0; id < defined.size(); ++id) {
      const Value& value = graph.values()[id];
      defined[id] = value.constant != nullptr;
      if (value.dims && value.dims->rank() > limits_.max_rank) {
        LITE_THROW(kLimit, "\"", value.name, "\" has rank ", value.dims->rank(),
                   ", above the limit max_rank of ", limits_.max_rank);
      }
    }
    for (const ValueId id : graph.inputs()) Define(graph, id, defined);
    for (const Node& node : graph.nodes()) {
      try {
        CheckNode(graph, node, defined, depth);
      } catch (const Error& error) {
        throw error.In(ToString(node));
      }
    }
    for (const Graph::Output& output : graph.outputs()) {
      LITE_ENSURE(Exists(graph, output.value) && defined[output.value],
                  "nothing produces output \"", output.name, "\"");
    }
  }

  void ReportMissing() const {
    const std::vector<std::string_view> names(missing_.begin(), missing_.end());
    LITE_SUPPORTS(names.empty(), "this build has no kernels for: ", ListNames(names),
                  ". Load the plugin that has them or, if this runtime was tailored, rebuild it "
                  "with this model added to `tools/build.sh --tailor=`");
  }

 private:
  static bool Exists(const Graph& graph, ValueId id) {
    return id >= 0 && id < std::ssize(graph.values());
  }

  static void Define(const Graph& graph, ValueId id, std::vector<bool>& defined) {
    LITE_ENSURE(Exists(graph, id), "value ", id, " does not exist");
    LITE_ENSURE(!defined[id], "value \"", graph.value(id).name, "\" is defined twice");
    defined[id] = true;
  }

  void CheckNode(const Graph& graph, const Node& node, std::vector<bool>& defined, int depth) {
    // The operator checks only which tensors are present, so one stands for them all.
    std::vector<const Tensor*> inputs;
    std::vector<Tensor*> outputs;
    for (const ValueId id : node.inputs) {
      inputs.push_back(id == kNoValue ? nullptr : &present_);
      if (id == kNoValue) continue;
      LITE_ENSURE(Exists(graph, id), "value ", id, " does not exist");
      LITE_ENSURE(defined[id], "reads \"", graph.value(id).name,
                  "\" before anything produces it; the graph is cyclic or out of order");
    }
    for (const ValueId id : node.outputs) {
      outputs.push_back(id == kNoValue ? nullptr : &present_);
      if (id != kNoValue) Define(graph, id, defined);
    }
    for (const auto& [name, value] : node.attributes) {
      if (value.kind() != Attribute::Kind::kGraph) continue;
      LITE_ENSURE(value.AsGraph() != nullptr, "attribute ", name, " holds no graph");
      Check(*value.AsGraph(), depth + 1);
    }
    if (const OpInfo* info = registry::FindOp(node.op)) {
      Operator(*info, node.attributes).Bind(inputs, outputs);
    } else {
      missing_.insert(node.op);
    }
  }

  const Limits& limits_;
  int64_t nodes_ = 0;
  Tensor present_;
  std::set<std::string_view> missing_;
};

}  // namespace

std::string ToString(const Node& node) { return StrCat(node.op, " \"", node.name, "\""); }

void EditSubgraphs(Node& node, FunctionRef<void(Graph&)> edit) {
  for (const auto& [name, value] : node.attributes) {
    if (value.kind() != Attribute::Kind::kGraph) continue;
    const auto subgraph = std::make_shared<Graph>(*value.AsGraph());
    // First, so that the original's constants can go as the copy's do.
    node.attributes.Set(name, std::shared_ptr<const Graph>(subgraph));
    edit(*subgraph);
  }
}

Graph::Graph() = default;
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(Graph&& other) noexcept = default;
Graph::~Graph() = default;

Graph::Graph(const Graph& other)
    : values_(other.values_),
      nodes_(other.nodes_),
      inputs_(other.inputs_),
      outputs_(other.outputs_) {
  // Each graph has Tensor objects of its own, since a predictor releases those it has packed.
  for (Value& value : values_) {
    if (value.constant != nullptr) value.constant = std::make_shared<Tensor>(*value.constant);
  }
}

ValueId Graph::AddValue(std::string_view name) {
  values_.emplace_back().name = name;
  return static_cast<ValueId>(values_.size() - 1);
}

ValueId Graph::AddInput(std::string_view name, PrecisionType precision,
                        const std::optional<DDim>& dims) {
  const ValueId id = AddValue(name);
  values_[id].precision = precision;
  values_[id].dims = dims;
  inputs_.push_back(id);
  return id;
}

ValueId Graph::AddConstant(const Tensor& tensor, std::string_view name) {
  auto constant = std::make_shared<Tensor>(tensor);
  constant->set_constant(true);
  const ValueId id = AddValue(name);
  values_[id].precision = constant->precision();
  values_[id].dims = constant->dims();
  values_[id].constant = std::move(constant);
  return id;
}

void Graph::AddOutput(std::string_view name, ValueId value) {
  outputs_.push_back({std::string(name), value});
}

ValueId Graph::Add(std::string_view op, const std::vector<ValueId>& inputs,
                   const Attributes& attributes, std::string_view name) {
  return AddMulti(op, inputs, 1, attributes, name)[0];
}

std::vector<ValueId> Graph::AddMulti(std::string_view op, const std::vector<ValueId>& inputs,
                                     size_t count, const Attributes& attributes,
                                     std::string_view name) {
  Node node;
  node.op = op;
  node.name = name.empty() ? StrCat(op, "_", nodes_.size()) : std::string(name);
  node.inputs = inputs;
  node.attributes = attributes;
  for (size_t i = 0; i < count; ++i) node.outputs.push_back(AddValue(StrCat(node.name, ":", i)));
  AddNode(std::move(node));
  return nodes_.back().outputs;
}

void Graph::AddNode(Node node) { nodes_.push_back(std::move(node)); }

void Graph::Validate(const Limits& limits) const {
  Validator validator(limits);
  validator.Check(*this, 0);
  validator.ReportMissing();
}

}  // namespace lite
