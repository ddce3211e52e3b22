#pragma once

// Resampling of floats along one axis, by any number of weighted taps.

#include <cstdint>

#include "backends/simd/isa.h"

namespace lite::simd::inline LITE_ISA {

struct FilterTap {
  int32_t index;
  float weight;
};

// From [outer, input, inner] to [outer, output, inner].
struct AxisFilter {
  int64_t input;
  int64_t output;
  int64_t inner;
  const FilterTap* taps;
  const int64_t* starts;  // Position o has the taps [starts[o], starts[o + 1]).
};

// Makes the rows [begin, end) of the outer * output rows.
void FilterAxis(const AxisFilter& filter, const float* in, int64_t begin, int64_t end, float* out);

}  // namespace lite::simd::inline LITE_ISA
