#pragma once

#include <cstdint>

#include "backends/simd/isa.h"

namespace lite::simd::inline LITE_ISA {

// plane[i] = (pixels[i * channels + channel] - mean) * scale, for `count` pixels of 1 to 4 bytes.
void NormalizeChannel(const uint8_t* pixels, int64_t count, int channels, int channel, float mean,
                      float scale, float* plane);

}  // namespace lite::simd::inline LITE_ISA
