#pragma once

#include <cstdint>

#include "lite/core/attribute.h"
#include "lite/core/fields.h"
#include "lite/core/symbolic_shape.h"
#include "lite/core/window.h"

namespace lite::operators {

// How a window slides, as a model states it: the attributes that conv, conv_transpose and pool
// share. An empty list takes its default, and a list of one number serves every axis.
struct WindowAttrs {
  enum class AutoPad : uint8_t {
    kExplicit,
    kValid,
    kSameUpper,
    kSameLower,
    kSameKernel,  // TVM's SAME: the dilated kernel less 1 at any stride, the larger half first.
    // Paddle's transposed SAME: the pads that kSameUpper gives a convolution of the same input.
    kSameAsConv,
  };

  void Describe(Fields& f);

  // The window over an input of these spatial sizes. See PoolParam for the flags; with
  // `always_rounds_up`, ceil_mode holds under every auto_pad and never drops the last window.
  Window Resolve(const DDim& input, const DDim& kernel, bool ceil_mode = false,
                 bool may_overhang = false, bool always_rounds_up = false) const;

  // What can be said of the output's sizes where those of the input are not all known.
  SymbolicShape OpenOutput(const SymbolicShape& input, bool ceil_mode = false) const;

  // The window of the convolution whose gradient a transposed convolution is: its `output` is
  // `input`, and its `input` the transposed convolution's output. Pads may come out negative.
  Window ResolveTransposed(const DDim& input, const DDim& kernel, const Ints& output_padding,
                           const Ints& output_shape) const;

  Ints kernel_shape;  // A convolution takes it from its weights, and only checks this.
  Ints strides;
  Ints dilations;
  Ints pads;  // One number, one for each axis, or all the beginnings and then all the ends.
  AutoPad auto_pad = AutoPad::kExplicit;
};

}  // namespace lite::operators
