#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"
#include "operators/axis_split.h"

namespace lite::operators {

// dft. A signal's last axis has size 1 if it is real, and 2 if it is complex.
struct DftParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Axis = nullptr;
  const Tensor* Length = nullptr;  // Optional: the signal is cut or padded with zeros to this.
  Tensor* Out = nullptr;
  bool inverse = false;
  bool onesided = false;  // The spectrum is the first half of a real signal's.

  // Set by shape inference. The splits count whole numbers, real or complex.
  AxisSplit x_split;
  AxisSplit out_split;
  int64_t length = 0;
};

// stft: the dft of overlapping frames of X [batch, samples, 1 or 2].
struct StftParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Step = nullptr;
  const Tensor* Window = nullptr;  // Optional.
  const Tensor* Length = nullptr;  // Optional: by default the window's.
  Tensor* Out = nullptr;           // [batch, frames, bins, 2]
  bool onesided = true;

  // Set by shape inference.
  int64_t step = 0;
  int64_t length = 0;
};

// cosine_window: Out[n] = the sum over k of coefficients[k] * cos(2 pi k n / period).
struct CosineWindowParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* Size = nullptr;
  Tensor* Out = nullptr;
  Floats coefficients;
  bool periodic = true;  // The period is Size, rather than one less.
  PrecisionType type = PRECISION(kFloat);
};

// mel_weights: triangular filters [DftLength / 2 + 1, Bands] from a spectrum to the mel scale.
struct MelWeightsParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* Bands = nullptr;
  const Tensor* DftLength = nullptr;
  const Tensor* SampleRate = nullptr;
  const Tensor* LowHertz = nullptr;
  const Tensor* HighHertz = nullptr;
  Tensor* Out = nullptr;
  PrecisionType type = PRECISION(kFloat);
};

}  // namespace lite::operators
