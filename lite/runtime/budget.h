#pragma once

#include <cstdint>

#include "lite/core/dims.h"
#include "lite/core/error.h"

namespace lite {

// Holds the memory that one run needs to the limit max_memory_bytes. Each run counts afresh, so
// that what an earlier one needed, or failed to get, is not held against it.
class Budget {
 public:
  // The part of one step or one program.
  class Claim {
   public:
    explicit Claim(Budget& budget) : budget_(budget) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { budget_.claimed_ -= counted(); }

    // Past the limit it throws, and stays as it was.
    void Set(int64_t bytes) {
      const int64_t total = CheckedAdd(budget_.claimed_ - counted(), bytes);
      budget_.Check(total);
      budget_.claimed_ = total;
      bytes_ = bytes;
      run_ = budget_.run_;
    }

   private:
    int64_t counted() const { return run_ == budget_.run_ ? bytes_ : 0; }

    Budget& budget_;
    int64_t bytes_ = 0;
    uint64_t run_ = 0;
  };

  explicit Budget(int64_t limit) : limit_(limit) {}

  void Restart() {
    ++run_;
    claimed_ = 0;
  }
  int64_t left() const { return limit_ - claimed_; }

  // Throws if these bytes alone are past the limit.
  void Check(int64_t bytes) const {
    if (bytes > limit_) {
      LITE_THROW(kLimit, "needs ", bytes, " bytes, above the limit max_memory_bytes of ", limit_);
    }
  }

 private:
  int64_t limit_;
  int64_t claimed_ = 0;
  uint64_t run_ = 0;
};

}  // namespace lite
