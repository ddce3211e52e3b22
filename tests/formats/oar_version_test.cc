// The files here are as release 0.1.0 wrote them. They stand for those that users have deployed, so
// a failure is mended in the reader or the operators, never in the file.
//
// version1/block.onnx is a 1x1, a depthwise and a 3x3 convolution. Each .oar file beside it is that
// model, or its float16 twin, and each .pb file the release's result on input.pb.

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "lite/api/tuning.h"
#include "lite/core/op_registry.h"
#include "lite/core/registry.h"
#include "lite/formats/onnx/tensor_proto.h"
#include "lite/platform/file.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// Stands for a plugin's convolution. It is only ever picked, never run.
class OutsideConv : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  void Run() override {}
};
REGISTER_LITE_KERNEL(conv, kHost, kFloat, kNCHW, OutsideConv, outside).Finalize();

std::string PathOf(std::string_view name) { return StrCat(OARLOCK_SOURCE_DIR "/tests/", name); }

Config WithoutPlugin(std::string_view name) {
  Config config;
  config.set_model_file(PathOf(name));
  config.disable_kernels("outside");
  return config;
}

Tensor Stored(std::string_view name) {
  return onnx::ReadTensorProto(ReadFile(PathOf(StrCat("formats/version1/", name, ".pb"))).bytes);
}

TEST(OarVersion, AFileOfVersion1StillRuns) {
  Predictor predictor(WithoutPlugin("formats/version1.oar"));
  const std::span<float> picture = predictor.GetInputByName("picture")->mutable_values<float>();
  for (size_t i = 0; i < picture.size(); ++i) picture[i] = i % 11 == 0 ? 0 : 1;
  predictor.Run();

  // From ONNX Runtime, on the ONNX file.
  const Tensor expected =
      F32({1, 10}, {0.000543375F, 0.158474F, 7.97316e-05F, 0.831116F, 3.83069e-05F, 0.000410378F,
                    3.02244e-05F, 0.000152908F, 0.00195533F, 0.00719898F});
  EXPECT_TRUE(Near(*predictor.GetOutput(0), expected, 1e-4));
}

TEST(OarVersion, EachKindOfFileGivesTheReleasesResult) {
  const auto expect = [](const char* name, const Tensor& input, double tolerance) {
    Predictor predictor(WithoutPlugin(StrCat("formats/version1/", name, ".oar")));
    EXPECT_TRUE(Near(Feed(predictor, {input})[0], Stored(name), tolerance)) << name;
  };
  const Tensor input = Stored("input");
  for (const char* name : {"plain", "float16_weights", "int8_weights"}) expect(name, input, 2e-6);
  // Another CPU may round a tie between the layers the other way.
  expect("quantized", input, 2e-3);
  const std::span<const float> values = input.values<float>();
  expect("float16", Typed(PRECISION(kFP16), input.dims(), {values.begin(), values.end()}), 5e-4);
}

std::vector<std::string> KernelsPicked(const Config& config) {
  Predictor predictor(config);
  predictor.GetInput(0)->Resize({1, 8, 6, 6});
  predictor.Prepare();
  std::vector<std::string> kernels;
  for (const StepReport& step : predictor.Explain()) kernels.push_back(step.kernel->FullName());
  return kernels;
}

TEST(OarVersion, KernelsArePickedAsForTheSourceModel) {
  Config source = WithoutPlugin("formats/version1/block.onnx");
  Config stored = WithoutPlugin("formats/version1/plain.oar");
  EXPECT_EQ(KernelsPicked(stored), KernelsPicked(source));
  EXPECT_EQ(Predictor(stored).graph().nodes()[0].op, "expand_depthwise");

  Config with_plugin;
  with_plugin.set_model_file(stored.model_file());
  with_plugin.set_valid_places({{TARGET(kHost)}});
  EXPECT_EQ(KernelsPicked(with_plugin),
            std::vector<std::string>(3, "conv/host/float32/NCHW/outside"));
  with_plugin.set_valid_places({});
  EXPECT_EQ(Predictor(with_plugin).graph().nodes().size(), 3);
}

// A tuning file holds for one CPU, so the test writes this one's name into it.
TEST(TuningVersion, TheReleasesFilesStillFitTheirModels) {
  const std::pair<const char*, const char*> models[] = {
      {"formats/version1/block.onnx", "model 14361308468648948177"},
      {"formats/version1/plain.oar", "model 14361308468648948177"},
      {"formats/version1/float16.oar", "model 5584936546573648926"},
      {"formats/version1/quantized.oar", "model 12783957767139973277"},
      {"data/paddle_faults/nearest_14_to_46_v2", "model 17854047625707424150"},
      {"data/paddle_faults/log_of_softmax_stays_finite_v2", "model 15717235018063723841"},
      {"data/paddle_faults/average_pool_same_counts_padding_v2", "model 8285019095391222848"}};
  const std::string path = StrCat(testing::TempDir(), "tuning_version_", getpid());
  for (const auto& [name, model_line] : models) {
    const Predictor predictor(WithoutPlugin(name));
    const std::string kernel = registry::KernelsOf(predictor.graph().nodes()[0].op)[0]->FullName();
    std::ofstream(path, std::ios::binary)
        << StrCat("oarlock-tuning 1\ncpu ", ThisCpu().name, " (",
                  FeatureNames(ThisCpu().features & ~(cpu::kAvx512Bf16 | cpu::kFp16 | cpu::kBf16)),
                  ")\n", model_line, "\n0 ", kernel, "\nend\n");
    EXPECT_EQ(ReadTuning(path, predictor.graph()), (KernelChoices{{0, kernel}})) << name;
  }
  std::remove(path.c_str());
}

}  // namespace
}  // namespace lite::test
