#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// pad: Amounts holds the beginnings and then the ends, and a negative one crops.
// center_crop_pad: Amounts holds the sizes to reach.
struct PadParam {
  enum class Mode : uint8_t { kConstant, kReflect, kEdge, kWrap };  // "constant", "reflect"...

  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  bool centered = false;
  const Tensor* X = nullptr;
  const Tensor* Amounts = nullptr;
  const Tensor* Value = nullptr;  // Optional, of one element of any type. By default 0.
  const Tensor* Axes = nullptr;   // Optional: by default all.
  Tensor* Out = nullptr;
  Mode mode = Mode::kConstant;

  DDim before{};  // Set by shape inference, for every axis.
};

}  // namespace lite::operators
