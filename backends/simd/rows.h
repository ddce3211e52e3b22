#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/simd/isa.h"
#include "operators/activation_function.h"

namespace lite::simd::inline LITE_ISA {

// Rows of floats, `pitch` apart. The pixels of a channels-last tensor are its rows.
template <class Float>
struct Pitched {
  Float* operator[](int64_t row) const { return data + row * pitch; }
  Pitched From(int64_t row, int64_t column = 0) const { return {(*this)[row] + column, pitch}; }

  Float* data = nullptr;
  int64_t pitch = 0;
};
using Rows = Pitched<float>;
using ConstRows = Pitched<const float>;

// Where a product goes: out = act(product + bias + residual). Bias and residual may be null, and
// the residual may be `out` itself.
struct Sink {
  Sink From(int64_t row, int64_t column = 0) const {
    return {out.From(row, column), bias != nullptr ? bias + column : nullptr,
            residual.data != nullptr ? residual.From(row, column) : residual, act};
  }

  Rows out;
  const float* bias = nullptr;
  ConstRows residual{};
  Activation act{};
};

// A clamp is applied to a tile while it is in registers, and any other activation afterwards,
// while it is in the cache.
struct TileActivation {
  explicit TileActivation(const Activation& act);

  bool clamps = false;
  bool follows = false;
  float low = 0;
  float high = 0;
};

}  // namespace lite::simd::inline LITE_ISA
