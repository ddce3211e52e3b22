#pragma once

// Linux's control groups, through which a container limits its processes.

#include <array>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "lite/core/error.h"

namespace lite {

// The start of a file of the kernel's, which states no size. Empty if there is no such file.
inline std::string ReadSystemFile(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), &std::fclose);
  std::array<char, 8192> text{};
  return {text.data(), file != nullptr ? std::fread(text.data(), 1, text.size(), file.get()) : 0};
}

// Calls visit(folder, version_1) for the process's group and those above it: in version 2, and
// under `controllers` in version 1. `root` is the folder that holds /proc and /sys. A container may
// see only its own group, at the top of the mount, under the host's path: walking up finds that
// too.
template <class Visit>
void ForControlGroups(const std::string& root, std::string_view controllers, const Visit& visit) {
  // It has lines of the form ID:CONTROLLERS:PATH.
  const std::string groups = StrCat("\n", ReadSystemFile(root + "/proc/self/cgroup"));
  for (const bool version_1 : {true, false}) {
    const std::string start = version_1 ? StrCat(":", controllers, ":") : "\n0::";
    const size_t at = groups.find(start);
    if (at == std::string::npos) continue;
    std::string_view group = std::string_view(groups).substr(at + start.size());
    for (size_t end = group.find('\n'); end != std::string_view::npos; end = group.rfind('/')) {
      group = group.substr(0, end);
      visit(StrCat(root, "/sys/fs/cgroup/", version_1 ? controllers : "", group), version_1);
    }
  }
}

}  // namespace lite
