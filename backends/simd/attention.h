#pragma once

// out = softmax(scale * Q K^T + mask) V, a block of keys at a time. Each query carries its highest
// score and its sums from block to block, so the scratch does not grow with the keys or the
// queries. Blocks that no query sees are not read.
//
// For one head whose rows are `pitch` floats apart:
//
//   const Attention head{.queries = n, .keys = n, .size = 64, .value_size = 64,
//                        .q = {q, pitch}, .k = {k, pitch}, .v = {v, pitch}, .out = {out, pitch},
//                        .scale = 0.125F};
//   Attend(head, scratch);  // AttentionScratchFloats(64, 64) floats.

#include <cmath>
#include <cstdint>

#include "backends/simd/isa.h"
#include "lite/core/element_type.h"
#include "lite/core/function_ref.h"

namespace lite::simd::inline LITE_ISA {

// A matrix for each head. Strides are in elements.
template <class T>
struct HeadMatrices {
  T* Row(int64_t head, int64_t row) const { return data + head * head_stride + row * row_stride; }

  T* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
  int64_t head_stride = 0;
};

// Some heads of queries that share their keys and values. `size` is at least 1.
struct Attention {
  static constexpr int64_t kUnbounded = int64_t{1} << 60;

  // The same for only `count` queries from `first` on, or as many heads.
  Attention Queries(int64_t first, int64_t count) const;
  Attention Heads(int64_t first, int64_t count) const;

  int64_t heads = 1;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t size = 0;
  int64_t value_size = 0;
  HeadMatrices<const float> q = {};  // [queries, size]
  HeadMatrices<const void> k = {};   // [keys, size]
  HeadMatrices<const void> v = {};   // [keys, value_size]
  HeadMatrices<float> out = {};      // [queries, value_size]
  float scale = 1;
  PrecisionType kv_type = PRECISION(kFloat);  // Or float16 or bfloat16.
  float softcap = 0;  // If positive, scores become softcap * tanh(scores / softcap).
  // Query i sees the keys from i + band_begin to before i + band_end.
  int64_t band_begin = -kUnbounded;
  int64_t band_end = kUnbounded;
  // At most one of these, [queries, keys]: added to the scores, or false to hide a key.
  HeadMatrices<const float> bias = {};
  HeadMatrices<const bool> keep = {};
  float masked_score = -INFINITY;  // The score of a key that `keep` hides.
  // Optional, for each head: the score of one more key, whose value is zero.
  const float* sinks = nullptr;
  // Optional: whether a query whose softmax is NaN, as when it sees no key, gives zeros instead.
  // It is asked about the head and the query as they were counted before Queries and Heads.
  const FunctionRef<bool(int64_t head, int64_t query)>* zeroes_nan = nullptr;
  int64_t first_head = 0;
  int64_t first_query = 0;
};

// Attend takes up to this many queries through the keys together. Each such band transposes the
// values once, so a thread's task should not have far fewer.
inline constexpr int64_t kQueriesTogether = 384;

int64_t AttentionScratchFloats(int64_t size, int64_t value_size);

// On the calling thread. The scratch is 64-byte aligned.
void Attend(const Attention& a, float* scratch);

// With few queries, the time goes into reading the keys and values. All heads then read them once,
// and threads can share the work by keys: each makes a part, and JoinParts writes the result.
bool HasFewQueries(const Attention& a);
inline constexpr int64_t kMostFewRows = 32;  // Heads times queries.
int64_t PartFloats(const Attention& a);
void AttendToPart(const Attention& a, int64_t part, int64_t parts, float* result, float* scratch);
// `results` holds the parts one after another.
void JoinParts(const Attention& a, int64_t parts, float* results);

}  // namespace lite::simd::inline LITE_ISA
