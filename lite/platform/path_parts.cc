// The functions of paths.h that are the same on every system.

#include <algorithm>

#include "lite/core/error.h"
#include "lite/platform/paths.h"

namespace lite {

std::string FolderOf(const std::string& path) {
  const size_t separator = path.find_last_of(kPathSeparators);
  return separator == std::string::npos ? "./" : path.substr(0, separator + 1);
}

bool LeadsOutOfFolder(std::string_view name) {
  std::string path = StrCat("/", name, "/");
#ifdef _WIN32
  if (path.find(':') != std::string::npos) return true;  // It names a drive, or a stream.
  std::ranges::replace(path, '\\', '/');
#endif
  return (!name.empty() && path[1] == '/') || path.find('\0') != std::string::npos ||
         path.find("/../") != std::string::npos;
}

bool IsInside(const std::string& real_path, const std::string& folder) {
  if (!IsFolder(folder)) return false;
  const std::string real_folder = RealPath(folder);
  return real_path.starts_with(real_folder.ends_with('/') ? real_folder : real_folder + "/");
}

}  // namespace lite
