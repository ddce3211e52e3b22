#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// attention: Out = softmax(scale * Q K^T + Mask) V.
//
// Q is [batch..., queries, size], K is [batch..., keys, size], V is [batch..., keys, value_size]
// and Out is [batch..., queries, value_size]. The batch axes broadcast as in matmul, and the last
// of them may be a whole number of times longer in Q than in K and V (grouped heads).
//
// Operands may be stored in other orders, so that no transposes need run. Each goes through:
//   1. If it has rank 3 and `heads` is set: [batch, length, heads * size] is read as
//      [batch, heads, length, size]. Out is packed likewise if Q is.
//   2. Its perm, if any, as the transpose operator would apply it. With {0, 2, 1, 3} for all four,
//      the tensors are [batch, length, heads, size]. out_perm transposes the result.
//   3. For K with `transposed_k`: the last two axes are swapped, since it came as matmul takes it.
struct AttentionParam {
  // A stack of matrices inside a tensor. Strides are in elements.
  struct View {
    DDim batch_strides;  // Along `batch`; 0 where it is broadcast.
    int64_t group = 1;   // This many neighbours on the last batch axis share a matrix.
    int64_t row_stride = 0;
    int64_t column_stride = 0;
  };
  enum class Stage : uint8_t { kProduct, kCapped, kMasked, kSoftmax };

  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  // Where the matrix with this row-major index in `batch` starts.
  int64_t Offset(const View& view, int64_t index) const;

  const Tensor* Q = nullptr;
  const Tensor* K = nullptr;
  const Tensor* V = nullptr;
  // Optional; broadcasts to [batch..., queries, keys]. It is added; or, if bool, false hides a key.
  const Tensor* Mask = nullptr;
  const Tensor* KeyCounts = nullptr;  // Optional, [batch[0]]: the keys past these are hidden.
  const Tensor* Past = nullptr;       // Optional: its axis -2 counts the keys before query 0.
  Tensor* Out = nullptr;
  Tensor* Scores = nullptr;  // Optional, [batch..., queries, keys], as of `scores_stage`.
  float scale = 1;
  bool scale_by_size = false;  // Also divides by sqrt(size).
  int64_t heads = 0;
  int64_t kv_heads = 0;  // For K and V; by default `heads`.
  Ints q_perm;
  Ints k_perm;
  Ints v_perm;
  Ints out_perm;
  bool transposed_k = false;
  bool causal = false;
  bool short_mask = false;   // Mask's last axis does not broadcast: keys past its end are hidden.
  bool nan_to_zero = false;  // A softmax that is NaN, as when all keys are hidden, counts as zero.
  float softcap = 0;         // If positive, scores become softcap * tanh(scores / softcap).
  Stage scores_stage = Stage::kProduct;

  // Set by shape inference.
  DDim batch;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t size = 0;
  int64_t value_size = 0;
  int64_t mask_keys = 0;  // The keys that Mask covers.
  double factor = 1;      // All that multiplies Q K^T.
  View q, k, v, mask, out;
};

}  // namespace lite::operators
