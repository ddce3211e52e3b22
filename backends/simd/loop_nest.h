#pragma once

// Nested loops over two operands and a result, and the sums of products that are no work for the
// GEMM: copies, reductions, dot products, outer products and a matrix times a vector.

#include <array>
#include <cstdint>

#include "backends/simd/isa.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// Distances in floats.
struct NestOffsets {
  int64_t a = 0;
  int64_t b = 0;
  int64_t out = 0;
};

struct NestLoop {
  int64_t size = 1;
  NestOffsets stride;
};

// The outermost loop is the first.
struct LoopNest {
  static constexpr int kMostLoops = 60;

  // Adds an innermost loop, or lengthens the last one if this continues it.
  void Add(const NestLoop& loop);
  int64_t Turns() const;
  NestOffsets OffsetsAt(int64_t turn) const;

  std::array<NestLoop, kMostLoops> loops;
  int count = 0;
};

// out = the sum of a * b over the loops that do not move in `out`.
void SumProducts(const LoopNest& nest, const float* a, const float* b, float* out,
                 Workers& workers);

}  // namespace lite::simd::inline LITE_ISA
