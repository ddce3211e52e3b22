#pragma once

// Reads the planes of a channels-first image or volume at the points of a grid.

#include <array>
#include <cstdint>

#include "backends/simd/isa.h"

namespace lite::simd::inline LITE_ISA {

struct PlaneSampling {
  enum class Outside : uint8_t { kZeros, kBorder, kReflection };

  int rank;  // 2 or 3.
  int taps;  // Along each axis: 1 for the nearest pixel, 2 for linear, and at rank 2, 4 for cubic.
  Outside outside;
  bool align_corners;
  std::array<int64_t, 3> sizes;  // The last axis first, as in the grid. A plane is under 2^31.
  int64_t channels;
  int64_t out_pitch;  // From one plane of the output to the next.
};

// `grid` has coordinates from -1 to 1 for `points` points.
void SamplePlanes(const PlaneSampling& sampling, const float* planes, const float* grid,
                  int64_t points, float* out);

}  // namespace lite::simd::inline LITE_ISA
