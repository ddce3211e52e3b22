#include "operators/transpose.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "backends/simd/transpose.h"
#include "kernels/simd/kernel.h"
#include "operators/channel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::LayoutParam;
using operators::TransposeParam;

constexpr Place kAnyChannelsLast =
    LiteType::GetTensorTy(TARGET(LITE_ISA_TARGET), PRECISION(kAny), DATALAYOUT(kNHWC));

// `count` matrices, each right after the one before.
struct MatrixStack {
  int64_t count;
  int64_t rows;
  int64_t columns;
};

void TransposeStack(const MatrixStack& stack, ConstRows in, Rows out, Workers& workers) {
  // Threads share out the longer side.
  constexpr int64_t kPiece = 128;
  const bool by_rows = stack.rows >= stack.columns;
  const int64_t side = std::max(stack.rows, stack.columns);
  const int64_t pieces = CeilDiv(side, kPiece);
  const int64_t cost = stack.rows * stack.columns / pieces;
  workers.ForRanges(stack.count * pieces, cost, [&](int64_t i, int64_t end, int /*worker*/) {
    for (; i < end; ++i) {
      const int64_t first = i % pieces * kPiece;
      const int64_t size = std::min(kPiece, side - first);
      const int64_t row = by_rows ? first : 0;
      const int64_t column = by_rows ? 0 : first;
      Transpose(in.From(i / pieces * stack.rows + row, column),
                out.From(i / pieces * stack.columns + column, row), by_rows ? size : stack.rows,
                by_rows ? stack.columns : size);
    }
  });
}

class VectorLayout final : public SimdKernel<> {
 public:
  void Run() override {
    const auto& p = Param<LayoutParam>();
    const DDim& dims = p.X->dims();
    const int64_t pixels = dims.count(2);
    if (p.channels_last) {
      TransposeStack({dims[0], dims[1], pixels}, {p.X->data<float>(), pixels},
                     MutablePixelsOf(*p.Out), workers());
    } else {
      TransposeStack({dims[0], pixels, dims[1]}, PixelsOf(*p.X),
                     {p.Out->mutable_data<float>(), pixels}, workers());
    }
  }
};

// The sums of integer_conv move as floats of the same bits.
class SumsLayout final : public SimdKernel<DATALAYOUT(kNCHW), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<LayoutParam>();
    const DDim& dims = p.X->dims();
    TransposeStack({dims[0], dims.count(2), dims[1]},
                   {static_cast<const float*>(p.X->raw_data()), dims[1]},
                   {static_cast<float*>(p.Out->mutable_raw_data()), dims.count(2)}, workers());
  }
};

// 8-bit images change layout only at the edges of a model, so plain loops do.
class ByteLayout final : public SimdKernel<DATALAYOUT(kNCHW), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<LayoutParam>();
    const int64_t channels = p.X->dims()[1];
    const int64_t pixels = p.X->dims().count(2);
    const auto* from = static_cast<const uint8_t*>(p.X->raw_data());
    auto* to = static_cast<uint8_t*>(p.Out->mutable_raw_data());
    const int64_t from_step = p.channels_last ? 1 : channels;
    const int64_t to_step = p.channels_last ? channels : 1;
    constexpr int64_t kPiece = 256;
    for (int64_t start = 0; start < p.X->numel(); start += channels * pixels) {
      for (int64_t first = 0; first < pixels; first += kPiece) {
        const int64_t count = std::min(kPiece, pixels - first);
        for (int64_t c = 0; c < channels; ++c) {
          const int64_t planar = start + c * pixels + first;
          const int64_t packed = start + first * channels + c;
          const uint8_t* x = from + (from_step == 1 ? planar : packed);
          uint8_t* y = to + (to_step == 1 ? planar : packed);
#pragma GCC unroll 4
          for (int64_t i = 0; i < count; ++i) y[i * to_step] = x[i * from_step];
        }
      }
    }
  }
};

// For an output whose bytes are those of the input.
template <class P>
class SameBytes final : public SimdKernel<DATALAYOUT(kNCHW), PRECISION(kAny)> {
 public:
  void Run() override {
    const P& p = Param<P>();
    void* out = p.Out->mutable_raw_data();
    if (out != p.X->raw_data()) std::memcpy(out, p.X->raw_data(), p.X->bytes());
  }
};

template <bool kChannelsLast>
void ConvertsTo(KernelBuilder& builder) {
  builder.When(kChannelsLast ? "to make channels last" : "to make channels first",
               [](const LayoutParam& p) { return p.channels_last == kChannelsLast; });
}

void LayoutsCoincide(KernelBuilder& builder) {
  builder.Aliases(Aliasing::kView).When("one channel or one pixel", [](const LayoutParam& p) {
    return p.X->dims()[1] == 1 || p.X->dims().count(2) == 1;
  });
}

REGISTER_SIMD_KERNEL(layout, kFloat, kNCHW, VectorLayout, to_nhwc)
    .With(&ConvertsTo<true>)
    .BindOutput("Out", {kChannelsLastFloats})
    .Strided("Out")
    .Finalize();
REGISTER_SIMD_KERNEL(layout, kFloat, kNCHW, VectorLayout, to_nchw)
    .With(&ConvertsTo<false>)
    .BindInput("X", {kChannelsLastFloats})
    .Strided("X")
    .Finalize();
REGISTER_SIMD_KERNEL(layout, kAny, kNCHW, ByteLayout, bytes_to_nhwc)
    .With(&ConvertsTo<true>)
    .Precisions(SetOf(PRECISION(kInt8), PRECISION(kUInt8)))
    .BindOutput("Out", {kAnyChannelsLast})
    .Finalize();
REGISTER_SIMD_KERNEL(layout, kAny, kNCHW, ByteLayout, bytes_to_nchw)
    .With(&ConvertsTo<false>)
    .Precisions(SetOf(PRECISION(kInt8), PRECISION(kUInt8)))
    .BindInput("X", {kAnyChannelsLast})
    .Finalize();
REGISTER_SIMD_KERNEL(layout, kAny, kNCHW, SumsLayout, sums_to_nchw)
    .With(&ConvertsTo<false>)
    .Precisions(SetOf(PRECISION(kInt32)))
    .BindInput("X", {kAnyChannelsLast})
    .Finalize();
REGISTER_SIMD_KERNEL(layout, kAny, kNCHW, SameBytes<LayoutParam>, view_as_nhwc)
    .With(&ConvertsTo<true>)
    .With(&LayoutsCoincide)
    .BindOutput("Out", {kAnyChannelsLast})
    .Finalize();
REGISTER_SIMD_KERNEL(layout, kAny, kNCHW, SameBytes<LayoutParam>, view_as_nchw)
    .With(&ConvertsTo<false>)
    .With(&LayoutsCoincide)
    .BindInput("X", {kAnyChannelsLast})
    .Finalize();

// A permutation that keeps the first `kept` axes and moves the next `moved` to the end.
struct Rotation {
  int kept;
  int moved;
};

std::optional<Rotation> RotationOf(const TransposeParam& p) {
  const int rank = p.X->rank();
  const auto source = [&](int i) {
    return p.perm.empty() ? rank - 1 - i : NormalizeAxis(p.perm[i], rank);
  };
  int kept = 0;
  while (kept < rank && source(kept) == kept) ++kept;
  if (kept == rank) return {};
  const int moved = source(kept) - kept;
  for (int i = kept; i < rank; ++i) {
    if (source(i) != kept + (i - kept + moved) % (rank - kept)) return {};
  }
  return Rotation{kept, moved};
}

class VectorTranspose final : public SimdKernel<> {
 public:
  void Run() override {
    const auto& p = Param<TransposeParam>();
    const auto [kept, moved] = *RotationOf(p);
    const DDim& dims = p.X->dims();
    const MatrixStack stack{dims.count(0, kept), dims.count(kept, kept + moved),
                            dims.count(kept + moved)};
    TransposeStack(stack, {p.X->data<float>(), stack.columns},
                   {p.Out->mutable_data<float>(), stack.rows}, workers());
  }
};

REGISTER_SIMD_KERNEL(transpose, kFloat, kNCHW, VectorTranspose, matrices)
    .When("to swap two groups of axes at the end",
          [](const TransposeParam& p) { return RotationOf(p).has_value(); })
    .Cost([](const TransposeParam& p) { return 0.5 * static_cast<double>(p.X->numel()); })
    .Finalize();

// A model that is channels-last itself wraps its convolutions in these two, which cost nothing.
REGISTER_SIMD_KERNEL(transpose, kAny, kNCHW, SameBytes<TransposeParam>, view_as_nhwc)
    .When("to move the last axis to 1",
          [](const TransposeParam& p) {
            const std::optional<Rotation> r = RotationOf(p);
            return r && r->kept == 1 && r->moved == p.X->rank() - 2;
          })
    .BindOutput("Out", {kAnyChannelsLast})
    .Aliases(Aliasing::kView)
    .Finalize();
REGISTER_SIMD_KERNEL(transpose, kAny, kNCHW, SameBytes<TransposeParam>, view_as_nchw)
    .When("to move axis 1 last",
          [](const TransposeParam& p) {
            const std::optional<Rotation> r = RotationOf(p);
            return r && r->kept == 1 && r->moved == 1;
          })
    .BindInput("X", {kAnyChannelsLast})
    .Aliases(Aliasing::kView)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
