#pragma once

// The parts of onnx.proto that inference needs. Names and tensors point into the file's bytes.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lite/core/attribute.h"
#include "lite/core/limits.h"

namespace lite::onnx {

struct GraphProto;

// At most one of the last four members is set; none for a kind that is not supported.
struct AttributeProto {
  std::string_view name;
  std::string_view reference;  // In a function: the attribute of the call that gives the value.
  std::optional<Attribute> plain;
  std::optional<std::span<const std::byte>> tensor;
  std::unique_ptr<GraphProto> graph;
};

// What a node calls. The default domain is "".
struct OperatorId {
  auto operator<=>(const OperatorId&) const = default;

  std::string_view domain;
  std::string_view op_type;
  std::string_view overload;
};

struct NodeProto {
  OperatorId op;
  std::string_view name;
  std::vector<std::string_view> inputs;  // Empty for one that is left out; so are outputs.
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
  std::vector<std::string_view> captures;  // What its subgraphs read from outside themselves.
  size_t bytes = 0;                        // In the file.
};

struct ValueInfoProto {
  std::string_view name;
  bool is_tensor = true;
  int64_t data_type = 0;
  std::optional<Ints> dims;  // -1 for a size that is not fixed.
  Strings dim_names;         // One for each axis, or none.
};

struct Initializer {
  std::string_view name;
  std::span<const std::byte> tensor;
};

struct GraphProto {
  std::vector<NodeProto> nodes;  // Each after those that it reads from, whatever the file's order.
  std::vector<Initializer> initializers;
  std::vector<ValueInfoProto> inputs;  // Without those that an initializer gives a value.
  std::vector<ValueInfoProto> outputs;
  std::vector<std::string_view> free_names;  // What it reads and does not define.
};

struct Opset {
  std::string_view domain;
  int64_t version = 0;
};

struct FunctionProto {
  OperatorId id;
  GraphProto body;
  std::vector<AttributeProto> defaults;
  std::vector<Opset> opsets;
};

struct ModelProto {
  GraphProto graph;
  std::vector<Opset> opsets;
  std::vector<FunctionProto> functions;
};

ModelProto ParseModel(std::span<const std::byte> bytes, const Limits& limits);

// Orders the nodes, and fills in their captures and the graph's free names. Its subgraphs must have
// been through this already. A cycle, or a name that is defined twice, is an error.
void ResolveNames(GraphProto& graph);

// Conv "stem/conv1"
std::string ToString(const NodeProto& node);
// Its own, or else that of its first output.
std::string_view NameOf(const NodeProto& node);

}  // namespace lite::onnx
