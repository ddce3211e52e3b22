#include "operators/low_bit.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

using operators::LowBitGatherParam;
using operators::LowBitMatMulParam;

// Rounds to whole steps of 1/127 of the largest value.
void RoundSpanToSteps(const float* x, int64_t count, float* rounded) {
  float largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    largest = std::max(largest,
                       std::isnan(x[i]) ? std::numeric_limits<float>::infinity() : std::abs(x[i]));
  }
  const float inverse = largest >= LowBitMatMulParam::kLeastRounded ? 127 / largest : 0;
  for (int64_t i = 0; i < count; ++i) rounded[i] = std::rint(x[i] * inverse) * (largest / 127);
}

class HostLowBitMatMul : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<LowBitMatMulParam>();
    const int64_t floats = workers().size() * p.depth + (p.round_x ? p.X->numel() : 0);
    RequestScratch(CheckedMul(floats, sizeof(float)));
  }

  void Run() override {
    const auto& p = Param<LowBitMatMulParam>();
    const float* x = p.round_x ? RoundedX(p) : p.X->data<float>();
    const float* bias = p.Bias != nullptr ? p.Bias->data<float>() : nullptr;
    const float* residual = p.Residual != nullptr ? p.Residual->data<float>() : nullptr;
    auto* out = p.Out->mutable_data<float>();
    workers().ForRanges(p.lines, p.X->numel(), [&](int64_t begin, int64_t end, int worker) {
      float* weights = scratch<float>() + worker * p.depth;
      for (int64_t column = begin; column < end; ++column) {
        p.ReadLine(column, weights);
        for (int64_t row = 0; row < p.rows; ++row) {
          const int64_t at = row * p.lines + column;
          double sum = bias != nullptr ? bias[column] : 0;
          for (int64_t k = 0; k < p.depth; ++k) sum += double{x[row * p.depth + k]} * weights[k];
          out[at] = static_cast<float>(p.act(residual != nullptr ? sum + residual[at] : sum));
        }
      }
    });
  }

 private:
  const float* RoundedX(const LowBitMatMulParam& p) const {
    float* rounded = scratch<float>() + workers().size() * p.depth;
    for (int64_t at = 0, count = 0; at < p.X->numel(); at += count) {
      count = std::min(p.RoundingSpan(), p.depth - at % p.depth);
      RoundSpanToSteps(p.X->data<float>() + at, count, rounded + at);
    }
    return rounded;
  }
};

class HostLowBitGather : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    const auto& p = Param<LowBitGatherParam>();
    const int64_t size = p.W->dims()[0];
    const int64_t lines = p.lines / size;  // Of a slice.
    auto* out = p.Out->mutable_data<float>();
    workers().ForRanges(p.Indices->numel(), lines * p.depth, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t index = p.Indices->IntAt(i);
        LITE_ENSURE(index >= -size && index < size, "index ", index,
                    " is out of range for a table of ", size, " rows");
        const int64_t first = (index < 0 ? index + size : index) * lines;
        for (int64_t j = 0; j < lines; ++j) p.ReadLine(first + j, out + (i * lines + j) * p.depth);
      }
    });
  }
};

}  // namespace

REGISTER_LITE_KERNEL(low_bit_matmul, kHost, kFloat, kNCHW, HostLowBitMatMul, def).Finalize();
REGISTER_LITE_KERNEL(low_bit_gather, kHost, kFloat, kNCHW, HostLowBitGather, def).Finalize();

}  // namespace lite::kernels::host
