#pragma once

#include <string>
#include <string_view>

#include "lite/core/limits.h"
#include "lite/graph/graph.h"
#include "lite/platform/export.h"
#include "lite/platform/file.h"

LITE_KIT_EXPORT_BEGIN

namespace lite {

namespace onnx {
class DeferredWeights;
}

// Where a model is: a file, a folder or memory.
struct ModelSource {
  // Reads or maps one of the model's files.
  SharedBytes Open(const std::string& file) const;

  std::string path;        // Empty for a model in memory.
  std::string param_path;  // Paddle's weights, where the caller names them.
  bool is_folder = false;
  SharedBytes model;   // The file's bytes. Constants may point into them if they have an owner.
  SharedBytes params;  // Paddle's weights, for a model in memory.
  Limits limits;
  bool map_files = false;
  onnx::DeferredWeights* deferred = nullptr;  // Set if `model` has holes for it to fill.
};

// A kind of model file. Formats register themselves, so that a build can leave any out.
struct ModelFormat {
  std::string_view name;
  // How sure the format is that the source is its own: 0 is not at all, 1 a guess from the bytes,
  // 2 a name that is its own, 3 a magic number.
  int (*recognize)(const ModelSource& source);
  // It may spoil the bytes of a file that was read, so a source is loaded once.
  Graph (*load)(const ModelSource& source);
  // The graph has been through the passes already.
  bool optimized = false;
};

bool RegisterModelFormat(const ModelFormat& format);

// Fills in a source for a file or folder.
ModelSource OpenModel(const std::string& path, const Limits& limits = {}, bool map_files = false);

// The format that is surest of the source. None is an error that lists those of this build.
ModelFormat FormatOf(const ModelSource& source);

}  // namespace lite

LITE_EXPORT_END
