#include "backends/simd/unary.h"

#include <cmath>
#include <numbers>

#include "backends/simd/vec_math.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Ties go to the even number. From 2^23 up, every float is whole.
inline Vec RoundToEven(Vec x) {
  const Vec whole = Splat(0x1p23F);
  return IfLess(Abs(x), whole, WithSign(Abs(x) + whole - whole, x), x);
}

inline Vec RoundDown(Vec x) {
  const Vec nearest = RoundToEven(x);
  return IfLess(x, nearest, nearest - Splat(1), nearest);
}

inline Vec ExpMinusOne(Vec x) {
  const Vec series =
      Polynomial(x, 1.0F / 40320, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F);
  return IfLess(Abs(x), Splat(0.5F), Fma(x * x, series, x), Exp(x) - Splat(1));
}

// max(x, 0) + log(1 + e), where e = exp(-|x|) and log(1 + e) = 2 atanh(e / (2 + e)).
inline Vec SoftplusOf(Vec x) {
  const Vec e = ExpBounded(-Abs(x));
  const Vec s = e / (Splat(2) + e);
  const Vec series =
      Polynomial(s * s, 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F);
  return Fma(s, series, Max(Splat(0), x));
}

// tanh(log(1 + e)) is n / (n + 2), where n = e (e + 2).
inline Vec MishOf(Vec x) {
  const Vec e = ExpBounded(Min(Splat(20), x));
  const Vec n = e * (e + Splat(2));
  return x * (n / (n + Splat(2)));
}

[[gnu::noinline, gnu::cold]] Vec SineOfEachLane(Vec x, bool cosine) {
  float lanes[kLanes];
  Store(lanes, x);
  for (float& lane : lanes) lane = cosine ? std::cos(lane) : std::sin(lane);
  return Load(lanes);
}

// x = r + n pi, where |r| <= pi / 2, and n is whole for the sine and a half less for the cosine.
inline Vec Sine(Vec x, bool cosine) {
  if (!(ReduceSum(Abs(x)) < 12000)) return SineOfEachLane(x, cosine);
  const Vec half = Splat(cosine ? 0.5F : 0);
  const Vec magic = Splat(0x1.8p23F);
  const Vec rounded = Fma(x, Splat(std::numbers::inv_pi_v<float>), half) + magic;
  const Vec n = rounded - magic - half;
  // Pi in three parts, of which two are short enough to multiply exactly.
  const Vec r =
      Fma(n, Splat(-0x1.4442d2p-23F), Fma(n, Splat(-0x1.fb4p-11F), Fma(n, Splat(-0x1.92p1F), x)));
  const Vec series = Polynomial(r * r, 1 / 6227020800.0F, -1 / 39916800.0F, 1 / 362880.0F,
                                -1 / 5040.0F, 1 / 120.0F, -1 / 6.0F);
  return FromBits(Bits(Fma(r * r * r, series, r)) ^ (Bits(rounded) << 31));
}

// A row's last vector may overlap the one before it. It is saved first, so that `out` may be `in`,
// and goes through the same loop in a second pass, which keeps the code small.
template <class Function>
[[gnu::noinline, gnu::flatten]] void MapUnary(const UnaryJob& job, const Function f) {
  const int64_t width = job.width;
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* in = job.in[row];
    float* out = job.out[row];
    float* const out_of_last = out + width - kLanes;
    float last[kLanes];
    Store(last, Load(in + width - kLanes));
    for (int64_t count = width - kLanes;; count = kLanes) {
      for (int64_t i = 0; i < count; i += kLanes) Store(out + i, f(Load(in + i)));
      if (in == last) break;
      in = last;
      out = out_of_last;
    }
  }
}

void ApplyToWideRows(UnaryFunction function, const UnaryJob& job) {
  const Vec alpha = Splat(job.alpha);
  const Vec beta = Splat(job.beta);
  switch (function) {
    using enum UnaryFunction;
    case kAbs:
      return MapUnary(job, [](Vec x) { return Abs(x); });
    case kNeg:
      return MapUnary(job, [](Vec x) { return -x; });
    case kCeil:
      return MapUnary(job, [](Vec x) { return -RoundDown(-x); });
    case kFloor:
      return MapUnary(job, [](Vec x) { return RoundDown(x); });
    case kRound:
      return MapUnary(job, [](Vec x) { return RoundToEven(x); });
    case kReciprocal:
      return MapUnary(job, [](Vec x) { return Splat(1) / x; });
    case kSqrt:
      return MapUnary(job, [](Vec x) { return Sqrt(x); });
    case kExp:
      return MapUnary(job, [](Vec x) { return Exp(x); });
    case kLog:
      return MapUnary(job, [](Vec x) { return Log(x); });
    case kErf:
      return MapUnary(job, [](Vec x) { return Erf(x); });
    case kSin:
    case kCos:
      return MapUnary(job, [cosine = function == kCos](Vec x) { return Sine(x, cosine); });
    case kSoftplus:
      return MapUnary(job, [](Vec x) { return SoftplusOf(x); });
    case kSoftsign:
      return MapUnary(job, [](Vec x) { return x / (Splat(1) + Abs(x)); });
    case kMish:
      return MapUnary(job, [](Vec x) { return MishOf(x); });
    case kElu:
      return MapUnary(job,
                      [=](Vec x) { return beta * IfLess(x, Splat(0), alpha * ExpMinusOne(x), x); });
    case kCelu:
      return MapUnary(
          job, [=](Vec x) { return IfLess(x, Splat(0), alpha * ExpMinusOne(x / alpha), x); });
  }
}

}  // namespace

void ApplyUnary(UnaryFunction function, UnaryJob job) {
  if (job.in.pitch == job.width && job.out.pitch == job.width) {
    job.width *= job.rows;
    job.rows = 1;
  }
  if (job.width >= kLanes) return ApplyToWideRows(function, job);
  for (int64_t row = 0; row < job.rows; ++row) {
    float in[kLanes] = {};
    float out[kLanes];
    CopyFew(job.in[row], in, job.width);
    ApplyToWideRows(function, {{in}, {out}, 1, kLanes, job.alpha, job.beta});
    CopyFew(out, job.out[row], job.width);
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
