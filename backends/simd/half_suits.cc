#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/simd/half_gemm.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Counts the weights of a row that are not zero, in all and for each column. NaN if one is too
// large.
float CountWeights(const float* row, int64_t width, float* counts) {
  Vec total = Splat(0);
  const auto count = [&](Vec x, float* at) {
    const Vec one = IfLess(Splat(0), Abs(x), Splat(1), Splat(0));
    Store(at, Load(at) + one);
    total = total + IfLess(Abs(x), Splat(kLargestHalfWeight), one, Splat(NAN));
  };
  int64_t i = 0;
  for (; i + kLanes <= width; i += kLanes) count(Load(row + i), counts + i);
  if (i < width) count(LoadPartial(row + i, width - i), counts + i);
  return ReduceSum(total);
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {

bool SuitsHalf(ConstRows weights, int64_t rows) {
  std::vector<float> of_rows(rows);
  std::vector<float> of_columns(RoundUp(weights.pitch, kLanes));
  for (int64_t row = 0; row < rows; ++row) {
    of_rows[row] = CountWeights(weights[row], weights.pitch, of_columns.data());
    if (std::isnan(of_rows[row])) return false;
  }
  const auto are_full = [](const std::vector<float>& lines, const std::vector<float>& across) {
    const auto live = static_cast<float>(std::ssize(across) - std::ranges::count(across, 0.0F));
    return std::ranges::all_of(lines,
                               [&](float count) { return count == 0 || count > 0.75F * live; });
  };
  return are_full(of_rows, of_columns) && are_full(of_columns, of_rows);
}

}  // namespace lite::simd::inline LITE_ISA
