#include "operators/kv_cache.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

using operators::CacheAppendParam;

template <class Narrow>
void StoreNarrowed(const std::byte* from, int64_t count, std::byte* to) {
  const auto* floats = reinterpret_cast<const float*>(from);
  std::transform(floats, floats + count, reinterpret_cast<Narrow*>(to),
                 [](float x) { return Narrow(x); });
}

class CacheAppendCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<CacheAppendParam>();
    const bool in_place = p.Past != nullptr && p.Past->raw_data() == p.Out->raw_data();
    const int64_t cost = (in_place ? p.dims[2] : p.Out->dims()[2]) * p.dims[3];
    workers().ForRanges(p.dims[0] * p.dims[1], cost, [&](int64_t head, int64_t end, int) {
      for (; head < end; ++head) AppendToHead(p, head, in_place);
    });
  }

 private:
  static void AppendToHead(const CacheAppendParam& p, int64_t head, bool in_place) {
    const int64_t entry = head / p.dims[1];
    const int64_t start = p.StartOf(entry);
    const int64_t rows = p.Out->dims()[2];
    const PrecisionType type = p.Out->precision();
    const int64_t row_bytes = BytesOf(type, p.dims[3]);
    std::byte* out = static_cast<std::byte*>(p.Out->mutable_raw_data()) + head * rows * row_bytes;
    if (!in_place) {
      if (start > 0) {
        const auto* past = static_cast<const std::byte*>(p.Past->raw_data());
        std::memcpy(out, past + head * p.Past->dims()[2] * row_bytes, start * row_bytes);
      }
      std::fill(out + (start + p.dims[2]) * row_bytes, out + rows * row_bytes, std::byte{0});
    }
    const auto* fresh = static_cast<const std::byte*>(p.New->raw_data());
    const int64_t first = entry * p.strides[0] + head % p.dims[1] * p.strides[1];
    for (int64_t row = 0; row < p.dims[2]; ++row) {
      const std::byte* from = fresh + BytesOf(p.New->precision(), first + row * p.strides[2]);
      std::byte* to = out + (start + row) * row_bytes;
      if (type == p.New->precision()) {
        std::memcpy(to, from, row_bytes);
      } else {
        (type == PRECISION(kFP16) ? StoreNarrowed<Float16>
                                  : StoreNarrowed<BFloat16>)(from, p.dims[3], to);
      }
    }
  }
};

class CacheSpanCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::CacheSpanParam>();
    for (int64_t i = 0; i < p.Last->numel(); ++i) {
      const int64_t last = p.Last->IntAt(i);
      LITE_ENSURE(last >= 0 && last < INT64_MAX, "entry ", i, " of the batch ends at position ",
                  last);
      p.Starts->mutable_data<int64_t>()[i] = std::max<int64_t>(last + 1 - p.Tokens->dims()[1], 0);
      p.Ends->mutable_data<int64_t>()[i] = last + 1;
    }
  }
};

class PaddingBiasCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::PaddingBiasParam>();
    const Reader<int64_t> mask(p.Mask);
    const RealsOut out(p.Out);
    const int64_t rows = p.Out->dims().count(0, 3);
    const int64_t keys = p.Out->dims()[3];
    const int64_t columns = p.Mask->dims().back();
    const auto is_seen = [&](int64_t row, int64_t key) {
      if (p.Mask->rank() > 1) return mask[row * columns + (columns == 1 ? 0 : key)] > 0;
      return key < mask[row] && (columns != 2 * rows || key >= mask[rows + row]);
    };
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t key = 0; key < keys; ++key) {
        out.Set(row * keys + key, is_seen(row, key) ? 0 : p.hidden);
      }
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(cache_append, kHost, kAny, kNCHW, CacheAppendCompute, def)
    .Precisions(kFloatTypes | SetOf(PRECISION(kFP16), PRECISION(kBF16)))
    .Finalize();
REGISTER_LITE_KERNEL(cache_span, kHost, kAny, kNCHW, CacheSpanCompute, def)
    .Precisions(kIntegerTypes)
    .Finalize();
REGISTER_LITE_KERNEL(padding_bias, kHost, kAny, kNCHW, PaddingBiasCompute, def).Finalize();

}  // namespace lite::kernels::host
