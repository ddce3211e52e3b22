#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace lite::check {

// What fills memory that a kernel must not rely on. As floats and doubles all are NaNs, and no two
// have a byte in common at the same place.
enum class Poison : uint32_t {
  kOutput = 0x7ffda5a5,
  kReferenceOutput = 0xfffe5a5a,
  kElsewhere = 0x7ffbc3c3,
};

// Poisoned memory between two stretches of pages that fault on any access. One end touches its
// guard, as nearly as the alignment allows; writes off the other are found by StrayWrite.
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

  // Notes the present contents. What a kernel may change is then copied to the same place in the
  // snapshot, before asking whether it changed anything else.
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
