#pragma once

#include <cstdint>

#include "backends/simd/gemm.h"
#include "backends/simd/rows.h"
#include "lite/core/window.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// A convolution of one to three spatial axes. Each algorithm is a class with these members:
//
//   explicit Algorithm(const ConvShape&);   everything but the sizes and pads is fixed from here
//   int64_t packed_floats() const;
//   void Pack(const float* weights, float* packed) const;
//   int64_t Plan(const ConvShape&, int threads);   for new sizes; returns the floats of scratch
//   void Run(const ConvData&, Workers&) const;
//   static double Cycles(const ConvShape&);
struct ConvShape {
  int64_t taps() const { return window.kernel.production(); }
  int64_t output_pixels() const { return batch * window.output.production(); }
  bool in_float32() const { return multiplier == &FloatMultiplier(); }
  // The floats of a packed matrix with a column for each filter.
  int64_t MatrixFloats(int64_t depth) const { return multiplier->PackedFloats(depth, filters); }

  Window window;  // In three axes. A transposed convolution's runs from its output to its input.
  int64_t batch = 0;
  int64_t groups = 1;
  int64_t channels = 0;  // Of the input, in one group.
  int64_t filters = 0;   // Channels of the output, in one group.
  bool transposed = false;
  bool planar_input = false;
  const Multiplier* multiplier = &FloatMultiplier();
};

// For a planar tensor, the rows are its planes.
struct ConvData {
  ConstRows input;
  const float* packed;
  Sink sink;
  float* scratch;
};

}  // namespace lite::simd::inline LITE_ISA
