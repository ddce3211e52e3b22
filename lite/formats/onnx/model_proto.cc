#include "lite/formats/onnx/model_proto.h"

#include <algorithm>
#include <utility>

#include "lite/formats/onnx/tensor_proto.h"
#include "lite/formats/proto_reader.h"

// The field numbers are those of onnx.proto.
namespace lite::onnx {
namespace {

// Attributes and opsets are searched one by one.
constexpr size_t kMaxListed = 256;

// AttributeProto.AttributeType
enum AttributeType : int64_t { kUntyped, kFloat, kInt, kString, kFloats = 6, kInts, kStrings };

template <class T>
void AppendBounded(std::vector<T>& list, T item, const char* what) {
  if (list.size() == kMaxListed) LITE_THROW(kLimit, "a list has more than ", kMaxListed, " ", what);
  list.push_back(std::move(item));
}

std::string_view ParseDomain(const ProtoReader& reader) {
  return reader.String() == "ai.onnx" ? "" : reader.String();
}

Opset ParseOpset(ProtoReader reader) {
  Opset opset;
  while (reader.Next()) {
    if (reader.field() == 1) opset.domain = ParseDomain(reader);
    if (reader.field() == 2) opset.version = reader.Int();
  }
  return opset;
}

void ParseShape(ProtoReader shape, ValueInfoProto& info) {
  info.dims.emplace();
  info.dim_names.clear();
  while (shape.Next()) {
    if (shape.field() != 1) continue;  // dim
    AppendBounded(*info.dims, int64_t{-1}, "axes");
    info.dim_names.emplace_back();
    for (ProtoReader dim = shape.Message(); dim.Next();) {
      if (dim.field() == 1) info.dims->back() = std::max<int64_t>(dim.Int(), -1);
      if (dim.field() == 2) info.dim_names.back() = dim.String();
    }
  }
  if (std::ranges::all_of(info.dim_names, &std::string::empty)) info.dim_names.clear();
}

void ParseType(ProtoReader type, ValueInfoProto& info) {
  while (type.Next()) {
    if (type.field() == 6) continue;     // denotation
    info.is_tensor = type.field() == 1;  // tensor_type
    if (!info.is_tensor) continue;
    for (ProtoReader tensor = type.Message(); tensor.Next();) {
      if (tensor.field() == 1) info.data_type = tensor.Int();
      if (tensor.field() == 2) ParseShape(tensor.Message(), info);
    }
  }
}

ValueInfoProto ParseValueInfo(ProtoReader reader) {
  ValueInfoProto info;
  while (reader.Next()) {
    if (reader.field() == 1) info.name = reader.String();
    if (reader.field() == 2) ParseType(reader.Message(), info);
  }
  return info;
}

class ModelParser {
 public:
  explicit ModelParser(const Limits& limits) : limits_(limits) {}

  ModelProto Parse(ProtoReader reader) {
    ModelProto model;
    bool has_graph = false;
    while (reader.Next()) {
      has_graph |= reader.field() == 7;
      if (reader.field() == 7) model.graph = ParseGraph(reader.Message(), 0);
      if (reader.field() == 8) AppendBounded(model.opsets, ParseOpset(reader.Message()), "opsets");
      if (reader.field() == 25) model.functions.push_back(ParseFunction(reader.Message()));
    }
    LITE_ENSURE(has_graph, "the file holds no ONNX graph");
    LITE_ENSURE(!model.opsets.empty(), "the model names no opset; the file may be cut short");
    return model;
  }

 private:
  // Two bytes of a file can ask for a whole struct, so lists of them are counted.
  void Count(int64_t& count, const char* what) const {
    if (++count > limits_.max_nodes) {
      LITE_THROW(kLimit, "the model has more ", what, " than the limit max_nodes of ",
                 limits_.max_nodes);
    }
  }

  GraphProto ParseGraph(ProtoReader reader, int depth) {
    if (depth > limits_.max_nesting) {
      LITE_THROW(kLimit, "subgraphs nest deeper than the limit max_nesting of ",
                 limits_.max_nesting);
    }
    GraphProto graph;
    while (reader.Next()) {
      switch (reader.field()) {
        case 1:
          graph.nodes.push_back(ParseNode(reader.Bytes(), depth));
          break;
        case 5:
          graph.initializers.push_back({NameOfTensor(reader.Bytes()), reader.Bytes()});
          break;
        case 11:
          NewValue(graph.inputs) = ParseValueInfo(reader.Message());
          break;
        case 12:
          NewValue(graph.outputs) = ParseValueInfo(reader.Message());
          break;
        case 15:
          LITE_THROW(kUnsupported, "sparse initializers are not supported");
        default:
          break;
      }
    }
    ResolveNames(graph);
    return graph;
  }

  ValueInfoProto& NewValue(std::vector<ValueInfoProto>& list) {
    Count(values_, "graph inputs and outputs");
    return list.emplace_back();
  }

  FunctionProto ParseFunction(ProtoReader reader) {
    Count(nodes_, "nodes");
    FunctionProto function;
    while (reader.Next()) {
      switch (reader.field()) {
        case 1:
          function.id.op_type = reader.String();
          break;
        case 4:
          NewValue(function.body.inputs).name = reader.String();
          break;
        case 5:
          NewValue(function.body.outputs).name = reader.String();
          break;
        case 7:
          function.body.nodes.push_back(ParseNode(reader.Bytes(), 0));
          break;
        case 9:
          AppendBounded(function.opsets, ParseOpset(reader.Message()), "opsets");
          break;
        case 10:
          function.id.domain = ParseDomain(reader);
          break;
        case 11:
          AppendBounded(function.defaults, ParseAttribute(reader.Message(), 0), "attributes");
          break;
        case 13:
          function.id.overload = reader.String();
          break;
        default:
          break;
      }
    }
    ResolveNames(function.body);
    return function;
  }

  NodeProto ParseNode(std::span<const std::byte> message, int depth) {
    Count(nodes_, "nodes");
    NodeProto node;
    node.bytes = message.size();
    for (ProtoReader reader(message); reader.Next();) {
      switch (reader.field()) {
        case 1:
          node.inputs.push_back(reader.String());
          break;
        case 2:
          node.outputs.push_back(reader.String());
          break;
        case 3:
          node.name = reader.String();
          break;
        case 4:
          node.op.op_type = reader.String();
          break;
        case 5:
          AppendBounded(node.attributes, ParseAttribute(reader.Message(), depth), "attributes");
          break;
        case 7:
          node.op.domain = ParseDomain(reader);
          break;
        case 8:
          node.op.overload = reader.String();
          break;
        default:
          break;
      }
    }
    return node;
  }

  AttributeProto ParseAttribute(ProtoReader reader, int depth) {
    AttributeProto attribute;
    int64_t type = kUntyped;
    Floats floats;
    Ints ints;
    Strings strings;
    while (reader.Next()) {
      switch (reader.field()) {
        case 1:
          attribute.name = reader.String();
          break;
        case 2:
          attribute.plain = reader.Float();
          break;
        case 3:
          attribute.plain = reader.Int();
          break;
        case 4:
          attribute.plain = reader.String();
          break;
        case 5:
          attribute.tensor = reader.Bytes();
          break;
        case 6:
          attribute.graph = std::make_unique<GraphProto>(ParseGraph(reader.Message(), depth + 1));
          break;
        case 7:
          reader.AppendTo(floats);
          break;
        case 8:
          reader.AppendTo(ints);
          break;
        case 9:
          strings.emplace_back(reader.String());
          break;
        case 20:
          type = reader.Int();
          break;
        case 21:
          attribute.reference = reader.String();
          break;
        default:
          break;
      }
    }
    LITE_ENSURE(!attribute.name.empty(), "an attribute has no name");
    // A writer of proto3 leaves out a value that is zero or empty.
    if (type == kFloat && !attribute.plain) attribute.plain = 0.0;
    if (type == kInt && !attribute.plain) attribute.plain = 0;
    if (type == kString && !attribute.plain) attribute.plain = "";
    if (type == kFloats) attribute.plain = std::move(floats);
    if (type == kInts) attribute.plain = std::move(ints);
    if (type == kStrings) attribute.plain = std::move(strings);
    return attribute;
  }

  const Limits& limits_;
  int64_t nodes_ = 0;
  int64_t values_ = 0;
};

}  // namespace

ModelProto ParseModel(std::span<const std::byte> bytes, const Limits& limits) {
  return ModelParser(limits).Parse(ProtoReader(bytes));
}

std::string_view NameOf(const NodeProto& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

std::string ToString(const NodeProto& node) {
  return StrCat(node.op.op_type, " \"", NameOf(node), "\"");
}

}  // namespace lite::onnx
