#pragma once

#include "operators/conv.h"

namespace lite::operators {

// A 1x1 convolution and the 2-D depthwise convolution after it, as one operator, so that the wide
// tensor between them need not exist. Inputs, by position: X, ExpandW, ExpandBias, W, Bias. The
// attributes are the depthwise one's, and the other's activation as expand_act and so on.
struct ExpandDepthwiseParam {
  void Describe(Fields& f);
  void InferShape();
  double Flops() const { return expand.Flops() + depthwise.Flops(); }

  ConvParam expand;
  ConvParam depthwise;
  Tensor expanded;  // Has a shape, but no memory unless a kernel gives it some.
};

}  // namespace lite::operators
