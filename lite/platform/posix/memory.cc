#include "lite/platform/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "lite/platform/posix/control_groups.h"
#include "lite/platform/system_calls.h"

namespace lite {

std::shared_ptr<void> AllocatePages(size_t bytes) {
  // Recent Linux puts a mapping on a huge page's boundary if its size is a multiple of one.
  constexpr size_t kHugePage = size_t{2} << 20;
  const auto round_up = [&](size_t unit) { return (bytes + unit - 1) / unit * unit; };
  bytes = round_up(sysconf(_SC_PAGESIZE));
  const size_t mapped = bytes > kHugePage ? round_up(kHugePage) : bytes;
  void* data = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  if (mapped > bytes) munmap(static_cast<std::byte*>(data) + bytes, mapped - bytes);
  const std::span pages(static_cast<std::byte*>(data), bytes);
  os::AllowHugePages(pages, true);
  // One call costs far less than a fault for each small page. A larger block is mostly huge pages,
  // and may not be used in full.
  constexpr size_t kLargestPopulated = size_t{16} << 20;
  if (bytes <= kLargestPopulated) os::PrepareToWrite(pages);
  return {data, [bytes](void* block) { munmap(block, bytes); }};
}

std::shared_ptr<void> ReservePages(size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  os::AllowHugePages({static_cast<std::byte*>(data), bytes}, false);
  return {data, [bytes](void* block) { munmap(block, bytes); }};
}

int64_t ControlGroupMemory(const std::string& root) {
  int64_t least = INT64_MAX;
  ForControlGroups(root, "memory", [&](const std::string& folder, bool version_1) {
    const char* file = version_1 ? "/memory.limit_in_bytes" : "/memory.max";
    const int64_t limit = std::strtoll(ReadSystemFile(folder + file).c_str(), nullptr, 10);
    if (limit > 0) least = std::min(least, limit);  // "max" reads as 0.
  });
  return least;
}

int64_t UsableMemory() {
  static const int64_t kBytes = [] {
    const int64_t machine = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    return std::min(machine > 0 ? machine : INT64_MAX, ControlGroupMemory());
  }();
  return kBytes;
}

}  // namespace lite
