#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// cache_append: the keys or values of a decoder after one more step. Each entry of the batch keeps
// its first Starts rows of Past, and New follows them. The rows after those are zeros.
//
// Out has as many rows as Past, or Length if that is more. So a Past with room to spare keeps its
// shape, and Out may then lie in its memory. Only New is written in that case, and the rows after
// it stay as they were.
struct CacheAppendParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  // Where New starts in this entry of the batch. It is an error if New does not fit there.
  int64_t StartOf(int64_t entry) const;

  // [batch, length, heads * size], or [batch, heads, length, size].
  const Tensor* New = nullptr;
  // Optional, [batch, heads, rows, size]. Out has its type, which may be narrower than New's.
  const Tensor* Past = nullptr;
  const Tensor* Starts = nullptr;  // [batch]
  const Tensor* Length = nullptr;  // One integer: no entry has more rows in use after this step.
  Tensor* Out = nullptr;
  int64_t heads = 0;   // For a New of rank 3.
  bool exact = false;  // It is an error unless New ends at Length.

  // Set by shape inference: New as [batch, heads, length, size].
  DDim dims;
  DDim strides;
};

// cache_span: which rows of its cache each entry of a batch fills in this step. A first step may be
// padded at its end, and then has more tokens than Last says.
struct CacheSpanParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* Last = nullptr;    // For each entry, the position of its last token.
  const Tensor* Tokens = nullptr;  // Its axis 1 counts this step's tokens.
  Tensor* Starts = nullptr;        // int64[batch]: the position of the first of them.
  Tensor* Ends = nullptr;          // int64[batch]: Last + 1.
};

// padding_bias: what to add to attention's scores for a mask in one of ONNX Runtime's forms. Out is
// [batch, 1, 1 or queries, keys], with 0 for a key that is seen and `hidden` for the others.
//
//   [batch, keys] or [batch, queries, keys]   positive where a key is seen; [batch, 1] for all keys
//   [batch] or [3 * batch + 2]                first, each entry's number of keys
//   [2 * batch]                               where each entry's keys end, and then where they
//   begin
struct PaddingBiasParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* K = nullptr;  // [batch, keys, features] or [batch, heads, keys, size]
  const Tensor* Mask = nullptr;
  Tensor* Out = nullptr;  // Of K's type.
  float hidden = -10000;
};

}  // namespace lite::operators
