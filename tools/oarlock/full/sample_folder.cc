#include "tools/oarlock/full/sample_folder.h"

#include <algorithm>
#include <filesystem>

#include "lite/platform/standard_path.h"
#include "tools/oarlock/inputs.h"
#include "tools/oarlock/text.h"

namespace lite::cli {
namespace {

Strings ListFolder(const std::string& folder) {
  std::error_code error;
  Strings paths;
  for (const auto& entry : std::filesystem::directory_iterator(ToStandardPath(folder), error)) {
    if (FromStandardPath(entry.path().filename()).starts_with('.')) continue;
    paths.push_back(FromStandardPath(entry.path()));
  }
  if (error) LITE_THROW(kIo, "cannot list ", folder, ": ", error.message());
  std::ranges::sort(paths);
  return paths;
}

void FeedSampleFiles(Predictor& predictor, Strings files) {
  const Strings names = predictor.GetInputNames();
  for (std::string& file : files) {
    const std::string stem = FromStandardPath(ToStandardPath(file).stem());
    if (std::ranges::count(names, stem) != 0) file = StrCat(stem, "=", file);
  }
  FeedFiles(predictor, files);
}

}  // namespace

CalibrationSamples SamplesIn(const std::string& folder) {
  std::vector<Strings> files;
  for (const std::string& path : ListFolder(folder)) {
    files.push_back(std::filesystem::is_directory(ToStandardPath(path)) ? ListFolder(path)
                                                                        : Strings{path});
  }
  LITE_ENSURE(!files.empty(), "the calibration folder ", folder,
              " is empty; put sample inputs in it");
  const size_t count = files.size();
  const auto show_quarters = [count](std::string_view task, size_t done) {
    if (done * 4 / count != (done - 1) * 4 / count) {
      Note(StrCat(task, ": ", done, " of ", count, " samples"));
    }
  };
  return {
      .count = count,
      .feed = [files](size_t i, Predictor& predictor) { FeedSampleFiles(predictor, files[i]); },
      .name = [files](size_t i) { return Join(files[i], ", "); },
      .progress = show_quarters,
  };
}

}  // namespace lite::cli
