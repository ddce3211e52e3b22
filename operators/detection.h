#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// roi_align: pools bilinear samples of each box of X [N, C, H, W].
struct RoiAlignParam {
  enum class Mode : uint8_t { kAverage, kMax };  // "avg", "max"

  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Boxes = nullptr;   // [boxes, 4]: x1, y1, x2, y2.
  const Tensor* Images = nullptr;  // [boxes]: which of the N each lies in.
  Tensor* Out = nullptr;           // [boxes, C, output_height, output_width]
  Mode mode = Mode::kAverage;
  int64_t output_height = 1;
  int64_t output_width = 1;
  int sampling_ratio = 0;  // Samples along each side of a bin; 0 for about one per pixel.
  float spatial_scale = 1;
  bool half_pixel = true;
};

// roi_pool: the maximum over whole pixels in each bin of each box.
struct RoiPoolParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Boxes = nullptr;  // [boxes, 5]: image, x1, y1, x2, y2.
  Tensor* Out = nullptr;
  Ints pooled_shape;
  float spatial_scale = 1;
};

// non_max_suppression. Each row of Out is an image, a class and a box.
struct NonMaxSuppressionParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* Boxes = nullptr;        // [N, boxes, 4]
  const Tensor* Scores = nullptr;       // [N, classes, boxes]
  const Tensor* MaxPerClass = nullptr;  // Optional scalars, from here on.
  const Tensor* IouThreshold = nullptr;
  const Tensor* ScoreThreshold = nullptr;
  Tensor* Out = nullptr;
  bool center_point_box = false;  // Centre and size, rather than two opposite corners.
};

}  // namespace lite::operators
