#pragma once

#include <cstdint>

#include "backends/simd/rows.h"

namespace lite::simd::inline LITE_ISA {

// out = act(in), over `rows` rows of `width` floats. They may be the same rows. It prefetches the
// memory that lies `ahead` floats beyond what it writes.
void Activate(const Activation& act, ConstRows in, Rows out, int64_t rows, int64_t width,
              int64_t ahead = 0);

// Finishes a block of some product in place. The next block's output usually follows it in memory.
inline void Activate(const Activation& act, Rows data, int64_t rows, int64_t width) {
  Activate(act, {data.data, data.pitch}, data, rows, width, rows * data.pitch);
}

// The cycles that it takes for one vector.
double ActivationCycles(const Activation& act);

}  // namespace lite::simd::inline LITE_ISA
