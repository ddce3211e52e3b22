#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace lite::check {

// Patterns that fill the memory whose contents a kernel must not rely on. Each is a NaN when read
// as a float or a double, and the two patterns for outputs differ in every byte.
enum class Poison : uint32_t {
  kOutput = 0x7ffda5a5,
  kReferenceOutput = 0xfffe5a5a,
  kElsewhere = 0x7ffbc3c3,
};

// Poisoned memory between two stretches of pages that fault on any access. One end touches its
// guard, as nearly as the alignment allows. StrayWrite finds writes beyond the other end.
class GuardedBlock {
 public:
  GuardedBlock(std::string name, size_t bytes, size_t alignment, bool guard_in_front,
               Poison poison);
  GuardedBlock(const GuardedBlock&) = delete;
  GuardedBlock& operator=(const GuardedBlock&) = delete;
  ~GuardedBlock();

  std::byte* data() const { return data_.data(); }

  // Makes the whole block fault, as memory that the runtime has freed.
  void Revoke();

  // Saves the present contents. After the kernel has run, the caller copies the bytes that it was
  // allowed to change into the snapshot, through InSnapshot. Any other difference is a stray write.
  void TakeSnapshot();
  std::byte* InSnapshot(const void* address);
  // Where the block differs from its snapshot; empty if nowhere.
  std::string StrayWrite() const;

  // Which block's guard holds `address`, for the report of a fault; empty if none does.
  static std::string Locate(const void* address);

 private:
  std::string Where(const std::byte* address) const;

  std::string name_;
  std::span<std::byte> mapping_;
  std::span<std::byte> pages_;  // The mapping without the guards.
  std::span<std::byte> data_;
  std::vector<std::byte> snapshot_;
  bool revoked_ = false;
};

}  // namespace lite::check
