#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace lite::kernels {

// Rounds to the 256 even steps that span the values and zero, as DynamicQuantizeLinear does.
template <class Real>
void RoundToByteSteps(std::span<Real> values) {
  float low = 0;
  float high = 0;
  for (const Real x : values) {
    low = std::min(low, static_cast<float>(x));
    high = std::max(high, static_cast<float>(x));
  }
  const float step = (high - low) / 255;
  if (step == 0) return;
  const float zero = std::rint(-low / step);
  for (Real& x : values) {
    x = std::clamp(std::rint(static_cast<float>(x) / step), -zero, 255 - zero) * step;
  }
}

}  // namespace lite::kernels
