#include "operators/concat.h"

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "backends/simd/channel.h"
#include "kernels/simd/kernel.h"
#include "operators/channel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::ChannelShuffleParam;
using operators::ConcatParam;
using operators::SplitParam;

// A tensor of either layout, cut across `axis`: `rows` rows of `bytes` bytes, `pitch` bytes apart.
struct CutRows {
  CutRows(const Tensor& t, int axis) {
    const DDim& dims = t.dims();
    const auto size = static_cast<int64_t>(SizeOf(t.precision()));
    if (t.layout() == DATALAYOUT(kNHWC) && axis == 1) {
      rows = PixelCount(t);
      bytes = dims[1] * size;
      pitch = t.pitch() * size;
      return;
    }
    rows = t.layout() == DATALAYOUT(kNHWC) && axis > 1 ? dims[0] * dims.count(2, axis)
                                                       : dims.count(0, axis);
    bytes = pitch = t.bytes() / rows;
  }

  int64_t rows;
  int64_t bytes;
  int64_t pitch;
};

// The planner may have put a part in its place already.
void CopyCut(const void* from, int64_t from_pitch, void* to, int64_t to_pitch, const CutRows& part,
             Workers& workers) {
  if (from == to || part.bytes == 0) return;
  workers.ForRanges(part.rows, part.bytes / 4, [&](int64_t row, int64_t end, int /*worker*/) {
    const auto copy = [&, to, from, to_pitch, from_pitch](auto bytes) {
      for (int64_t r = row; r < end; ++r) {
        std::memcpy(static_cast<std::byte*>(to) + r * to_pitch,
                    static_cast<const std::byte*>(from) + r * from_pitch, bytes);
      }
    };
    // A column of coordinates is too narrow to pay for a call in each row.
    if (part.bytes == 4) return copy(std::integral_constant<size_t, 4>());
    if (part.bytes == 8) return copy(std::integral_constant<size_t, 8>());
    copy(part.bytes);
  });
}

class AnyLayoutConcat final : public SimdKernel<DATALAYOUT(kAny), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<ConcatParam>();
    auto* to = static_cast<std::byte*>(p.Out->mutable_raw_data());
    const CutRows whole(*p.Out, p.dim);
    for (const Tensor* x : p.X) {
      if (x->numel() == 0) continue;
      const CutRows part(*x, p.dim);
      CopyCut(x->raw_data(), part.pitch, to, whole.pitch, part, workers());
      to += part.bytes;
    }
  }
};

class AnyLayoutSplit final : public SimdKernel<DATALAYOUT(kAny), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<SplitParam>();
    const auto* from = static_cast<const std::byte*>(p.X->raw_data());
    const CutRows whole(*p.X, p.dim);
    for (Tensor* out : p.Out) {
      if (out->numel() == 0) continue;
      const CutRows part(*out, p.dim);
      CopyCut(from, whole.pitch, out->mutable_raw_data(), part.pitch, part, workers());
      from += part.bytes;
    }
  }
};

template <class P, bool kChannels>
void AlongChannels(KernelBuilder& builder) {
  builder.When(kChannels ? "axis 1" : "another axis than 1",
               [](const P& p) { return (p.dim == 1) == kChannels; });
  if (kChannels) builder.Strided("X").Strided("Out");
}

REGISTER_SIMD_KERNEL(concat, kAny, kAny, AnyLayoutConcat, channels)
    .With(&AlongChannels<ConcatParam, true>)
    .Aliases(Aliasing::kJoinsChannels)
    .Finalize();
REGISTER_SIMD_KERNEL(concat, kAny, kAny, AnyLayoutConcat, rows)
    .With(&AlongChannels<ConcatParam, false>)
    .Finalize();
REGISTER_SIMD_KERNEL(split, kAny, kAny, AnyLayoutSplit, channels)
    .With(&AlongChannels<SplitParam, true>)
    .Aliases(Aliasing::kSplitsChannels)
    .Finalize();
REGISTER_SIMD_KERNEL(split, kAny, kAny, AnyLayoutSplit, rows)
    .With(&AlongChannels<SplitParam, false>)
    .Finalize();

class PixelShuffleChannels final : public SimdKernel<DATALAYOUT(kNHWC)> {
 public:
  void Run() override {
    const auto& p = Param<ChannelShuffleParam>();
    workers().ForRanges(
        PixelCount(*p.Out), p.Out->dims()[1],
        [&](int64_t begin, int64_t end, int /*worker*/) { Shuffle(p, begin, end); });
  }

 private:
  static void Shuffle(const ChannelShuffleParam& p, int64_t begin, int64_t end) {
    const Rows out = MutablePixelsOf(*p.Out).From(begin);
    const int64_t size = p.Out->dims()[1] / p.groups;
    if (p.groups == 2 && (p.X.size() == 1 || (p.X.size() == 2 && p.X[0]->dims()[1] == size))) {
      InterleaveColumns(PixelsOf(*p.X[0]).From(begin),
                        PixelsOf(*p.X.back()).From(begin, p.X.size() == 1 ? size : 0), out,
                        end - begin, size);
      return;
    }
    int64_t first = 0;
    for (const Tensor* x : p.X) {
      const ConstRows in = PixelsOf(*x).From(begin);
      for (int64_t pixel = 0; pixel < end - begin; ++pixel) {
        for (int64_t c = 0, group = first / size, i = first % size; c < x->dims()[1]; ++c) {
          out[pixel][i * p.groups + group] = in[pixel][c];
          if (++i == size) {
            i = 0;
            ++group;
          }
        }
      }
      first += x->dims()[1];
    }
  }
};

REGISTER_SIMD_KERNEL(channel_shuffle, kFloat, kNHWC, PixelShuffleChannels, pixels)
    .When("spatial axes", [](const ChannelShuffleParam& p) { return p.Out->rank() >= 3; })
    .Strided("X")
    .Strided("Out")
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
