#pragma once

// Running an operator or a small graph, and judging the result:
//
//   EXPECT_TRUE(Near(RunOp("relu", {F32({3}, {-1, 0, 2})}), F32({3}, {0, 0, 2})));
//   EXPECT_TRUE(Throws([] { RunOp("softmax", {Iota({2})}, {{"axis", 5}}); }, "axis 5"));

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lite/core/function_ref.h"
#include "lite/graph/graph.h"

namespace lite::test {

Tensor F32(const DDim& dims, const std::vector<float>& values);
Tensor I64(const DDim& dims, const std::vector<int64_t>& values);
// Any element type, bool and float16 included.
Tensor Typed(PrecisionType precision, const DDim& dims, const std::vector<double>& values);
// first, first + 1, ... as floats.
Tensor Iota(const DDim& dims, float first = 0);
// Floats in [-1, 1).
Tensor Random(const DDim& dims, uint32_t seed = 1);
Tensor WithLod(const Tensor& tensor, const std::vector<LoD::Level>& offsets);
// RunOp makes it a constant of the graph, like weights.
Tensor Constant(const Tensor& tensor);
// An optional input that is left out.
inline Tensor Absent() { return {}; }

struct RunOptions {
  std::vector<TargetType> targets = {};  // Empty for all that this machine has.
  int threads = 1;
  bool optimize = true;
};

std::vector<Tensor> RunGraph(const Graph& graph, const std::vector<Tensor>& inputs,
                             const RunOptions& options = {});

// The host kernel's outputs. Every other target of this machine runs too, and the test fails if one
// gives another result.
std::vector<Tensor> RunMulti(std::string_view op, const std::vector<Tensor>& inputs, size_t outputs,
                             const Attributes& attributes = {});
Tensor RunOp(std::string_view op, const std::vector<Tensor>& inputs,
             const Attributes& attributes = {});

// Type, shape and LoD must be the same. A real may be off by `tolerance` * (1 + |expected|).
testing::AssertionResult Near(const Tensor& actual, const Tensor& expected,
                              double tolerance = 1e-5);
testing::AssertionResult Same(const Tensor& actual, const Tensor& expected);

// Whether `action` throws a lite::Error whose message holds `text`.
testing::AssertionResult Throws(FunctionRef<void()> action, std::string_view text);

}  // namespace lite::test
