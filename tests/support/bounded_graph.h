#pragma once

// A graph that is evaluated as it is built, and knows for each element of each value how far
// rounding could move it. A result that lies further off differs "beyond rounding".
//
// The bound is a running error analysis of the graph as written. Each operator may be off by a few
// units in the last place of its own result, or for a sum of its terms, and passes on what the
// errors of its inputs can do to it. So x - mean may be off in its own last places, but not in
// those of the mean. Further:
//  - A value that only correctly rounded operators lead to has one right result. A step function,
//    such as floor or a comparison, must see just that, and so must the subtraction of a large
//    constant.
//  - An infinity or a NaN must stay what it is.
//  - An element is free once the graph as written overflows, or has lost all its digits, as in a
//    division by what may be zero. Numbers below the least normal float may count as zero.

#include <gtest/gtest.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "lite/graph/graph.h"

namespace lite::test {

class BoundedGraph {
 public:
  ValueId AddInput(const Tensor& values, const DDim& declared);
  ValueId AddConstant(const Tensor& values);
  ValueId Add(std::string_view op, const std::vector<ValueId>& inputs,
              const Attributes& attributes = {});

  const Graph& graph() const { return graph_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  Tensor value(ValueId id) const { return values_[id].value; }

  // Whether `actual` is within rounding of `expected`, which a run without passes gave for `id`.
  testing::AssertionResult Allows(ValueId id, const Tensor& actual, const Tensor& expected) const;
  // How many elements of the value are held to within a thousandth of themselves.
  int64_t CountTight(ValueId id) const;

  struct Bounded {
    Tensor value;
    Tensor error;  // float64; infinite for an element that is free.
    bool has_one_right_result = true;
  };

 private:
  Graph graph_;
  std::vector<Tensor> inputs_;
  std::vector<Bounded> values_;  // By ValueId.
};

}  // namespace lite::test
