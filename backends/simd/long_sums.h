#pragma once

// A float sum that takes one term after another can be off by its length times 2^-25, which is 3%
// at a million terms. So a long sum is made of blocks, each of which is summed from zero.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "backends/simd/isa.h"

namespace lite::simd::inline LITE_ISA {

// No more terms than this are added one after another where blocks would cost time.
inline constexpr int64_t kLongestPlainSum = 4096;

// About the root of `terms`, which keeps both the blocks and their sum short; `least` at least.
constexpr int64_t TermsPerBlock(int64_t terms, int64_t least) {
  return std::max(least, int64_t{1} << (std::bit_width(static_cast<uint64_t>(terms)) / 2));
}

}  // namespace lite::simd::inline LITE_ISA
