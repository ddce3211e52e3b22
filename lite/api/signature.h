#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lite/api/predictor.h"

namespace lite {

// What a model takes and gives: as it declares them, narrowed by the config's shape ranges.
struct Signature {
  Signature(const Graph& graph, const std::map<std::string, ShapeRange>& stated_ranges);

  // An error, which says what was expected, unless the input may have this type, shape and LoD.
  void CheckInput(size_t index, const Tensor& tensor) const;

  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  // For each input: its stated range, or its one shape, or nothing.
  std::vector<std::optional<ShapeRange>> ranges;
  bool has_stated_ranges = false;
  PaddingReport padding;
};

std::vector<std::string> NamesOf(const std::vector<TensorInfo>& tensors);
size_t IndexOf(const std::vector<TensorInfo>& tensors, std::string_view name, const char* side);

}  // namespace lite
