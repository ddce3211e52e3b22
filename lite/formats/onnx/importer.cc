#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "lite/core/names.h"
#include "lite/core/registry.h"
#include "lite/formats/format.h"
#include "lite/formats/onnx/mapping.h"
#include "lite/formats/onnx/model_proto.h"
#include "lite/formats/onnx/name_table.h"
#include "lite/formats/onnx/tensor_proto.h"

namespace lite::onnx {
namespace {

constexpr int64_t kNewestOpset = 29;
// How many inputs and outputs a node may have on average. It bounds the work of inlining.
constexpr int64_t kArgumentsPerNode = 16;

// Where the nodes of one graph, or of one call of a function, find what they name.
struct Scope {
  ValueId Find(std::string_view name) const {
    if (name.empty()) return kNoValue;
    const ValueId* found = values.Find(name);
    LITE_ENSURE(found != nullptr, "nothing produces \"", name, "\"");
    return *found;
  }

  Graph& graph;
  const std::vector<Opset>& opsets;
  const std::vector<Attributes::Entry>& call_attributes;
  std::string prefix;  // Of the names of nodes.
  int depth = 0;
  NameTable values = {};
};

int OpsetOf(const Scope& scope, std::string_view domain) {
  for (const Opset& opset : scope.opsets) {
    if (opset.domain != domain) continue;
    LITE_ENSURE(opset.version > 0 && std::in_range<int>(opset.version), "opset ", opset.version,
                " does not exist");
    LITE_SUPPORTS(!domain.empty() || opset.version <= kNewestOpset, "opset ", opset.version,
                  " is newer than this version knows; export the model with opset ", kNewestOpset,
                  " or lower");
    return static_cast<int>(opset.version);
  }
  LITE_ENSURE(!domain.empty(), "the model names no opset for the default domain");
  return 1;
}

void MapByName(NodeImporter& node) { node.Emit(node.op_type(), node.inputs(), node.TakeAll()); }

class ModelImporter {
 public:
  explicit ModelImporter(const ModelSource& source)
      : limits_(source.limits), model_(ParseModel(source.model.bytes, limits_)), tensors_(source) {
    for (const FunctionProto& function : model_.functions) functions_[function.id] = &function;
  }

  Graph Import() {
    RefuseUnsupportedOperators();
    Graph graph;
    const std::vector<Attributes::Entry> no_call;
    Scope scope{graph, model_.opsets, no_call, ""};
    for (const ValueInfoProto& input : model_.graph.inputs) {
      scope.values.Set(input.name, graph.AddInput(input.name));
      Declare(input, graph.value(graph.inputs().back()));
    }
    LITE_ENSURE(!model_.graph.outputs.empty(), "the graph has no outputs");
    ImportGraph(model_.graph, scope);
    return graph;
  }

 private:
  // A function of the model, unless a mapping knows a better way.
  const FunctionProto* FunctionFor(const OperatorId& op) const {
    const auto found = functions_.find(op);
    if (found == functions_.end() || FindMapping(op.domain, op.op_type) != nullptr) return nullptr;
    return found->second;
  }

  static Mapping MappingFor(const OperatorId& op) {
    if (const Mapping mapping = FindMapping(op.domain, op.op_type)) return mapping;
    return registry::FindOp(op.op_type) != nullptr ? MapByName : nullptr;
  }

  void RefuseUnsupportedOperators() const {
    std::set<OperatorId> seen;
    Strings missing;
    for (std::vector<const GraphProto*> pending = {&model_.graph}; !pending.empty();) {
      const GraphProto* graph = pending.back();
      pending.pop_back();
      for (const NodeProto& node : graph->nodes) {
        for (const AttributeProto& attribute : node.attributes) {
          if (attribute.graph != nullptr) pending.push_back(attribute.graph.get());
        }
        if (!seen.insert(node.op).second) continue;
        if (const FunctionProto* function = FunctionFor(node.op)) {
          pending.push_back(&function->body);
        } else if (MappingFor(node.op) == nullptr) {
          const std::string_view domain = node.op.domain;
          missing.push_back(StrCat(domain, domain.empty() ? "" : ".", node.op.op_type));
        }
      }
    }
    const std::vector<std::string_view> names(missing.begin(), missing.end());
    LITE_SUPPORTS(names.empty(),
                  "the model uses operators that are not supported: ", ListNames(names),
                  ". A plugin can add them");
  }

  void Declare(const ValueInfoProto& info, Value& value) const {
    try {
      LITE_SUPPORTS(
          info.is_tensor,
          "a model's inputs and outputs must be tensors, not sequences, maps or optional values");
      if (info.data_type != 0) value.precision = ToPrecision(info.data_type);
      if (info.dims) CheckRank(std::ssize(*info.dims));
      if (info.dims) value.dims = *info.dims;
      value.dim_names = info.dim_names;
    } catch (const Error& error) {
      throw error.In(StrCat("value \"", info.name, "\""));
    }
  }

  void CheckRank(int64_t rank) const {
    if (rank > limits_.max_rank) {
      LITE_THROW(kLimit, "rank ", rank, " is above the limit max_rank of ", limits_.max_rank);
    }
  }

  Tensor ReadTensor(std::span<const std::byte> message) {
    const Tensor tensor = tensors_.Read(message);
    CheckRank(tensor.rank());
    return tensor;
  }

  // The scope already holds the inputs.
  void ImportGraph(const GraphProto& proto, Scope& scope) {
    Graph& graph = scope.graph;
    scope.values.Reserve(proto.inputs.size() + proto.initializers.size() + proto.nodes.size());
    graph.nodes().reserve(proto.nodes.size());
    for (const auto& [name, message] : proto.initializers) {
      try {
        Spend(0, 1);
        scope.values.Set(name, graph.AddConstant(ReadTensor(message), name));
      } catch (const Error& error) {
        throw error.In(StrCat("initializer \"", name, "\""));
      }
    }
    const auto inputs = std::ssize(graph.inputs());  // They are the first values.
    ImportNodes(proto, scope);
    for (const ValueInfoProto& output : proto.outputs) {
      ValueId id = scope.Find(output.name);
      LITE_ENSURE(id != kNoValue, "an output of the graph has no name");
      const bool is_nested = scope.depth > 0;
      // A subgraph's inputs have no declared types, but a loop that never runs needs its outputs'.
      if (is_nested && id < inputs) id = graph.Add("identity", {id}, {}, output.name);
      graph.AddOutput(output.name, id);
      Value unused;
      if (output.is_tensor || !is_nested) {
        Declare(output, id >= inputs && graph.constant(id) == nullptr ? graph.value(id) : unused);
      }
    }
  }

  void ImportNodes(const GraphProto& proto, Scope& scope) {
    if (scope.depth > limits_.max_nesting) {
      LITE_THROW(kLimit, "functions and subgraphs nest deeper than the limit max_nesting of ",
                 limits_.max_nesting);
    }
    Spend(0, proto.inputs.size() + proto.outputs.size());
    for (const NodeProto& node : proto.nodes) {
      try {
        ImportNode(node, scope);
      } catch (const Error& error) {
        throw error.In(ToString(node));
      }
    }
  }

  // A small file can ask for much, since functions may call each other many times over.
  void Spend(int64_t nodes, size_t arguments) {
    nodes_ += nodes;
    arguments_ += static_cast<int64_t>(arguments);
    if (std::max(nodes_, arguments_ / kArgumentsPerNode) > limits_.max_nodes) {
      LITE_THROW(kLimit, "with its functions inlined, the model is larger than the limit max_nodes",
                 " of ", limits_.max_nodes);
    }
  }

  void ImportNode(const NodeProto& node, Scope& scope) {
    Spend(1, node.inputs.size() + node.outputs.size() + node.captures.size());
    NodeImporter::Source source;
    source.op_type = node.op.op_type;
    source.name = StrCat(scope.prefix, NameOf(node));
    source.opset = OpsetOf(scope, node.op.domain);
    for (const std::string_view name : node.inputs) source.inputs.push_back(scope.Find(name));
    while (!source.inputs.empty() && source.inputs.back() == kNoValue) source.inputs.pop_back();
    source.outputs = node.outputs;
    while (!source.outputs.empty() && source.outputs.back().empty()) source.outputs.pop_back();
    for (const std::string_view name : node.captures) {
      if (IsPassedIn(scope, name)) source.captures.push_back(scope.Find(name));
    }
    for (const AttributeProto& attribute : node.attributes) {
      ImportAttribute(attribute, node, scope, source.attributes);
    }

    std::vector<ValueId> outputs;
    if (const FunctionProto* function = FunctionFor(node.op)) {
      outputs = Inline(*function, source, node, scope);
    } else {
      NodeImporter importer(scope.graph, source);
      MappingFor(node.op)(importer);
      outputs = importer.Finish();
    }
    for (size_t i = 0; i < outputs.size(); ++i) scope.values.Set(node.outputs[i], outputs[i]);
  }

  void ImportAttribute(const AttributeProto& attribute, const NodeProto& node, const Scope& scope,
                       std::vector<Attributes::Entry>& into) {
    const auto add = [&](const Attribute& value) {
      into.push_back({std::string(attribute.name), value});
    };
    if (!attribute.reference.empty()) {
      for (const auto& [name, value] : scope.call_attributes) {
        if (name == attribute.reference) return add(value);
      }
    } else if (attribute.graph != nullptr) {
      add(ImportSubgraph(*attribute.graph, node, scope));
    } else if (attribute.tensor) {
      add(ReadTensor(*attribute.tensor));
    } else {
      LITE_SUPPORTS(attribute.plain, "attribute ", attribute.name, " is of an unsupported kind");
      add(*attribute.plain);
    }
  }

  // A constant is not: the subgraph gets one of its own, whose kernels can pack it.
  static bool IsPassedIn(const Scope& outer, std::string_view name) {
    const ValueId id = outer.Find(name);
    return id != kNoValue && outer.graph.constant(id) == nullptr;
  }

  std::shared_ptr<const Graph> ImportSubgraph(const GraphProto& proto, const NodeProto& node,
                                              const Scope& outer) {
    Spend(1, node.captures.size());
    auto graph = std::make_shared<Graph>();
    Scope scope{*graph, outer.opsets, outer.call_attributes, outer.prefix, outer.depth + 1};
    // Their declared shapes are left out, since those of a loop's state may change.
    for (const ValueInfoProto& input : proto.inputs) {
      scope.values.Set(input.name, graph->AddInput(input.name));
    }
    for (const std::string_view name : node.captures) {
      if (IsPassedIn(outer, name)) scope.values.Add(name, graph->AddInput(name));
    }
    for (const std::string_view name : proto.free_names) {
      if (IsPassedIn(outer, name)) continue;
      const Tensor* constant = outer.graph.constant(outer.Find(name));
      scope.values.Set(name, constant != nullptr ? graph->AddConstant(*constant, name) : kNoValue);
    }
    if (node.op.op_type == "Loop") ShapeLoopControls(proto, scope);
    ImportGraph(proto, scope);
    return graph;
  }

  // A loop feeds its counter and condition as scalars, but some exporters declare them as [1].
  static void ShapeLoopControls(const GraphProto& body, Scope& scope) {
    for (size_t i = 0; i < std::min<size_t>(2, body.inputs.size()); ++i) {
      const ValueInfoProto& input = body.inputs[i];
      if (!input.dims || input.dims->size() != 1) continue;
      const ValueId shape = scope.graph.AddConstant(Tensor::From({1}, Ints{1}));
      scope.values.Set(input.name, scope.graph.Add("reshape", {scope.graph.inputs()[i], shape}));
    }
  }

  std::vector<ValueId> Inline(const FunctionProto& function, NodeImporter::Source& call,
                              const NodeProto& node, const Scope& caller) {
    const GraphProto& body = function.body;
    LITE_ENSURE(
        call.inputs.size() <= body.inputs.size() && call.outputs.size() <= body.outputs.size(),
        "the function has only ", body.inputs.size(), " inputs and ", body.outputs.size(),
        " outputs");
    LITE_SUPPORTS(call.captures.empty(), "a subgraph that is given to a function may not read ",
                  "values from outside");
    // The first of a name counts, so the defaults go last.
    for (const AttributeProto& attribute : function.defaults) {
      ImportAttribute(attribute, node, caller, call.attributes);
    }
    Scope scope{caller.graph, function.opsets.empty() ? model_.opsets : function.opsets,
                call.attributes, call.name + "/", caller.depth + 1};
    call.inputs.resize(body.inputs.size(), kNoValue);
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      scope.values.Set(body.inputs[i].name, call.inputs[i]);
    }
    // Each call copies the names and attributes of the body, however long they are.
    for (const NodeProto& inner : body.nodes) inlined_bytes_ += inner.bytes + scope.prefix.size();
    if (std::cmp_greater(inlined_bytes_, limits_.max_memory_bytes)) {
      LITE_THROW(kLimit, "the inlined functions need more than the limit max_memory_bytes of ",
                 limits_.max_memory_bytes);
    }
    ImportNodes(body, scope);
    std::vector<ValueId> outputs(call.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = scope.Find(body.outputs[i].name);
    return outputs;
  }

  const Limits& limits_;
  ModelProto model_;
  TensorReader tensors_;
  std::map<OperatorId, const FunctionProto*> functions_;
  int64_t nodes_ = 0;
  int64_t arguments_ = 0;
  uint64_t inlined_bytes_ = 0;
};

// ONNX has no magic number, but writers put field 1 first, the IR version.
int RecognizeOnnx(const ModelSource& source) {
  if (source.is_folder) return 0;
  if (source.path.ends_with(".onnx")) return 2;
  return !source.model.bytes.empty() && source.model.bytes[0] == std::byte{0x08} ? 1 : 0;
}

Graph LoadOnnx(const ModelSource& source) { return ModelImporter(source).Import(); }

[[maybe_unused]] const bool kOnnxRegistered =
    RegisterModelFormat({"onnx", RecognizeOnnx, LoadOnnx});

}  // namespace
}  // namespace lite::onnx
