#include "operators/sequence_ocr.h"

#include <vector>

#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"
#include "operators/ragged.h"

namespace lite::kernels::host {
namespace {

class Im2Sequence : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    auto& param = Param<operators::Im2SequenceParam>();
    const Window& window = param.window;
    const int64_t channels = param.X->dims()[1];
    const int64_t height = window.input[0];
    const int64_t width = window.input[1];
    const int64_t positions = window.output.production();
    const int64_t taps = window.kernel.production();
    const float* x = param.X->data<float>();
    float* out = param.Out->mutable_data<float>();
    for (int64_t row = 0; row < param.Out->dims()[0]; ++row) {
      const int64_t position = row % positions;
      for (int64_t column = 0; column < channels * taps; ++column) {
        const int64_t tap = column % taps;
        const int64_t plane = row / positions * channels + column / taps;
        const int64_t i = window.At(0, position / window.output[1], tap / window.kernel[1]);
        const int64_t j = window.At(1, position % window.output[1], tap % window.kernel[1]);
        const bool inside = i >= 0 && i < height && j >= 0 && j < width;
        *out++ = inside ? x[(plane * height + i) * width + j] : 0;
      }
    }
  }
};

constexpr PrecisionSet kLabelTypes = SetOf(PRECISION(kInt32), PRECISION(kInt64));

class CtcAlign : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::CtcAlignParam>();
    const operators::Sequences sequences(*param.X);
    param.Out->mutable_lod()->clear();
    operators::CopyOuterLevels(*param.X, *param.Out);
    LoD::Level& offsets = param.Out->mutable_lod()->AddLevel();
    std::vector<int64_t> kept;
    for (int64_t i = 0; i < sequences.size(); ++i) {
      for (int64_t row = sequences.first(i); row < sequences.first(i + 1); ++row) {
        const int64_t label = param.X->IntAt(row);
        const bool repeats = row > sequences.first(i) && label == param.X->IntAt(row - 1);
        if (label != param.blank && !(repeats && param.merge_repeated)) kept.push_back(label);
      }
      offsets.push_back(kept.size());
    }
    param.Out->Resize({std::ssize(kept), 1});
    VisitType<kLabelTypes>(param.X->precision(), [&]<class T>() {
      T* out = param.Out->mutable_data<T>();
      for (const int64_t label : kept) *out++ = static_cast<T>(label);
    });
  }
};

}  // namespace

REGISTER_LITE_KERNEL(im2sequence, kHost, kFloat, kNCHW, Im2Sequence, def).Finalize();
REGISTER_LITE_KERNEL(ctc_align, kHost, kAny, kNCHW, CtcAlign, def)
    .Precisions(kLabelTypes)
    .Finalize();

}  // namespace lite::kernels::host
