#pragma once

#include <cstdint>

#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

// Counts calls of operator new, which the check library replaces for that purpose. If the
// program or a sanitizer has its own replacement, and on Windows, nothing is counted.
namespace lite::check {

// Turns counting on or off for the calling thread, until the end of the scope.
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

// The allocations counted so far, over all threads.
int64_t CountedAllocations();

}  // namespace lite::check

LITE_EXPORT_END
