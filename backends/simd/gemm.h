#pragma once

// Matrix products. The right operand is packed into panels of a few vectors' width; the left one is
// read where it lies, through a pointer for each row. So one register tile serves matmul, every
// convolution, Winograd and recurrent gates.

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/simd/rows.h"
#include "lite/core/dims.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// A packed [depth, columns] matrix, which does not own its floats.
struct PackedMatrix {
  const float* data = nullptr;
  int64_t depth = 0;
  int64_t columns = 0;
};

constexpr int64_t PackedFloats(int64_t depth, int64_t columns) {
  return depth * RoundUp(columns, kLanes);
}

// A matrix to pack: element (k, n) is scale * data[k * depth_stride + n * column_stride]. With
// `depth_offsets`, the depth is that many equal runs, each of which starts at its offset.
struct MatrixView {
  const float* data = nullptr;
  int64_t depth = 0;
  int64_t columns = 0;
  int64_t depth_stride = 0;
  int64_t column_stride = 1;
  float scale = 1;
  std::span<const int64_t> depth_offsets = {};
};

// Writes PackedFloats(depth, columns) floats.
PackedMatrix Pack(const MatrixView& matrix, float* packed);

// Copies `part` into a packed matrix that is `depth` deep, from depth `first` on. A part without
// data stands for zeros.
void CopyIntoDepth(const PackedMatrix& part, int64_t first, int64_t depth, float* packed);

// An estimate of the cycles that a float32 product takes.
double GemmCycles(double rows, int64_t depth, int64_t columns);

// A row of the left operand, and the row of the sink that its product goes to.
struct GemmRow {
  const float* a;
  ptrdiff_t index;
};

// A left operand whose row is pieced together from runs of `run` floats, at each of the offsets
// `taps` from the row's pointer. Together they are as long as the packed matrix is deep.
struct GemmLeft {
  std::span<const GemmRow> rows;
  std::span<const ptrdiff_t> taps;
  int64_t run = 0;
};

// Part `part` of `parts` of the product's columns, on this thread.
void GemmRows(const GemmLeft& left, const PackedMatrix& b, const Sink& sink, int64_t part = 0,
              int64_t parts = 1);

// The most parts that `columns` columns can be split into.
int64_t PanelCount(int64_t columns);

// The arithmetic of a product: the functions above, or one of backends/simd/half_gemm.h. A matrix
// must be multiplied by the Multiplier that packed it.
class Multiplier {
 public:
  // Whether it is accurate enough for so many dense rows of weights, which may be the matrix or its
  // transpose. It may allocate.
  virtual bool Suits(ConstRows /*weights*/, int64_t /*rows*/) const { return true; }
  virtual int64_t PackedFloats(int64_t depth, int64_t columns) const = 0;
  virtual void Pack(const MatrixView& matrix, float* packed) const = 0;
  virtual void MultiplyRows(const GemmLeft& left, const PackedMatrix& b, const Sink& sink,
                            int64_t part, int64_t parts) const = 0;
  // For rows that are each pieced together from so many runs.
  virtual double Cycles(double rows, int64_t depth, int64_t columns, int64_t runs) const = 0;

  // sink = a times b, for `rows` rows of b.depth floats.
  void Multiply(int64_t rows, ConstRows a, const PackedMatrix& b, const Sink& sink,
                Workers& workers = Workers::Inline()) const;

 protected:
  ~Multiplier() = default;
};

const Multiplier& FloatMultiplier();

inline void Gemm(int64_t rows, ConstRows a, const PackedMatrix& b, const Sink& sink,
                 Workers& workers = Workers::Inline()) {
  FloatMultiplier().Multiply(rows, a, b, sink, workers);
}

}  // namespace lite::simd::inline LITE_ISA
