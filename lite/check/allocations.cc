#include "lite/check/allocations.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

namespace lite::check {
namespace {

thread_local bool counting = false;
std::atomic<int64_t> count = 0;

}  // namespace

CountAllocations::CountAllocations(bool on) : was_on_(std::exchange(counting, on)) {}

CountAllocations::~CountAllocations() { counting = was_on_; }

int64_t CountedAllocations() { return count; }

}  // namespace lite::check

// A DLL cannot replace the operators for other DLLs, and would free their blocks in the wrong way.
#ifndef _WIN32

namespace lite::check {
namespace {

void* Allocate(size_t bytes, size_t alignment) {
  if (counting) ++count;
  void* block = nullptr;
  while (posix_memalign(&block, std::max(alignment, sizeof(void*)), std::max<size_t>(bytes, 1)) !=
         0) {
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
  return block;
}

}  // namespace
}  // namespace lite::check

// The standard library's array and nothrow forms call these.
void* operator new(size_t bytes) { return lite::check::Allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return lite::check::Allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t) noexcept { std::free(block); }
void operator delete(void* block, size_t, std::align_val_t) noexcept { std::free(block); }

#endif
