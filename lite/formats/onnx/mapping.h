#pragma once

// The one header that the author of an ONNX mapping needs, inside the tree or in a plugin.
//
//   REGISTER_ONNX_RENAME(Transpose, "transpose", "perm");
//
//   REGISTER_ONNX_OP(LeakyRelu) {
//     node.Emit("leaky_relu", node.inputs(), {{"alpha", node.Float("alpha", 0.01F)}});
//   }

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/tailoring.h"
#include "lite/graph/graph.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite::onnx {

// One ONNX node on its way into a graph. A mapping reads its inputs and attributes, adds nodes,
// and sets its outputs. An attribute that it leaves unread, or an output unset, is an error.
class NodeImporter {
 public:
  struct Source {
    std::string_view op_type;
    std::string name;
    int opset = 0;
    std::vector<ValueId> inputs;
    std::vector<ValueId> captures;
    std::vector<std::string_view> outputs;  // Empty for one that is left out.
    std::vector<Attributes::Entry> attributes;
  };

  NodeImporter(Graph& graph, const Source& source);
  NodeImporter(const NodeImporter&) = delete;
  NodeImporter& operator=(const NodeImporter&) = delete;
  ~NodeImporter();

  Graph& graph() const { return graph_; }
  std::string_view op_type() const { return source_.op_type; }
  int opset() const { return source_.opset; }  // Of the node's own domain.

  // An input that is left out is kNoValue; those at the end are not in the list.
  const std::vector<ValueId>& inputs() const { return source_.inputs; }
  ValueId input(size_t position) const;
  bool has_input(size_t position) const { return input(position) != kNoValue; }
  // Null unless the input is an initializer or comes from a Constant node.
  const Tensor* constant(size_t position) const { return graph_.constant(input(position)); }
  // What the node's subgraphs read from outside. Each of them takes these after its own inputs.
  const std::vector<ValueId>& captures() const { return source_.captures; }

  size_t num_outputs() const { return source_.outputs.size(); }
  bool has_output(size_t position) const;

  // All of these count as reading the attribute.
  const Attribute* Find(std::string_view name);
  const Attribute& Get(std::string_view name);  // Its absence is an error.
  int64_t Int(std::string_view name, int64_t otherwise);
  float Float(std::string_view name, float otherwise);
  std::string String(std::string_view name, std::string_view otherwise = {});
  Ints IntList(std::string_view name);  // Empty if absent.
  // Those of `names` that the node has, to pass on under the same names.
  Attributes Take(std::initializer_list<std::string_view> names);
  Attributes TakeAll();
  // For attributes that make no difference to inference.
  void Ignore(std::initializer_list<std::string_view> names);

  // A list that a later opset turned from an attribute into an input; kNoValue if it is neither.
  ValueId InputOrInts(size_t position, std::string_view attribute);

  ValueId Constant(const Tensor& tensor);
  ValueId IntsConstant(const Ints& values);  // int64[values.size()]
  // A scalar of the element type that `like` turns out to have.
  ValueId ScalarLike(double value, ValueId like);

  // Appends a node whose outputs are this node's, by position.
  void Emit(std::string_view op, const std::vector<ValueId>& inputs,
            const Attributes& attributes = {});
  // Append a step of a composition, which ends in Emit or SetOutput.
  ValueId Add(std::string_view op, const std::vector<ValueId>& inputs,
              const Attributes& attributes = {});
  std::vector<ValueId> AddMulti(std::string_view op, const std::vector<ValueId>& inputs,
                                size_t count, const Attributes& attributes = {});
  // Does nothing if the node leaves that output out.
  void SetOutput(size_t position, ValueId value);

  // For the importer: checks that the mapping is complete, and returns the outputs.
  const std::vector<ValueId>& Finish() const;

 private:
  Graph& graph_;
  const Source& source_;
  ValueId first_new_value_;
  int steps_ = 0;
  std::vector<bool> read_;
  std::vector<ValueId> outputs_;
};

using Mapping = void (*)(NodeImporter& node);

// The default domain is "". The names must be literals. A later mapping replaces an earlier one.
bool RegisterMapping(const char* domain, const char* op_type, Mapping mapping);
Mapping FindMapping(std::string_view domain, std::string_view op_type);

// The element type for a TensorProto.DataType. One that tensors cannot have here is an error.
PrecisionType ToPrecision(int64_t data_type);

}  // namespace lite::onnx

LITE_EXPORT_END

// Starts the definition of a mapping, whose parameter is `NodeImporter& node`.
#define REGISTER_ONNX_OP(op_type) REGISTER_ONNX_OP_IN("", op_type)
#define REGISTER_ONNX_OP_IN(domain, op_type)                                 \
  static void LiteOnnxMap##op_type(::lite::onnx::NodeImporter& node);        \
  [[maybe_unused]] static const bool lite_onnx_##op_type =                   \
      std::bool_constant<OARLOCK_KEEPS_MAPPINGS>::value &&                   \
      ::lite::onnx::RegisterMapping(domain, #op_type, LiteOnnxMap##op_type); \
  static void LiteOnnxMap##op_type(::lite::onnx::NodeImporter& node)

// Maps to an operator with the same inputs and outputs, and the listed attributes.
#define REGISTER_ONNX_RENAME(op_type, op, ...)                                           \
  [[maybe_unused]] static const bool lite_onnx_##op_type =                               \
      std::bool_constant<OARLOCK_KEEPS_MAPPINGS>::value &&                               \
      ::lite::onnx::RegisterMapping("", #op_type, [](::lite::onnx::NodeImporter& node) { \
        node.Emit(op, node.inputs() __VA_OPT__(, node.Take({__VA_ARGS__})));             \
      })
