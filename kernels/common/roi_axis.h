#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "operators/detection.h"

// Where the kernels of roi_align and roi_pool read.
namespace lite::kernels {

inline int64_t ImageOfBox(const Tensor& x, int64_t image) {
  LITE_ENSURE(image >= 0 && image < x.dims()[0], "a box lies in image ", image, ", but there are ",
              x.dims()[0]);
  return image;
}

// One axis of a box, divided into bins that are each sampled evenly.
class RoiAxis {
 public:
  // Two neighbouring pixels, and their weights. Both are zero outside the image.
  struct Sample {
    std::array<int64_t, 2> pixel;
    std::array<float, 2> weight;
  };

  RoiAxis(const operators::RoiAlignParam& p, double from, double to, int64_t bins, int64_t pixels)
      : pixels_(pixels) {
    const float offset = p.half_pixel ? 0.5F : 0;
    start_ = static_cast<float>(from) * p.spatial_scale - offset;
    float length = static_cast<float>(to) * p.spatial_scale - offset - start_;
    if (!p.half_pixel) length = std::max(length, 1.0F);
    bin_ = length / static_cast<float>(bins);
    LITE_ENSURE(std::isfinite(bin_) &&
                    (p.sampling_ratio > 0 || length < static_cast<float>(4 * pixels + 1024)),
                "a box from ", from, " to ", to, " is far larger than the image");
    samples_ = p.sampling_ratio > 0 ? p.sampling_ratio
                                    : static_cast<int64_t>(std::ceil(std::max(bin_, 0.0F)));
  }

  int64_t samples() const { return samples_; }

  Sample At(int64_t bin, int64_t i) const {
    const auto last = static_cast<float>(pixels_ - 1);
    float x = start_ + static_cast<float>(bin) * bin_ +
              (static_cast<float>(i) + 0.5F) * bin_ / static_cast<float>(samples_);
    if (!(x >= -1 && x <= last + 1)) return {};
    x = std::clamp(x, 0.0F, last);
    const int64_t low = std::min(static_cast<int64_t>(x), pixels_ - 1);
    const float fraction = x - static_cast<float>(low);
    return {{low, std::min(low + 1, pixels_ - 1)}, {1 - fraction, fraction}};
  }

 private:
  int64_t pixels_;
  int64_t samples_;
  float start_;
  float bin_;
};

}  // namespace lite::kernels
