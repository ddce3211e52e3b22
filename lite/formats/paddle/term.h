#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <vector>

#include "lite/formats/paddle/mapping.h"

namespace lite::paddle {

// As the end of a slice.
inline constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

// A value of the graph, with which a mapping can be written as its formula. Each step adds a node:
//
//   const Term x = Term::Input(op, "X");
//   op.Return((x * x + 1.0).Apply("sqrt"));
//
// Numbers become constants of the term's element type. Write them as reals, since an integer could
// be taken for a ValueId.
class Term {
 public:
  Term(Op& op, ValueId id, PrecisionType precision) : op_(&op), id_(id), precision_(precision) {}
  // One of the operator's inputs, with the element type that the program declares.
  static Term Input(Op& op, std::string_view slot);
  // A constant int64 vector.
  static Term Integers(Op& op, std::initializer_list<int64_t> values);

  operator ValueId() const { return id_; }  // NOLINT(*-explicit-*)

  // Another value of the same element type, or a constant vector of it.
  Term Like(ValueId other) const { return {*op_, other, precision_}; }
  Term Vector(const std::vector<double>& values) const;

  // An operator of the graph, with this term as its first input.
  Term Apply(const char* name) const;
  Term Apply(const char* name, Term other) const;
  Term Apply(const char* name, double number) const;

  Term Cast(PrecisionType precision) const;
  Term Reshape(std::initializer_list<int64_t> shape) const;
  Term Unsqueeze(int64_t axis) const;
  Term Transpose(std::initializer_list<int64_t> perm) const;
  Term Slice(int64_t axis, int64_t start, int64_t end) const;
  Term Gather(Term indices, int64_t axis = 0) const;
  Term Concat(Term other, int64_t axis = 0) const;
  // Sums over an axis, which is dropped.
  Term Sum(int64_t axis) const;
  // Takes `yes` where this term holds, and else `no`.
  Term Select(Term yes, Term no) const;
  // One number in this term's shape and element type.
  Term Filled(double number) const;

  // In int64: all sizes, and one of them as a vector.
  Term Shape() const;
  Term Size(int64_t axis) const;
  // 0, 1... up to before this one number.
  Term Range() const;
  // The positions in this vector that hold something else than zero.
  Term NonZero() const;

 private:
  Term Node(const char* name, std::initializer_list<ValueId> inputs,
            const Attributes& attributes = {}) const;

  Op* op_;
  ValueId id_;
  PrecisionType precision_;
};

inline Term operator+(Term a, Term b) { return a.Apply("add", b); }
inline Term operator-(Term a, Term b) { return a.Apply("sub", b); }
inline Term operator*(Term a, Term b) { return a.Apply("mul", b); }
inline Term operator/(Term a, Term b) { return a.Apply("div", b); }
inline Term operator+(Term a, double b) { return a.Apply("add", b); }
inline Term operator-(Term a, double b) { return a.Apply("sub", b); }
inline Term operator*(Term a, double b) { return a.Apply("mul", b); }
inline Term operator/(Term a, double b) { return a.Apply("div", b); }

// A constant of the values that the operator lists in an attribute, whose name varies with their
// type.
ValueId ListedValues(Op& op, PrecisionType precision, const DDim& dims);

}  // namespace lite::paddle
