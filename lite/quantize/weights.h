#pragma once

// Rounding float32 weights to 8 and 4 bits.

#include <cstdint>
#include <string>

#include "lite/graph/graph.h"
#include "lite/graph/optimize.h"

namespace lite::quantizer {

// Smaller tables and weights would save little.
inline constexpr int64_t kLeastStored = 1024;

// The largest float16. What is larger is no weight, but stands for infinity, as in a mask.
inline constexpr float kLargestWeight = 65504;

// Null unless the value is a float32 constant with elements, all finite.
const Tensor* FiniteFloats(const Graph& graph, ValueId id);

// Null unless FiniteFloats has it and it looks learned. Training leaves a model able to bear errors
// in its weights, but not in a table that a formula gave, such as a mask or a Fourier basis.
const Tensor* LearnedFloats(const Graph& graph, ValueId id);

// Widens and fuses an optimised float16 graph, whose weights would else not be found.
void ComputeInFloat32(Graph& graph, const PassOptions& options);

struct Int8Weights {
  Tensor steps;
  Tensor scales;
};

// With one scale for each index of `axis`, or for -1 one for all.
Int8Weights ToInt8(const Tensor& weights, int axis, bool is_conv = false);

// Adds the weights under a dequantize node, and returns its result.
ValueId AddDequantized(Graph& graph, const Int8Weights& weights, int axis, const std::string& name);

// Makes low-bit operators of the products and tables with large weights. Optimise the graph after
// it.
void RoundToFourBits(Graph& graph);

}  // namespace lite::quantizer
