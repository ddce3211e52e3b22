#include "backends/simd/einsum.h"

#include <algorithm>
#include <array>

#include "kernels/simd/kernel.h"
#include "operators/algebra.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::EinsumParam;

class PairwiseEinsum : public SimdKernel<> {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<EinsumParam>();
    for (size_t i = 0; i < p.X.size(); ++i) operands_[i].strides = p.strides[i];
    job_ = {std::span(p.sizes).first(p.loops), p.Out->rank(),
            std::span(operands_).first(p.X.size())};
    RequestScratch(IsEmpty() ? 0 : CheckedMul(EinsumScratchFloats(job_, workers()), sizeof(float)));
  }

  void Run() override {
    const auto& p = Param<EinsumParam>();
    auto* out = p.Out->mutable_data<float>();
    if (IsEmpty()) {
      std::fill_n(out, p.Out->numel(), 0.0F);
      return;
    }
    for (size_t i = 0; i < p.X.size(); ++i) operands_[i].data = p.X[i]->data<float>();
    Einsum(job_, out, scratch<float>(), workers());
  }

 private:
  static_assert(EinsumParam::kMaxInputs <= kMostEinsumOperands);

  bool IsEmpty() const { return std::ranges::count(job_.sizes, 0) > 0; }

  std::array<EinsumOperand, kMostEinsumOperands> operands_;
  EinsumJob job_;
};

REGISTER_SIMD_KERNEL(einsum, kFloat, kNCHW, PairwiseEinsum, pairwise).Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
