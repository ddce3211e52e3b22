#include "backends/simd/activation.h"

#include <bit>
#include <limits>
#include <optional>

#include "backends/simd/vec_math.h"
#include "lite/core/denormals.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

struct ActivationJob {
  ConstRows in;
  Rows out;
  int64_t rows;
  int64_t width;
  float scale;
  float shift;
  int64_t ahead;  // How far beyond the output to fetch.
};

template <class Function>
[[gnu::noinline, gnu::flatten]] void MapRows(const ActivationJob job, const Function f) {
  const Vec scale = Splat(job.scale);
  const Vec shift = Splat(job.shift);
  const auto scaled = [&](Vec x) { return Fma(f(x), scale, shift); };
  // Several vectors at a time, because one function is a long chain of dependent instructions.
  constexpr int kTogether = 4;
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* in = job.in[row];
    float* out = job.out[row];
    int64_t left = job.width;
    for (; left == kTogether * kLanes || left >= (kTogether + 1) * kLanes;
         left -= kTogether * kLanes) {
      Unroll<kTogether * kLanes / 16>(
          [&](auto line) { __builtin_prefetch(out + job.ahead + 16 * line, 1, 2); });
      Vec x[kTogether];
      Unroll<kTogether>([&](auto v) { x[v] = Load(in + v * kLanes); });
      Unroll<kTogether>([&](auto v) { x[v] = scaled(x[v]); });
      Unroll<kTogether>([&](auto v) { Store(out + v * kLanes, x[v]); });
      in += kTogether * kLanes;
      out += kTogether * kLanes;
    }
    if (left > 0) Map(left, out, scaled, in);
  }
}

// By the bits, since a thread that flushes denormal numbers compares them as zeros.
bool HasDenormalConstant(const Activation& act) {
  const auto denormal = [](float x) { return (std::bit_cast<uint32_t>(x) << 1) - 1 < 0xffffff; };
  return denormal(act.alpha) || denormal(act.beta) || denormal(act.scale) || denormal(act.shift);
}

}  // namespace

TileActivation::TileActivation(const Activation& act) {
  const bool is_relu = act.kind == Activation::Kind::kRelu;
  const bool tiny = HasDenormalConstant(act);
  clamps =
      (is_relu || act.kind == Activation::Kind::kClip) && act.scale == 1 && act.shift == 0 && !tiny;
  follows = tiny || (!clamps && !act.IsIdentity());
  low = is_relu ? 0 : act.alpha;
  high = is_relu ? std::numeric_limits<float>::infinity() : act.beta;
}

void Activate(const Activation& act, ConstRows in, Rows out, int64_t rows, int64_t width,
              int64_t ahead) {
  // A product's flushing must not reach an activation that makes denormal numbers out of ordinary
  // ones, such as the floor in log(max(x, 1e-40)). For the others a switch is not worth its time.
  std::optional<DenormalScope> keep;
  if (act.kind == Activation::Kind::kSigmoid || HasDenormalConstant(act))
    keep.emplace(Denormals::kKeep);
  if (in.pitch == width && out.pitch == width) {
    width *= rows;
    rows = 1;
  }
  // Adding -0 changes nothing, where adding 0 would turn -0 into 0.
  const float shift = std::bit_cast<uint32_t>(act.shift) == 0 ? -0.0F : act.shift;
  const ActivationJob job{in, out, rows, width, act.scale, shift, ahead};
  const Vec alpha = Splat(act.alpha);
  const Vec beta = Splat(act.beta);
  const auto gate = [=](Vec x) { return Clamp(Fma(x, alpha, beta), Splat(0), Splat(1)); };
  switch (act.kind) {
    using enum Activation::Kind;
    case kNone:
      return MapRows(job, [](Vec x) { return x; });
    case kRelu:
      return MapRows(job, [](Vec x) { return Max(Splat(0), x); });
    case kClip:
      return MapRows(job, [=](Vec x) { return Clamp(x, alpha, beta); });
    case kLeakyRelu:
      return MapRows(job, [=](Vec x) { return IfLess(x, Splat(0), x * alpha, x); });
    case kHardSigmoid:
      return MapRows(job, gate);
    case kHardSwish:
      return MapRows(job, [=](Vec x) { return x * gate(x); });
    case kSigmoid:
      return MapRows(job, [](Vec x) { return Sigmoid(x); });
    case kSwish:
      return MapRows(job, [scale = act.alpha](Vec x) { return Gated(x, x, scale); });
    case kTanh:
      return MapRows(job, [](Vec x) { return Tanh(x); });
    case kGelu:
      return MapRows(job, [](Vec x) { return Gelu(x); });
    case kGeluTanh:
      return MapRows(job, [](Vec x) {
        return Gated(x, x * Polynomial(x * x, 0.0713548163F, 1.59576912F), 1);
      });
  }
}

double ActivationCycles(const Activation& act) {
  return act.kind >= Activation::Kind::kSigmoid ? 10 : 2;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
