#pragma once

// Paddle-Lite's .nb files. One holds a Paddle program that was fused and given kernels for one
// target. `reader` parses it, `unfuse` turns it back into Paddle's own operators, and Paddle's
// importer does the rest, with `declarations` to tell it the types and ranks.

#include <string_view>

#include "lite/core/limits.h"
#include "lite/graph/graph.h"
#include "lite/platform/file.h"

namespace lite::nb {

// By the name or by the first bytes. The format has no magic number.
bool LooksLikeNb(std::string_view path, std::string_view bytes);

Graph LoadNb(std::string_view path, const SharedBytes& file, const Limits& limits);

}  // namespace lite::nb
