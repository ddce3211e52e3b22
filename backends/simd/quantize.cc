#include "backends/simd/quantize.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/simd/activation.h"
#include "backends/simd/integer.h"
#include "lite/core/dims.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// A scale and a shift for each of kPairLanes channels.
struct PairMap {
  Vec First(const float* x) const { return Fma(Load(x), scale[0], shift[0]); }
  Vec Second(const float* x) const { return Fma(Load(x + kLanes), scale[1], shift[1]); }

  Vec scale[2];
  Vec shift[2];
};

[[gnu::flatten]] void WriteBytes(const float* sums, int64_t rows, int64_t width,
                                 const PairMap& given, float least, float most, uint8_t* out,
                                 ptrdiff_t pitch) {
  const PairMap map = given;  // A store of bytes might change `given`.
  const Vec low = Splat(least);
  const Vec high = Splat(most);
  const auto write = [&](int64_t count) {
    for (; rows > 0; --rows, sums += kPairLanes, out += pitch) {
      StorePair(out, count, Clamp(map.First(sums), low, high), Clamp(map.Second(sums), low, high));
    }
  };
  width == kPairLanes ? write(kPairLanes) : write(width);
}

// sums += x * scale, or with `first` sums = x * scale, over whole pairs of vectors.
[[gnu::flatten]] void AddScaled(const QuantizedIn& x, int64_t count, bool first, float* sums) {
  const Vec scale = Splat(x.coding.scale);
  WithType(x, [&](const auto* bytes) {
    for (int64_t i = 0; i < count; i += kPairLanes) {
      Vec a;
      Vec b;
      LoadPair(bytes + i, count - i, a, b);
      Store(sums + i, first ? a * scale : Fma(a, scale, Load(sums + i)));
      Store(sums + i + kLanes, first ? b * scale : Fma(b, scale, Load(sums + i + kLanes)));
    }
  });
}

}  // namespace

[[gnu::flatten]] void Quantize(const float* x, int64_t count, const Coding& coding, uint8_t* out) {
  const Vec scale = Splat(coding.scale);
  const auto zero = static_cast<float>(coding.zero);
  const Vec low = Splat(coding.lowest() - zero);
  const Vec high = Splat(coding.highest() - zero);
  // Ties go to the even step before the zero point is added, so round here: through 1.5 * 2^23.
  const auto step = [&](const float* at) {
    const Vec number = MaxSkippingNan(Load(at) / scale, low);
    return (Min(high, number) + Splat(0x1.8p23F)) + Splat(zero - 0x1.8p23F);
  };
  int64_t i = 0;
  for (; i + kPairLanes <= count; i += kPairLanes) {
    StoreBytes(out + i, step(x + i), step(x + i + kLanes));
  }
  float rest[kPairLanes] = {};
  std::copy(x + i, x + count, rest);
  StorePair(out + i, count - i, step(rest), step(rest + kLanes));
}

[[gnu::flatten]] void Dequantize(const QuantizedIn& x, int64_t count, float* out) {
  const Coding coding = x.coding;
  const Vec zero = Splat(static_cast<float>(coding.zero));
  WithType(x, [&](const auto* bytes) {
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      Store(out + i, (LoadBytes(bytes + i) - zero) * Splat(coding.scale));
    }
    for (; i < count; ++i) out[i] = static_cast<float>(bytes[i] - coding.zero) * coding.scale;
  });
}

void QuantizedAdd(const QuantizedIn& x, const QuantizedIn& y, const QuantizedOut& out,
                  int64_t begin, int64_t end) {
  constexpr int64_t kChunk = 1024;
  const Requantizer requantizer(out);
  const auto offset = [](const Coding& c) { return -static_cast<double>(c.scale) * c.zero; };
  float scale[kPairLanes];
  float shift[kPairLanes];
  std::ranges::fill(scale, requantizer.Scale(1));
  std::ranges::fill(shift, requantizer.Shift(offset(x.coding) + offset(y.coding)));
  alignas(64) float sums[kChunk];
  for (int64_t i = begin; i < end; i += kChunk) {
    const int64_t count = std::min(kChunk, end - i);
    const int64_t rest = count % kPairLanes;
    const int64_t whole = count - rest;
    AddScaled(x.From(i), count, true, sums);
    if (y.data != nullptr) AddScaled(y.From(i), count, false, sums);
    requantizer.Write(sums, whole / kPairLanes, kPairLanes, scale, shift, i, kPairLanes);
    if (rest > 0) requantizer.Write(sums + whole, 1, rest, scale, shift, i + whole, kPairLanes);
  }
}

Requantizer::Requantizer(const QuantizedOut& out)
    : out_(out), low_(out.coding.lowest()), high_(out.coding.highest()) {
  const TileActivation tile(out.act);
  direct_ = out.bytes != nullptr && !tile.follows && out.coding.scale > 0;
  if (!direct_) return;
  gain_ = 1.0 / out.coding.scale;
  offset_ = out.coding.zero;
  if (!tile.clamps) return;
  const float low = std::clamp(Shift(tile.low), low_, high_);
  high_ = std::clamp(Shift(tile.high), low_, high_);
  low_ = low;
}

void Requantizer::Write(float* sums, int64_t rows, int64_t width, const float* scale,
                        const float* shift, int64_t first, ptrdiff_t pitch) const {
  PairMap map = {{Load(scale), Load(scale + kLanes)}, {Load(shift), Load(shift + kLanes)}};
  const int64_t count = rows * kPairLanes;
  if (!direct_) {
    for (float* row = sums; row != sums + count; row += kPairLanes) {
      Store(row, map.First(row));
      Store(row + kLanes, map.Second(row));
    }
    if (!out_.act.IsIdentity()) Activate(out_.act, {sums, 0}, 1, count);
    const Vec gain = Splat(1 / out_.coding.scale);
    const Vec zero = Splat(static_cast<float>(out_.coding.zero));
    map = {{gain, gain}, {zero, zero}};
  }
  if (out_.bytes != nullptr) {
    WriteBytes(sums, rows, width, map, low_, high_, out_.bytes + first, pitch);
    return;
  }
  float* to = out_.floats + first;
  for (const float* row = sums; row != sums + count; row += kPairLanes, to += pitch) {
    if (width == kPairLanes) {
      std::memcpy(to, row, kPairLanes * sizeof(float));
    } else {
      std::copy_n(row, width, to);
    }
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
