#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// Whether keys and values may be stored as `stored` where the arithmetic is in `computed`.
constexpr bool MayCache(PrecisionType computed, PrecisionType stored) {
  return stored == computed || (computed == PRECISION(kFloat) &&
                                (stored == PRECISION(kFP16) || stored == PRECISION(kBF16)));
}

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
//
// `causal` and the windows hide keys by their distance from the query's own position among them.
// The queries start at Starts, or follow Past. With neither, they are the last of KeyCounts, or
// else the first.
struct AttentionParam {
  // A stack of matrices inside a tensor. Strides are in elements.
  struct View {
    DDim batch_strides;  // Along `batch`; 0 where it is broadcast.
    int64_t group = 1;   // This many neighbours on the last batch axis share a matrix.
    int64_t row_stride = 0;
    int64_t column_stride = 0;
  };
  struct KeyRange {
    bool Holds(int64_t key) const { return key >= begin && key < end; }

    int64_t begin = 0;
    int64_t end = 0;  // At least `begin`.
  };
  // Query i sees the keys from i + begin to before i + end, of the first `keys`.
  struct Band {
    int64_t begin = 0;
    int64_t end = 0;
    int64_t keys = 0;
  };
  enum class Stage : uint8_t { kProduct, kCapped, kMasked, kSoftmax };

  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;

  // Where the matrix with this row-major index in `batch` starts.
  int64_t Offset(const View& view, int64_t index) const;
  // The keys that `causal`, the windows, `short_mask` and KeyCounts leave to the queries of that
  // matrix, and to one of them.
  Band BandOf(int64_t index) const;
  KeyRange KeysInView(int64_t index, int64_t query) const;
  // Where those keys end. Without a left window, they start at 0.
  int64_t VisibleKeys(int64_t index, int64_t query) const { return KeysInView(index, query).end; }
  // Whether `last_query_sees_all` may show that query keys past the band.
  bool LastQueryLeavesBand() const;
  // Whether a query whose softmax came out as NaN takes zeros for its weights instead.
  bool ZeroesNanSoftmax(int64_t index, int64_t query) const;

  const Tensor* Q = nullptr;
  const Tensor* K = nullptr;  // K and V may have 16 bits where Q is float32.
  const Tensor* V = nullptr;
  // Optional; broadcasts to [batch..., queries, keys]. It is added; or, if bool, false hides a key.
  const Tensor* Mask = nullptr;
  const Tensor* KeyCounts = nullptr;  // Optional, [batch[0]]: the keys past these are hidden.
  const Tensor* Past = nullptr;       // Optional: its axis -2 counts the keys before query 0.
  const Tensor* Length = nullptr;     // Optional, one integer: K and V end after this many rows.
  const Tensor* Starts = nullptr;     // Optional, [batch[0]]: the position of query 0.
  const Tensor* Sinks = nullptr;  // Optional, [heads]: the score of one more key, of value zero.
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
  int64_t left_window = -1;     // How many keys before its own a query sees; all if negative.
  int64_t right_window = -1;    // How many after its own.
  bool hidden_to_zero = false;  // A query whose keys are all hidden gives zeros rather than NaN.
  bool last_query_sees_all = false;  // `causal` does not hold for the last query.
  float masked_score = -INFINITY;    // The score of a key where a bool Mask is false.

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

// split_heads: [batch, length, heads * size] to [batch, heads, length, size], which stays as it is.
struct SplitHeadsParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int64_t heads = 0;

  DDim strides;  // Set by shape inference: X's, along the axes of Out.
};

// qkv_bias: adds the three parts of Bias to Q, K and V, each [batch, length, features]. A K and V
// of rank 4 come from a cache, have had theirs already, and stay as they are.
struct QkvBiasParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  std::array<const Tensor*, 3> X = {};
  const Tensor* Bias = nullptr;
  std::array<Tensor*, 3> Out = {};
};

// linear_attention. For each step and each of V's heads, with a state S [size, value_size]:
//
//   S = exp(Decay) * S;  S += k (Beta ? Beta * (v - S^T k) : v)^T;  Out = scale * S^T q
//
// Neighbouring heads of Q may share a state, or else neighbouring states a head of Q and K.
struct LinearAttentionParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* Q = nullptr;      // [batch, steps, heads * size]
  const Tensor* K = nullptr;      // [batch, steps, kv_heads * size]
  const Tensor* V = nullptr;      // [batch, steps, states * value_size]
  const Tensor* State = nullptr;  // Optional, [batch, states, size, value_size].
  const Tensor* Decay = nullptr;  // Optional: for each step, one per state or one per row of each.
  const Tensor* Beta = nullptr;   // Optional: for each step, one or one per state.
  Tensor* Out = nullptr;
  Tensor* NextState = nullptr;
  Tensor* StepStates = nullptr;  // Optional, [batch, steps, states, size, value_size].
  int64_t heads = 1;
  int64_t kv_heads = 1;
  float scale = 0;          // 0 for 1 / sqrt(size).
  int64_t value_heads = 0;  // 0 for kv_heads.

  // Set by shape inference.
  int64_t states = 0;  // V's heads.
  int64_t size = 0;
  int64_t value_size = 0;
};

// rotary_embedding. X is [batch, heads, length, size], or [batch, length, heads * size].
//
// Cos and Sin are [batch or 1, length, pairs]. With Positions they are tables, [positions, pairs],
// and `heads` and `rotated` may be left to follow from them.
struct RotaryEmbeddingParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  // Where a token's angles start in Cos and Sin. A position outside the tables is an error.
  int64_t AnglesAt(int64_t entry, int64_t token) const;

  const Tensor* X = nullptr;
  const Tensor* Cos = nullptr;
  const Tensor* Sin = nullptr;
  // Optional: [batch, length]; or [batch or 1], the position of each entry's first token.
  const Tensor* Positions = nullptr;
  // Optional, one integer. If X has that many tokens, they all count on from the first of
  // Positions.
  const Tensor* Length = nullptr;
  Tensor* Out = nullptr;
  int64_t heads = 0;
  int64_t rotated = 0;       // How many leading values of a head turn; 0 for all.
  bool interleaved = false;  // Pairs are neighbours, rather than half the rotated values apart.

  // Set by shape inference: X as [batch, heads, length, size].
  DDim dims;
  DDim strides;
  int64_t pairs = 0;
};

}  // namespace lite::operators
