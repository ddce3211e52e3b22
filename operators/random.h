#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// What the operators that draw random numbers share. Each node has a stream of its own, which goes
// on from run to run.
struct RandomSource {
  int64_t seed = -1;  // A negative one takes the stream from the config's seed.
};

// random_uniform and random_normal: shift + scale * a draw from [0, 1), or from the standard normal
// distribution.
struct RandomParam : RandomSource {
  explicit RandomParam(bool normal) : normal(normal) {}
  void Describe(Fields& f);
  void InferShape();

  bool normal;
  const Tensor* Like = nullptr;  // Optional: its shape replaces `shape`.
  Tensor* Out = nullptr;
  Ints shape;
  PrecisionType type = PRECISION(kAny);  // By default Like's, or float.
  float scale = 1;
  float shift = 0;
};

// multinomial: `samples` classes, as int64, for each row of unnormalised log-probabilities.
struct MultinomialParam : RandomSource {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int64_t samples = 1;
};

// dropout: if Training, zeroes a share Ratio of X and scales up the rest.
struct DropoutParam : RandomSource {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Ratio = nullptr;     // Optional: by default 0.5.
  const Tensor* Training = nullptr;  // Optional: by default false.
  Tensor* Out = nullptr;
  Tensor* Mask = nullptr;  // Optional: true for what is kept.
};

}  // namespace lite::operators
