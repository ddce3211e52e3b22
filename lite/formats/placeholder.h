#pragma once

#include <string_view>

#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite {

// A download that went wrong often leaves a Git LFS pointer or a web page under the file's name.
// If `bytes` are one, this is an error that says so, and names `path` unless that is empty.
void RefusePlaceholder(std::string_view bytes, std::string_view path);

}  // namespace lite

LITE_EXPORT_END
