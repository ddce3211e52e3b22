#include "lite/core/buffer.h"

#include <limits>
#include <new>

#include "lite/core/error.h"
#include "lite/core/sanitizer.h"
#include "lite/platform/memory.h"

namespace lite {
namespace {

constexpr int64_t kOwnMappingBytes = int64_t{128} << 10;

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
      // Large blocks bypass malloc, which would keep the freed ones: a model's weights are freed
      // as they are packed, and that memory should go back to the system.
      block = kMayMap && bytes >= kOwnMappingBytes ? AllocatePages(size) : New(size);
    } catch (const std::bad_alloc&) {
      block = nullptr;  // There was no room for the record of its owner.
    }
  }
  if (block == nullptr) LITE_THROW(kLimit, "out of memory: cannot allocate ", bytes, " bytes");
  return block;
}

}  // namespace lite
