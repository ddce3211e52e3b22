#include "lite/platform/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "lite/core/error.h"

namespace lite {
namespace {

// The start of a file of the kernel's, which states no size. Empty if there is no such file.
std::string ReadSystemFile(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), &std::fclose);
  std::array<char, 8192> text{};
  return {text.data(), file != nullptr ? std::fread(text.data(), 1, text.size(), file.get()) : 0};
}

// `groups` has lines of the form ID:CONTROLLERS:PATH. A container may see only its own group, at
// the top of the mount, under the host's path: walking up finds that too.
int64_t LeastLimit(std::string_view groups, std::string_view controllers, const std::string& mount,
                   const char* file) {
  const size_t at = groups.find(controllers);
  if (at == std::string_view::npos) return INT64_MAX;
  std::string_view group = groups.substr(at + controllers.size());
  int64_t least = INT64_MAX;
  for (size_t end = group.find('\n'); end != std::string_view::npos; end = group.rfind('/')) {
    group = group.substr(0, end);
    const std::string text = ReadSystemFile(StrCat(mount, group, file));
    const int64_t limit = std::strtoll(text.c_str(), nullptr, 10);  // 0 for "max".
    if (limit > 0) least = std::min(least, limit);
  }
  return least;
}

}  // namespace

std::shared_ptr<void> AllocatePages(size_t bytes) {
  // Recent Linux puts a mapping on a huge page's boundary if its size is a multiple of one.
  constexpr size_t kHugePage = size_t{2} << 20;
  const auto round_up = [&](size_t unit) { return (bytes + unit - 1) / unit * unit; };
  bytes = round_up(sysconf(_SC_PAGESIZE));
  const size_t mapped = bytes > kHugePage ? round_up(kHugePage) : bytes;
  void* data = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  if (mapped > bytes) munmap(static_cast<std::byte*>(data) + bytes, mapped - bytes);
  madvise(data, bytes, MADV_HUGEPAGE);
#ifdef MADV_POPULATE_WRITE
  // One call costs far less than a fault for each small page. A larger block is mostly huge pages,
  // and may not be used in full.
  constexpr size_t kLargestPopulated = size_t{16} << 20;
  if (bytes <= kLargestPopulated) madvise(data, bytes, MADV_POPULATE_WRITE);
#endif
  return {data, [bytes](void* block) { munmap(block, bytes); }};
}

std::shared_ptr<void> ReservePages(size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, bytes, MADV_NOHUGEPAGE);
  return {data, [bytes](void* block) { munmap(block, bytes); }};
}

int64_t ControlGroupMemory(const std::string& root) {
  const std::string groups = StrCat("\n", ReadSystemFile(root + "/proc/self/cgroup"));
  return std::min(
      LeastLimit(groups, ":memory:", root + "/sys/fs/cgroup/memory", "/memory.limit_in_bytes"),
      LeastLimit(groups, "\n0::", root + "/sys/fs/cgroup", "/memory.max"));
}

int64_t UsableMemory() {
  static const int64_t kBytes = [] {
    const int64_t machine = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    return std::min(machine > 0 ? machine : INT64_MAX, ControlGroupMemory());
  }();
  return kBytes;
}

}  // namespace lite
