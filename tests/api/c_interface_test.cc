// oarlock.h. Tokens are compared with those of lite::Generator, which has its own tests.

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "lite/api/c/oarlock.h"
#include "lite/api/generator.h"
#include "lite/core/version.h"
#include "lite/formats/oar/writer.h"
#include "tests/support/predictors.h"
#include "tests/support/tiny_decoder.h"

namespace lite::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

testing::AssertionResult Ok(OarlockStatus status) {
  if (status == OARLOCK_OK) return testing::AssertionSuccess();
  return testing::AssertionFailure() << status << ": " << oarlock_last_error();
}

testing::AssertionResult Fails(OarlockStatus status, OarlockStatus expected, const char* text) {
  const std::string message = oarlock_last_error();
  if (status == expected && message.find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status << ": " << message;
}

// y is x, of shape [N, 2], without its negative values.
Graph Relu() {
  Graph graph;
  graph.AddOutput("y", graph.Add("relu", {graph.AddInput("x", PRECISION(kFloat), DDim{-1, 2})}));
  return graph;
}

class CInterface : public testing::Test {
 protected:
  CInterface() { EXPECT_TRUE(Ok(oarlock_config_create(&config))); }
  ~CInterface() override {
    oarlock_generator_destroy(generator);
    oarlock_predictor_destroy(predictor);
    oarlock_config_destroy(config);
  }

  void SetModel(const Graph& graph) {
    const std::vector<std::byte> bytes = SerializeOar(graph);
    EXPECT_TRUE(
        Ok(oarlock_config_set_model_buffer(config, bytes.data(), bytes.size(), nullptr, 0)));
  }

  OarlockStatus Load(const Graph& graph) {
    SetModel(graph);
    oarlock_predictor_destroy(predictor);
    const OarlockStatus status = oarlock_predictor_create(config, &predictor);
    if (status == OARLOCK_OK) TakeTensors();
    return status;
  }

  void TakeTensors() {
    EXPECT_TRUE(Ok(oarlock_predictor_input(predictor, 0, &input, nullptr)));
    EXPECT_TRUE(Ok(oarlock_predictor_output(predictor, 0, &output, nullptr)));
  }

  OarlockStatus Set(const Tensor& x) {
    return oarlock_tensor_set(input, OARLOCK_FLOAT32, x.dims().data(), x.rank(), x.raw_data(),
                              x.memory_size());
  }

  // A copy of the output, made through oarlock.h alone.
  Tensor Result() {
    OarlockTensorView view = {};
    EXPECT_TRUE(Ok(oarlock_tensor_get(output, &view)));
    EXPECT_EQ(view.type, OARLOCK_FLOAT32);
    Tensor result = Tensor::FromBytes(PRECISION(kFloat), std::span(view.dims, view.rank),
                                      {static_cast<const std::byte*>(view.data), view.bytes});
    for (size_t level = 0; level < view.lod_levels; ++level) {
      const uint64_t* offsets = nullptr;
      size_t count = 0;
      EXPECT_TRUE(Ok(oarlock_tensor_get_lod(output, level, &offsets, &count)));
      result.mutable_lod()->emplace_back(offsets, offsets + count);
    }
    return result;
  }

  void ExpectReluWorks() {
    ASSERT_TRUE(Ok(Set(F32({2, 2}, {-1, 2, 3, -4}))));
    ASSERT_TRUE(Ok(oarlock_predictor_run(predictor, 0)));
    EXPECT_TRUE(Same(Result(), F32({2, 2}, {0, 2, 3, 0})));
  }

  std::vector<int64_t> Generate(const std::vector<int64_t>& prompt,
                                const OarlockGenerateOptions& options) {
    EXPECT_TRUE(Ok(oarlock_generator_start(generator, prompt.data(), prompt.size(), &options)));
    std::vector<int64_t> tokens;
    for (int64_t token = 0; Ok(oarlock_generator_next(generator, &token)) && token >= 0;) {
      tokens.push_back(token);
    }
    return tokens;
  }

  OarlockConfig* config = nullptr;
  OarlockPredictor* predictor = nullptr;
  OarlockGenerator* generator = nullptr;
  OarlockTensor* input = nullptr;
  const OarlockTensor* output = nullptr;
};

TEST_F(CInterface, DescribesTheModel) {
  EXPECT_EQ(oarlock_version(), Version());
  ASSERT_TRUE(Ok(Load(Relu())));
  size_t inputs = 0;
  size_t outputs = 0;
  ASSERT_TRUE(Ok(oarlock_predictor_count(predictor, &inputs, &outputs)));
  EXPECT_EQ(inputs, 1);
  EXPECT_EQ(outputs, 1);
  OarlockTensorInfo info = {};
  ASSERT_TRUE(Ok(oarlock_predictor_input(predictor, 0, nullptr, &info)));
  EXPECT_STREQ(info.name, "x");
  EXPECT_EQ(info.type, OARLOCK_FLOAT32);
  EXPECT_THAT(std::vector(info.dims, info.dims + info.rank), ElementsAre(-1, 2));
  ASSERT_TRUE(Ok(oarlock_predictor_output(predictor, 0, nullptr, &info)));
  EXPECT_STREQ(info.name, "y");
}

TEST_F(CInterface, NumbersTypesAsTheLibraryDoes) {
  const std::vector<std::pair<OarlockType, const char*>> types = {
      {OARLOCK_FLOAT32, "float32"},   {OARLOCK_FLOAT64, "float64"}, {OARLOCK_FLOAT16, "float16"},
      {OARLOCK_INT8, "int8"},         {OARLOCK_INT16, "int16"},     {OARLOCK_INT32, "int32"},
      {OARLOCK_INT64, "int64"},       {OARLOCK_UINT8, "uint8"},     {OARLOCK_UINT16, "uint16"},
      {OARLOCK_UINT32, "uint32"},     {OARLOCK_UINT64, "uint64"},   {OARLOCK_BOOL, "bool"},
      {OARLOCK_BFLOAT16, "bfloat16"}, {OARLOCK_INT4, "int4"},       {OARLOCK_UINT4, "uint4"}};
  for (const auto& [type, name] : types)
    EXPECT_EQ(ToString(static_cast<PrecisionType>(type)), name);
}

TEST_F(CInterface, CarriesALodInAndOut) {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{-1, 1});
  graph.AddOutput("y", graph.Add("sequence_reverse", {x}));
  ASSERT_TRUE(Ok(Load(graph)));
  const std::vector<LoD::Level> lod = {{0, 2, 5}};
  for (int run = 0; run < 2; ++run) {  // Setting the tensor again drops its LoD.
    ASSERT_TRUE(Ok(Set(Iota({5, 1}))));
    ASSERT_TRUE(Ok(oarlock_tensor_add_lod(input, lod[0].data(), 3)));
    ASSERT_TRUE(Ok(oarlock_predictor_run(predictor, 0)));
    EXPECT_TRUE(Same(Result(), WithLod(F32({5, 1}, {1, 0, 4, 3, 2}), lod)));
  }
  const uint64_t* offsets = nullptr;
  size_t count = 0;
  EXPECT_TRUE(Fails(oarlock_tensor_get_lod(output, 1, &offsets, &count), OARLOCK_INVALID, "level"));
  ASSERT_TRUE(Ok(Set(Iota({4, 1}))));
  ASSERT_TRUE(Ok(oarlock_tensor_add_lod(input, lod[0].data(), 3)));
  EXPECT_TRUE(Fails(oarlock_predictor_run(predictor, 0), OARLOCK_INVALID, "LoD"));
}

TEST_F(CInterface, TakesAnEmptyTensorWithoutMemory) {
  ASSERT_TRUE(Ok(Load(Relu())));
  const std::array<int64_t, 2> dims = {0, 2};
  ASSERT_TRUE(Ok(oarlock_tensor_set(input, OARLOCK_FLOAT32, dims.data(), 2, nullptr, 0)));
  ASSERT_TRUE(Ok(oarlock_predictor_run(predictor, 0)));
  EXPECT_TRUE(Same(Result(), F32({0, 2}, {})));
}

TEST_F(CInterface, CloneOutlivesItsOriginal) {
  ASSERT_TRUE(Ok(Load(Relu())));
  OarlockPredictor* original = predictor;
  ASSERT_TRUE(Ok(oarlock_predictor_clone(original, &predictor)));
  oarlock_predictor_destroy(original);
  TakeTensors();
  ExpectReluWorks();
}

TEST_F(CInterface, RefusesBadTensorsAndGoesOn) {
  ASSERT_TRUE(Ok(Load(Relu())));
  OarlockTensorView view = {};
  EXPECT_TRUE(Fails(oarlock_tensor_get(output, &view), OARLOCK_INVALID, "no data"));
  EXPECT_TRUE(Fails(oarlock_predictor_run(predictor, 0), OARLOCK_INVALID, "no data"));
  const std::array<float, 4> data = {};
  const auto set = [&](OarlockType type, const std::vector<int64_t>& dims, size_t bytes) {
    return oarlock_tensor_set(input, type, dims.data(), dims.size(), data.data(), bytes);
  };
  EXPECT_TRUE(Fails(set(OARLOCK_FLOAT32, {2, 2}, 12), OARLOCK_INVALID, "needs 16 bytes"));
  EXPECT_TRUE(Fails(set(OARLOCK_FLOAT32, {-2, -2}, 16), OARLOCK_INVALID, "negative"));
  EXPECT_TRUE(Fails(set(OARLOCK_FLOAT32, {1 << 30, 1 << 30}, 16), OARLOCK_LIMIT, "elements"));
  EXPECT_NE(set(OARLOCK_FLOAT32, std::vector<int64_t>(9, 1), 4), OARLOCK_OK);
  for (const OarlockType type : {-1, 0, 16, 257}) {
    EXPECT_TRUE(Fails(set(type, {2, 2}, 16), OARLOCK_INVALID, "element type"));
  }
  ASSERT_TRUE(Ok(set(OARLOCK_INT32, {2, 2}, 16)));
  EXPECT_TRUE(Fails(oarlock_predictor_run(predictor, 0), OARLOCK_INVALID, "int32"));
  EXPECT_TRUE(Fails(oarlock_predictor_run(predictor, -1), OARLOCK_INVALID, "negative"));
  EXPECT_EQ(oarlock_predictor_input(predictor, 1, &input, nullptr), OARLOCK_INVALID);
  EXPECT_EQ(oarlock_predictor_output(predictor, SIZE_MAX, &output, nullptr), OARLOCK_INVALID);
  ExpectReluWorks();
}

TEST_F(CInterface, RefusesNull) {
  ASSERT_TRUE(Ok(Load(Relu())));
  const int64_t one = 1;
  OarlockPredictor* made = predictor;
  int64_t token = 0;
  for (const OarlockStatus status : {
           oarlock_config_create(nullptr),
           oarlock_config_set_text(nullptr, "isa", ""),
           oarlock_config_set_text(config, nullptr, ""),
           oarlock_config_set_text(config, "isa", nullptr),
           oarlock_config_set_number(nullptr, "threads", 1),
           oarlock_config_set_number(config, nullptr, 1),
           oarlock_config_set_model_buffer(config, nullptr, 1, nullptr, 0),
           oarlock_config_set_shape_range(config, nullptr, &one, &one, &one, 1),
           oarlock_config_set_shape_range(config, "x", &one, nullptr, &one, 1),
           oarlock_predictor_create(nullptr, &made),
           oarlock_predictor_create(config, nullptr),
           oarlock_predictor_clone(nullptr, &made),
           oarlock_predictor_clone(predictor, nullptr),
           oarlock_predictor_count(nullptr, nullptr, nullptr),
           oarlock_predictor_input(nullptr, 0, nullptr, nullptr),
           oarlock_predictor_output(nullptr, 0, nullptr, nullptr),
           oarlock_predictor_run(nullptr, 0),
           oarlock_predictor_cancel(nullptr),
           oarlock_tensor_set(nullptr, OARLOCK_INT64, &one, 1, &one, 8),
           oarlock_tensor_set(input, OARLOCK_INT64, nullptr, 1, &one, 8),
           oarlock_tensor_set(input, OARLOCK_INT64, &one, 1, nullptr, 8),
           oarlock_tensor_get(nullptr, nullptr),
           oarlock_tensor_add_lod(input, nullptr, 1),
           oarlock_tensor_get_lod(nullptr, 0, nullptr, nullptr),
           oarlock_generator_create(nullptr, &generator),
           oarlock_generator_create(config, nullptr),
           oarlock_generator_input(nullptr, "x", &input),
           oarlock_generator_start(nullptr, &one, 1, nullptr),
           oarlock_generator_next(nullptr, &token),
           oarlock_generator_cancel(nullptr),
       }) {
    EXPECT_EQ(status, OARLOCK_INVALID);
  }
  EXPECT_EQ(made, nullptr);
  EXPECT_EQ(token, -1);
  ExpectReluWorks();
}

TEST_F(CInterface, GivesEachKindOfFailureItsStatus) {
  EXPECT_TRUE(Fails(oarlock_predictor_create(config, &predictor), OARLOCK_INVALID, "no model"));
  ASSERT_TRUE(Ok(oarlock_config_set_text(config, "model_file", "missing.onnx")));
  EXPECT_TRUE(Fails(oarlock_predictor_create(config, &predictor), OARLOCK_IO, "missing.onnx"));
  ASSERT_TRUE(Ok(oarlock_config_set_text(config, "disable_kernels", "relu")));
  ASSERT_TRUE(Ok(Load(Relu())));
  ASSERT_TRUE(Ok(Set(Iota({1, 2}))));
  EXPECT_TRUE(Fails(oarlock_predictor_run(predictor, 0), OARLOCK_UNSUPPORTED, "relu"));
  ASSERT_TRUE(Ok(oarlock_config_set_number(config, "max_file_bytes", 10)));
  EXPECT_TRUE(Fails(Load(Relu()), OARLOCK_LIMIT, "max_file_bytes"));
  EXPECT_EQ(predictor, nullptr);
}

TEST_F(CInterface, ChecksOptions) {
  EXPECT_TRUE(Fails(oarlock_config_set_text(config, "threads", "2"), OARLOCK_INVALID, "threads"));
  EXPECT_TRUE(Fails(oarlock_config_set_number(config, "isa", 2), OARLOCK_INVALID, "isa"));
  EXPECT_TRUE(Fails(oarlock_config_set_text(config, "precision", "x"), OARLOCK_INVALID, "half"));
  EXPECT_TRUE(Fails(oarlock_config_set_number(config, "threads", -1), OARLOCK_INVALID, "negative"));
  ASSERT_TRUE(Ok(oarlock_config_set_number(config, "threads", (int64_t{1} << 32) + 1)));
  EXPECT_TRUE(Fails(Load(Relu()), OARLOCK_INVALID, "threads"));
  ASSERT_TRUE(Ok(oarlock_config_set_number(config, "threads", 2)));
  ASSERT_TRUE(Ok(oarlock_config_set_number(config, "load_timeout_ms", INT64_MAX)));
  ASSERT_TRUE(Ok(oarlock_config_set_text(config, "valid_target", "host")));
  const std::array<int64_t, 2> least = {1, 2};
  const std::array<int64_t, 2> most = {2, 2};
  ASSERT_TRUE(
      Ok(oarlock_config_set_shape_range(config, "x", least.data(), most.data(), most.data(), 2)));
  ASSERT_TRUE(Ok(Load(Relu())));
  ExpectReluWorks();
  ASSERT_TRUE(Ok(Set(Iota({3, 2}))));
  EXPECT_TRUE(Fails(oarlock_predictor_run(predictor, 0), OARLOCK_INVALID, "[2,2]"));
}

TEST_F(CInterface, KeepsAMessageForEachThread) {
  oarlock_predictor_run(nullptr, 0);
  std::thread([] {
    EXPECT_STREQ(oarlock_last_error(), "");
    oarlock_config_create(nullptr);
  }).join();
  EXPECT_STREQ(oarlock_last_error(), "predictor is null");
}

TEST_F(CInterface, StopsALongRun) {
  Graph graph;
  ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{-1, -1});
  for (int i = 0; i < 200; ++i) x = graph.Add("matmul", {x, x});
  graph.AddOutput("y", x);
  ASSERT_TRUE(Ok(Load(graph)));
  ASSERT_TRUE(Ok(Set(Tensor(PRECISION(kFloat), {512, 512}))));
  EXPECT_EQ(oarlock_predictor_run(predictor, 1), OARLOCK_CANCELLED);

  std::atomic<bool> ended = false;
  std::thread canceller([&] {
    for (; !ended; std::this_thread::yield()) oarlock_predictor_cancel(predictor);
  });
  EXPECT_EQ(oarlock_predictor_run(predictor, 0), OARLOCK_CANCELLED);
  ended = true;
  canceller.join();

  ASSERT_TRUE(Ok(Set(F32({1, 1}, {-1}))));
  ASSERT_TRUE(Ok(oarlock_predictor_run(predictor, 0)));
  EXPECT_TRUE(Same(Result(), F32({1, 1}, {1})));
}

TEST_F(CInterface, GeneratesWithEveryOption) {
  SetModel(TinyDecoder());
  ASSERT_TRUE(Ok(oarlock_generator_create(config, &generator)));
  Generator reference(ConfigOf(TinyDecoder()));
  const std::vector<int64_t> prompt = {3, 1, 4};
  OarlockGenerateOptions options = {};
  options.max_new_tokens = 12;
  const std::vector<int64_t> likeliest = reference.Generate(prompt, {.max_new_tokens = 12});
  ASSERT_EQ(likeliest.size(), 12);
  EXPECT_EQ(Generate(prompt, options), likeliest);

  options.suppress_tokens = likeliest.data();
  options.suppress_token_count = 1;
  options.temperature = 20;
  options.top_k = 9;
  options.top_p = 0.7;
  options.seed = 5;
  options.has_seed = 1;
  options.resume = 1;
  const GenerateOptions same = {.max_new_tokens = 12,
                                .suppress_tokens = {likeliest[0]},
                                .temperature = 20,
                                .top_k = 9,
                                .top_p = 0.7,
                                .seed = 5,
                                .resume = true};
  EXPECT_THAT(Generate({}, options), ElementsAreArray(reference.Generate({}, same)));

  options = {};
  options.stop_tokens = likeliest.data();
  options.stop_token_count = 1;
  EXPECT_THAT(Generate(prompt, options), ElementsAre(likeliest[0]));

  EXPECT_EQ(oarlock_generator_start(generator, nullptr, 0, nullptr), OARLOCK_INVALID);
  EXPECT_TRUE(Fails(oarlock_generator_input(generator, "sound", &input), OARLOCK_INVALID, "sound"));
}

}  // namespace
}  // namespace lite::test
