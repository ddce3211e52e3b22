#include "operators/signal.h"

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

void ExpectSignal(const Tensor* x) {
  ExpectMinRank(x, "X", 2);
  LITE_ENSURE(x->dims().back() == 1 || x->dims().back() == 2,
              "the last axis of X must have size 1 for a real signal, or 2 for a complex one");
}

}  // namespace

void DftParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Axis", Axis).ShapesOutput();
  f.Input("Length", Length).Optional().ShapesOutput();
  f.Output("Out", Out);
  f.Attr("inverse", inverse);
  f.Attr("onesided", onesided);
}

void DftParam::InferShape() {
  ExpectSignal(X);
  const int axis = NormalizeAxis(OnlyInt(*Axis, "Axis"), X->rank());
  LITE_ENSURE(axis < X->rank() - 1, "the last axis holds the parts of a number, not a signal");
  DDim dims = X->dims().Slice(0, X->rank() - 1);
  x_split = AxisSplit::Of(dims, axis, axis + 1);
  const bool to_real = inverse && onesided;
  length = to_real ? CheckedMul(2, dims[axis] - 1) : dims[axis];
  if (Length != nullptr) length = OnlyInt(*Length, "Length");
  LITE_ENSURE(length > 0, "the length is ", length, ", but must be positive");
  dims[axis] = onesided && !inverse ? length / 2 + 1 : length;
  out_split = AxisSplit::Of(dims, axis, axis + 1);
  dims.push_back(to_real ? 1 : 2);
  Out->Resize(dims);
}

void StftParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Step", Step).ShapesOutput();
  f.Input("Window", Window).Optional();
  f.Input("Length", Length).Optional().ShapesOutput();
  f.Output("Out", Out);
  f.Attr("onesided", onesided);
}

void StftParam::InferShape() {
  // PyTorch's exporter leaves out the last axis of a real signal.
  if (X->rank() != 2) {
    ExpectRank(X, "X", 3);
    ExpectSignal(X);
  }
  const int64_t samples = X->dims()[1];
  step = OnlyInt(*Step, "Step");
  length = Window != nullptr ? Window->numel() : samples;
  if (Length != nullptr) length = OnlyInt(*Length, "Length");
  ExpectCount(Window, "Window", length);
  LITE_ENSURE(step > 0 && length > 0 && length <= samples, "cannot take frames of length ", length,
              " and step ", step, " from ", samples, " samples");
  Out->Resize({X->dims()[0], (samples - length) / step + 1, onesided ? length / 2 + 1 : length, 2});
}

void CosineWindowParam::Describe(Fields& f) {
  f.Input("Size", Size).ShapesOutput();
  f.Output("Out", Out);
  f.Attr("coefficients", coefficients);
  f.Attr("periodic", periodic);
  f.Attr("type", type);
}

void CosineWindowParam::InferShape() {
  Out->set_precision(type);
  Out->Resize({OnlyInt(*Size, "Size")});
}

void MelWeightsParam::Describe(Fields& f) {
  f.Input("Bands", Bands).ShapesOutput();
  f.Input("DftLength", DftLength).ShapesOutput();
  f.Input("SampleRate", SampleRate).OwnType();
  f.Input("LowHertz", LowHertz).OwnType();
  f.Input("HighHertz", HighHertz).OwnType();
  f.Output("Out", Out);
  f.Attr("type", type);
}

void MelWeightsParam::InferShape() {
  ExpectCount(SampleRate, "SampleRate", 1);
  ExpectCount(LowHertz, "LowHertz", 1);
  ExpectCount(HighHertz, "HighHertz", 1);
  Out->set_precision(type);
  Out->Resize({OnlyInt(*DftLength, "DftLength") / 2 + 1, OnlyInt(*Bands, "Bands")});
}

REGISTER_LITE_OP(dft, DftParam)
    .Doc("The discrete Fourier transform along an axis, or its inverse.")
    .Finalize();
REGISTER_LITE_OP(stft, StftParam)
    .Doc("The Fourier transforms of overlapping, windowed frames.")
    .Finalize();
REGISTER_LITE_OP(cosine_window, CosineWindowParam)
    .Doc("A window that is a sum of cosines, such as Hann's, Hamming's or Blackman's.")
    .Finalize();
REGISTER_LITE_OP(mel_weights, MelWeightsParam)
    .Doc("The matrix that takes a spectrum to the mel scale.")
    .Finalize();

}  // namespace lite::operators
