#pragma once

// How a Paddle operator becomes nodes of a graph. One mapping serves both of Paddle's formats, and
// may stand in any file or plugin:
//
//   REGISTER_PADDLE_OP(transpose, "transpose transpose2", "X > Out") {
//     op.Emit("transpose", {op.Input("X")}, {{"perm", op.IntList("axis perm")}});
//   }

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/tailoring.h"
#include "lite/formats/paddle/program.h"
#include "lite/graph/graph.h"
#include "lite/platform/export.h"

namespace lite::paddle {
class Scope;  // The importer's own.
}  // namespace lite::paddle

LITE_KIT_EXPORT_BEGIN

namespace lite::paddle {

// One operator of the program. Its arguments are asked for by `names`, a list with spaces between:
// the first that the operator has counts, be it an input or an attribute. An argument that the
// mapping never names is an error, unless it is known to be bookkeeping.
class Op {
 public:
  Op(const Operation& operation, std::string_view signature, Scope& scope);
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;
  ~Op();

  // Without the underscore that marks PIR's in-place operators.
  std::string_view type() const { return type_; }
  bool is_pir() const { return program_.is_pir; }
  // Whether this release of Paddle or a later one wrote the program. PIR counts as the newest.
  bool WrittenSince(int major, int minor = 0) const {
    return is_pir() || program_.version >= (int64_t{major} * 1000 + minor) * 1000;
  }

  bool Has(std::string_view names);
  void Ignore(std::string_view names) { Has(names); }

  ValueId Input(std::string_view names);
  ValueId OptionalInput(std::string_view names);
  std::vector<ValueId> Inputs(std::string_view names);
  // Those three refuse a tensor array. This gives one, as a list for the `list_*` operators.
  ValueId Array(std::string_view names);
  // An int64 vector, which is empty if the argument is absent. A list of tensors is joined.
  ValueId IntTensor(std::string_view names);
  // One number as a tensor of rank 0.
  ValueId ScalarTensor(std::string_view names, double otherwise, PrecisionType precision);

  // False if the value is computed by the program. Asking for it below is then an error.
  bool IsKnown(std::string_view names);
  int64_t Int(std::string_view names, int64_t otherwise);
  bool Flag(std::string_view names, bool otherwise = false) { return Int(names, otherwise) != 0; }
  double Real(std::string_view names, double otherwise);
  Ints IntList(std::string_view names);
  std::vector<double> RealList(std::string_view names);
  std::string Text(std::string_view names, std::string_view otherwise = {});
  PrecisionType Precision(std::string_view names, PrecisionType otherwise);

  // What the program declares for a tensor in an input or output slot, by default the first.
  Variable Declared(std::string_view slot, size_t index = 0) const;
  PrecisionType DeclaredPrecision(std::string_view slot) const;  // float32 if there is none.
  int DeclaredRank(std::string_view slot) const;                 // An error if there is none.

  Graph& graph() { return graph_; }
  ValueId Add(std::string_view op, const std::vector<ValueId>& inputs,
              const Attributes& attributes = {});
  std::vector<ValueId> AddMulti(std::string_view op, const std::vector<ValueId>& inputs,
                                size_t count, const Attributes& attributes = {});
  ValueId Constant(const Ints& values);
  ValueId Scalar(double value, PrecisionType precision = PRECISION(kFloat));
  ValueId Cast(ValueId value, PrecisionType precision);
  ValueId Reshape(ValueId value, const Ints& shape);
  ValueId Slice(ValueId value, int64_t axis, int64_t start, int64_t end);

  // Sets the first output of the signature.
  void Return(ValueId value);
  void Emit(std::string_view op, const std::vector<ValueId>& inputs,
            const Attributes& attributes = {});
  // Like Return, for a result that is of rank 0 since Paddle 2.5 and had shape [1] before.
  void ReturnReduced(ValueId value);
  // Outputs that are never set, such as those for the backward pass, may not be read.
  void Output(std::string_view slot, const std::vector<ValueId>& values);
  size_t OutputCount(std::string_view slot) const;

  // For the mappings of control flow, which work on variables rather than values.
  Scope& scope() { return scope_; }
  const Operation& operation() const { return operation_; }
  const Ints& Blocks();
  const Strings& Variables(std::string_view slot);  // Of an input or output; at least one.
  std::vector<ValueId> TensorsOrArrays(std::string_view names);

  // For the importer, after the mapping.
  void Finish();

 private:
  const Argument* Find(std::string_view names);
  const Tensor* Numbers(std::string_view names);

  const Operation& operation_;
  const Program& program_;
  Scope& scope_;
  Graph& graph_;
  std::string type_;
  std::string name_;
  std::string main_output_;
  std::vector<Argument> arguments_;  // The inputs, then the attributes.
  std::vector<bool> read_;
  bool blocks_read_ = false;
  std::vector<Argument> outputs_;
};

// The values of `numbers` in another element type and shape.
Tensor Converted(const Tensor& numbers, PrecisionType precision, const DDim& dims);

// `types` has spaces between its names. "pd_op.NAME" is for PIR alone, where an operator of the
// same name means something else in the older format. "array.NAME" is for when an input is a tensor
// array. `signature` gives names to PIR's operands and, after ">", to its results. A later mapping
// for a type replaces the earlier one.
bool RegisterMapping(std::string_view types, std::string_view signature, void (*map)(Op&));

}  // namespace lite::paddle

LITE_EXPORT_END

// Begins a mapping, whose Op is `op`. `name` need only be unique in the file.
#define REGISTER_PADDLE_OP(name, types, signature)                          \
  static void MapPaddle_##name(::lite::paddle::Op& op);                     \
  [[maybe_unused]] static const bool paddle_op_##name =                     \
      std::bool_constant<OARLOCK_KEEPS_MAPPINGS>::value &&                  \
      ::lite::paddle::RegisterMapping(types, signature, &MapPaddle_##name); \
  static void MapPaddle_##name(::lite::paddle::Op& op)
