#pragma once

#include <string>

#include "lite/platform/export.h"

LITE_EXPORT_BEGIN

namespace lite {

// Loads a library made by oarlock_add_plugin, for the rest of the process. Loading one twice is
// harmless. One built for another version of Oarlock, or with a faulty registration, is an error.
void LoadPlugin(const std::string& path);

}  // namespace lite

LITE_EXPORT_END
