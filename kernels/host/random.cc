#include "operators/random.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <numbers>
#include <random>

#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

// The standard library's distributions differ from one library to the next, so only its engine is
// used. A seed gives the same uniform numbers as NumPy's RandomState.
template <class P>
class RandomKernel : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void PrepareForRun() override {
    const int64_t given = Param<P>().seed;
    const uint64_t seed = given >= 0 ? given : context().seed();
    stream_ = Share([&] {
      auto stream = std::make_unique<Stream>();
      stream->engine.seed(static_cast<uint32_t>(seed ^ seed >> 32));
      return stream;
    });
  }

  void Run() final {
    const std::scoped_lock lock((*stream_)->mutex);
    Draw();
  }

 protected:
  virtual void Draw() = 0;

  // In [0, 1), with 53 random bits.
  double Uniform() {
    std::mt19937& engine = (*stream_)->engine;
    const auto high = static_cast<double>(engine() >> 5);
    return (high * 0x1p26 + static_cast<double>(engine() >> 6)) * 0x1p-53;
  }

 private:
  // It outlives the kernel and serves all clones, so that no run repeats another's numbers.
  struct Stream {
    std::mt19937 engine;
    std::recursive_mutex mutex;  // A signal's handler may run the model in the middle of a draw.
  };

  std::shared_ptr<const std::unique_ptr<Stream>> stream_;
};

class RandomCompute : public RandomKernel<operators::RandomParam> {
 public:
  void Draw() override {
    const auto& p = Param<operators::RandomParam>();
    const RealsOut out(p.Out);
    // Leaves only the bits that the type holds, so that no draw is rounded up to 1.
    const PrecisionType type = p.Out->precision();
    const double steps = type == PRECISION(kFP16)    ? 0x1p11
                         : type == PRECISION(kBF16)  ? 0x1p8
                         : type == PRECISION(kFloat) ? 0x1p24
                                                     : 0x1p53;
    const double step = 1 / steps;
    const auto on_a_step = [&] {
      return static_cast<double>(static_cast<int64_t>(Uniform() * steps)) * step;
    };
    for (int64_t i = 0, count = p.Out->numel(); i < count; ++i) {
      out.Set(i, p.shift + p.scale * (p.normal ? Normal() : on_a_step()));
    }
  }

 private:
  // By the Box-Muller transform.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }
};

class MultinomialCompute : public RandomKernel<operators::MultinomialParam> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(CheckedMul(Param<operators::MultinomialParam>().X->dims()[1], sizeof(double)));
  }

  void Draw() override {
    const auto& p = Param<operators::MultinomialParam>();
    const Reals x(p.X);
    int64_t* out = p.Out->mutable_data<int64_t>();
    double* sums = scratch<double>();
    const int64_t classes = p.X->dims()[1];
    for (int64_t row = 0; row < p.X->dims()[0]; ++row) {
      double max = -INFINITY;
      for (int64_t c = 0; c < classes; ++c) max = std::max(max, x[row * classes + c]);
      double total = 0;
      for (int64_t c = 0; c < classes; ++c) sums[c] = total += std::exp(x[row * classes + c] - max);
      LITE_ENSURE(total > 0, "row ", row, " holds NaN or infinity, or no class is possible");
      for (int64_t i = 0; i < p.samples; ++i) {
        *out++ = std::upper_bound(sums, sums + classes - 1, Uniform() * total) - sums;
      }
    }
  }
};

class DropoutCompute : public RandomKernel<operators::DropoutParam> {
 public:
  void Draw() override {
    const auto& p = Param<operators::DropoutParam>();
    const Reals x(p.X);
    const RealsOut out(p.Out), mask(p.Mask);
    const double ratio = Reals(p.Training)[0] != 0 ? Reals(p.Ratio, 0.5)[0] : 0;
    LITE_ENSURE(ratio >= 0 && ratio < 1, "Ratio is ", ratio, ", but must be in [0, 1)");
    for (int64_t i = 0; i < p.X->numel(); ++i) {
      const bool kept = ratio == 0 || Uniform() >= ratio;
      out.Set(i, kept ? x[i] / (1 - ratio) : 0);
      mask.Set(i, kept ? 1 : 0);
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(random_uniform, kHost, kAny, kNCHW, RandomCompute, def).Finalize();
REGISTER_LITE_KERNEL(random_normal, kHost, kAny, kNCHW, RandomCompute, def).Finalize();
REGISTER_LITE_KERNEL(multinomial, kHost, kAny, kNCHW, MultinomialCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(dropout, kHost, kAny, kNCHW, DropoutCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();

}  // namespace lite::kernels::host
