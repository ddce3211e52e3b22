#include "operators/quantize.h"

#include <cmath>

#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

class QuantizeCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::QuantizeParam>();
    const Reals x(p.X), scales(p.Scale, 1), zeros(p.Zero);
    const RealsOut out(p.Out);
    // The trailing axes along which neither Scale nor Zero changes make one run.
    int rank = p.X->rank();
    while (rank > 0 && p.scale_strides[rank - 1] == 0 && p.zero_strides[rank - 1] == 0) --rank;
    const DDim runs = p.X->dims().Slice(0, rank);
    const int64_t length = p.X->dims().count(rank);
    // The division is rounded to the type of Scale before it is rounded to an integer.
    const bool half = p.Scale != nullptr && p.Scale->precision() == PRECISION(kFP16);
    DDim index = DDim::Filled(rank, 0);
    for (int64_t start = 0; start < p.X->numel(); start += length, NextIndex(index, runs)) {
      DDim block = index;
      if (p.block_axis >= 0 && p.block_axis < rank) block[p.block_axis] /= p.block_size;
      const double scale = scales[Dot(block, p.scale_strides)];
      const double zero = zeros[Dot(block, p.zero_strides)];
      for (int64_t i = start; i < start + length; ++i) {
        if (p.inverse) {
          out.Set(i, (x[i] - zero) * scale);
        } else {
          const auto steps = static_cast<float>(x[i] / scale);
          out.Set(i, std::rint(half ? static_cast<float>(Float16(steps)) : steps) + zero);
        }
      }
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(quantize, kHost, kAny, kNCHW, QuantizeCompute, def)
    .Precisions(kAllTypes | kFourBitTypes)
    .Finalize();
REGISTER_LITE_KERNEL(dequantize, kHost, kAny, kNCHW, QuantizeCompute, def)
    .Precisions(kAllTypes | kFourBitTypes)
    .Finalize();

}  // namespace lite::kernels::host
