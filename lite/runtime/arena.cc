#include "lite/runtime/arena.h"

#include <algorithm>
#include <limits>

#include "lite/core/buffer.h"
#include "lite/core/dims.h"
#include "lite/core/error.h"

namespace lite {
namespace {

void CheckWorkspaceSize(int64_t needed, int64_t given) {
  if (given < needed) {
    LITE_THROW(kLimit, "the workspace has ", given, " bytes, but ", needed,
               " are needed: ", needed - given, " are missing");
  }
}

}  // namespace

void Arena::UseExternal(std::span<std::byte> memory) {
  LITE_ENSURE(reinterpret_cast<uintptr_t>(memory.data()) % kAlignment == 0,
              "the workspace must be aligned to ", kAlignment, " bytes");
  CheckWorkspaceSize(needed_, std::ssize(memory));
  own_.reset();
  memory_ = memory;
  external_ = true;
}

void Arena::Expect(int64_t bytes) { needed_ = std::max(needed_, bytes); }

int64_t Arena::ceiling() const {
  return external_ && !memory_.empty() ? std::ssize(memory_) : std::numeric_limits<int64_t>::max();
}

std::byte* Arena::Get(int64_t bytes) {
  if (bytes > std::ssize(memory_)) {
    if (external_) CheckWorkspaceSize(bytes, std::ssize(memory_));
    own_.reset();
    memory_ = {};
    own_ = AllocateAligned(bytes);
    memory_ = {static_cast<std::byte*>(own_.get()), static_cast<size_t>(bytes)};
  }
  return memory_.data();
}

bool Arena::Contains(const void* address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(memory_.data()) <
         memory_.size();
}

void OffsetAllocator::Reset(size_t blocks) {
  gaps_.clear();
  gaps_.reserve(std::min(blocks, kMaxGaps) + 1);
  top_ = 0;
}

int64_t OffsetAllocator::Take(int64_t bytes) {
  if (bytes == 0) return 0;
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    if (gap->bytes >= bytes && (best == gaps_.end() || gap->bytes < best->bytes)) best = gap;
  }
  if (best == gaps_.end()) {
    int64_t offset = top_;
    if (!gaps_.empty() && gaps_.back().offset + gaps_.back().bytes == top_) {
      offset = gaps_.back().offset;
      gaps_.pop_back();
    }
    top_ = CheckedAdd(offset, bytes);
    return offset;
  }
  const int64_t offset = best->offset;
  *best = {offset + bytes, best->bytes - bytes};
  if (best->bytes == 0) gaps_.erase(best);
  return offset;
}

void OffsetAllocator::Return(int64_t offset, int64_t bytes) {
  if (bytes == 0) return;
  auto next = std::ranges::lower_bound(gaps_, offset, {}, &Gap::offset);
  if (next != gaps_.end() && offset + bytes == next->offset) {
    bytes += next->bytes;
    next = gaps_.erase(next);
  }
  if (next != gaps_.begin() && next[-1].offset + next[-1].bytes == offset) {
    next[-1].bytes += bytes;
  } else {
    gaps_.insert(next, {offset, bytes});
    if (gaps_.size() > kMaxGaps) gaps_.erase(std::ranges::min_element(gaps_, {}, &Gap::bytes));
  }
}

}  // namespace lite
