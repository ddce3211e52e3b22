#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/simd/isa.h"

namespace lite::simd::inline LITE_ISA {

// Block i of `from` is written repeats[i + 1] - repeats[i] times, which exactly fills `to`.
struct RepeatJob {
  std::span<const std::byte> from;
  std::span<std::byte> to;
  size_t row_bytes = 0;
  std::span<const uint64_t> repeats;
  std::span<const uint64_t> blocks;  // Offsets in rows. If there are none, each row is a block.
};

void Repeat(const RepeatJob& job);

}  // namespace lite::simd::inline LITE_ISA
