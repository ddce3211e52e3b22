#include "operators/signal.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

struct Complex {
  static Complex Turn(double turns) {
    return {std::cos(2 * std::numbers::pi * turns), std::sin(2 * std::numbers::pi * turns)};
  }
  Complex Conjugate() const { return {re, -im}; }
  Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }

  double re = 0;
  double im = 0;
};

// Number `i` of a signal whose numbers have one part or two.
Complex ComplexAt(const Reals& x, int64_t parts, int64_t i) {
  return {x[i * parts], parts == 2 ? x[i * 2 + 1] : 0};
}

// The forward transform of any length in O(n log n): radix 2 for a power of two, and else
// Bluestein's algorithm, which turns it into a convolution with a chirp.
class Fourier {
 public:
  static int64_t ScratchBytes(int64_t length) {
    return CheckedMul(PaddedLength(length), 3 * sizeof(Complex));
  }

  Fourier(int64_t length, Complex* memory)
      : length_(length),
        padded_(PaddedLength(length)),
        values_(memory),
        filter_(values_ + padded_),
        roots_(filter_ + padded_),
        chirp_(roots_ + padded_ / 2) {
    for (int64_t i = 0; i < padded_ / 2; ++i) {
      roots_[i] = Complex::Turn(-static_cast<double>(i) / static_cast<double>(padded_));
    }
    if (padded_ == length_) return;
    std::fill_n(filter_, padded_, Complex{});
    for (int64_t i = 0, square = 0; i < length_; square = (square + 2 * i++ + 1) % (2 * length_)) {
      chirp_[i] = Complex::Turn(-static_cast<double>(square) / static_cast<double>(2 * length_));
      filter_[i] = filter_[(padded_ - i) % padded_] = chirp_[i].Conjugate();
    }
    Radix2(filter_);
  }

  // The signal before Transform, and its spectrum after.
  Complex& operator[](int64_t i) const { return values_[i]; }

  void Transform() const {
    if (padded_ == length_) return Radix2(values_);
    const bool real = std::all_of(values_, values_ + length_, [](Complex z) { return z.im == 0; });
    for (int64_t i = 0; i < padded_; ++i)
      values_[i] = i < length_ ? values_[i] * chirp_[i] : Complex{};
    Radix2(values_);
    for (int64_t i = 0; i < padded_; ++i) values_[i] = (values_[i] * filter_[i]).Conjugate();
    Radix2(values_);
    const Complex scale{1 / static_cast<double>(padded_)};
    for (int64_t i = 0; i < length_; ++i) values_[i] = values_[i].Conjugate() * chirp_[i] * scale;
    if (real) MakePhaseDefinite(values_[0]);
    if (real && length_ % 2 == 0) MakePhaseDefinite(values_[length_ / 2]);
  }

 private:
  // The first and middle bins of a real signal are real, but the chirp leaves a rounding error in
  // their imaginary parts, whose sign decides between phases of pi and -pi. PyTorch and NumPy give
  // pi. Zero would not do, since the atan2 that PyTorch exports takes it for negative.
  static void MakePhaseDefinite(Complex& bin) { bin.im = std::abs(bin.re) * 0x1p-53; }

  static int64_t PaddedLength(int64_t length) {
    if (std::has_single_bit(static_cast<uint64_t>(length))) return length;
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(CheckedMul(length, 4))) / 2);
  }

  void Radix2(Complex* z) const {
    for (int64_t i = 1, reversed = 0; i < padded_; ++i) {
      int64_t bit = padded_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(z[i], z[reversed]);
    }
    for (int64_t half = 1, step = padded_ / 2; half < padded_; half *= 2, step /= 2) {
      for (Complex* pair = z; pair < z + padded_; pair += 2 * half) {
        for (int64_t i = 0; i < half; ++i) {
          const Complex odd = pair[half + i] * roots_[i * step];
          pair[half + i] = pair[i] - odd;
          pair[i] = pair[i] + odd;
        }
      }
    }
  }

  int64_t length_;
  int64_t padded_;
  Complex* values_;
  Complex* filter_;
  Complex* roots_;
  Complex* chirp_;
};

class DftCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(Fourier::ScratchBytes(Param<operators::DftParam>().length));
  }

  // The inverse is the forward transform between two conjugations.
  void Run() override {
    const auto& p = Param<operators::DftParam>();
    const Reals x(p.X);
    const RealsOut out(p.Out);
    const Fourier fourier(p.length, scratch<Complex>());
    const int64_t parts = p.Out->dims().back();
    const double scale = p.inverse ? 1 / static_cast<double>(p.length) : 1;
    for (int64_t line = 0; line < p.x_split.lines(); ++line) {
      for (int64_t i = 0; i < p.length; ++i) {
        const bool mirrored = p.inverse && p.onesided && i > p.length / 2;
        const int64_t from = mirrored ? p.length - i : i;
        Complex z;
        if (from < p.x_split.size) {
          z = ComplexAt(x, p.X->dims().back(), p.x_split.Start(line) + from * p.x_split.inner);
        }
        fourier[i] = p.inverse && !mirrored ? z.Conjugate() : z;
      }
      fourier.Transform();
      for (int64_t i = 0; i < p.out_split.size; ++i) {
        const int64_t at = (p.out_split.Start(line) + i * p.out_split.inner) * parts;
        out.Set(at, fourier[i].re * scale);
        if (parts == 2) out.Set(at + 1, fourier[i].im * (p.inverse ? -scale : scale));
      }
    }
  }
};

class StftCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(Fourier::ScratchBytes(Param<operators::StftParam>().length));
  }

  void Run() override {
    const auto& p = Param<operators::StftParam>();
    const Reals x(p.X), window(p.Window, 1);
    const RealsOut out(p.Out);
    const Fourier fourier(p.length, scratch<Complex>());
    const int64_t parts = p.X->dims().count(2);
    const int64_t frames = p.Out->dims()[1];
    const int64_t bins = p.Out->dims()[2];
    for (int64_t frame = 0; frame < p.Out->dims().count(0, 2); ++frame) {
      const int64_t start = frame / frames * p.X->dims()[1] + frame % frames * p.step;
      for (int64_t i = 0; i < p.length; ++i)
        fourier[i] = ComplexAt(x, parts, start + i) * Complex{window[i]};
      fourier.Transform();
      for (int64_t i = 0; i < bins; ++i) {
        out.Set((frame * bins + i) * 2, fourier[i].re);
        out.Set((frame * bins + i) * 2 + 1, fourier[i].im);
      }
    }
  }
};

class CosineWindowCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::CosineWindowParam>();
    const RealsOut out(p.Out);
    const auto period = static_cast<double>(p.Out->numel() - (p.periodic ? 0 : 1));
    for (int64_t n = 0; n < p.Out->numel(); ++n) {
      double sum = 0;
      double k = 0;
      if (n % 64 == 0) context().CheckCancelled();
      for (const float coefficient : p.coefficients) {
        sum += coefficient * Complex::Turn(k++ * static_cast<double>(n) / period).re;
      }
      out.Set(n, sum);
    }
  }
};

class MelWeightsCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::MelWeightsParam>();
    const RealsOut out(p.Out);
    const int64_t bands = p.Out->dims()[1];
    // Mels are a multiple of this logarithm, so even steps in one are even steps in the other.
    const double low = std::log1p(p.LowHertz->RealAt(0) / 700);
    const double high = std::log1p(p.HighHertz->RealAt(0) / 700);
    const auto edge = [&](int64_t i) {
      const double mel =
          low + (high - low) * static_cast<double>(i) / static_cast<double>(bands + 2);
      const double bin =
          (p.DftLength->RealAt(0) + 1) * 700 * std::expm1(mel) / p.SampleRate->RealAt(0);
      LITE_ENSURE(low <= high && bin >= 0 && bin < static_cast<double>(p.Out->dims()[0]),
                  "the frequencies must rise from 0 to at most half the sample rate");
      return static_cast<int64_t>(bin);
    };
    ZeroFill(*p.Out);
    for (int64_t band = 0; band < bands; ++band) {
      const int64_t left = edge(band), peak = edge(band + 1), right = edge(band + 2);
      for (int64_t bin = left; bin <= right; ++bin) {
        const int64_t foot = bin < peak ? left : right;
        out.Set(bin * bands + band, bin == peak ? 1
                                                : std::abs(static_cast<double>(bin - foot) /
                                                           static_cast<double>(peak - foot)));
      }
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(dft, kHost, kAny, kNCHW, DftCompute, def).Precisions(kFloatTypes).Finalize();
REGISTER_LITE_KERNEL(stft, kHost, kAny, kNCHW, StftCompute, def).Precisions(kFloatTypes).Finalize();
REGISTER_LITE_KERNEL(cosine_window, kHost, kAny, kNCHW, CosineWindowCompute, def).Finalize();
REGISTER_LITE_KERNEL(mel_weights, kHost, kAny, kNCHW, MelWeightsCompute, def).Finalize();

}  // namespace lite::kernels::host
