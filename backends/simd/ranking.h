#pragma once

// Finding the best elements of any type. They first become integer keys, of which the greater is
// the better, so each search is written once. Of equal keys, the first wins.

#include <cstdint>
#include <utility>

#include "backends/simd/isa.h"
#include "lite/core/place.h"

namespace lite::simd::inline LITE_ISA {

inline constexpr PrecisionSet kRankedTypes = SetOf(
    PRECISION(kFloat), PRECISION(kInt32), PRECISION(kInt64), PRECISION(kInt8), PRECISION(kUInt8));

struct Ranking {
  PrecisionType type;  // One of kRankedTypes.
  bool largest;
  bool nan_is_best;  // Or else it is the worst.
};

// For each of `rows` adjacent rows, the position of its best element.
void BestOfRows(const Ranking& ranking, const void* in, int64_t rows, int64_t width, int64_t* out);
// For each of `width` columns, the row of its best element. Rows are `pitch` elements apart.
void BestOfColumns(const Ranking& ranking, const void* in, int64_t rows, int64_t pitch,
                   int64_t width, int64_t* out);

// The complement of a key, and a position: so the best sorts first.
using RankedEntry = std::pair<int64_t, int64_t>;
// Puts the best `k` >= 1 of `count` adjacent elements at the start of `entries`, in order. That has
// room for `count`.
void BestOfLine(const Ranking& ranking, const void* in, int64_t count, int64_t k,
                RankedEntry* entries);

}  // namespace lite::simd::inline LITE_ISA
