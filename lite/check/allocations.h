#pragma once

#include <cstdint>

// Counts calls of operator new, which the check library replaces for that purpose. Where the
// program or a sanitizer has replaced it first, none are seen.
namespace lite::check {

// While this lives, the calling thread's allocations are counted, or are not.
class CountAllocations {
 public:
  explicit CountAllocations(bool on);
  CountAllocations(const CountAllocations&) = delete;
  CountAllocations& operator=(const CountAllocations&) = delete;
  ~CountAllocations();

  bool was_on() const { return was_on_; }

 private:
  bool was_on_;
};

// The count of all threads so far.
int64_t CountedAllocations();

}  // namespace lite::check
