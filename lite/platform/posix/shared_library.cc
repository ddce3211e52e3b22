#include "lite/platform/shared_library.h"

#include <dlfcn.h>

#include <string_view>

#include "lite/core/error.h"

namespace lite::os {

void* LoadSymbol(const std::string& path, const char* name) {
  // Without a slash, dlopen would search the library path.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) LITE_THROW(kIo, std::string_view(dlerror()));
  return dlsym(library, name);
}

}  // namespace lite::os
