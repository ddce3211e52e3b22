#pragma once

#include <array>
#include <cstdint>

#include "backends/simd/patch.h"
#include "backends/simd/rows.h"
#include "lite/core/window.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

enum class PoolKind : uint8_t { kMax, kAverage, kLp };

struct PoolShape {
  Window window;  // In three axes.
  int64_t batch = 0;
  int64_t channels = 0;
  PoolKind kind = PoolKind::kMax;
  float p = 2;
};

// For each output along each axis: the inputs under it, and its factor in an average.
struct PoolTables {
  std::array<const WindowSpan*, 3> spans;
  std::array<const float*, 3> factors;
};

constexpr int64_t PoolScratchFloats(int64_t channels, int threads) {
  return RoundUp(2 * channels, 16) * threads;
}

// Max or average pooling of a channels-last tensor.
void PoolPixels(const PoolShape& shape, const PoolTables& tables, ConstRows in, Rows out,
                float* scratch, Workers& workers);

// Lp pooling, likewise. It stands apart so that a tailored runtime can leave it out.
void PoolPixelNorms(const PoolShape& shape, const PoolTables& tables, ConstRows in, Rows out,
                    float* scratch, Workers& workers);

int64_t PlanarPoolScratchFloats(const Window& window, int threads);

// Pools a channels-first tensor with a sliding window whose stride along the width is 1 or 2.
// A pool does so little for each element that converting the layout would take longer.
void PoolPlanes(const PoolShape& shape, const PoolTables& tables, const float* in, float* out,
                float* scratch, Workers& workers);

}  // namespace lite::simd::inline LITE_ISA
