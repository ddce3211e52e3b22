#pragma once

// Making a float model smaller or faster with 8 and 16 bits. A tailored runtime has none of this.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/graph/graph.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite {

// Real inputs, from which the range of each activation is learnt.
struct CalibrationSamples {
  size_t count = 0;
  // Sets every input of the predictor. It is called three times for each index, and must give the
  // same values each time. What it throws passes through.
  std::function<void(size_t index, Predictor& predictor)> feed;
  // Optional: what errors call a sample beside its number, such as its file.
  std::function<std::string(size_t index)> name = nullptr;
  // Optional: told after each run which task is under way, and how many samples that has done.
  std::function<void(std::string_view task, size_t done)> progress = nullptr;
};

// The root-mean-square distance of a layer's output from float, over that of the float output. It
// includes the errors of earlier layers.
struct LayerError {
  std::string layer;
  double error = 0;
};

struct QuantizedModel {
  Graph graph;                     // For SaveOar or Config::set_graph.
  std::vector<LayerError> errors;  // Over the samples, for each 8-bit product in order.
};

// The config's model, optimised, with 8-bit convolutions and matrix products.
QuantizedModel Quantize(const Config& config, const CalibrationSamples& samples);

// Stores the float32 weights as `type`, kInt8 or kFP16, in the way that loading a .oar file undoes.
// With kInt4, those of matrix products and tables get 4 bits for good, and the others kInt8.
void NarrowWeights(Graph& graph, PrecisionType type);

}  // namespace lite

LITE_EXPORT_END
