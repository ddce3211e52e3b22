#include "lite/check/guarded_block.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lite/core/dims.h"
#include "lite/core/error.h"
#include "lite/platform/isolation.h"

namespace lite::check {
namespace {

// Wide enough to catch a kernel that runs on by several rows, and a multiple of every page size.
constexpr size_t kGuardBytes = 256 << 10;

// Blocks are made and dropped on one thread, and not while a kernel runs.
std::vector<const GuardedBlock*>& LiveBlocks() {
  static std::vector<const GuardedBlock*> blocks;
  return blocks;
}

}  // namespace

GuardedBlock::GuardedBlock(std::string name, size_t bytes, size_t alignment, bool guard_in_front,
                           Poison poison)
    : name_(std::move(name)) {
  const auto page_bytes = static_cast<size_t>(RoundUp(bytes, os::GuardPageSize()));
  const size_t total = page_bytes + 2 * kGuardBytes;
  std::byte* mapped = os::ReserveGuardPages(total);
  if (mapped == nullptr) LITE_THROW(kLimit, "cannot map ", bytes, " bytes for ", name_);
  mapping_ = {mapped, total};
  pages_ = mapping_.subspan(kGuardBytes, page_bytes);
  if (!os::SetAccess(pages_, true)) {
    os::ReleaseGuardPages(mapping_);
    LITE_THROW(kLimit, "there is no memory for the ", bytes, " bytes of ", name_);
  }
  data_ = pages_.subspan(guard_in_front ? 0 : (page_bytes - bytes) / alignment * alignment, bytes);
  std::fill_n(reinterpret_cast<Poison*>(pages_.data()), page_bytes / sizeof(Poison), poison);
  LiveBlocks().push_back(this);
}

GuardedBlock::~GuardedBlock() {
  std::erase(LiveBlocks(), this);
  os::ReleaseGuardPages(mapping_);
}

void GuardedBlock::Revoke() {
  os::SetAccess(pages_, false);
  revoked_ = true;
}

void GuardedBlock::TakeSnapshot() {
  if (!revoked_) snapshot_.assign(pages_.begin(), pages_.end());
}

std::byte* GuardedBlock::InSnapshot(const void* address) {
  return snapshot_.data() + (static_cast<const std::byte*>(address) - pages_.data());
}

std::string GuardedBlock::StrayWrite() const {
  if (revoked_ || pages_.empty() ||
      std::memcmp(pages_.data(), snapshot_.data(), pages_.size()) == 0) {
    return {};
  }
  return "wrote " + Where(&*std::ranges::mismatch(pages_, snapshot_).in1);
}

std::string GuardedBlock::Locate(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  for (const GuardedBlock* block : LiveBlocks()) {
    const std::span<std::byte> mapping = block->mapping_;
    if (byte >= mapping.data() && byte < mapping.data() + mapping.size()) return block->Where(byte);
  }
  return {};
}

std::string GuardedBlock::Where(const std::byte* address) const {
  const std::ptrdiff_t offset = address - data_.data();
  const std::string byte = StrCat(" (byte ", offset, " of ", data_.size(), ")");
  if (offset < 0) return StrCat("before the start of ", name_, byte);
  if (offset >= std::ssize(data_)) return StrCat("past the end of ", name_, byte);
  if (revoked_) return StrCat("in ", name_, ", whose memory is gone once it is packed");
  return StrCat("in a part of ", name_, " that is not its to write", byte);
}

}  // namespace lite::check
