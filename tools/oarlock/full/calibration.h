#pragma once

// Watching a graph's values over sample inputs.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/graph/graph.h"

namespace lite::cli {

class Samples {
 public:
  // Each file of the folder is a sample; or each subfolder is, with a file for each input, named
  // after it or in its order. None is an error.
  explicit Samples(const std::string& folder);

  size_t size() const { return files_.size(); }
  // Runs one sample, and shows on standard error how far `task` has got.
  void Run(size_t index, Predictor& predictor, std::string_view task) const;

 private:
  std::vector<std::vector<std::string>> files_;
};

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
                                  const Samples& samples, const Config& config);

}  // namespace lite::cli
