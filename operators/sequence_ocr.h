#pragma once

// The two ends of a CRNN text recogniser: an image becomes a sequence, and its labels a text.

#include <cstdint>

#include "operators/window.h"

namespace lite::operators {

// Each image becomes a sequence, with one row for each position of a window.
struct Im2SequenceParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;  // [N, C, H, W]
  Tensor* Out = nullptr;      // [N * positions, C * kernel height * kernel width]
  WindowAttrs attrs;

  Window window;  // Set by shape inference.
};

// Within each sequence, merges runs of one label and then drops the blanks.
struct CtcAlignParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;  // One integer in each row.
  Tensor* Out = nullptr;
  int64_t blank = 0;
  bool merge_repeated = true;
};

}  // namespace lite::operators
