#include "lite/platform/shared_library.h"

#include <system_error>

#include "lite/core/error.h"
#include "lite/platform/windows/win32.h"

namespace lite::os {

void* LoadSymbol(const std::string& path, const char* name) {
  std::wstring file = NativePath(path);
  // Or Windows would add ".dll", and load another file.
  if (file.find(L'.', file.rfind(L'\\')) == std::wstring::npos) file += L'.';
  // The DLLs that it needs are looked for beside it, and never in the working folder.
  HMODULE library = LoadLibraryExW(
      file.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (library == nullptr) {
    LITE_THROW(kIo, std::system_category().message(static_cast<int>(GetLastError())));
  }
  return reinterpret_cast<void*>(GetProcAddress(library, name));
}

}  // namespace lite::os
