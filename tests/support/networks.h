#pragma once

// Networks that put many parts of the runtime to work at once.

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/graph/graph.h"

namespace lite::test {

// A residual block, a concat and a split, then a classifier that computes its own shape. It reads
// "x", of shape [N, 3, H, W].
Graph SmallNetwork();

// SmallNetwork beside layers over sequences, a gather, outputs that depend on data, and a loop
// round a branch with weights of its own.
Graph MixedNetwork();

struct MixedCase {
  std::vector<Tensor> inputs;
  const char* error = nullptr;  // Part of the message, if the inputs are invalid.
  std::vector<Tensor> outputs;  // Or else, those of the host kernels without passes.
};

// Each has shapes, a LoD and a count of turns of its own. Four in ten are invalid, and are found
// out at four different stages of a run.
std::vector<MixedCase> MixedCases(uint32_t count);

// Whether a predictor of MixedNetwork gives the case's outputs, or its error.
testing::AssertionResult Handles(Predictor& predictor, const MixedCase& given);

}  // namespace lite::test
