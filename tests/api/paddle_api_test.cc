// paddle_api.h, with the habits of Paddle-Lite's programs.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "lite/formats/oar/writer.h"
#include "tests/support/support.h"

namespace {

// y = 2 x + 1 for rows of two, and x reversed within each of its sequences.
std::string ModelBytes() {
  lite::Graph graph;
  const lite::ValueId x = graph.AddInput("x", PRECISION(kFloat), lite::DDim{-1, 2});
  const lite::ValueId twice = graph.Add("add", {x, x});
  graph.AddOutput("y", graph.Add("add", {twice, graph.AddConstant(lite::test::F32({1}, {1}))}));
  graph.AddOutput("reversed", graph.Add("sequence_reverse", {x}));
  const std::vector<std::byte> bytes = lite::SerializeOar(graph);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

// From here on, TARGET and PRECISION are Paddle-Lite's.
#include "paddle_api.h"

namespace paddle::lite_api {
namespace {

using lite::test::Throws;
using testing::ElementsAre;

std::shared_ptr<PaddlePredictor> Load() {
  MobileConfig config;
  config.set_model_from_buffer(ModelBytes());
  config.set_threads(1000000);
  return CreatePaddlePredictor(config);
}

void Fill(PaddlePredictor& predictor, const std::vector<float>& values) {
  const auto input = predictor.GetInput(0);
  input->Resize({std::ssize(values) / 2, 2});
  input->SetLoD({{0, values.size() / 2}});
  input->CopyFromCpu(values.data());
}

std::vector<float> ValuesOf(const Tensor& tensor) {
  std::vector<float> values(tensor.shape().at(0) * tensor.shape().at(1));
  tensor.CopyToCpu(values.data());
  return values;
}

std::vector<float> RunOn(PaddlePredictor& predictor, const std::vector<float>& values) {
  Fill(predictor, values);
  predictor.Run();
  return ValuesOf(*predictor.GetOutput(0));
}

TEST(PaddleApi, OutputHandleTakenBeforeARunServesEveryRun) {
  const auto predictor = Load();
  const auto output = predictor->GetOutputByName("reversed");
  EXPECT_EQ(output->data<float>(), nullptr);
  RunOn(*predictor, {1, 2});
  EXPECT_THAT(ValuesOf(*output), ElementsAre(1, 2));
  RunOn(*predictor, {1, 2, 3, 4});
  EXPECT_THAT(ValuesOf(*output), ElementsAre(3, 4, 1, 2));
  EXPECT_EQ(output->lod(), (lod_t{{0, 2}}));
  EXPECT_EQ(output->precision(), PRECISION(kFloat));
}

TEST(PaddleApi, PointersServeLaterRunsOfTheSameShape) {
  const auto predictor = Load();
  RunOn(*predictor, {1, 2});
  auto* x = predictor->GetInput(0)->mutable_data<float>();
  auto* y = predictor->GetOutput(0)->mutable_data<float>();
  for (const float value : {10.0F, 20.0F}) {
    x[0] = value;
    y[1] = -1;  // As a program does that thresholds an output in place.
    predictor->Run();
    ASSERT_TRUE(predictor->TryShrinkMemory());
    EXPECT_EQ(y[0], 2 * value + 1);
    EXPECT_EQ(y[1], 5);
  }
}

TEST(PaddleApi, FeedsAnOutputBackWithoutACopy) {
  const auto predictor = Load();
  RunOn(*predictor, {1, 2});
  predictor->GetInput(0)->ShareExternalMemory(predictor->GetOutput(0)->mutable_data<float>(), 8,
                                              TARGET(kHost));
  predictor->Run();
  predictor->Run();
  EXPECT_THAT(ValuesOf(*predictor->GetOutput(0)), ElementsAre(15, 23));
}

TEST(PaddleApi, ClonesAndHandlesOutliveThePredictor) {
  auto predictor = Load();
  RunOn(*predictor, {1, 2});
  const auto input = predictor->GetInput(0);
  const auto output = predictor->GetOutput(0);
  predictor = predictor->Clone();
  EXPECT_THAT(RunOn(*predictor, {5, 6}), ElementsAre(11, 13));
  EXPECT_THAT(ValuesOf(*input), ElementsAre(1, 2));
  EXPECT_THAT(ValuesOf(*output), ElementsAre(3, 5));
}

TEST(PaddleApi, SavesWhatMobileConfigLoads) {
  const std::string folder =
      testing::TempDir() + "paddle_api_" + std::to_string(std::random_device()());
  std::filesystem::create_directories(folder);
  const std::string bytes = ModelBytes();
  CxxConfig full;
  full.set_model_buffer(bytes.data(), bytes.size(), nullptr, 0);
  full.set_valid_places({Place{TARGET(kOpenCL), PRECISION(kFP16)}, Place{TARGET(kARM)}});
  const auto predictor = CreatePaddlePredictor(full);
  EXPECT_TRUE(Throws([&] { predictor->SaveOptimizedModel(folder + "/model"); }, "kNaiveBuffer"));
  predictor->SaveOptimizedModel(folder + "/model", LiteModelType::kNaiveBuffer);

  std::array<MobileConfig, 2> configs;
  configs[0].set_model_from_file(folder + "/model.nb");
  configs[1].set_model_dir(folder);
  for (const MobileConfig& config : configs) {
    EXPECT_THAT(RunOn(*CreatePaddlePredictor(config), {1, 2}), ElementsAre(3, 5));
  }
  std::filesystem::remove_all(folder);
}

TEST(PaddleApi, ThrowsWherePaddleLiteWouldAbortOrMisread) {
  EXPECT_TRUE(Throws([] { CreatePaddlePredictor(MobileConfig()); }, "names no model"));
  const auto predictor = Load();
  EXPECT_TRUE(Throws([&] { predictor->GetInput(-1); }, "no input -1"));
  EXPECT_TRUE(Throws([&] { predictor->GetOutput(2); }, "no output 2"));
  EXPECT_TRUE(Throws([&] { predictor->GetInputByName("z"); }, "\"z\""));
  EXPECT_EQ(predictor->GetTensor("z"), nullptr);
  EXPECT_TRUE(Throws([&] { predictor->Run(); }, "no data"));
  float value = 0;
  EXPECT_TRUE(Throws([&] { predictor->GetOutput(0)->CopyToCpu(&value); }, "no data"));
  RunOn(*predictor, {1, 2});
  EXPECT_TRUE(Throws([&] { predictor->GetOutput(0)->data<int64_t>(); }, "used as int64"));
  EXPECT_TRUE(Throws([&] { predictor->GetOutput(0)->mutable_data<int32_t>(); }, "used as int32"));
  EXPECT_THAT(ValuesOf(*predictor->GetTensor("y")), ElementsAre(3, 5));
}

TEST(PaddleApi, NamesPlaces) {
  EXPECT_EQ(Place(TARGET(kARM), PRECISION(kInt8)).DebugString(), "arm/int8_t/NCHW");
  EXPECT_EQ(TargetRepr(TARGET(kNNAdapter)), "kNNAdapter");
  EXPECT_EQ(PrecisionTypeLength(PRECISION(kInt64)), 8);
  EXPECT_FALSE(Place().is_valid());
  EXPECT_LT(Place(TARGET(kHost)), Place(TARGET(kX86)));
}

}  // namespace
}  // namespace paddle::lite_api
