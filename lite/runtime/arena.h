#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace lite {

// One block of working memory, its own or the caller's. Its own grows as needed.
class Arena {
 public:
  // From now on only the caller's memory is used, even if that is none yet.
  void UseExternal(std::span<std::byte> memory);
  // Notes that `bytes` will be needed.
  void Expect(int64_t bytes);
  // At least `bytes` of memory. The contents are lost if it has to grow.
  std::byte* Get(int64_t bytes);
  bool Contains(const void* address) const;

  bool external() const { return external_; }
  // The most that was ever expected.
  int64_t needed() const { return needed_; }
  // The most that Get could give.
  int64_t ceiling() const;

 private:
  std::shared_ptr<void> own_;
  std::span<std::byte> memory_;
  bool external_ = false;
  int64_t needed_ = 0;
};

// Hands out offsets in a block as lifetimes begin and end: the smallest gap that fits, else the
// top. It keeps its storage from one plan to the next.
class OffsetAllocator {
 public:
  void Reset(size_t blocks);
  int64_t Take(int64_t bytes);
  void Return(int64_t offset, int64_t bytes);
  int64_t peak() const { return top_; }

 private:
  // Real models leave a few dozen. Past this the smallest is given up, so planning stays linear.
  static constexpr size_t kMaxGaps = 128;

  struct Gap {
    int64_t offset;
    int64_t bytes;
  };

  std::vector<Gap> gaps_;  // By offset; none touches another.
  int64_t top_ = 0;
};

}  // namespace lite
