#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"
#include "operators/view.h"

namespace lite::operators {

struct TransposeParam : StridedView {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  Ints perm;  // Axis i of Out is axis perm[i] of X. By default the axes are reversed.
};

// depth_to_space: [N, C * b * b, H, W] to [N, C, H * b, W * b]. space_to_depth: the reverse.
struct DepthToSpaceParam : StridedView {
  enum class Mode : uint8_t {
    kDcr,
    kCrd
  };  // "DCR", "CRD": the channel varies fastest, or slowest.

  explicit DepthToSpaceParam(bool to_space) : to_space(to_space) {}
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  bool to_space;
  int64_t blocksize = 1;
  Mode mode = Mode::kDcr;
};

}  // namespace lite::operators
