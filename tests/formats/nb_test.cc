// Paddle-Lite's .nb files. paddle_cases_test runs some that its converter made, and
// tests/python/compare_nb.py compares many more with Paddle.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <variant>
#include <vector>

#include "lite/formats/oar/writer.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// Version 0, which is simple enough to write here.

template <class T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}
std::string Text(const std::string& text) { return BytesOf<uint64_t>(text.size()) + text; }
std::string List(const Strings& items) {
  std::string bytes = BytesOf<uint64_t>(items.size());
  for (const std::string& item : items) bytes += item;
  return bytes;
}
template <class T>
std::string Numbers(const std::vector<T>& values) {
  Strings items;
  items.reserve(values.size());
  for (const T value : values) items.push_back(BytesOf(value));
  return List(items);
}

// The alternatives are in the order of their codes.
using Setting = std::variant<int32_t, float, std::string, std::vector<int32_t>, std::vector<float>>;

template <class T>
T ValueIn(const Setting& setting) {
  return std::holds_alternative<T>(setting) ? std::get<T>(setting) : T();
}

std::string Attr(const std::string& name, const Setting& setting) {
  constexpr size_t kOtherFields = 45;
  return Text(name) + BytesOf<int32_t>(setting.index()) + BytesOf(ValueIn<int32_t>(setting)) +
         BytesOf(ValueIn<float>(setting)) + Text(ValueIn<std::string>(setting)) +
         Numbers(ValueIn<std::vector<int32_t>>(setting)) +
         Numbers(ValueIn<std::vector<float>>(setting)) + std::string(kOtherFields, '\0');
}
std::string Slot(const std::string& name, const std::string& variable) {
  return Text(name) + List({Text(variable)});
}
std::string Op(const std::string& type, const Strings& inputs, const std::string& output,
               const Strings& attributes = {}) {
  const std::string slot = type == "conv2d" ? "Output" : "Out";
  return Text(type) + List(inputs) + List({Slot(slot, output)}) + List(attributes) + '\0';
}
std::string Int8Weight(const std::string& name, const Ints& dims,
                       const std::vector<int8_t>& steps) {
  constexpr int32_t kInt8 = 9;
  return Text(name) + std::string(24, '\0') + BytesOf(kInt8) + Numbers(dims) + Numbers(steps);
}

// Feeds x, and fetches y. It declares no variable.
std::string File(Strings ops, const Strings& weights = {}) {
  ops.insert(ops.begin(), Op("feed", {Slot("X", "feed")}, "x"));
  ops.push_back(Op("fetch", {Slot("X", "y")}, "fetch"));
  const std::string block = std::string(8, '\0') + List({}) + List(ops) + std::string(4, '\0');
  return BytesOf<uint16_t>(0) + "c5f7cec" + std::string(9, '\0') +
         Text(List({block}) + BytesOf<int64_t>(1006001)) + List(weights);
}

Config BufferConfig(const std::string& file) {
  Config config;
  config.set_model_buffer(std::as_bytes(std::span(file)));
  return config;
}

Tensor RunFile(const std::string& file, const Tensor& x = F32({1, 2}, {1, -2})) {
  Predictor predictor(BufferConfig(file));
  return Feed(predictor, {x})[0];
}

testing::AssertionResult Refuses(const std::string& file, std::string_view text) {
  return Throws([&] { RunFile(file); }, text);
}

std::string Fc(const std::string& input, const Strings& attributes) {
  return Op("fc", {Slot("Input", input), Slot("W", "w")}, "y", attributes);
}
std::string FcWeight() { return Int8Weight("w", {2, 2}, {1, 2, 3, 4}); }

TEST(Nb, RoundsTheInputOfAnInt8LayerToAtMost127Steps) {
  const std::string file =
      File({Op("calib", {Slot("Input", "x")}, "t", {Attr("scale", 0.5F)}),
            Fc("t", {Attr("enable_int8", 1), Attr("input_scale", 0.5F), Attr("output_scale", 9.F),
                     Attr("weight_scale", std::vector<float>{1, 0.25})})},
           {FcWeight()});
  // The input stands for 1 and -63.5.
  EXPECT_TRUE(Near(RunFile(file, F32({1, 2}, {1.2, -100})), F32({1, 2}, {-189.5, -63})));
}

TEST(Nb, LeavesTheInputOfAFloatKernelUnrounded) {
  const Strings attributes = {Attr("X0_scale", std::vector<float>{0.5}), Attr("bit_length", 8)};
  const std::string file = File({Op("abs", {Slot("X", "x")}, "y", attributes)});
  EXPECT_TRUE(Same(RunFile(file, F32({2}, {1.2, -100})), F32({2}, {1.2, 100})));
}

TEST(Nb, WidensWeightsThatAreNarrowOnlyInTheFile) {
  const auto file = [](const std::vector<float>& scales) {
    return File({Fc("x", {Attr("quantize_weight_bits", 8), Attr("w_quant_scale", scales)})},
                {FcWeight()});
  };
  EXPECT_TRUE(Near(RunFile(file({2, -0.5})), F32({1, 2}, {-10, 3})));
  EXPECT_TRUE(Refuses(file({1, 2, 3}), "a weight of shape [2,2] has 3 scales"));
}

TEST(Nb, InfersTheTypeOfEachTensorThatSharesAName) {
  const std::string file = File({Op("shape", {Slot("Input", "x")}, "t"),
                                 Op("scale", {Slot("X", "t")}, "u", {Attr("scale", 3.F)}),
                                 Op("cast", {Slot("X", "u")}, "t", {Attr("out_dtype", 5)}),
                                 Op("scale", {Slot("X", "t")}, "y", {Attr("scale", 0.5F)})});
  EXPECT_TRUE(Same(RunFile(file), F32({2}, {1.5, 3})));
}

TEST(Nb, SaysWhyAFileCannotRun) {
  const auto with = [](const std::string& type, const Strings& attributes = {}) {
    return File({Op(type, {Slot("X", "x")}, "y", attributes)});
  };
  EXPECT_TRUE(Refuses(with("subgraph", {Attr("sub_block", 1)}), "the driver of an NPU"));
  EXPECT_TRUE(Refuses(with("__xpu__fc"), "__xpu__fc, an operator for Kunlunxin's XPU"));
  EXPECT_TRUE(Refuses(with("sparse_conv2d"), "without --sparse_model"));
  EXPECT_TRUE(Refuses(with("search_grnn"), "not supported: search_grnn"));
  EXPECT_TRUE(Refuses(with("scale", {Attr("activation_type", "mish")}), "activation \"mish\""));
  EXPECT_TRUE(Refuses(with("conv2d", {Attr("scale_activation_type", "leaky_relu")}), "the slope"));
  EXPECT_TRUE(Refuses(with("relu", {Attr("fuse_something", 1)}), "attribute fuse_something"));
  EXPECT_TRUE(Refuses('\3' + with("relu").substr(1), "its version is 3"));
  EXPECT_TRUE(Refuses(File({Fc("x", {})}, {Int8Weight("w", {2, 2}, {1})}), "too few for"));
}

std::string CaseFolder(const std::string& name) {
  return OARLOCK_SOURCE_DIR "/tests/data/nb_cases/" + name;
}

std::string Contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Nb, RefusesAFileThatIsCutShort) {
  for (const std::string& file :
       {File({Fc("x", {})}, {FcWeight()}), Contents(CaseFolder("fusions_arm/model.nb"))}) {
    ASSERT_GT(file.size(), 100);
    for (size_t size = 6; size < file.size(); size += 1 + file.size() / 100) {
      EXPECT_TRUE(Refuses(file.substr(0, size), "damaged or cut short")) << size;
    }
  }
}

TEST(Nb, GivesTheSameFromABufferAndAsAnOarFile) {
  const Tensor x = Random({2, 4, 5, 5});
  Config config;
  config.set_model_file(CaseFolder("fusions_arm/model.nb"));
  Predictor from_file(config);
  const Tensor expected = Feed(from_file, {x})[0];
  EXPECT_TRUE(Same(RunFile(Contents(CaseFolder("fusions_arm/model.nb")), x), expected));

  const std::string oar = testing::TempDir() + "nb_test.oar";
  SaveOar(LoadGraph(config), oar);
  EXPECT_TRUE(Same(RunFile(Contents(oar), x), expected));
  std::filesystem::remove(oar);
}

// The published files. The float ones' results are those of Paddle-Lite 2.12, which
// tests/python/paddle_oracle/lite_published.py prints. Its int8 kernels for x86 are inexact, so the
// two "slim" files were worked through with Paddle's functions, one operator at a time. There a
// value that tips to the next step shows in the result.

struct Result {
  DDim dims;
  std::vector<double> samples;  // Evenly spaced, from the first element to the last.
};

struct Published {
  const char* name;
  DDim input;
  std::vector<Result> outputs;
  double tolerance = 1e-3;
};

void PrintTo(const Published& model, std::ostream* out) { *out << model.name; }  // NOLINT

// White, with a band of marks that pass for a line of text.
Tensor Picture(const DDim& dims) {
  Tensor picture(PRECISION(kFloat), dims);
  for (int64_t i = 0; i < picture.numel(); ++i) {
    const int64_t row = i / dims[3] % dims[2];
    const int64_t column = i % dims[3];
    const bool marked = row >= 24 && row < 38 && (row / 3 * 7 + column / 2 * 11) % 13 < 6;
    picture.mutable_data<float>()[i] = (marked ? -1.F : 1.F) + static_cast<float>(i % 7) / 32;
  }
  return picture;
}

using PublishedNb = testing::TestWithParam<Published>;

TEST_P(PublishedNb, GivesTheKnownResults) {
  const char* folder = std::getenv("OARLOCK_TEST_MODELS");
  if (folder == nullptr) GTEST_SKIP() << "set OARLOCK_TEST_MODELS";
  const Published& model = GetParam();
  Config config;
  config.set_model_file(StrCat(folder, "/", model.name));
  Predictor predictor(config);
  const std::vector<Tensor> outputs = Feed(predictor, {Picture(model.input)});
  ASSERT_EQ(outputs.size(), model.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [dims, samples] = model.outputs[i];
    ASSERT_EQ(outputs[i].dims(), dims) << "output " << i;
    for (int64_t j = 0; j < std::ssize(samples); ++j) {
      const int64_t at = j * (outputs[i].numel() - 1) / (std::ssize(samples) - 1);
      EXPECT_NEAR(outputs[i].RealAt(at), samples[j], model.tolerance) << i << " at " << at;
    }
  }
}

std::vector<Published> PublishedModels() {
  return {
      {"nb_facedetection",
       {1, 3, 240, 320},
       {{{1, 4420, 2}, {0.928964, 0.0533463, 0.943088, 0.0465157, 0.947936, 0.0253221, 0.018635}},
        {{1, 4420, 4}, {0.00368481, 0.158097, 0.40683, 0.642787, 0.569042, 0.0160491, 1.22769}}}},
      {"nb_facekeypoints_old",
       {1, 1, 60, 60},
       {{{1, 136}, {0.0700706, 0.871007, 0.323429, 0.556747, 0.790122, 0.591096, 0.575524}}}},
      {"nb_mask_classifier", {1, 3, 128, 128}, {{{1, 2}, {0.957146, 0.0428543}}}},
      {"nb_ppocr_v2_cls_slim", {1, 3, 48, 96}, {{{1, 2}, {0.156727, 0.843273}}}, 0.05},
      {"nb_ppocr_v2_det_slim",
       {1, 3, 64, 64},
       {{{1, 1, 64, 64}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0}}},
       0.05},
      {"nb_pyramidbox_lite",
       {1, 3, 96, 96},
       {{{504, 4}, {0, 0.375, 0.541667, 0.708333, 0.958333, 1, 1}},
        {{139, 1}, {451, 172, 157, 196, 244, 186, 351}},
        {{139, 6}, {1, 1, 0.0433952, 0.390336, 0.450607, 0.25169, 0.841941}},
        {{1, 504, 10}, {-1.63454, 3.04225, 2.0041, 3.01668, 5.83587, 3.42242, 4.07974}}}}};
}

INSTANTIATE_TEST_SUITE_P(Models, PublishedNb, testing::ValuesIn(PublishedModels()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace lite::test
