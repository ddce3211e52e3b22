#pragma once

// Watching a graph's values over sample inputs.

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/graph/graph.h"
#include "lite/quantize/quantize.h"

namespace lite::quantizer {

// Feeds and runs one sample. An error names it.
void RunSample(const CalibrationSamples& samples, size_t index, Predictor& predictor,
               std::string_view task);

// A predictor whose outputs are `values`.
std::shared_ptr<Predictor> Watch(Graph graph, const std::vector<ValueId>& values, Config config);

struct Statistics {
  // The interval whose 256 steps lose least of the value. It holds zero.
  float low = 0;
  float high = 0;
  // The mean at each index of axis 1, and of the last axis. Empty if that size varies.
  std::vector<double> channel_means;
  std::vector<double> column_means;
};

std::vector<Statistics> Calibrate(const Graph& graph, const std::vector<ValueId>& values,
                                  const CalibrationSamples& samples, const Config& config);

}  // namespace lite::quantizer
