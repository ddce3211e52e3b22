#include "lite/api/plugin.h"

#include <string_view>

#include "lite/api/guard.h"
#include "lite/core/error.h"
#include "lite/core/registry.h"
#include "lite/core/version.h"
#include "lite/platform/file.h"
#include "lite/platform/shared_library.h"

namespace lite {
namespace {

// oarlock_add_plugin puts "oarlock-plugin-version=X.Y.Z" into the library. It is read from the
// file, because loading it would already run registrations that were compiled for other structures.
void CheckVersionStamp(const std::string& path) {
  const SharedBytes file = ReadFile(path);
  const std::string_view text = file.text();
  const std::string_view label = "oarlock-plugin-version=";
  for (size_t at = text.find(label); at != std::string_view::npos; at = text.find(label, at + 1)) {
    std::string_view version = text.substr(at + label.size(), 32);
    version = version.substr(0, version.find_first_not_of("0123456789."));
    if (version.empty()) continue;
    LITE_SUPPORTS(version == Version(), "it was built for Oarlock ", version, ", but this is ",
                  Version(), "; rebuild it against this version");
    return;
  }
  LITE_THROW(kInvalid, "it is not an Oarlock plugin; build it with oarlock_add_plugin");
}

void Load(const std::string& path) {
  try {
    CheckVersionStamp(path);
    const auto library =
        reinterpret_cast<const void* (*)()>(os::LoadSymbol(path, "OarlockPluginLibrary"));
    LITE_SUPPORTS(library != nullptr && library() == Version().data(),
                  "it registered with another copy of Oarlock. Link this program to the shared "
                  "library, or compile the plugin's sources into it");
    registry::Validate();
  } catch (const Error& error) {
    throw error.In(StrCat("plugin ", path));
  }
}

}  // namespace

void LoadPlugin(const std::string& path) {
  Guarded([&] { Load(path); });
}

}  // namespace lite
