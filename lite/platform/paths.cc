#include "lite/platform/paths.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "lite/core/error.h"

namespace lite {

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::vector<std::string> LinkChain(const std::string& path) {
  constexpr size_t kMaxLinks = 40;  // Linux follows no more.
  std::vector<std::string> chain = {path};
  std::array<char, PATH_MAX> text{};
  while (chain.size() <= kMaxLinks) {
    const ssize_t size = readlink(chain.back().c_str(), text.data(), text.size());
    if (size <= 0) break;
    const std::string next(text.data(), size);
    chain.push_back(next.starts_with('/') ? next : FolderOf(chain.back()) + next);
  }
  return chain;
}

std::string RealPath(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) {
    LITE_THROW(kIo, "cannot open \"", path, "\": ", std::string_view(std::strerror(errno)));
  }
  return resolved.data();
}

bool IsInside(const std::string& real_path, const std::string& folder) {
  if (access(folder.c_str(), F_OK) != 0) return false;
  const std::string real_folder = RealPath(folder);
  return real_path.starts_with(real_folder == "/" ? real_folder : real_folder + "/");
}

}  // namespace lite
