#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// einsum: NumPy's, with ellipses, diagonals and an implied result.
struct EinsumParam {
  static constexpr size_t kMaxInputs = 8;
  // The letters in ASCII order, and then the axes that an ellipsis stands for.
  static constexpr int kLetters = 52;
  using PerLabel = std::array<int64_t, kLetters + kMaxRank>;

  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  std::vector<const Tensor*> X;
  Tensor* Out = nullptr;
  std::string equation;

  // Set by shape inference: nested loops, of which the first run over Out and the rest are summed.
  int loops = 0;
  PerLabel sizes{};
  std::array<PerLabel, kMaxInputs> strides{};
};

// What det and inverse share: X has a square matrix in its last two axes.
struct SquareMatrices {
  void Describe(Fields& f);
  void ExpectSquare() const;
  double Flops() const;

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};

// det: the determinant of each matrix.
struct DetParam : SquareMatrices {
  void InferShape();
};

// inverse: that of each matrix. A singular one is an error.
struct InverseParam : SquareMatrices {
  void InferShape();
};

// nll_loss: minus the entry of X [N, C, ...] that each label picks, times that class's weight.
struct NllLossParam {
  enum class Reduction : uint8_t { kNone, kSum, kMean };  // The mean is a weighted one.

  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Labels = nullptr;
  const Tensor* Weights = nullptr;  // Optional, [C].
  Tensor* Out = nullptr;
  int64_t ignore_index = INT64_MIN;
  Reduction reduction = Reduction::kMean;
};

}  // namespace lite::operators
