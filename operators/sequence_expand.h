#pragma once

#include <cstdint>
#include <span>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// sequence_expand emits sequence i of X, whole, R[i + 1] - R[i] times, where R is level `ref_level`
// of Y's LoD. Without a LoD, each row of X is a sequence. If R has one entry, Out is a copy of X.
//
// sequence_expand_as repeats row i of X to the length of Y's sequence i, and takes Y's LoD.
struct SequenceExpandParam {
  void Describe(Fields& f);
  void InferShape();

  // R.
  std::span<const uint64_t> repeats() const;
  // The offsets of X's sequences; empty where each row is one.
  std::span<const uint64_t> sources() const;
  bool copies() const { return !as && repeats().size() <= 1; }

  bool as = false;  // The operator is sequence_expand_as.
  const Tensor* X = nullptr;
  const Tensor* Y = nullptr;  // Only its LoD is read.
  Tensor* Out = nullptr;
  int ref_level = -1;  // -1 is the last.
};

}  // namespace lite::operators
