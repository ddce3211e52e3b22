#include "lite/formats/paddle/term.h"

namespace lite::paddle {

Term Term::Input(Op& op, std::string_view slot) {
  return {op, op.Input(slot), op.DeclaredPrecision(slot)};
}

Term Term::Integers(Op& op, std::initializer_list<int64_t> values) {
  return {op, op.Constant(values), PRECISION(kInt64)};
}

Term Term::Node(const char* name, std::initializer_list<ValueId> inputs,
                const Attributes& attributes) const {
  return Like(op_->Add(name, inputs, attributes));
}

Term Term::Vector(const std::vector<double>& values) const {
  const DDim dims = {std::ssize(values)};
  return Like(op_->graph().AddConstant(Converted(Tensor::From(dims, values), precision_, dims)));
}

Term Term::Apply(const char* name) const { return Node(name, {id_}); }

Term Term::Apply(const char* name, Term other) const { return Node(name, {id_, other}); }

Term Term::Apply(const char* name, double number) const {
  return Apply(name, Like(op_->Scalar(number, precision_)));
}

Term Term::Cast(PrecisionType precision) const {
  return {*op_, op_->Cast(id_, precision), precision};
}

Term Term::Reshape(std::initializer_list<int64_t> shape) const {
  return Apply("reshape", Integers(*op_, shape));
}

Term Term::Unsqueeze(int64_t axis) const { return Apply("unsqueeze", Integers(*op_, {axis})); }

Term Term::Transpose(std::initializer_list<int64_t> perm) const {
  return Node("transpose", {id_}, {{"perm", Ints(perm)}});
}

Term Term::Slice(int64_t axis, int64_t start, int64_t end) const {
  return Like(op_->Slice(id_, axis, start, end));
}

Term Term::Gather(Term indices, int64_t axis) const {
  return Node("gather", {id_, indices}, {{"axis", axis}});
}

Term Term::Concat(Term other, int64_t axis) const {
  return Node("concat", {id_, other}, {{"axis", axis}});
}

Term Term::Sum(int64_t axis) const {
  return Node("reduce_sum", {id_, op_->Constant({axis})}, {{"keep_dims", false}});
}

Term Term::Select(Term yes, Term no) const { return yes.Node("where", {id_, yes, no}); }

Term Term::Filled(double number) const {
  return Like(op_->Scalar(number, precision_)).Apply("expand", Shape());
}

Term Term::Shape() const { return {*op_, Apply("shape"), PRECISION(kInt64)}; }

Term Term::Size(int64_t axis) const { return Shape().Gather(Integers(*op_, {axis})); }

Term Term::Range() const {
  return Node("range", {op_->Scalar(0, precision_), Reshape({}), op_->Scalar(1, precision_)});
}

Term Term::NonZero() const { return {*op_, Apply("nonzero").Reshape({-1}), PRECISION(kInt64)}; }

ValueId ListedValues(Op& op, PrecisionType precision, const DDim& dims) {
  constexpr std::string_view kNames =
      "values value fp16_values fp32_values fp64_values int32_values int64_values bool_values";
  const Ints integers = op.IntList(kNames);
  const DDim flat = {std::ssize(integers)};
  const Tensor values = (SetOf(precision) & kIntegerTypes) != 0
                            ? Tensor::From(flat, integers)
                            : Tensor::From(flat, op.RealList(kNames));
  return op.graph().AddConstant(Converted(values, precision, dims));
}

}  // namespace lite::paddle
