#pragma once

// The 16-bit formats that each target provides. A format has these members:
//
//   kStep            how many neighbours in depth lie together, for each column of a panel
//   kDepthUnit       the depth is padded with zeros to a multiple of this
//   kRowsTogether    1, or 2 if a pair of rows take turns in memory, kStep numbers at a time
//   kHeights[n]      the rows of the tallest tile that is n vectors wide
//   kCyclesPerTerm   for one vector of columns
//   kRange           its HalfRange
//   Narrow(a, b)     two vectors of floats, rounded to the nearest
//   Multiply<kRows, kVectors>(rows, panel, depth, sums)   one tile, from zero; see kHalfRowPitch

#include <cstddef>
#include <cstdint>

#include "backends/simd/half_gemm.h"
#include "backends/simd/integer.h"

namespace lite::simd::inline LITE_ISA {

// A longer product is summed in float32, from slices of at most this depth.
inline constexpr int kMostHalfDepth = 512;
// From one narrowed row to the next: a constant, so that a tile needs one pointer for all its rows,
// and an odd number of cache lines.
inline constexpr ptrdiff_t kHalfRowPitch = kMostHalfDepth + 32;

// Each row of the left operand and each column of the right one is scaled to a fixed Euclidean
// length. No dot product exceeds the product of the lengths, so no sum can overflow, whatever the
// values are.
struct HalfRange {
  float row_length;
  float column_length;
  float largest;  // Of a weight.
  float least;    // Of a weight that is not zero, so that infinity times it is not NaN.
};

// The lengths leave room for rounding, which adds at most half the root of the depth.
inline constexpr HalfRange kInt16Range{32700, 65000, 32767, 1};
inline constexpr HalfRange kFloat16Range{128, 256, 256, 0x1p-24F};
// bfloat16 has float32's range, and needs no such scaling.
inline constexpr HalfRange kUnscaled{};

}  // namespace lite::simd::inline LITE_ISA

#if defined(__x86_64__)
#include "backends/x86/half.h"
#elif defined(__aarch64__)
#include "backends/arm/half.h"
#endif
