#pragma once

// Between floats and 8-bit integers.

#include <cstddef>
#include <cstdint>

#include "backends/simd/rows.h"

// The extensions that multiply bytes, where this instruction set has them.
#if defined(__aarch64__)
#define LITE_HAS_BYTE_DOT ::lite::cpu::kDotProd
#define LITE_HAS_MATRIX_DOT ::lite::cpu::kI8mm
#elif defined(OARLOCK_ISA_AVX2)
#define LITE_HAS_PAIRED_DOT
#define LITE_HAS_BYTE_DOT ::lite::cpu::kAvxVnni
#elif defined(OARLOCK_ISA_AVX512)
#define LITE_HAS_PAIRED_DOT
#define LITE_HAS_BYTE_DOT ::lite::cpu::kAvx512Vnni
#elif defined(OARLOCK_ISA_AVX512_EMULATED)
#define LITE_HAS_PAIRED_DOT
#define LITE_HAS_BYTE_DOT 0U
#endif

namespace lite::simd::inline LITE_ISA {

// 8-bit routines work on two vectors of channels at a time.
inline constexpr int kPairLanes = 2 * kLanes;

// A byte q stands for (q - zero) * scale.
struct Coding {
  // Flipping the top bit makes an int8 the uint8 that is 128 more.
  int flip() const { return is_signed ? 128 : 0; }

  float scale = 1;
  int zero = 0;
  bool is_signed = false;
};

struct QuantizedIn {
  QuantizedIn From(int64_t offset) const { return {data + offset, coding}; }

  const uint8_t* data = nullptr;
  Coding coding;
};

// Where results go: plus the residual if it has data, through the activation, and then to `bytes`
// or, if that is null, to `floats`. With `whole`, the sums go there as they are.
struct QuantizedOut {
  uint8_t* bytes = nullptr;
  float* floats = nullptr;
  Coding coding;
  Activation act;
  QuantizedIn residual{};
  int32_t* whole = nullptr;
};

// Both give exactly what the specification does.
void Quantize(const float* x, int64_t count, const Coding& coding, uint8_t* out);
void Dequantize(const QuantizedIn& x, int64_t count, float* out);

// Elements [begin, end) of out = x + y, where y may have no data.
void QuantizedAdd(const QuantizedIn& x, const QuantizedIn& y, const QuantizedOut& out,
                  int64_t begin, int64_t end);

// Results are worked out as uint8 within [low, high], and then get their `flip`.
struct ByteRange {
  float high = 255;
  uint8_t low = 0;
  uint8_t flip = 0;
};

// The last step of every routine: out = act(sum * scale + shift), with a scale and a shift for each
// channel. Where the activation only clamps, it and the quantisation cost no pass of their own.
class Requantizer {
 public:
  explicit Requantizer(const QuantizedOut& out);

  // What Write takes in place of a real scale and shift.
  float Scale(double scale) const { return static_cast<float>(scale * gain_); }
  float Shift(double shift) const { return static_cast<float>(shift * gain_ + offset_); }

  // Where element `first` goes if a PairWriter over range() can write `width` channels. Else null.
  uint8_t* Direct(int64_t first, int64_t width) const {
    return direct_ && width == kPairLanes && out_.residual.data == nullptr ? out_.bytes + first
                                                                           : nullptr;
  }
  const ByteRange& range() const { return range_; }

  // Writes the first `width` channels of `rows` rows, from element `first` on and `pitch` apart.
  // `scale`, `shift` and each row of `sums` hold kPairLanes floats. It may overwrite the sums.
  void Write(float* sums, int64_t rows, int64_t width, const float* scale, const float* shift,
             int64_t first, ptrdiff_t pitch) const;

  // Then a routine whose sums a float may not hold calls WriteWhole, with rows of int32.
  bool wants_whole() const { return out_.whole != nullptr; }
  // Where element `first` goes if a tile can store `width` sums there as aligned vectors. Else
  // null.
  int32_t* DirectWhole(int64_t first, int64_t width, ptrdiff_t pitch) const {
    if (!wants_whole() || width != kPairLanes || pitch % kLanes != 0) return nullptr;
    int32_t* to = out_.whole + first;
    return reinterpret_cast<uintptr_t>(to) % (4 * kLanes) == 0 ? to : nullptr;
  }
  void WriteWhole(const void* sums, int64_t rows, int64_t width, int64_t first,
                  ptrdiff_t pitch) const;

 private:
  QuantizedOut out_;
  bool direct_ = false;
  double gain_ = 1;
  double offset_ = 0;
  ByteRange range_;
};

}  // namespace lite::simd::inline LITE_ISA
