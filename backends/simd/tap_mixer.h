#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/simd/gemm.h"

namespace lite::simd::inline LITE_ISA {

// Weighted sums of a convolution's taps, as matrices to pack. It allocates, so it is for constant
// weights.
class TapMixer {
 public:
  // The weights are [filters, channels, taps].
  TapMixer(const float* weights, int64_t channels, int64_t filters, int64_t taps);

  // [channels, filters]
  MatrixView Tap(int64_t tap) const;
  // Cuts the kernel into pieces of as many taps as there are factors, and mixes each piece. They
  // lie one below the other, and last until the next call.
  MatrixView Mix(std::span<const float> factors);

 private:
  int64_t channels_;
  int64_t filters_;
  int64_t taps_;
  std::vector<float> of_taps_;
  std::vector<float> mixed_;
};

}  // namespace lite::simd::inline LITE_ISA
