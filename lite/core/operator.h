#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "lite/core/attribute.h"
#include "lite/core/fields.h"
#include "lite/core/precision_form.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite {

// An operator in the registry. OpBuilder explains the traits.
struct OpInfo {
  std::string_view name;
  std::string_view doc;
  std::string_view file;
  bool row_wise = false;
  bool along_last_axis = false;
  bool elementwise = false;
  bool view = false;
  bool exact_types = false;
  bool inexact = false;
  bool data_dependent = false;
  bool impure = false;
  bool takes_symbols = false;  // Its InferShape takes Shapes.
  // Positions of inputs.
  size_t discontinuous_from = SIZE_MAX;
  size_t singular_input = SIZE_MAX;

  const std::type_info* param_type = nullptr;
  void* (*create)() = nullptr;
  void (*destroy)(void* param) = nullptr;
  void (*describe)(void* param, Fields& fields) = nullptr;
  void (*infer_shape)(void* param, Shapes& shapes) = nullptr;
  // Each is null unless the Param has the member function of that name.
  double (*flops)(const void* param) = nullptr;
  int (*weight_axis)(const void* param, int rank) = nullptr;
  std::optional<PrecisionForm> (*float_form)(const void* param, const Attributes& given) = nullptr;
};

// One use of an operator: its Param, with attributes and tensors bound.
class Operator {
 public:
  // An unknown attribute, or one of the wrong kind, is an error.
  explicit Operator(const OpInfo& info, const Attributes& attributes = {});
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  ~Operator();

  // Binds tensors by position; null stands for an absent one. They must outlive their use here.
  void Bind(std::span<const Tensor* const> inputs, std::span<Tensor* const> outputs);

  // Gives the outputs their shape, element type and LoD. Before the Param's own InferShape runs,
  // each output has the first input's element type and no LoD.
  void InferShape();
  // The same ahead of a run, for sizes that may be symbols.
  void InferShape(Shapes& shapes);

  const OpInfo& info() const { return *info_; }
  const Fields& fields() const { return fields_; }
  const std::vector<const Tensor*>& inputs() const { return inputs_; }
  const std::vector<Tensor*>& outputs() const { return outputs_; }

  // Floating-point operations in one run at the present shapes; by default one per output element.
  double Flops() const;
  // The axis of the weights, which have this rank, that counts the output's channels. -1 if the
  // operator has no weights.
  int WeightAxis(int rank) const;
  // How a quantised operator, whose attributes were `given`, can run in float32.
  std::optional<PrecisionForm> FloatForm(const Attributes& given) const;

  // "X float32[1,3,8,8], W float32[4,3,3,3]"
  std::string DescribeInputs() const;

  // The Param. Another type than the operator's is an error.
  template <class P>
  P& param() const {
    return *static_cast<P*>(ParamOfType(typeid(P)));
  }
  void* ParamOfType(const std::type_info& type) const;

 private:
  const OpInfo* info_;
  std::unique_ptr<void, void (*)(void*)> param_;
  Fields fields_;
  std::vector<const Tensor*> inputs_;
  std::vector<Tensor*> outputs_;
};

}  // namespace lite
