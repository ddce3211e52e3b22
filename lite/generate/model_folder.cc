#include "lite/generate/model_folder.h"

#include <filesystem>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string_view>
#include <system_error>

#include "lite/core/error.h"
#include "lite/core/tailoring.h"
#include "lite/platform/file.h"
#include "lite/platform/paths.h"
#include "lite/platform/standard_path.h"

namespace lite::generate {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::string_view kMerged = "decoder_model_merged";
constexpr std::string_view kWithPast = "decoder_with_past_model";
constexpr std::string_view kWithoutPast = "decoder_model";

bool IsFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

// An empty object if there is no such file.
Json ReadSettings(const fs::path& path, const Limits& limits) {
  if (!IsFile(path)) return Json::object();
  const SharedBytes file = ReadFile(FromStandardPath(path), limits);
  // Python writes Infinity and NaN, which are not JSON. No setting that is read here holds one.
  std::string text(file.text());
  for (const std::string_view word : {"Infinity", "NaN"}) {
    for (size_t at = 0; (at = text.find(word, at)) != std::string::npos;) {
      text.replace(at, word.size(), word.size(), ' ')[at] = '0';
    }
  }
  Json settings = Json::parse(text, nullptr, false);
  LITE_ENSURE(settings.is_object(), FromStandardPath(path), " does not hold a JSON object");
  return settings;
}

// Null where the path leads nowhere.
const Json* Lookup(const Json& settings, std::initializer_list<const char*> path) {
  const Json* at = &settings;
  for (const char* key : path) {
    if (!at->is_object() || !at->contains(key)) return nullptr;
    at = &(*at)[key];
  }
  return at;
}

// The numbers in the first of these that is a number or a list of them.
std::vector<int64_t> FirstNumbers(std::initializer_list<const Json*> settings) {
  std::vector<int64_t> numbers;
  for (const Json* setting : settings) {
    if (setting == nullptr || setting->is_object() || !numbers.empty()) continue;
    for (const Json& item : *setting) {
      if (item.is_number_integer()) numbers.push_back(item.get<int64_t>());
    }
  }
  return numbers;
}

std::string FindDecoder(const fs::path& folder, const Json& builder) {
  std::vector<std::string> stems = {std::string(kMerged), std::string(kWithPast), "model",
                                    std::string(kWithoutPast)};
  if (const Json* name = Lookup(builder, {"model", "decoder", "filename"});
      name && name->is_string()) {
    stems.insert(stems.begin(), FromStandardPath(ToStandardPath(name->get<std::string>()).stem()));
  }
  for (const fs::path& place : {folder, folder / "onnx"}) {
    for (const std::string& stem : stems) {
      const std::string start = FromStandardPath(place / ToStandardPath(stem));
      if (OARLOCK_KEEPS_MAPPINGS && IsRegularFile(start + ".onnx")) return start + ".onnx";
      if (IsRegularFile(start + ".oar")) return start + ".oar";
    }
  }
  LITE_THROW(kIo, FromStandardPath(folder), " holds no decoder: none of ", stems,
             " as .onnx or .oar. Name the decoder's file instead");
}

// The file beside `decoder` whose name has `part` in place of the decoder's kind. So an ending such
// as _quantized.onnx stays.
std::string Sibling(const fs::path& decoder, std::string_view part) {
  std::string name = FromStandardPath(decoder.filename());
  for (const std::string_view kind : {kMerged, kWithPast, kWithoutPast}) {
    if (!name.starts_with(kind)) continue;
    const fs::path sibling =
        decoder.parent_path() / ToStandardPath(name.replace(0, kind.size(), part));
    return IsFile(sibling) ? FromStandardPath(sibling) : "";
  }
  return "";
}

}  // namespace

ModelFolder::ModelFolder(const std::string& path, const Limits& limits) {
  if (path.empty()) return;
  std::error_code error;
  const bool is_folder = IsFolder(path);
  const fs::path given = ToStandardPath(path);
  fs::path folder = is_folder ? given : given.parent_path();
  // However the path is spelt, this ends with the folder's own name.
  const fs::path named = fs::absolute(folder / ".", error).lexically_normal().parent_path();
  if (named.filename() == "onnx" && !IsFile(folder / "config.json") &&
      !IsFile(folder / "genai_config.json")) {
    folder = named.parent_path();
  }
  const Json builder = ReadSettings(folder / "genai_config.json", limits);
  const Json generation = ReadSettings(folder / "generation_config.json", limits);
  const Json model = ReadSettings(folder / "config.json", limits);

  decoder = is_folder ? FindDecoder(given, builder) : path;
  const fs::path file = ToStandardPath(decoder);
  encoder = Sibling(file, "encoder_model");
  decoder_has_twin = FromStandardPath(file.filename()).starts_with(kWithPast);
  if (decoder_has_twin) first_decoder = Sibling(file, kWithoutPast);

  stop_tokens =
      FirstNumbers({Lookup(builder, {"model", "eos_token_id"}),
                    Lookup(generation, {"eos_token_id"}), Lookup(model, {"eos_token_id"})});
  const std::vector<int64_t> start = FirstNumbers(
      {Lookup(generation, {"decoder_start_token_id"}), Lookup(model, {"decoder_start_token_id"})});
  if (!start.empty()) start_token = start[0];
  const std::vector<int64_t> context = FirstNumbers(
      {Lookup(builder, {"model", "context_length"}), Lookup(model, {"max_target_positions"}),
       Lookup(model, {"max_position_embeddings"}), Lookup(model, {"n_positions"})});
  if (!context.empty() && context[0] > 0) context_length = context[0];
  const std::vector<int64_t> source =
      FirstNumbers({Lookup(model, {"max_encoder_position_embeddings"}),
                    Lookup(model, {"max_source_positions"})});
  if (!source.empty() && source[0] > 0) encoder_context_length = source[0];
}

}  // namespace lite::generate
