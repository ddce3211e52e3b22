#include "lite/platform/paths.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include "lite/core/error.h"

namespace lite {

bool IsFolder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

bool IsRegularFile(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::vector<std::string> NamesInFolder(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), &closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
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

}  // namespace lite
