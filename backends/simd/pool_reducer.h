#pragma once

#include <limits>

#include "backends/simd/pool.h"
#include "backends/simd/vec_math.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// Out of line, since the loops that call it are unrolled.
[[gnu::noinline]] inline Vec PoolPower(Vec x, float p) { return Exp(Log(x) * Splat(p)); }

// How a pool folds its window, whichever way the data lies. Padding counts as `identity`.
template <class Add, class Finish>
struct PoolReducer {
  float identity;
  Add add;        // (sum, x)
  Finish finish;  // (sum, the factor of an average)
};

// Calls visit(reducer) with the one for this pool.
template <class Visit>
void WithPoolReducer(const PoolShape& shape, const Visit& visit) {
  const auto with = [&]<class Add, class Finish>(float identity, Add add, Finish finish) {
    visit(PoolReducer<Add, Finish>{identity, add, finish});
  };
  const auto unchanged = [](Vec sum, Vec /*factor*/) { return sum; };
  if (shape.kind == PoolKind::kMax) {
    with(
        -std::numeric_limits<float>::infinity(),
        [](Vec most, Vec x) { return MaxSkippingNan(x, most); }, unchanged);
  } else if (shape.kind == PoolKind::kAverage) {
    with(
        0, [](Vec sum, Vec x) { return sum + x; },
        [](Vec sum, Vec factor) { return sum * factor; });
  } else if (shape.p == 2) {
    with(
        0, [](Vec sum, Vec x) { return Fma(x, x, sum); },
        [](Vec sum, Vec /*factor*/) { return Sqrt(sum); });
  } else {
    const float p = shape.p;
    with(
        0, [p](Vec sum, Vec x) { return sum + (p == 1 ? Abs(x) : PoolPower(Abs(x), p)); },
        [p](Vec sum, Vec /*factor*/) { return p == 1 ? sum : PoolPower(sum, 1 / p); });
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
