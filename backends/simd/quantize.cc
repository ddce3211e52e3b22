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

constexpr int kQuadLanes = 4 * kLanes;

[[gnu::flatten]] void WriteBytes(const float* sums, int64_t rows, int64_t width,
                                 const PairWriter& given, uint8_t* out, ptrdiff_t pitch) {
  const PairWriter writer = given;  // A store of bytes might change `given`.
  const auto sum = [&](int row, int half) { return Load(sums + (2 * row + half) * kLanes); };
  for (; rows > 1 && width == kPairLanes; rows -= 2, sums += kQuadLanes, out += 2 * pitch) {
    writer.WriteRows<2>(sum, out, pitch);
  }
  for (; rows > 0; --rows, sums += kPairLanes, out += pitch) {
    uint8_t row[kPairLanes];
    writer.WriteRows<1>(sum, row, 0);
    width == kLanes ? std::memcpy(out, row, kLanes) : std::memcpy(out, row, width);
  }
}

// Maps the sums, and adds the residual's steps times `gain`.
void AddResidual(const QuantizedIn& residual, ptrdiff_t pitch, float gain, const PairWriter& writer,
                 int64_t rows, int64_t width, float* sums) {
  const Vec zero = Splat(static_cast<float>(residual.coding.zero));
  WithType(residual, [&](const auto* bytes) {
    for (int64_t row = 0; row < rows; ++row, sums += kPairLanes) {
      Vec a;
      Vec b;
      LoadPair(bytes + row * pitch, width, a, b);
      Store(sums, Fma(a - zero, Splat(gain), writer.Map(Load(sums), 0)));
      Store(sums + kLanes, Fma(b - zero, Splat(gain), writer.Map(Load(sums + kLanes), 1)));
    }
  });
}

// out = x * x_gain + y * y_gain + shift, over as many whole ByteVecs as there are in `count`.
[[gnu::flatten]] int64_t AddDirectly(const QuantizedIn& x, const QuantizedIn& y, int64_t count,
                                     const Requantizer& requantizer, float shift, uint8_t* out) {
  const ByteClamp clamp(requantizer.range());
  const Vec x_gain = Splat(requantizer.Scale(x.coding.scale));
  const Vec y_gain = Splat(requantizer.Scale(y.coding.scale));
  int64_t i = 0;
  WithType(x, [&](const auto* a) {
    const auto* b = reinterpret_cast<decltype(a)>(y.data);
    const auto sum = [&](int64_t at) {
      return Fma(LoadBytes(a + at), x_gain, Fma(LoadBytes(b + at), y_gain, Splat(shift)));
    };
    for (; i + kQuadLanes <= count; i += kQuadLanes) {
      const ByteVec bytes =
          clamp(sum(i), sum(i + kLanes), sum(i + 2 * kLanes), sum(i + 3 * kLanes));
      std::memcpy(out + i, &bytes, kQuadLanes);
    }
  });
  return i;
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
  const auto zero = static_cast<float>(coding.zero + coding.flip());
  const auto flip = static_cast<uint8_t>(coding.flip());
  // Ties go to the even step before the zero point is added, so round here: through 1.5 * 2^23.
  const auto step = [&](const float* at) {
    const Vec number = MaxSkippingNan(Load(at) / scale, Splat(-zero));
    return (Min(Splat(255 - zero), number) + Splat(0x1.8p23F)) + Splat(zero - 0x1.8p23F);
  };
  const auto write = [&](const float* at, uint8_t* to, int64_t size) {
    const ByteVec bytes =
        PackBytes(step(at), step(at + kLanes), step(at + 2 * kLanes), step(at + 3 * kLanes)) ^ flip;
    std::memcpy(to, &bytes, size);
  };
  int64_t i = 0;
  for (; i + kQuadLanes <= count; i += kQuadLanes) write(x + i, out + i, kQuadLanes);
  float rest[kQuadLanes] = {};
  std::copy(x + i, x + count, rest);
  if (i < count) write(rest, out + i, count - i);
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
  uint8_t* direct = requantizer.Direct(begin, kPairLanes);
  if (direct != nullptr && y.data != nullptr && x.coding.is_signed == y.coding.is_signed) {
    begin += AddDirectly(x.From(begin), y.From(begin), end - begin, requantizer, shift[0], direct);
  }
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

Requantizer::Requantizer(const QuantizedOut& out) : out_(out) {
  range_.flip = static_cast<uint8_t>(out.coding.flip());
  const TileActivation tile(out.act);
  direct_ = out.bytes != nullptr && !tile.follows && out.coding.scale > 0;
  if (!direct_) return;
  gain_ = 1.0 / out.coding.scale;
  offset_ = out.coding.zero + out.coding.flip();
  if (!tile.clamps) return;
  const auto step = [&](float bound) { return std::fmin(std::fmax(Shift(bound), 0.0F), 255.0F); };
  range_.high = step(tile.high);
  range_.low = static_cast<uint8_t>(std::lrint(std::min(step(tile.low), range_.high)));
}

void Requantizer::WriteWhole(const void* sums, int64_t rows, int64_t width, int64_t first,
                             ptrdiff_t pitch) const {
  const auto* from = static_cast<const int32_t*>(sums);
  for (int64_t row = 0; row < rows; ++row, from += kPairLanes) {
    int32_t* to = out_.whole + first + row * pitch;
    width == kPairLanes ? std::memcpy(to, from, kPairLanes * sizeof(int32_t))
                        : std::memcpy(to, from, width * sizeof(int32_t));
  }
}

[[gnu::flatten]] void Requantizer::Write(float* sums, int64_t rows, int64_t width,
                                         const float* scale, const float* shift, int64_t first,
                                         ptrdiff_t pitch) const {
  PairWriter writer(scale, shift, range_);
  if (out_.residual.data != nullptr) {
    AddResidual(out_.residual.From(first), pitch, Scale(out_.residual.coding.scale), writer, rows,
                width, sums);
    writer = {1.0F, 0.0F, range_};
  }
  if (direct_) {
    WriteBytes(sums, rows, width, writer, out_.bytes + first, pitch);
    return;
  }
  if (wants_whole()) {
    for (int64_t i = 0; i < 2 * rows; ++i) {
      const Vec real = writer.Map(Load(sums + i * kLanes), static_cast<int>(i % 2));
      Store(sums + i * kLanes, FromBits(__builtin_convertvector(real.v, IntVec)));
    }
    return WriteWhole(sums, rows, width, first, pitch);
  }
  const bool in_place = out_.bytes != nullptr || width < kPairLanes || !out_.act.IsIdentity();
  const Rows reals = in_place ? Rows{sums, kPairLanes} : Rows{out_.floats + first, pitch};
  for (int64_t row = 0; row < rows; ++row) {
    Store(reals[row], writer.Map(Load(sums + row * kPairLanes), 0));
    Store(reals[row] + kLanes, writer.Map(Load(sums + row * kPairLanes + kLanes), 1));
  }
  if (!in_place) return;
  if (!out_.act.IsIdentity()) Activate(out_.act, {sums, 0}, 1, rows * kPairLanes);
  if (out_.bytes != nullptr) {
    const auto zero = static_cast<float>(out_.coding.zero + out_.coding.flip());
    WriteBytes(sums, rows, width, {1 / out_.coding.scale, zero, range_}, out_.bytes + first, pitch);
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    float* to = out_.floats + first + row * pitch;
    width == kPairLanes ? std::copy_n(reals[row], kPairLanes, to)
                        : std::copy_n(reals[row], width, to);
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
