#include "lite/formats/format.h"

#include <vector>

#include "lite/core/names.h"
#include "lite/formats/oar/header.h"
#include "lite/formats/placeholder.h"
#include "lite/platform/paths.h"
#include "lite/platform/protected_files.h"

namespace lite {
namespace {

#ifdef OARLOCK_TAILOR_HEADER
constexpr const char* kHint =
    ". Convert it with the full runtime's `oarlock opt`, or add it to `tools/build.sh --tailor=`";
#else
constexpr const char* kHint = "";
#endif

std::vector<ModelFormat>& Formats() {
  static std::vector<ModelFormat> formats;
  return formats;
}

}  // namespace

bool RegisterModelFormat(const ModelFormat& format) {
  Formats().push_back(format);
  return true;
}

SharedBytes ModelSource::Open(const std::string& file) const {
  SharedBytes bytes = map_files ? MapFile(file, limits) : ReadFile(file, limits);
  RefusePlaceholder(bytes.text(), file);
#ifndef OARLOCK_TAILOR_HEADER
  // An application may replace a .oar file with a newer one, but nothing can restore its source.
  if (!oar::HasMagic(bytes.text())) ProtectFile(file);
#endif
  return bytes;
}

ModelSource OpenModel(const std::string& path, const Limits& limits, bool map_files) {
  ModelSource source;
  source.path = path;
  source.limits = limits;
  source.map_files = map_files;
  source.is_folder = IsFolder(path);
  if (!source.is_folder) source.model = source.Open(path);
  return source;
}

ModelFormat FormatOf(const ModelSource& source) {
  LITE_ENSURE(source.is_folder || !source.model.bytes.empty(), "the model is empty");
  const ModelFormat* best = nullptr;
  int best_score = 0;
  std::vector<std::string_view> names;
  for (const ModelFormat& format : Formats()) {
    names.push_back(format.name);
    if (const int score = format.recognize(source); score > best_score) {
      best = &format;
      best_score = score;
    }
  }
  LITE_ENSURE(best != nullptr, source.is_folder ? "the folder holds no" : "this is not a",
              " model in a format that this build reads: ", ListNames(names), kHint);
  return *best;
}

}  // namespace lite
