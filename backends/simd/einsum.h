#pragma once

// Sums of products in Einstein's notation. Each label is a loop, and each tensor has a stride for
// each label: 0 if it lacks the label, and the sum of two for a diagonal.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/simd/loop_nest.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

inline constexpr size_t kMostEinsumOperands = 8;
using LabelNumbers = std::array<int64_t, LoopNest::kMostLoops>;

struct EinsumOperand {
  const float* data = nullptr;
  LabelNumbers strides{};
};

// No size is 0. The first `kept` labels are the axes of the result, and the others are summed.
struct EinsumJob {
  std::span<const int64_t> sizes;
  int kept = 0;
  std::span<const EinsumOperand> operands;
};

// It does not read the operands.
int64_t EinsumScratchFloats(const EinsumJob& job, Workers& workers);

void Einsum(const EinsumJob& job, float* out, float* scratch, Workers& workers);

}  // namespace lite::simd::inline LITE_ISA
