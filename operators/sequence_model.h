#pragma once

// Operators that step through each sequence of a ragged batch, with a state.

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"
#include "operators/activation_function.h"

namespace lite::operators {

// What gru and lstm share. Input is already projected: one block of D values for each gate.
struct SequenceCell {
  const Tensor* Input = nullptr;   // [T, gates * D]
  const Tensor* Weight = nullptr;  // [D, gates * D]
  const Tensor* Bias = nullptr;    // Optional.
  const Tensor* H0 = nullptr;      // Optional: [N, D].
  Tensor* Hidden = nullptr;        // [T, D]
  bool is_reverse = false;
  // Activations are "none", "relu", "sigmoid" or "tanh".
  Activation::Kind gate_activation = Activation::Kind::kSigmoid;
  Activation::Kind candidate_activation = Activation::Kind::kTanh;

  int64_t width() const { return Weight->dims()[0]; }
  double Flops() const;

 protected:
  void DescribeCell(Fields& f);
  void InferCell(int64_t gates, int64_t bias_blocks);
};

// Gates are update u, reset r and candidate c. Weight's memory is a [D, 2D] matrix for u and r and
// then a [D, D] matrix W2:
//
//   c = act(x_c + b_c + (r * h) W2)        h' = (1 - u) * h + u * c
struct GruParam : SequenceCell {
  void Describe(Fields& f);
  void InferShape();

  bool origin_mode = false;  // h' = u * h + (1 - u) * c
};

// Gates are candidate, input, forget and output. With peepholes, Bias ends in three more blocks,
// which weigh the old cell for the input and forget gates, and the new one for the output gate.
struct LstmParam : SequenceCell {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* C0 = nullptr;  // Optional: [N, D].
  Tensor* Cell = nullptr;      // Optional: [T, D].
  bool use_peepholes = false;
  Activation::Kind cell_activation = Activation::Kind::kTanh;
};

// The best path of tags through each sequence, by Viterbi's algorithm. Ties go to the lower tag.
struct CrfDecodingParam {
  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  const Tensor* Emission = nullptr;    // [T, K] with a LoD, or [N, P, K] with Length.
  const Tensor* Transition = nullptr;  // [K + 2, K]: start scores, end scores, then [from, to].
  const Tensor* Length = nullptr;      // Optional: [N].
  Tensor* ViterbiPath = nullptr;       // int64 [T, 1], or [N, P] with zeros past each length.
};

}  // namespace lite::operators
