#include "lite/core/buffer.h"

#include <sys/mman.h>

#include <limits>
#include <new>

#include "lite/core/error.h"
#include "lite/core/sanitizer.h"

namespace lite {
namespace {

constexpr int64_t kOwnMappingBytes = int64_t{128} << 10;

// Large blocks bypass malloc, which would keep the freed ones: a model's weights are freed as
// they are packed, and that memory should go back to the system.
std::shared_ptr<void> Map(size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return {data, [bytes](void* block) { munmap(block, bytes); }};
}

std::shared_ptr<void> New(size_t bytes) {
  return {operator new(bytes, std::align_val_t{kAlignment}, std::nothrow),
          [](void* block) { operator delete(block, std::align_val_t{kAlignment}); }};
}

}  // namespace

std::shared_ptr<void> AllocateAligned(int64_t bytes) {
  std::shared_ptr<void> block;
  if (bytes >= 0 && bytes <= std::numeric_limits<ptrdiff_t>::max()) {
#ifdef OARLOCK_SANITIZE
    constexpr bool kMayMap = false;  // A sanitizer guards only the heap.
#else
    constexpr bool kMayMap = true;
#endif
    const auto size = static_cast<size_t>(bytes);
    try {
      block = kMayMap && bytes >= kOwnMappingBytes ? Map(size) : New(size);
    } catch (const std::bad_alloc&) {
      block = nullptr;  // There was no room for the record of its owner.
    }
  }
  if (block == nullptr) LITE_THROW(kLimit, "out of memory: cannot allocate ", bytes, " bytes");
  return block;
}

}  // namespace lite
