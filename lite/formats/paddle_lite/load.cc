#include "lite/formats/paddle_lite/load.h"

#include <algorithm>

#include "lite/formats/oar/header.h"
#include "lite/formats/paddle/importer.h"
#include "lite/formats/paddle_lite/declarations.h"
#include "lite/formats/paddle_lite/reader.h"
#include "lite/formats/paddle_lite/unfuse.h"

namespace lite::nb {
namespace {

// A small version of 16 bits, then the converter's release as text, which may be empty.
bool HasHeader(std::string_view bytes) {
  if (bytes.size() < 6 || bytes[1] != 0 || static_cast<uint8_t>(bytes[0]) > 7) return false;
  const auto is_text = [](char c) { return c > ' ' && c <= '~'; };
  return bytes[0] != 0 || std::ranges::all_of(bytes.substr(2, 4), is_text);
}

}  // namespace

bool LooksLikeNb(std::string_view path, std::string_view bytes) {
  return path.ends_with(".nb") || HasHeader(bytes);
}

Graph LoadNb(std::string_view path, const SharedBytes& file, const Limits& limits) {
  // Only a folder leads here with such a file.
  LITE_ENSURE(!oar::HasMagic(file.text()), "\"", path,
              "\" has Oarlock's own format; give that file rather than its folder");
  // Such a pair begins with a count of 64 bits.
  const bool is_of_a_pair = (path.ends_with("__model__.nb") || path.ends_with("param.nb")) &&
                            file.text().find_first_not_of('\0', 2) >= 8;
  LITE_SUPPORTS(!is_of_a_pair,
                "__model__.nb and param.nb are from Paddle-Lite 2.2 or older, and only its later "
                "single file is supported; give the Paddle model that they were made from");
  paddle::Program program;
  paddle::Weights weights;
  ReadNb(file, limits, program, weights);
  Declarations declarations(program, weights);
  Unfuse(program, weights);
  paddle::CheckImportable(program, limits);
  return paddle::Import(program, weights,
                        [&](const paddle::Operation& operation, paddle::Scope& scope) {
                          declarations.Renew(operation, scope);
                        });
}

}  // namespace lite::nb
