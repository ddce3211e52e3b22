#pragma once

// Arithmetic on denormal numbers can be tens of times slower than on others, and trained weights
// often make them. So the vector kernels flush them to zero inside sums of products, where they are
// far below the rounding error of ordinary terms. Everything else keeps them, as IEEE 754 says.

#include <cstdint>

namespace lite {

enum class Denormals : uint8_t { kKeep, kFlush };

// What this thread does with them now.
Denormals ThreadDenormals();

// Sets how this thread treats denormal numbers while it lives, then gives the old mode back.
// A predictor's workers run each task in the mode of the thread that handed it out.
class DenormalScope {
 public:
  explicit DenormalScope(Denormals mode);
  DenormalScope(const DenormalScope&) = delete;
  DenormalScope& operator=(const DenormalScope&) = delete;
  ~DenormalScope();

 private:
  uintptr_t saved_;
};

}  // namespace lite
