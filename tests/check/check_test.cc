// The check engine must catch each kind of fault that it claims to.

#include "lite/check/check.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>

#include "lite/check/allocations.h"
#include "lite/check/case.h"
#include "lite/check/compare.h"
#include "lite/core/op_registry.h"
#include "lite/core/registry.h"
#include "tests/support/support.h"

namespace lite::check {
namespace {

using testing::HasSubstr;
using Status = Result::Status;

// Out = X * Gain, for one Gain.
struct GainParam {
  void Describe(Fields& f) {
    f.Input("X", X).Overwritable();
    f.Input("Gain", Gain).Plain();
    f.Output("Out", Out);
  }
  void InferShape() const { Out->Resize(X->dims()); }

  const Tensor* X = nullptr;
  const Tensor* Gain = nullptr;
  Tensor* Out = nullptr;
};
REGISTER_LITE_OP(gain, GainParam).Finalize();

REGISTER_LITE_CASES(gain, "gain") {
  c.Input({1, c.Size(1, 40), c.Size(1, 9)});
  c.Input({}).Range(2, 3).Constant();
}

// Its shape rule holds for every number, but takes a symbol for 1.
struct DoubleRowsParam {
  void Describe(Fields& f) {
    f.Input("X", X);
    f.Output("Out", Out);
  }
  void InferShape(Shapes& shapes) const { shapes.Set(Out, {shapes.Of(X)[0].number_or(1) * 2}); }

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};
REGISTER_LITE_OP(double_rows, DoubleRowsParam).Finalize();
REGISTER_LITE_CASES(double_rows, "double_rows") { c.Input({c.Size(1, 9)}); }

class DoubleRows : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  void Run() override {
    std::ranges::fill(Param<DoubleRowsParam>().Out->mutable_values<float>(), 0);
  }
};
REGISTER_LITE_KERNEL(double_rows, kHost, kFloat, kNCHW, DoubleRows, def).Finalize();

enum class Fault : uint8_t {
  kNone,
  kDropsRemainder,
  kWrongFromSeven,
  kReadsPastEnd,
  kWritesBeforeStart,
  kChangesInput,
  kKeepsFirstShape,
  kIgnoresPitch,
  kWritesGaps,
  kReadsPacked,
  kScratchForOneThread,
  kTrustsScratch,
  kAborts,
  kThrows,
  kAllocates,
  kRereadsInput,
};

template <DataLayoutType kLayout>
class GainKernel : public KernelLite<TARGET(kHost), PRECISION(kFloat), kLayout> {
 public:
  explicit GainKernel(Fault fault) : fault_(fault) {}

  void PrepareForRun() override {
    gain_ = *this->Share([&] { return *param().Gain->template data<float>(); });
    first_count_ = param().X->numel();
  }

  void ReInitWhenNeeded() override {
    this->RequestScratch(64 * (fault_ == Fault::kScratchForOneThread ? 1 : this->workers().size()));
  }

  void Run() override {
    const Tensor& input = *param().X;
    const float* x = input.data<float>();
    float* out = param().Out->template mutable_data<float>();
    int64_t count = fault_ == Fault::kKeepsFirstShape ? first_count_ : input.numel();
    if (fault_ == Fault::kDropsRemainder && count > 4) count -= count % 4;
    const int64_t channels = input.dims()[1];
    const int64_t x_pitch = fault_ == Fault::kIgnoresPitch ? channels : input.pitch();
    const int64_t out_pitch = param().Out->pitch();
    if (fault_ == Fault::kWritesGaps) std::fill_n(out, (count / channels - 1) * out_pitch, 0.0F);
    if (fault_ == Fault::kReadsPacked) gain_ = *param().Gain->template data<float>();

    this->workers().For(count, [&](int64_t i, int worker) {
      float& product = this->template scratch<float>()[16 * worker];
      if (fault_ == Fault::kAllocates && worker == 0) kept_ = std::make_unique<int>();
      if (fault_ != Fault::kTrustsScratch) product = 0;
      product += x[i / channels * x_pitch + i % channels] * gain_;
      out[i / channels * out_pitch + i % channels] = product;
    });

    if (fault_ == Fault::kWrongFromSeven && channels >= 7) out[0] += 0.01F;
    if (fault_ == Fault::kRereadsInput) out[0] = x[0] * gain_;
    if (fault_ == Fault::kReadsPastEnd) sink_ = x[count];
    if (fault_ == Fault::kWritesBeforeStart) out[-1] = 0;
    if (fault_ == Fault::kChangesInput) const_cast<float*>(x)[0] = 9;
    if (fault_ == Fault::kAborts) std::abort();
    if (fault_ == Fault::kThrows) LITE_THROW(kInvalid, "out of sorts");
  }

 private:
  GainParam& param() const { return this->template Param<GainParam>(); }

  Fault fault_;
  float gain_ = 0;
  int64_t first_count_ = 0;
  volatile float sink_ = 0;
  std::unique_ptr<int> kept_;
};

struct Reference : GainKernel<DATALAYOUT(kNCHW)> {
  Reference() : GainKernel(Fault::kNone) {}
};
REGISTER_LITE_KERNEL(gain, kHost, kFloat, kNCHW, Reference, def).Finalize();

Fault fault_under_test = Fault::kNone;

struct Suspect : GainKernel<DATALAYOUT(kNHWC)> {
  Suspect() : GainKernel(fault_under_test) {}
};
REGISTER_LITE_KERNEL(gain, kHost, kFloat, kNHWC, Suspect, dense).Finalize();
REGISTER_LITE_KERNEL(gain, kHost, kFloat, kNHWC, Suspect, strided)
    .Strided("X")
    .Strided("Out")
    .Packs("Gain")
    .Finalize();
REGISTER_LITE_KERNEL(gain, kHost, kFloat, kNHWC, Suspect, in_place).InPlace().Finalize();
REGISTER_LITE_KERNEL(gain, kHost, kFloat, kNHWC, Suspect, choosy)
    .When("a scalar", [](const GainParam& p) { return p.X->rank() == 0; })
    .Finalize();

const KernelInfo& Kernel(std::string_view alias) {
  const std::vector<const KernelInfo*> kernels = registry::KernelsOf("gain");
  return **std::ranges::find(kernels, alias, &KernelInfo::alias);
}

std::string ReportOn(Fault fault, std::string_view alias = "dense") {
  fault_under_test = fault;
  const Result result = CheckKernel(Kernel(alias));
  EXPECT_EQ(result.status, Status::kFailed);
  return result.report;
}

TEST(Check, PassesASoundKernel) {
  fault_under_test = Fault::kNone;
  const Result result = CheckKernel(Kernel("strided"), {.cases = 30});
  EXPECT_EQ(result.status, Status::kPassed) << result.report;
  EXPECT_EQ(result.cases, 30);
  EXPECT_EQ(result.report, "");
}

TEST(Check, WarnsOfAKernelThatAllocatesOnAnyThread) {
  {
    const CountAllocations counting(true);
    test::Iota({1});
    if (CountedAllocations() == 0) GTEST_SKIP() << "operator new could not be replaced";
  }
  fault_under_test = Fault::kAllocates;
  for (const int threads : {1, 3}) {
    const Result result = CheckKernel(Kernel("dense"), {.cases = 10, .threads = threads});
    EXPECT_EQ(result.status, Status::kPassed);
    EXPECT_THAT(result.report, HasSubstr("its Run allocates, on X float32["));
  }
}

TEST(Check, ShrinksAWrongValueToTheSmallestShape) {
  const std::string report = ReportOn(Fault::kWrongFromSeven);
  EXPECT_THAT(report, HasSubstr("in run 1, Out differs in 1 of 7 elements"));
  EXPECT_THAT(report, HasSubstr("X float32[1,7,1]"));
}

TEST(Check, ReplaysAFailureUntilItIsMended) {
  fault_under_test = Fault::kDropsRemainder;
  const Result failure = CheckKernel(Kernel("dense"));
  EXPECT_THAT(failure.report, HasSubstr("unwritten"));
  EXPECT_EQ(Replay(Kernel("dense"), failure.recipe).report, failure.report);
  fault_under_test = Fault::kNone;
  EXPECT_EQ(Replay(Kernel("dense"), failure.recipe).status, Status::kPassed);
}

TEST(Check, CatchesAccessOutsideATensor) {
  EXPECT_THAT(ReportOn(Fault::kReadsPastEnd), HasSubstr("past the end of X"));
  EXPECT_THAT(ReportOn(Fault::kWritesBeforeStart), HasSubstr("before the start of Out"));
}

TEST(Check, CatchesAChangedInput) {
  EXPECT_THAT(ReportOn(Fault::kChangesInput), HasSubstr("wrote in a part of X"));
}

TEST(Check, CatchesAShapeKeptFromAnEarlierRun) {
  EXPECT_THAT(ReportOn(Fault::kKeepsFirstShape), HasSubstr("run 2:"));
}

TEST(Check, HoldsAStridedKernelToItsPitch) {
  EXPECT_THAT(ReportOn(Fault::kIgnoresPitch, "strided"), HasSubstr("X NHWC with pitch C+1"));
  EXPECT_THAT(ReportOn(Fault::kWritesGaps, "strided"), HasSubstr("wrote in a part of Out"));
}

TEST(Check, RunsInPlaceOnlyAKernelThatAllowsIt) {
  EXPECT_THAT(ReportOn(Fault::kRereadsInput, "in_place"), HasSubstr("X NHWC in place"));
  EXPECT_EQ(CheckKernel(Kernel("dense"), {.cases = 30}).status, Status::kPassed);
  fault_under_test = Fault::kNone;
  EXPECT_EQ(CheckKernel(Kernel("in_place"), {.cases = 30}).status, Status::kPassed);
}

TEST(Check, TakesPackedWeightsAway) {
  EXPECT_THAT(ReportOn(Fault::kReadsPacked, "strided"), HasSubstr("has no data"));
}

TEST(Check, GuardsAndPoisonsTheScratch) {
  const std::string report = ReportOn(Fault::kScratchForOneThread);
  EXPECT_THAT(report, HasSubstr("past the end of the scratch"));
  EXPECT_THAT(report, HasSubstr("threads 2"));
  EXPECT_THAT(ReportOn(Fault::kTrustsScratch), HasSubstr("unwritten scratch"));
}

TEST(Check, SurvivesAKernelThatAbortsOrThrows) {
  EXPECT_THAT(ReportOn(Fault::kAborts), HasSubstr("the kernel crashed"));
  EXPECT_THAT(ReportOn(Fault::kThrows), HasSubstr("the kernel threw: out of sorts"));
}

TEST(Check, CatchesAShapeRuleThatIsWrongForSymbols) {
  EXPECT_THAT(
      CheckKernel(*registry::KernelsOf("double_rows")[0]).report,
      HasSubstr("given float32[?], says that Out is float32[2], but a run gives float32[4]"));
}

TEST(Check, DoesNotPassAKernelThatNoCaseReached) {
  const Result result = CheckKernel(Kernel("choosy"));
  EXPECT_EQ(result.status, Status::kUnexercised);
  EXPECT_THAT(result.report, HasSubstr("needs a scalar"));
}

TEST(Compare, MatchesNanAndInfinityOnlyWithThemselves) {
  const float infinity = std::numeric_limits<float>::infinity();
  const Tolerance loose{1e30, 1, 1};
  EXPECT_EQ(Difference(test::F32({2}, {NAN, infinity}), test::F32({2}, {-NAN, infinity}), {}), "");
  EXPECT_NE(Difference(test::F32({1}, {NAN}), test::F32({1}, {1}), loose), "");
  EXPECT_NE(Difference(test::F32({1}, {1}), test::F32({1}, {NAN}), loose), "");
  EXPECT_NE(Difference(test::F32({1}, {1}), test::F32({1}, {infinity}), loose), "");
}

TEST(Compare, TellsLargeIntegersApart) {
  const int64_t large = int64_t{1} << 60;
  EXPECT_NE(Difference(test::I64({1}, {large}), test::I64({1}, {large + 1}), {1, 1}), "");
}

}  // namespace
}  // namespace lite::check
