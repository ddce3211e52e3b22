#include <algorithm>

#include "backends/simd/activation.h"
#include "backends/simd/binary.h"
#include "backends/simd/channel.h"
#include "backends/simd/reduce.h"
#include "kernels/simd/kernel.h"
#include "operators/activation.h"
#include "operators/binary.h"
#include "operators/channel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using AnyLayoutKernel = SimdKernel<DATALAYOUT(kAny)>;

void ConfigureElementwise(KernelBuilder& builder) { builder.Strided("X").Strided("Out").InPlace(); }

class VectorActivation final : public AnyLayoutKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::ActivationParam>();
    const ConstRows x{p.X->data<float>(), RowPitch(*p.X)};
    const Rows out{p.Out->mutable_data<float>(), RowPitch(*p.Out)};
    const RowShape shape = RowShapeOf(*p.X);
    const auto cost = static_cast<int64_t>(ActivationCycles(p.act) / 2) * shape.width;
    workers().ForRanges(shape.rows, cost, [&](int64_t begin, int64_t end, int /*worker*/) {
      Activate(p.act, x.From(begin), out.From(begin), end - begin, shape.width);
    });
  }
};

#define LITE_VECTOR_ACTIVATION(op)                               \
  REGISTER_SIMD_KERNEL(op, kFloat, kAny, VectorActivation, rows) \
      .With(&ConfigureElementwise)                               \
      .Finalize()
LITE_FOR_EACH_ACTIVATION(LITE_VECTOR_ACTIVATION);

template <BinaryOp kOp>
class VectorBinary final : public AnyLayoutKernel {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<operators::BinaryParam>();
    const DDim& dims = p.Out->dims();
    // Shape inference comes before a tensor is given its pitch.
    const auto strides = [&](const Tensor& t, const DDim& inferred) {
      return t.rank() == dims.rank() ? BroadcastStrides(t, dims) : inferred;
    };
    loop_ = {dims, strides(*p.X, p.x_strides), strides(*p.Y, p.y_strides), p.Out->strides()};
  }

  void Run() override {
    const operators::BinaryParam& p = Param<operators::BinaryParam>();
    loop_.Run(kOp, p.X->data<float>(), p.Y->data<float>(), p.Out->mutable_data<float>(), workers());
  }

 private:
  BinaryLoop loop_;
};

#define LITE_VECTOR_BINARY(op, kind)                                              \
  REGISTER_SIMD_KERNEL(op, kFloat, kAny, VectorBinary<BinaryOp::kind>, broadcast) \
      .With(&ConfigureElementwise)                                                \
      .Strided("Y")                                                               \
      .Finalize()
LITE_VECTOR_BINARY(add, kAdd);
LITE_VECTOR_BINARY(sub, kSub);
LITE_VECTOR_BINARY(mul, kMul);
LITE_VECTOR_BINARY(div, kDiv);
LITE_VECTOR_BINARY(max, kMax);
LITE_VECTOR_BINARY(min, kMin);
LITE_VECTOR_BINARY(prelu, kPrelu);

class VectorChannelAffine final : public AnyLayoutKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::ChannelAffineParam>();
    const auto* scale = p.Scale->data<float>();
    const auto* shift = p.Shift->data<float>();
    const float* mean = p.Mean != nullptr ? p.Mean->data<float>() : nullptr;
    const int64_t channels = p.X->dims()[1];
    const bool planar = p.X->rank() > 2 && p.X->layout() == DATALAYOUT(kNCHW);
    const int64_t width = planar ? p.X->dims().count(2) : channels;
    const ConstRows x{p.X->data<float>(), planar ? width : p.X->pitch()};
    const Rows out{p.Out->mutable_data<float>(), planar ? width : p.Out->pitch()};
    // The activation follows on a few rows at a time, while they are in the cache.
    const int64_t stretch = planar ? 1 : CeilDiv(2048, width);
    workers().ForRanges(p.X->numel() / width, width, [&](int64_t row, int64_t end, int /*worker*/) {
      for (; row < end; row += stretch) {
        const int64_t rows = std::min(stretch, end - row);
        if (planar) {
          const int64_t c = row % channels;
          StandardizeRow(x[row], width, {mean != nullptr ? mean[c] : 0, 1}, scale[c], shift[c],
                         out[row]);
        } else if (mean != nullptr) {
          StandardizeColumns(x.From(row), rows, width, mean, scale, shift, out.From(row));
        } else {
          ScaleColumns(x.From(row), scale, shift, out.From(row), rows, width);
        }
        if (!p.act.IsIdentity()) Activate(p.act, out.From(row), rows, width);
      }
    });
  }
};

REGISTER_SIMD_KERNEL(channel_affine, kFloat, kAny, VectorChannelAffine, rows)
    .With(&ConfigureElementwise)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
