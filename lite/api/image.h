#pragma once

#include <cstdint>
#include <span>

#include "lite/core/attribute.h"
#include "lite/core/tensor.h"
#include "lite/platform/export.h"

LITE_EXPORT_BEGIN

namespace lite {

// Rows of interleaved 8-bit pixels, with no gaps between them.
struct Image {
  std::span<const uint8_t> pixels;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 3;
};

// Plane c is (pixel[channels[c]] - mean[c]) / deviation[c], in the pixels' own range of 0 to 255.
struct Normalization {
  Floats mean = {0};  // One value, or one for each plane.
  Floats deviation = {255};
  Ints channels{};  // {2, 1, 0} turns BGR or BGRA into RGB. By default, all in their order.
};

// Makes `tensor` float [1, planes, height, width], such as a predictor's input, and fills it.
void ImageToTensor(const Image& image, const Normalization& normalization, Tensor& tensor);

}  // namespace lite

LITE_EXPORT_END
