#include "operators/packed.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

class DigitsCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::DigitsParam>();
    if (!p.unpacks) ZeroFill(*p.Out);
    const Reader<uint64_t> x(p.X), written(p.Out);
    const Writer<uint64_t> out(p.Out);
    const auto radix = static_cast<uint64_t>(p.radix);
    for (int64_t line = 0; line < p.digits.lines(); ++line) {
      const auto digit_at = [&](int64_t i) { return p.digits.Start(line) + i * p.digits.inner; };
      const auto word_of = [&](int64_t bit) {
        return p.words.Start(line) + bit / p.word_bits * p.words.inner;
      };
      for (int64_t first = 0; first < p.digits.size; first += p.group_size) {
        const int64_t end = std::min(first + p.group_size, p.digits.size);
        const int64_t first_bit = first / p.group_size * p.group_bits;
        const int64_t end_bit = first_bit + p.group_bits;
        uint64_t number = 0;
        if (p.unpacks) {
          for (int64_t bit = end_bit; bit-- > first_bit;) {
            number = 2 * number + (x[word_of(bit)] >> bit % p.word_bits & 1);
          }
          for (int64_t i = first; i < end; ++i, number /= radix)
            out.Set(digit_at(i), number % radix);
          continue;
        }
        for (int64_t i = end; i-- > first;) {
          const uint64_t digit = x[digit_at(i)];
          LITE_ENSURE(digit < radix, digit, " is not a digit of base ", radix);
          number = number * radix + digit;
        }
        for (int64_t bit = first_bit; bit < end_bit; ++bit, number /= 2) {
          out.Set(word_of(bit), written[word_of(bit)] | (number & 1) << bit % p.word_bits);
        }
      }
    }
  }
};

// One block of a GGUF format. Positions are in bytes from its start.
class GgufBlock {
  using Format = operators::DequantizeBlocksParam::Format;

 public:
  explicit GgufBlock(const uint8_t* bytes) : bytes_(bytes) {}

  float Value(Format format, int i) const {
    const auto times = [](float scale, int steps) { return scale * static_cast<float>(steps); };
    switch (format) {
      case Format::kQ40:
        return times(Half(0), Field<4>(2, 16, i) - 8);
      case Format::kQ41:
        return times(Half(0), Field<4>(4, 16, i)) + Half(2);
      case Format::kQ50:
        return times(Half(0), Field<4>(6, 16, i) + 16 * Field<1>(2, 1, i) - 16);
      case Format::kQ51:
        return times(Half(0), Field<4>(8, 16, i) + 16 * Field<1>(4, 1, i)) + Half(2);
      case Format::kQ80:
        return times(Half(0), Load<int8_t>(2 + i));
      case Format::kQ81:
        return times(Half(0), Load<int8_t>(4 + i));
      case Format::kQ2K:
        return times(Half(80), bytes_[i / 16] % 16 * Field<2>(16, 32, i)) -
               times(Half(82), bytes_[i / 16] / 16);
      case Format::kQ3K:
        return times(Half(108), (Field<4>(96, 8, i / 16) + 16 * Field<2>(104, 4, i / 16) - 32) *
                                    (Field<2>(32, 32, i) + 4 * Field<1>(0, 32, i) - 4));
      case Format::kQ4K:
        return times(Half(0), SixBits(0, i / 32) * Field<4>(16, 32, i)) -
               times(Half(2), SixBits(1, i / 32));
      case Format::kQ5K:
        return times(Half(0),
                     SixBits(0, i / 32) * (Field<4>(48, 32, i) + 16 * Field<1>(16, 32, i))) -
               times(Half(2), SixBits(1, i / 32));
      case Format::kQ6K:
        return times(Half(208), Load<int8_t>(192 + i / 16) *
                                    (Field<4>(0, 64, i) + 16 * Field<2>(128, 32, i) - 32));
      case Format::kQ8K:
        return times(Load<float>(0), Load<int8_t>(4 + i));
      case Format::kIq4Nl:
        return times(Half(0), kUnevenSteps[Field<4>(2, 16, i)]);
      case Format::kIq4Xs:
        return times(Half(0), (Field<4>(4, 1, i / 32) + 16 * Field<2>(2, 1, i / 32) - 32) *
                                  kUnevenSteps[Field<4>(8, 16, i)]);
      case Format::kTq10:
        return times(Half(52), Trit(i) - 1);
      case Format::kTq20:
        return times(Half(64), Field<2>(0, 32, i) - 1);
      case Format::kMxfp4:
        return times(std::ldexp(1.0F, bytes_[0] - 128), TwiceFloat4(Field<4>(1, 16, i)));
      case Format::kNvfp4:
        return times(Float8(i / 16) / 2, TwiceFloat4(Field<4>(4, 8, i)));
      case Format::kQ10:
        return times(Half(0), 2 * Field<1>(2, 1, i) - 1);
      case Format::kQ20:
        return times(Half(0), Field<2>(2, 1, i) - 1);
    }
    return 0;
  }

 private:
  static constexpr int kUnevenSteps[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                         1,    13,   25,  38,  53,  69,  89,  113};

  template <class T>
  T Load(int position) const {
    T value;
    std::memcpy(&value, bytes_ + position, sizeof value);
    return value;
  }

  float Half(int position) const { return static_cast<float>(Load<Float16>(position)); }

  // Entry `i` of a list that fills the lowest bits of `span` bytes, then their next bits, and so on
  // before it moves to the next bytes.
  template <int kBits>
  int Field(int position, int span, int i) const {
    constexpr int kPerByte = 8 / kBits;
    const int byte = bytes_[position + i / (span * kPerByte) * span + i % span];
    return (byte >> (i / span % kPerByte * kBits)) % (1 << kBits);
  }

  // The scale (list 0) or minimum (list 1) of one of eight parts. The last four of each list are
  // split between a nibble and the top bits of the first four.
  int SixBits(int list, int part) const {
    const int shared = bytes_[4 + 4 * list + part % 4];
    return part < 4 ? shared % 64 : Field<4>(12, 4, 4 * list + part % 4) + 16 * (shared / 64);
  }

  // Each byte is a fraction of 256, whose digits in base 3 go to the values in turn. The bytes come
  // in runs of 32, 16 and 4.
  int Trit(int i) const {
    const int run = i < 160 ? 0 : i < 240 ? 32 : 48;
    const int span = i < 160 ? 32 : i < 240 ? 16 : 4;
    int fraction = bytes_[run + i % span];
    for (int digit = (i - 5 * run) / span; digit > 0; --digit) fraction = fraction * 3 % 256;
    return fraction * 3 / 256;
  }

  // Of a sign, two bits of exponent and one of mantissa.
  static int TwiceFloat4(int code) {
    constexpr int kMagnitudes[] = {0, 1, 2, 3, 4, 6, 8, 12};
    return code < 8 ? kMagnitudes[code] : -kMagnitudes[code - 8];
  }

  // Of four bits of exponent and three of mantissa, without a sign. Its NaN counts as zero.
  float Float8(int position) const {
    const int code = bytes_[position];
    const int exponent = code / 8 % 16;
    const int mantissa = code == 127 ? 0 : code % 8 + (exponent > 0 ? 8 : 0);
    return std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - 10);
  }

  const uint8_t* bytes_;
};

class DequantizeBlocksCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::DequantizeBlocksParam>();
    float* out = p.Out->mutable_data<float>();
    for (int64_t start = 0; start < p.X->numel(); start += p.block_bytes) {
      const GgufBlock block(p.X->data<uint8_t>() + start);
      for (int i = 0; i < p.block_values; ++i) *out++ = block.Value(p.format, i);
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(pack_digits, kHost, kAny, kNCHW, DigitsCompute, def)
    .Precisions(SetOf(PRECISION(kUInt8)))
    .Finalize();
REGISTER_LITE_KERNEL(unpack_digits, kHost, kAny, kNCHW, DigitsCompute, def)
    .Precisions(SetOf(PRECISION(kUInt8)) | SetOf(PRECISION(kUInt32)))
    .Finalize();
REGISTER_LITE_KERNEL(dequantize_blocks, kHost, kAny, kNCHW, DequantizeBlocksCompute, def)
    .Precisions(SetOf(PRECISION(kUInt8)))
    .Finalize();

}  // namespace lite::kernels::host
