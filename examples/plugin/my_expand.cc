// A kernel for an operator that Oarlock has. On an Arm machine, write kARM for kX86.

#include <algorithm>
#include <cstdint>

#include "lite/core/op_registry.h"
#include "operators/sequence_expand.h"

class MyExpand : public lite::KernelLite<TARGET(kX86), PRECISION(kFloat)> {
 public:
  void ReInitWhenNeeded() override {
    width_ = Param<lite::operators::SequenceExpandParam>().X->dims().count(1);
  }

  void Run() override {
    auto& param = Param<lite::operators::SequenceExpandParam>();
    const float* x = param.X->data<float>();
    float* out = param.Out->mutable_data<float>();
    const lite::LoD& y_lod = param.Y->lod();
    const auto& repeats = param.ref_level == -1 ? y_lod.back() : y_lod[param.ref_level];
    if (repeats.size() == 1) {  // Y has no sequences, and X passes through.
      std::copy_n(x, param.X->numel(), out);
      return;
    }

    const lite::LoD& x_lod = param.X->lod();
    for (size_t i = 0; i + 1 < repeats.size(); ++i) {
      // Without a LoD, each row of X is a sequence.
      const float* begin = x + (x_lod.empty() ? i : x_lod[0][i]) * width_;
      const float* end = x + (x_lod.empty() ? i + 1 : x_lod[0][i + 1]) * width_;
      const uint64_t times = repeats[i + 1] - repeats[i];
      for (uint64_t copy = 0; copy < times; ++copy) out = std::copy(begin, end, out);
    }
  }

 private:
  int64_t width_ = 0;
};

REGISTER_LITE_KERNEL(sequence_expand, kX86, kFloat, kNCHW, MyExpand, mine)
    .BindInput("X", {LiteType::GetTensorTy(TARGET(kX86))})
    .BindInput("Y", {LiteType::GetTensorTy(TARGET(kX86))})
    .BindOutput("Out", {LiteType::GetTensorTy(TARGET(kX86))})
    .Finalize();
