#include "lite/core/kernel_runner.h"

#include <algorithm>
#include <string>

#include "lite/check/allocations.h"
#include "lite/core/op_registry.h"
#include "tests/support/support.h"

namespace lite::test {
namespace {

struct ReverseParam {
  void Describe(Fields& f) {
    f.Input("X", X);
    f.Output("Out", Out);
  }
  void InferShape() const { Out->Resize(X->dims()); }

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};

std::string calls;

// Reverses the elements by way of its scratch, and notes which of its methods were called.
class Reverse : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  void PrepareForRun() override { calls += 'P'; }
  void ReInitWhenNeeded() override {
    calls += 'I';
    RequestScratch(Param<ReverseParam>().X->bytes());
  }
  void Run() override {
    calls += 'R';
    const auto& p = Param<ReverseParam>();
    std::ranges::reverse_copy(p.X->values<float>(), scratch<float>());
    std::copy_n(scratch<float>(), p.X->numel(), p.Out->mutable_data<float>());
  }
};

REGISTER_LITE_OP(reverse_all, ReverseParam).Finalize();
REGISTER_LITE_KERNEL(reverse_all, kHost, kFloat, kNCHW, Reverse, def).Finalize();

class KernelRunnerTest : public testing::Test {
 protected:
  KernelRunnerTest() {
    calls.clear();
    op_.Bind({{&x_}}, {{&out_}});
  }

  Tensor x_ = Iota({3});
  Tensor out_;
  Operator op_{registry::GetOp("reverse_all")};
  KernelRunner runner_{KernelNamed("reverse_all/host/float32/NCHW/def"), op_};
};

TEST_F(KernelRunnerTest, LaunchPreparesOnceAndFollowsTheShape) {
  runner_.Launch();
  EXPECT_TRUE(Same(out_, F32({3}, {2, 1, 0})));
  x_ = Iota({5000});
  runner_.Launch();
  EXPECT_EQ(out_.dims(), DDim{5000});
  EXPECT_EQ(out_.RealAt(0), 4999);
  EXPECT_EQ(calls, "PIRIR");
}

TEST_F(KernelRunnerTest, AnotherRankGetsANewKernelObject) {
  runner_.Launch();
  x_ = Iota({2, 2});
  runner_.Launch();
  EXPECT_TRUE(Same(out_, F32({2, 2}, {3, 2, 1, 0})));
  EXPECT_EQ(calls, "PIRPIR");
}

TEST_F(KernelRunnerTest, SkipsTheKernelWhileTheOutputIsEmpty) {
  x_ = Iota({0});
  runner_.Launch();
  EXPECT_EQ(calls, "P");
  x_ = Iota({2});
  runner_.Launch();
  EXPECT_TRUE(Same(out_, F32({2}, {1, 0})));
}

TEST_F(KernelRunnerTest, ReInitsOnlyAfterAChangeOfShape) {
  runner_.Launch();
  runner_.ReInitIfNeeded();
  runner_.Run();
  runner_.ShapesChanged();
  runner_.ReInitIfNeeded();
  EXPECT_EQ(calls, "PIRRI");
}

TEST_F(KernelRunnerTest, ASecondLaunchDoesNotAllocate) {
  runner_.Launch();
  const int64_t before = check::CountedAllocations();
  {
    const check::CountAllocations counting(true);
    runner_.Launch();
  }
  EXPECT_EQ(check::CountedAllocations(), before);
}

TEST_F(KernelRunnerTest, RefusesATypeOrLayoutThatTheKernelDoesNotTake) {
  x_ = I64({1}, {7});
  EXPECT_TRUE(Throws([&] { runner_.Launch(); }, "needs float32 in X, not int64"));
  x_ = Iota({1, 2, 3});
  x_.set_layout(DATALAYOUT(kNHWC));
  EXPECT_TRUE(Throws([&] { runner_.Launch(); }, "needs X in NCHW, not NHWC"));
  EXPECT_EQ(calls, "");
}

TEST(KernelRunner, GivesAnOutputTheLayoutOfItsKernel) {
  const Tensor x = Iota({1, 2, 3});
  Tensor out;
  Operator op(registry::GetOp("layout"), {{"channels_last", true}});
  op.Bind({{&x}}, {{&out}});
  KernelRunner(KernelNamed("layout/host/any/NCHW/to_nhwc"), op).Launch();
  EXPECT_EQ(out.layout(), DATALAYOUT(kNHWC));
  EXPECT_TRUE(std::ranges::equal(out.values<float>(), Floats{0, 3, 1, 4, 2, 5}));
}

TEST(KernelNamed, ListsTheKernelsWhenTheNameIsWrong) {
  EXPECT_TRUE(Throws([] { KernelNamed("reverse_all/mine"); }, "reverse_all/host/float32/NCHW/def"));
}

// The example in docs/extending.md.
TEST(Expand, RepeatsEachRow) {
  const lite::Tensor x = lite::Tensor::From<float>({2, 1}, {7, 8});
  lite::Tensor y(PRECISION(kFloat), {3, 1});
  y.set_lod(lite::LoD::FromOffsets({{0, 2, 3}}));
  lite::Tensor out;

  lite::Operator op(lite::registry::GetOp("sequence_expand"), {{"ref_level", 0}});
  op.Bind({{&x, &y}}, {{&out}});
  lite::KernelRunner runner(lite::KernelNamed("sequence_expand/host/any/NCHW/def"), op);
  runner.Launch();
  EXPECT_TRUE(std::ranges::equal(out.values<float>(), std::vector<float>{7, 7, 8}));
}

}  // namespace
}  // namespace lite::test
