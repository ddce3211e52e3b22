#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/simd/isa.h"
#include "lite/core/dims.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

enum class BinaryOp : uint8_t { kAdd, kSub, kMul, kDiv, kMax, kMin, kPrelu };

// An elementwise function of two operands, each read through strides that may be 0. The axes are
// walked in the order of the output's memory, and merged where all three allow it.
class BinaryLoop {
 public:
  BinaryLoop() = default;
  BinaryLoop(const DDim& dims, const DDim& x_strides, const DDim& y_strides,
             const DDim& out_strides);

  void Run(BinaryOp op, const float* x, const float* y, float* out, Workers& workers) const;
  // The same for kAdd alone, which spares a tailored runtime the other functions.
  void Add(const float* x, const float* y, float* out, Workers& workers) const;

  struct Axis {
    int64_t size = 1;
    int64_t x = 0;
    int64_t y = 0;
    int64_t out = 0;
  };

  // The two innermost axes.
  struct Sheet {
    const float* x;
    const float* y;
    float* out;
    Axis columns;
    Axis rows;
  };

 private:
  void Walk(FunctionRef<void(const Sheet&)> run, const float* x, const float* y, float* out,
            Workers& workers) const;

  std::array<Axis, kMaxRank + 1> axes_;  // Innermost first. The output's first stride is 1.
  size_t rank_ = 0;
};

}  // namespace lite::simd::inline LITE_ISA
