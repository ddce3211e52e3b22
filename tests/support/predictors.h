#pragma once

// For tests that keep a predictor over several runs, or look at what it picked.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/runtime/report.h"
#include "tests/support/support.h"

namespace lite::test {

Config ConfigOf(const Graph& graph, int threads = 1);
// Host kernels only, and no passes.
Config ReferenceConfigOf(const Graph& graph);

// A graph of one node, which reads the float input "x" and then the constants.
Graph OneNode(std::string_view op, const std::vector<Tensor>& constants = {},
              const Attributes& attributes = {});

// Appends a 2-D convolution that keeps the size. Its seeded weights keep the magnitude too.
ValueId AddConv(Graph& graph, ValueId x, int64_t channels, int64_t filters, int64_t size = 3,
                int64_t group = 1);

// Runs on `inputs`, and returns copies of the outputs.
std::vector<Tensor> Feed(Predictor& predictor, const std::vector<Tensor>& inputs);

// Whether the predictor gives the reference's outputs, within `tolerance` of the largest of each.
testing::AssertionResult MatchesReference(Predictor& predictor, const Graph& graph,
                                          const std::vector<Tensor>& inputs,
                                          double tolerance = 1e-4);

std::vector<StepReport> StepsOf(const Predictor& predictor, std::string_view op);

// The code of the lite::Error that `action` throws. The test fails if it throws none.
ErrorCode CodeOf(FunctionRef<void()> action);

// The values for Config::set_isa that this CPU runs, one for each build of the vector code.
std::vector<std::string> VectorIsas();

}  // namespace lite::test
