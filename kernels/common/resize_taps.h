#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "operators/resize.h"

namespace lite::kernels {

// Calls visit(input position, weight) for each sample of an output position. The weights have yet
// to be divided by their sum.
template <class Visit>
void ForEachResizeTap(const operators::ResizeParam& p, int axis, int64_t position,
                      const Visit& visit) {
  const bool cubic = p.mode == operators::ResizeParam::Mode::kCubic;
  const double source = p.Source(axis, position);
  const double squeeze = p.antialias ? std::min(p.plan[axis].scale, 1.0) : 1;
  const double radius = (cubic ? 2 : 1) / squeeze;
  const auto last = static_cast<int64_t>(std::floor(source + radius));
  for (auto i = static_cast<int64_t>(std::ceil(source - radius)); i <= last; ++i) {
    const double distance = std::abs(static_cast<double>(i) - source) * squeeze;
    const double weight = cubic ? operators::CubicWeight(distance, p.cubic_coeff_a) : 1 - distance;
    const int64_t inside = std::clamp<int64_t>(i, 0, p.plan[axis].input - 1);
    if (weight != 0 && (inside == i || !p.exclude_outside)) visit(inside, weight);
  }
}

}  // namespace lite::kernels
