#pragma once

// The sampling of a deformable convolution in two axes.

#include <cstdint>

#include "backends/simd/rows.h"
#include "lite/core/window.h"

namespace lite::simd::inline LITE_ISA {

// One channels-last image, with its planes of offsets and of the mask, which may be null.
struct DeformedImage {
  const Window& window;
  ConstRows pixels;
  const float* offsets;
  const float* mask;
  int64_t channels;
  int64_t offset_groups;
};

// Writes what the taps of output `pixel` see, as [taps, channels].
void SampleDeformedTaps(const DeformedImage& image, int64_t pixel, float* out);

}  // namespace lite::simd::inline LITE_ISA
