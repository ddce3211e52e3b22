#pragma once

#include <cstdint>

#include "backends/simd/rows.h"

namespace lite::simd::inline LITE_ISA {

// out = act(in), over `rows` rows of `width` floats. They may be the same rows.
void Activate(const Activation& act, ConstRows in, Rows out, int64_t rows, int64_t width);

inline void Activate(const Activation& act, Rows data, int64_t rows, int64_t width) {
  Activate(act, {data.data, data.pitch}, data, rows, width);
}

// The cycles that it takes for one vector.
double ActivationCycles(const Activation& act);

}  // namespace lite::simd::inline LITE_ISA
