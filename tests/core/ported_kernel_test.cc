// Kernels and tests that are written as for Paddle-Lite.

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <stdexcept>

#include "lite/check/check.h"
#include "lite/core/kernel_registry.h"
#include "lite/core/op_registry.h"
#include "operators/activation.h"
#include "operators/binary.h"
#include "operators/concat.h"
#include "operators/reshape.h"
#include "operators/sequence_expand.h"
#include "operators/unary.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

using FloatKernel = KernelLite<TARGET(kHost), PRECISION(kFloat)>;

// It sets its output's LoD itself, and works in the context's workspace.
class PortedExpand : public FloatKernel {
 public:
  using param_t = operators::SequenceExpandParam;

  void Run() override {
    auto& param = *param_.get_mutable<param_t>();
    auto& context = ctx_->As<X86Context>();
    const auto x_lod = param.X->lod();
    const std::vector<std::vector<uint64_t>> y_lod = param.Y->lod();
    const auto& repeats = param.ref_level == -1 ? y_lod.back() : y_lod[param.ref_level];
    if (repeats.size() <= 1) return param.Out->CopyDataFrom(*param.X);

    context.ExtendWorkspace(param.Out->memory_size());
    const int64_t floats_in_cache = X86Context::llc_size() / int64_t{sizeof(float)};
    float* const rows_out = context.workspace_data<float>() + floats_in_cache;
    float* next = rows_out;
    std::vector<uint64_t> offsets = {0};
    for (size_t i = 0; i + 1 < repeats.size(); ++i) {
      const auto first = static_cast<int64_t>(x_lod.empty() ? i : x_lod[0][i]);
      const auto last = static_cast<int64_t>(x_lod.empty() ? i + 1 : x_lod[0][i + 1]);
      const Tensor rows = param.X->Slice<float>(first, last);
      for (uint64_t copy = repeats[i]; copy < repeats[i + 1]; ++copy) {
        next = std::copy_n(rows.data<float>(), rows.data_size(), next);
        offsets.push_back(offsets.back() + last - first);
      }
    }
    if (!x_lod.empty()) (*param.Out->mutable_lod())[0] = offsets;
    param.Out->clear();
    std::memcpy(param.Out->mutable_data<float>(TARGET(kX86)), rows_out, param.Out->memory_size());
  }
};
REGISTER_LITE_KERNEL(sequence_expand, kHost, kFloat, kNCHW, PortedExpand, ported).Finalize();

class SharingFlatten : public FloatKernel {
  void Run() override {
    const auto& param = param_.get<operators::FlattenParam>();
    const DDim dims = param.Out->dims();
    param.Out->ShareDataWith(*param.X);
    param.Out->Resize(dims);
  }
};
REGISTER_LITE_KERNEL(flatten, kHost, kFloat, kNCHW, SharingFlatten, ported).Finalize();

// Each makes one of a first plugin's mistakes.
class Throwing : public FloatKernel {
  void Run() override {
    if (Param<operators::UnaryParam>().X->numel() == 1) throw std::out_of_range("no such row");
    throw 7;
  }
};
REGISTER_LITE_KERNEL(sin, kHost, kFloat, kNCHW, Throwing, throwing).Finalize();

class Resizing : public FloatKernel {
  void Run() override { Param<operators::UnaryParam>().Out->Resize({0, 1, 0}); }
};
REGISTER_LITE_KERNEL(cos, kHost, kFloat, kNCHW, Resizing, resizing).Finalize();
REGISTER_LITE_KERNEL(tan, kHost, kFloat, kNCHW, Resizing, mistyped)
    .BindInput("X", {LiteType::GetTensorTy(TARGET(kHost), PRECISION(kInt64))})
    .Finalize();

std::unique_ptr<StandaloneKernel> HostKernel(std::string_view op) {
  return std::move(KernelRegistry::Global().Create(op, TARGET(kHost)).front());
}

void RunOnHost(std::string_view op, const Tensor& x) {
  RunGraph(OneNode(op), {x}, {.targets = {TARGET(kHost)}});
}

TEST(PortedKernel, PassesTheCheck) {
  const check::Result result = check::CheckKernel(HostKernel("sequence_expand")->info(), {});
  EXPECT_EQ(result.status, check::Result::Status::kPassed) << result.report;
}

TEST(PortedKernel, IsDrivenByHandAgainAfterItsInputsHaveChanged) {
  const auto kernel = HostKernel("sequence_expand");
  EXPECT_EQ(kernel->alias(), "ported");
  EXPECT_TRUE(Throws([&] { kernel->Launch(); }, "call SetParam"));
  Tensor x = WithLod(F32({3, 1}, {1, 2, 3}), {{0, 1, 3}});
  Tensor y = WithLod(Iota({3, 1}), {{0, 1, 3}});
  Tensor out;
  operators::SequenceExpandParam param;
  param.X = &x;
  param.Out = &out;
  EXPECT_TRUE(Throws([&] { kernel->SetParam(param); }, "input Y is missing"));
  param.Y = &y;
  kernel->SetParam(param);
  kernel->Launch();
  EXPECT_TRUE(Same(out, WithLod(F32({5, 1}, {1, 2, 3, 2, 3}), {{0, 1, 3, 5}})));
  y.mutable_lod()->back() = {0, 3, 3};
  kernel->Launch();
  EXPECT_TRUE(Same(out, WithLod(F32({3, 1}, {1, 1, 1}), {{0, 1, 2, 3}})));
}

TEST(PortedKernel, AnOutputThatSharesItsInputsDataOutlivesThatInput) {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1, 1, 2});
  const ValueId flat = graph.Add("flatten", {graph.Add("neg", {x})});
  graph.AddOutput("y", graph.Add("concat", {flat, graph.Add("flatten", {graph.Add("abs", {x})})},
                                 {{"axis", 1}}));
  const Tensor y =
      RunGraph(graph, {F32({1, 1, 2}, {3, 4})}, {.targets = {TARGET(kHost)}, .optimize = false})[0];
  EXPECT_TRUE(Same(y, F32({1, 4}, {-3, -4, 3, 4})));
}

TEST(ByHand, AFamilysParamTakesItsKindFromTheOperator) {
  const Tensor x = F32({2}, {5, -3});
  Tensor out;
  for (const TargetType target : AvailableTargets()) {
    const auto kernels = KernelRegistry::Global().Create("mul", target, PRECISION(kFloat));
    EXPECT_FALSE(kernels.empty());
    for (const auto& kernel : kernels) {
      kernel->SetParam(operators::BinaryParam{.X = &x, .Y = &x, .Out = &out});
      kernel->Launch();
      EXPECT_TRUE(Same(out, F32({2}, {25, 9}))) << kernel->name();
    }
  }
  const auto leaky = HostKernel("leaky_relu");
  auto param = leaky->DefaultParam<operators::ActivationParam>();
  param.X = &x;
  param.Out = &out;
  param.act.shift = 1;
  leaky->SetParam(param);
  leaky->Launch();
  EXPECT_TRUE(Near(out, F32({2}, {6, 0.97F})));
  EXPECT_TRUE(Throws([&] { leaky->SetParam(operators::BinaryParam()); }, "ActivationParam"));
}

TEST(ByHand, AListOfInputsIsTaken) {
  const Tensor x = F32({1}, {5});
  Tensor out;
  const auto kernel = HostKernel("concat");
  auto param = kernel->DefaultParam<operators::ConcatParam>();
  param.X = {&x, &x, &x};
  param.Out = &out;
  param.axis = 0;
  kernel->SetParam(param);
  kernel->Launch();
  EXPECT_TRUE(Same(out, F32({3}, {5, 5, 5})));
}

TEST(PaddleLiteMembers, ATensorSharesAndSlices) {
  Tensor whole = Iota({3, 2});
  Tensor view;
  EXPECT_FALSE(view.IsInitialized());
  view.ShareDataWith(whole);
  view.mutable_data<float>()[2] = 9;
  EXPECT_TRUE(Same(whole.Slice<float>(1, 3), F32({2, 2}, {9, 3, 4, 5})));
  EXPECT_TRUE(Throws([&] { whole.Slice<float>(2, 4); }, "rows 2 to 4"));
  view.clear();
  view.CopyDataFrom(whole);
  EXPECT_NE(view.data<float>(), whole.data<float>());
  EXPECT_TRUE(Same(view, whole));
}

TEST(PaddleLiteMembers, ALoDIsEditedLikeAVectorOfLevels) {
  LoD lod;
  lod.resize(1);
  EXPECT_TRUE(lod[0].empty());
  lod[0] = {0, 2};
  lod.push_back({0, 1, 4});
  lod.emplace_back(2, 0).back() = 7;
  EXPECT_EQ(lod, (LoD{{0, 2}, {0, 1, 4}, {0, 7}}));
  lod.pop_back();
  EXPECT_TRUE(Throws([&] { lod[2].clear(); }, "has no level 2"));
}

TEST(PaddleLiteMembers, DimsFlattenAndPrint) {
  std::ostringstream text;
  text << DDim{2, 3, 4}.Flatten2D(2);
  EXPECT_EQ(text.str(), "[6,4]");
}

TEST(Mistakes, AnExceptionInRunNamesTheKernelAndItsFile) {
  const auto run_one = [] { RunOnHost("sin", Iota({1})); };
  EXPECT_TRUE(Throws(run_one, "sin/host/float32/NCHW/throwing in ported_kernel_test.cc failed"));
  EXPECT_TRUE(Throws(run_one, "no such row"));
  EXPECT_TRUE(Throws([] { RunOnHost("sin", Iota({2})); }, "use LITE_ENSURE"));
}

TEST(Mistakes, AnOutputThatRunResizesIsAnError) {
  const Tensor x = Iota({2});
  Tensor out;
  const auto kernel = HostKernel("cos");
  auto param = kernel->DefaultParam<operators::UnaryParam>();
  param.X = &x;
  param.Out = &out;
  kernel->SetParam(param);
  EXPECT_TRUE(Throws([&] { kernel->Launch(); }, "set them in InferShape"));
  EXPECT_TRUE(Throws([] { RunOnHost("cos", Iota({2})); }, "set them in InferShape"));
  EXPECT_THAT(check::CheckKernel(HostKernel("cos")->info(), {}).report,
              testing::HasSubstr("set them in InferShape"));
}

TEST(Mistakes, ASlotThatIsBoundToTheWrongTypeIsNamed) {
  EXPECT_THAT(check::CheckKernel(HostKernel("tan")->info(), {}).report,
              testing::HasSubstr("needs int64 in X, not float32 (if that is a mistake, change"));
}

}  // namespace
}  // namespace lite::test
