// The taps of a few points are listed once, and then serve every plane.

#include "backends/simd/plane_sampler.h"

#include <algorithm>
#include <cmath>

#include "backends/simd/axis_filter.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Moves a position, counted in pixels, into [0, last]. NaN stays NaN.
inline double BroughtInside(const PlaneSampling& s, double x, double last) {
  if (s.outside == PlaneSampling::Outside::kZeros) return x;
  if (s.outside == PlaneSampling::Outside::kReflection && last > 0) {
    const double margin = s.align_corners ? 0 : 0.5;
    const double span = last + 2 * margin;
    x = __builtin_fabs(x + margin);
    if (x > span) x = x < 2 * span ? 2 * span - x : __builtin_fabs(std::remainder(x, 2 * span));
    x -= margin;
  }
  x = x < 0 ? 0 : x;
  return x > last ? last : x;
}

// Lists the taps along one axis that lie inside, and returns their number.
template <int kTaps>
int TapsOfCoordinate(const PlaneSampling& s, float coordinate, int64_t size, FilterTap* taps) {
  const auto last = static_cast<double>(size - 1);
  const float half_span = static_cast<float>(s.align_corners ? size - 1 : size) / 2;
  const float margin = s.align_corners ? 0 : 0.5F;
  // As in the reference, rounding to float decides which coordinates land on a tie.
  double x =
      kTaps == 1 ? (coordinate + 1) * half_span - margin : (coordinate + 1.0) * half_span - margin;
  if (kTaps < 4) x = BroughtInside(s, x, last);
  const double below = kTaps == 1 ? __builtin_rint(x) : __builtin_floor(x);
  const auto t = static_cast<float>(x - below);
  const float u = 1 - t;
  float weights[4] = {kTaps == 1 ? 1 : u, t};
  if constexpr (kTaps == 4) {  // Keys' cubic, with the coefficient -3/4.
    weights[0] = -0.75F * t * u * u;
    weights[1] = (1.25F * t - 2.25F) * t * t + 1;
    weights[2] = (1.25F * u - 2.25F) * u * u + 1;
    weights[3] = -0.75F * u * t * t;
  }
  const double first = kTaps == 4 ? below - 1 : below;
  if (first >= 0 && first + (kTaps - 1) <= last) {
    Unroll<kTaps>([&](auto i) { taps[i] = {static_cast<int32_t>(first) + i, weights[i]}; });
    return kTaps;
  }
  int count = 0;
  for (int i = 0; i < kTaps; ++i) {
    const double pixel = BroughtInside(s, first + i, last);
    if (!(pixel >= 0 && pixel <= last)) continue;
    // So far out that doubles no longer count pixels, the distances come out otherwise.
    if (kTaps == 4 && !(__builtin_fabs(x) < 0x1p52)) {
      const double distance = __builtin_fabs(first + i - x);
      weights[i] = distance == 0 ? 1 : 0;
    }
    taps[count++] = {static_cast<int32_t>(pixel), weights[i]};
  }
  return count;
}

template <int kTaps, int kRank>
[[gnu::noinline, gnu::flatten]] void SamplePlanesBy(const PlaneSampling& s, const float* planes,
                                                    const float* grid, int64_t points, float* out) {
  constexpr int kPoints = 32;
  constexpr int kMost = kTaps * kTaps * (kRank == 3 ? kTaps : 1);
  const int64_t plane = s.sizes[0] * s.sizes[1] * (kRank == 3 ? s.sizes[2] : 1);
  FilterTap taps[kPoints][kMost];
  int counts[kPoints];
  for (int64_t first = 0; first < points; first += kPoints) {
    const int64_t batch = std::min<int64_t>(kPoints, points - first);
    for (int64_t i = 0; i < batch; ++i, grid += kRank) {
      FilterTap along[3][kTaps] = {{}, {}, {{0, 1}}};
      int found[3] = {0, 0, 1};
      for (int a = 0; a < kRank; ++a)
        found[a] = TapsOfCoordinate<kTaps>(s, grid[a], s.sizes[a], along[a]);
      int count = 0;
      for (int z = 0; z < found[2]; ++z) {
        for (int y = 0; y < found[1]; ++y) {
          const auto row = static_cast<int32_t>(
              (along[2][z].index * s.sizes[1] + along[1][y].index) * s.sizes[0]);
          const float weight = along[2][z].weight * along[1][y].weight;
          // What lies past the taps that were found is overwritten or never read.
          Unroll<kTaps>([&](auto x) {
            taps[i][count + x] = {row + along[0][x].index, weight * along[0][x].weight};
          });
          count += found[0];
        }
      }
      counts[i] = count;
    }
    for (int64_t c = 0; c < s.channels; ++c) {
      const float* in = planes + c * plane;
      for (int64_t i = 0; i < batch; ++i) {
        float sum = 0;
        if (counts[i] == kMost) {
          Unroll<kMost>([&](auto k) { sum += in[taps[i][k].index] * taps[i][k].weight; });
        } else {
          for (int k = 0; k < counts[i]; ++k) sum += in[taps[i][k].index] * taps[i][k].weight;
        }
        out[c * s.out_pitch + first + i] = sum;
      }
    }
  }
}

}  // namespace

void SamplePlanes(const PlaneSampling& sampling, const float* planes, const float* grid,
                  int64_t points, float* out) {
  const bool flat = sampling.rank == 2;
  if (sampling.taps == 4) return SamplePlanesBy<4, 2>(sampling, planes, grid, points, out);
  if (sampling.taps == 2)
    return (flat ? SamplePlanesBy<2, 2> : SamplePlanesBy<2, 3>)(sampling, planes, grid, points,
                                                                out);
  (flat ? SamplePlanesBy<1, 2> : SamplePlanesBy<1, 3>)(sampling, planes, grid, points, out);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
