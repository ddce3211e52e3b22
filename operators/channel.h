#pragma once

#include <cstdint>
#include <vector>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "operators/activation_function.h"

namespace lite::operators {

// Out = act((X - Mean) * Scale + Shift), with a value of each for each index of axis 1.
struct ChannelAffineParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* X = nullptr;
  const Tensor* Scale = nullptr;
  const Tensor* Shift = nullptr;
  const Tensor* Mean = nullptr;  // Optional.
  Tensor* Out = nullptr;
  Activation act;
};

// Joins the inputs along axis 1, then moves channel g * n + i of `groups` groups to i * groups + g.
struct ChannelShuffleParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  std::vector<const Tensor*> X;
  Tensor* Out = nullptr;
  int64_t groups = 1;
};

// The same tensor in the other layout. The runtime inserts it.
struct LayoutParam {
  void Describe(Fields& f);
  void InferShape() const;

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  bool channels_last = false;  // Of Out.
};

}  // namespace lite::operators
