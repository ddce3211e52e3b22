#pragma once

// What the stand-in for ONNX Runtime needs beyond a predictor: to look into a model's file, to load
// an edited copy of it, and to describe outputs that the file leaves open.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/graph/graph.h"

namespace lite::python {

// Every value of one field of a protobuf message: integers, or where strings and messages begin
// and end.
std::vector<int64_t> NumbersOfField(std::span<const std::byte> message, uint32_t field);
std::vector<std::pair<size_t, size_t>> SpansOfField(std::span<const std::byte> message,
                                                    uint32_t field);

// Imports the bytes as if they were the file at `path`, beside which any external data lies.
Graph ImportEditedOnnx(std::span<const std::byte> model, const std::string& path,
                       const Limits& limits);

// The outputs as far as the shape rules know them. A size that is an input's has that one's name.
std::vector<TensorInfo> InferOutputs(const Predictor& predictor);

}  // namespace lite::python
