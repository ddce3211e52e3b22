#pragma once

// Operators that regroup or summarise the rows of sequences. They work on the last level of a LoD.

#include <cstdint>
#include <vector>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// One row for each sequence. The outer levels of the LoD are kept.
struct SequencePoolParam {
  // kSqrt is the sum over the root of the length.
  enum class Kind : uint8_t { kSum, kAverage, kSqrt, kMax, kMin, kFirst, kLast };

  void Describe(Fields& f);
  void InferShape();
  double Flops() const { return static_cast<double>(X->numel()); }

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  Kind pooltype = Kind::kAverage;
  float pad_value = 0;  // What an empty sequence gives.
};

// sequence_reverse, and sequence_softmax, whose rows hold one value each.
struct SequenceMapParam {
  void Describe(Fields& f);
  void InferShape();

  bool scalar_rows = false;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};

// Row t is rows [t + start, t + start + length) of its sequence, zero outside it, times Filter.
struct SequenceConvParam {
  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  const Tensor* X = nullptr;       // [T, D]
  const Tensor* Filter = nullptr;  // [context_length * D, M]
  Tensor* Out = nullptr;           // [T, M]
  int context_length = 1;
  int context_start = 0;
};

struct SequencePadParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;         // [T, ...]
  const Tensor* PadValue = nullptr;  // One value, or one row.
  Tensor* Out = nullptr;             // [N, padded_length, ...]
  Tensor* Length = nullptr;          // Optional: int64 [N].
  int64_t padded_length = -1;        // -1 is the longest sequence's.
};

struct SequenceUnpadParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;       // [N, P, ...]
  const Tensor* Length = nullptr;  // [N]
  Tensor* Out = nullptr;           // [T, ...], or [T, 1] for a matrix X.
};

// Sequence i of Out is sequence i of each input in turn.
struct SequenceConcatParam {
  void Describe(Fields& f);
  void InferShape();

  std::vector<const Tensor*> X;
  Tensor* Out = nullptr;
};

// Out[..., j] is 1 where j < X[...].
struct SequenceMaskParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* MaxLen = nullptr;  // Optional: overrides maxlen.
  Tensor* Out = nullptr;
  int64_t maxlen = -1;  // Negative for the largest value of X.
  PrecisionType dtype = PRECISION(kInt64);
};

// The same elements in rows of `new_dim`.
struct SequenceReshapeParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int64_t new_dim = 1;
};

// X with another LoD: Y's if it has one, else the values of Offsets, else target_lod.
struct LodResetParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Y = nullptr;        // Optional. Only its LoD is read.
  const Tensor* Offsets = nullptr;  // Optional.
  Tensor* Out = nullptr;
  Ints target_lod;
  bool append = false;  // The offsets go below X's levels, rather than in their place.
};

// How many sequences X holds, or how many rows if it has no LoD.
struct SequenceCountParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;  // Only its shape and LoD are read.
  Tensor* Out = nullptr;      // int64 [1]

  int64_t count = 0;  // Set by shape inference.
};

// Rows of W, by number. Out takes the LoD of Ids.
struct LookupTableParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* W = nullptr;    // [V, D]
  const Tensor* Ids = nullptr;  // int32 or int64.
  Tensor* Out = nullptr;        // [Ids' shape..., D]
  int64_t padding_idx = -1;     // The id that gives zeros; -1 for none.
  bool column_ids = false;      // Ids ends in an axis of size 1, which D replaces.
};

}  // namespace lite::operators
