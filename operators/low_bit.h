#pragma once

// Operators on weights of 2, 4 or 8 bits that stay packed, with a scale for each block of them.

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"
#include "operators/activation_function.h"

namespace lite::operators {

// The first digit lies in the low bits of the first byte.
inline int LowBitDigit(const uint8_t* line, int64_t index, int bits) {
  return line[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
}

// Lines of `depth` weights, each of which is (digit - zero point) * scale.
//
// W is uint8. Each line starts on a byte of its own and has its first digit in the low bits; it may
// be padded. Scale has a value for each `block_size` digits of each line. So has Zero: either as
// reals, or as uint8 digits that are packed like W's. Without it the zero point is 2^(bits - 1).
struct LowBitLines {
  float ZeroAt(int64_t line, int64_t block) const;
  // Writes the `depth` weights of one line.
  void ReadLine(int64_t line, float* weights) const;

  const Tensor* W = nullptr;
  const Tensor* Scale = nullptr;
  const Tensor* Zero = nullptr;
  int bits = 4;
  int64_t block_size = 32;
  int64_t given_depth = 0;  // The attribute `depth`. 0 stands for all the digits that a line holds.

  // Set by shape inference.
  int64_t depth = 0;
  int64_t lines = 0;
  int64_t line_bytes = 0;
  int64_t blocks = 0;  // In a line.

 protected:
  void DescribeLines(Fields& f);
  // The lines of W are counted by its first `axes` axes.
  void InferLines(const Shapes& shapes, int axes);
};

// low_bit_matmul: act(X [..., depth] times the weights + Bias + Residual). W is [columns, ...],
// with a line for each column of the result. Residual has the result's shape.
//
// With `round_x`, each RoundingSpan() values of a row of X are first rounded to whole steps of
// 1/127 of the largest of them, so that kernels can multiply integers. A span that holds an
// infinity then makes its row NaN.
struct LowBitMatMulParam : LowBitLines {
  // A span whose values are all smaller is rounded to zero, since 127 over them would overflow.
  static constexpr float kLeastRounded = 1e-35F;

  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;
  int64_t RoundingSpan() const;

  const Tensor* X = nullptr;
  const Tensor* Bias = nullptr;
  const Tensor* Residual = nullptr;
  Tensor* Out = nullptr;
  bool round_x = false;
  Activation act;

  int64_t rows = 0;  // Set by shape inference.
};

// low_bit_gather: the weights of the slices of W that Indices picks along the first axis. The last
// axis of W is a line.
struct LowBitGatherParam : LowBitLines {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* Indices = nullptr;
  Tensor* Out = nullptr;
};

}  // namespace lite::operators
