#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lite/graph/graph.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite {

// The graph in the .oar format. No pass runs when that is loaded, so give it the result of
// LoadPortableGraph. Equal graphs give equal bytes.
std::vector<std::byte> SerializeOar(const Graph& graph);

// Writes the same bytes to a file, whole or not at all: after a failure, `path` is as it was.
// It refuses to replace an ONNX or Paddle file, or its weights, that this process has loaded.
void SaveOar(const Graph& graph, const std::string& path);

}  // namespace lite

LITE_EXPORT_END
