// Finds a Paddle model's files, and says what is wrong with those that are easily taken for one.

#include <algorithm>
#include <fstream>

#include "lite/formats/format.h"
#include "lite/formats/paddle/importer.h"
#include "lite/formats/paddle_lite/load.h"
#include "lite/platform/paths.h"
#include "lite/platform/standard_path.h"

namespace lite::paddle {
namespace {

// Empty, or with a separator at the end.
std::string FolderPrefix(const std::string& path) {
  return path.substr(0, path.find_last_of(kPathSeparators) + 1);
}

std::string WithoutExtension(const std::string& path) {
  const size_t dot = path.rfind('.');
  return dot < FolderPrefix(path).size() ? path : path.substr(0, dot);
}

// Field 1 of some length, which begins with the block's index 0 and its parent.
bool LooksLikeProgramDesc(std::string_view bytes) {
  if (!bytes.starts_with('\x0a')) return false;
  size_t at = 1;
  while (at < bytes.size() && static_cast<uint8_t>(bytes[at]) >= 0x80) ++at;
  return at < bytes.size() && bytes.substr(at + 1).starts_with({"\x08\x00\x10", 3});
}

bool LooksLikeJson(std::string_view bytes) {
  const size_t first = bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return first != std::string_view::npos && bytes[first] == '{' && !LooksLikeProgramDesc(bytes);
}

bool IsWeightsName(std::string_view path) {
  return path.ends_with(".pdiparams") || path.ends_with("__params__");
}

bool BeginsLikePir(const std::string& path) {
  constexpr std::string_view kBeginning = R"({"base_code")";
  std::string text(kBeginning.size(), ' ');
  std::ifstream(ToStandardPath(path)).read(text.data(), std::ssize(text));
  return text == kBeginning;
}

// The names of the programs in a folder or, if it has none, of what will get a better message than
// that.
Strings ProgramsIn(const std::string& folder) {
  Strings programs;
  Strings weightless;
  Strings converted;
  Strings mistakes;
  for (const std::string& name : NamesInFolder(folder)) {
    const std::string stem = folder + "/" + WithoutExtension(name);
    // Hidden files include the "._inference.pdmodel" that archives made on a Mac carry.
    if (name.starts_with('.') || !IsRegularFile(folder + "/" + name)) continue;
    if (name.ends_with(".json")) {
      // Settings are JSON too, and Paddle 3 may write both forms of one program.
      const bool usual = name == "inference.json" || name == "model.json";
      if (!IsRegularFile(stem + ".pdmodel") && (usual || IsRegularFile(stem + ".pdiparams"))) {
        programs.push_back(name);
      } else if (BeginsLikePir(stem + ".json")) {
        weightless.push_back(name);
      }
    } else if (name.ends_with(".pdmodel") || name == "__model__" || name == "model") {
      programs.push_back(name);
    } else if (name.ends_with(".nb")) {
      if (name != "param.nb") converted.push_back(name);
    } else if (name.ends_with(".pdparams") || IsWeightsName(name)) {
      mistakes.assign(1, name);
    }
  }
  if (programs.empty()) programs = weightless;
  if (programs.empty()) programs = converted;
  std::ranges::sort(programs);
  return programs.empty() ? mistakes : programs;
}

void RefuseLookalikes(std::string_view path) {
  LITE_ENSURE(!path.ends_with(".pdparams"),
              "a .pdparams file is a training checkpoint, with no program; export the model with "
              "paddle.jit.save");
  LITE_ENSURE(!IsWeightsName(path), "\"", path,
              "\" holds only weights; give the .pdmodel or .json program that belongs beside it");
}

Weights FindWeights(const Program& program, const ModelSource& source, const std::string& path) {
  if (!source.param_path.empty()) {
    return ReadCombinedWeights(program, source.Open(source.param_path));
  }
  if (!source.params.bytes.empty()) return ReadCombinedWeights(program, source.params);
  Strings names;
  for (const auto& [name, variable] : program.variables) {
    if (variable.is_weight) names.push_back(name);
  }
  if (names.empty()) return {};
  LITE_ENSURE(!path.empty(), "the program's ", names.size(),
              " weights are missing; pass the .pdiparams bytes with it");

  const std::string folder = FolderPrefix(path);
  const std::string usual = WithoutExtension(path) + ".pdiparams";
  for (const std::string& file : {usual, folder + "__params__", folder + "params"}) {
    if (IsRegularFile(file)) return ReadCombinedWeights(program, source.Open(file));
  }
  if (std::ranges::none_of(names,
                           [&](const std::string& name) { return IsRegularFile(folder + name); })) {
    LITE_THROW(kIo, "the program's ", names.size(), " weights are missing; put them in \"", usual,
               "\", or each in a file of its own name, such as \"", folder, names[0], "\"");
  }
  return ReadSeparateWeights(program, folder, source);
}

int RecognizePaddle(const ModelSource& source) {
  if (source.is_folder) return ProgramsIn(source.path).empty() ? 0 : 2;
  const std::string_view bytes = source.model.text();
  if (LooksLikeProgramDesc(bytes)) return 3;
  for (const char* ending : {".pdmodel", "__model__", ".json", ".nb", ".pdparams"}) {
    if (source.path.ends_with(ending)) return 2;
  }
  if (IsWeightsName(source.path)) return 2;
  return LooksLikeJson(bytes) || nb::LooksLikeNb(source.path, bytes) ? 1 : 0;
}

Graph LoadPaddle(const ModelSource& source) {
  std::string path = source.path;
  SharedBytes file = source.model;
  if (source.is_folder) {
    const Strings programs = ProgramsIn(path);
    LITE_ENSURE(programs.size() == 1, "the folder holds ", programs.size(), " Paddle programs, ",
                programs, "; give the file of one");
    path += (path.ends_with('/') ? "" : "/") + programs[0];
    file = source.Open(path);
  }
  const std::string_view bytes = file.text();
  RefuseLookalikes(path);
  if (nb::LooksLikeNb(path, bytes) && !LooksLikeProgramDesc(bytes)) {
    return nb::LoadNb(path, file, source.limits);
  }
  const bool json =
      LooksLikeJson(bytes) || (path.ends_with(".json") && !LooksLikeProgramDesc(bytes));
  const Program program =
      json ? ReadPir(file.bytes, source.limits) : ReadProgramDesc(file.bytes, source.limits);
  CheckImportable(program, source.limits);
  return Import(program, FindWeights(program, source, path));
}

[[maybe_unused]] const bool paddle_registered =
    RegisterModelFormat({"paddle", &RecognizePaddle, &LoadPaddle});

}  // namespace
}  // namespace lite::paddle
