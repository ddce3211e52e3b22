// tests/python/test_paddle.py compares the operators' mappings with Paddle itself.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "lite/api/predictor.h"
#include "lite/formats/paddle/mapping.h"
#include "tests/support/support.h"
#include "tests/support/temporary_folder.h"

REGISTER_PADDLE_OP(thrice, "test_thrice", "X > Out") {
  op.Emit("scale", {op.Input("X")}, {{"scale", 3}});
}

namespace lite::test {
namespace {

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}
std::string Field(int number, int64_t value) { return Varint(number << 3) + Varint(value); }
std::string Field(int number, const std::string& bytes) {
  return Varint(number << 3 | 2) + Varint(bytes.size()) + bytes;
}
template <class T>
std::string Raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

std::string FloatVector(int64_t size) { return Field(1, 5) + Field(2, size); }

std::string Var(const std::string& name, int64_t size, bool weight = false) {
  const std::string type = Field(1, 7) + Field(3, Field(1, FloatVector(size)));
  return Field(3, Field(1, name) + Field(2, type) + Field(3, weight ? 1 : 0));
}
std::string In(const std::string& slot, const std::string& name) {
  return Field(1, Field(1, slot) + Field(2, name));
}
std::string Attr(const std::string& name, int64_t value) {
  return Field(4, Field(1, name) + Field(3, value));
}
std::string Op(const std::string& type, const std::string& out, const std::string& arguments) {
  return Field(4, Field(2, Field(1, "Out") + Field(2, out)) + Field(3, type) + arguments);
}

// Feeds x, and fetches y.
std::string Program(const std::string& body) {
  return Field(1, Field(1, 0) + Field(2, -1) + Var("x", 2) + Op("feed", "x", "") + body +
                      Op("fetch", "fetch", In("X", "y")));
}

// y = (x - b) * B. In byte order, "B" comes before "b".
std::string Affine(const std::string& scale = "B") {
  return Program(Var("b", 1, true) + Var(scale, 2, true) +
                 Op("elementwise_sub", "y", In("X", "x") + In("Y", "b") + Attr("use_mkldnn", 1)) +
                 Op("elementwise_mul", "y", In("X", "y") + In("Y", scale)));
}

std::string Record(const std::vector<float>& values) {
  const std::string description = FloatVector(std::ssize(values));
  std::string bytes = std::string(16, '\0') + Raw<int32_t>(description.size()) + description;
  for (const float value : values) bytes += Raw(value);
  return bytes;
}
std::string AffineWeights() { return Record({2, 3}) + Record({1}); }

// The same in PIR, where `@` stands for the type of a tensor.
std::string AffinePir(const std::string& from = "@", const std::string& to = "@") {
  std::string text = R"({"base_code":{"magic":"pir"},"program":{"regions":[{"blocks":[{"ops":[
    {"#":"p","A":[0,1,1,"b"],"O":{"%":1,@}}, {"#":"p","A":[0,1,1,"B"],"O":{"%":2,@}},
    {"#":"1.data","A":[{"N":"name","AT":{"#":"0.a_str","D":"x"}}],"I":[],"O":[{"%":3,@}]},
    {"#":"1.subtract_","A":[],"I":[{"%":3},{"%":1}],"O":[{"%":4,@}]},
    {"#":"1.multiply","A":[],"I":[{"%":3},{"%":2}],"O":[{"%":5,@}]},
    {"#":"1.fetch","A":[{"N":"name","AT":{"D":"y"}},{"N":"col","AT":{"D":0}}],
     "I":[{"%":5}],"O":[]}]}]}]}})";
  text.replace(text.find(from), from.size(), to);
  for (size_t at = 0; (at = text.find('@')) != std::string::npos;) {
    text.replace(at, 1, R"("TT":{"#":"0.t_dtensor","D":[{"#":"0.t_f32"},[-1],"NCHW",[],0]})");
  }
  return text;
}

Tensor RunOnce(const Config& config, const Tensor& input) {
  const auto predictor = CreatePredictor(config);
  predictor->GetInput(0)->CopyFrom(input);
  predictor->Run();
  return predictor->GetOutput(0)->Clone();
}

Tensor RunBytes(const std::string& program, const std::string& weights = "") {
  Config config;
  config.set_model_buffer(std::as_bytes(std::span(program)), std::as_bytes(std::span(weights)));
  return RunOnce(config, F32({2}, {5, 7}));
}

testing::AssertionResult Refuses(const std::string& program, const std::string& weights,
                                 std::string_view text) {
  return Throws([&] { RunBytes(program, weights); }, text);
}

TEST(PaddleProgram, TakesCombinedWeightsInByteOrderInBothFormats) {
  EXPECT_TRUE(Same(RunBytes(Affine(), AffineWeights()), F32({2}, {8, 18})));
  EXPECT_TRUE(Same(RunBytes(AffinePir(), AffineWeights()), F32({2}, {8, 18})));
  EXPECT_TRUE(Same(RunBytes("\xef\xbb\xbf\r\n" + AffinePir(), AffineWeights()), F32({2}, {8, 18})));
}

TEST(PaddleProgram, SaysThatWeightsAreMissingOrMismatched) {
  EXPECT_TRUE(Refuses(Affine(), "", "2 weights are missing"));
  EXPECT_TRUE(Refuses(Affine(), Record({2, 3}), "do not match the program at \"b\""));
  EXPECT_TRUE(Refuses(Affine(), Record({1}) + Record({2, 3}), "but the program declares"));
  EXPECT_TRUE(Refuses(Affine(), AffineWeights() + Record({1}), "left over"));
}

TEST(PaddleProgram, TakesWeightsWithMoreAxesOfOneThanDeclared) {
  const std::string program =
      Program(Var("w", 2, true) + Op("elementwise_mul", "y", In("X", "x") + In("Y", "w")));
  const std::string row = FloatVector(1) + Field(2, 2);
  const std::string record = std::string(16, '\0') + Raw<int32_t>(row.size()) + row;
  EXPECT_TRUE(Same(RunBytes(program, record + Raw(2.0F) + Raw(3.0F)), F32({1, 2}, {10, 21})));
}

TEST(PaddleProgram, RefusesTrainingGraphs) {
  EXPECT_TRUE(Refuses(Program(Op("relu_grad", "y", "")), "", "training graph"));
  EXPECT_TRUE(Refuses(Program(Op("sgd", "y", Attr("op_role", 2))), "", "training graph"));
  EXPECT_TRUE(Refuses(Program(Op("dropout", "y", Attr("is_test", 0))), "", "training graph"));
}

TEST(PaddleProgram, RefusesWhatItWouldOtherwiseIgnore) {
  const auto relu = [](const std::string& more) {
    return Program(Op("relu", "y", In("X", "x") + more));
  };
  EXPECT_TRUE(Refuses(Program(Op("one", "y", "") + Op("two", "y", "")), "", "one, two"));
  EXPECT_TRUE(Refuses(relu(Attr("tilt", 1)), "", "attribute tilt"));
  EXPECT_TRUE(Refuses(relu(Attr("fuse_relu", 1)), "", "attribute fuse_relu"));
  EXPECT_TRUE(Refuses(relu(In("Residual", "x")), "", "input Residual"));
  EXPECT_TRUE(Refuses(Program(Op("relu", "y", In("X", "z"))), "", "reads \"z\""));
}

TEST(PaddleProgram, TakesMappingsFromOutside) {
  EXPECT_TRUE(Same(RunBytes(Program(Op("test_thrice", "y", In("X", "x")))), F32({2}, {15, 21})));
}

TEST(PaddleProgram, SaysWhatIsWrongWithJson) {
  EXPECT_TRUE(Refuses(R"({"hidden_size": 8})", "", "not a Paddle PIR program"));
  EXPECT_TRUE(Refuses(AffinePir().substr(0, 99), "", "not a sound Paddle PIR program"));
  EXPECT_TRUE(Refuses(AffinePir(R"({"%":2}])", R"({"%":9}])"), "", "%9 is read before"));
  EXPECT_TRUE(Refuses(AffinePir(R"("%":5,)", R"("%":4,)"), "", "%4 is defined twice"));
}

TEST(PaddleProgram, RefusesACycleInBothFormats) {
  const std::string cycle = Op("relu", "z", In("X", "y")) + Op("relu", "y", In("X", "z"));
  EXPECT_TRUE(Refuses(Program(cycle), "", "no earlier operator gives"));
  EXPECT_TRUE(Refuses(AffinePir(R"({"%":1}])", R"({"%":5}])"), "", "%5 is read before"));
}

std::string Block(const std::string& body) { return Field(1, Field(1, 1) + Field(2, 0) + body); }
std::string Runs(int64_t block) { return Field(4, Field(1, "sub_block") + Field(12, block)); }
std::string Array(const std::string& name) {
  return Field(3, Field(1, name) + Field(2, Field(1, 13)));
}
std::string Index(const std::string& name, int64_t value) {
  return Op("fill_constant", name, Attr("dtype", 3) + Attr("shape", 1) + Attr("value", value));
}

TEST(PaddleBlocks, ALoopAssignsOuterVariablesAndKeepsItsOwn) {
  const std::string test = Op("less_than", "more", In("X", "i") + In("Y", "end"));
  const std::string start = Index("i", 0) + Index("end", 3) + test + Op("relu", "y", In("X", "x"));
  const std::string body = Var("x", 2) + Op("test_thrice", "x", In("X", "y")) +
                           Op("assign", "y", In("X", "x")) + Op("increment", "i", In("X", "i"));
  const std::string program = Program(start + Op("while", "y", In("Condition", "more") + Runs(1)) +
                                      Op("elementwise_add", "y", In("X", "y") + In("Y", "x")));
  EXPECT_TRUE(Same(RunBytes(program + Block(body + test)), F32({2}, {5 * 28, 7 * 28})));
}

TEST(PaddleBlocks, MustFormATree) {
  const auto runs = [](int64_t block) { return Op("conditional_block", "y", Runs(block)); };
  const std::string relu = Op("relu", "y", In("X", "x"));
  EXPECT_TRUE(Same(RunBytes(Program(runs(1)) + Block(relu)), F32({2}, {5, 7})));
  EXPECT_TRUE(Refuses(Program(runs(0)), "", "block 0, which contains it"));
  EXPECT_TRUE(Refuses(Program(runs(1)) + Block(runs(1)), "", "block 1, which contains it"));
  EXPECT_TRUE(Refuses(Program(runs(1) + runs(1)) + Block(relu), "", "belongs to another"));
  EXPECT_TRUE(Refuses(Program(runs(2)) + Block(relu), "", "the program does not have"));
  EXPECT_TRUE(Refuses(Program(Op("while", "y", "")), "", "has 0 blocks, but needs 1"));
  EXPECT_TRUE(Refuses(Program(Op("relu", "y", In("X", "x") + Runs(1))) + Block(relu), "",
                      "a sub-block is not supported"));
  EXPECT_TRUE(Refuses(Program(runs(1)) + Block(Op("odd", "y", "")), "", "not supported: odd"));
  std::string deep = Program(runs(1));
  for (int block = 1; block < 1000; ++block) deep += Block(runs(block + 1));
  EXPECT_TRUE(Refuses(deep, "", "max_nesting"));
}

TEST(PaddleArrays, AreNotMistakenForTensorsOrReadPastTheirEnd) {
  const auto with = [](int64_t position, const std::string& more) {
    return Program(Array("a") + Index("i", position) + Index("j", 2) +
                   Op("write_to_array", "a", In("X", "x") + In("I", "i")) + more);
  };
  const std::string read = Op("read_from_array", "y", In("X", "a") + In("I", "j"));
  EXPECT_TRUE(Same(RunBytes(with(2, read)), F32({2}, {5, 7})));
  EXPECT_TRUE(Refuses(with(0, read), "", "position 2 is out of range for a list of 1"));
  EXPECT_TRUE(Refuses(with(1 << 30, read), "", "above the limit"));
  EXPECT_TRUE(Refuses(with(0, Op("relu", "y", In("X", "a"))), "", "X is a tensor array"));
  EXPECT_TRUE(Refuses(with(0, Op("lod_array_length", "y", In("X", "x"))), "", "one tensor array"));
  EXPECT_TRUE(Refuses(with(0, Array("y")), "", "gives only tensors"));
}

TEST(PaddleProgram, NamesTheLimitThatIsPassedInBothFormats) {
  const std::string weights = AffineWeights();
  const auto refuses = [&](const std::string& program, const Limits& limits, const char* text) {
    Config config;
    config.set_model_buffer(std::as_bytes(std::span(program)), std::as_bytes(std::span(weights)));
    config.set_limits(limits);
    return Throws([&] { RunOnce(config, F32({2}, {5, 7})); }, text);
  };
  for (const std::string& program : {Affine(), AffinePir()}) {
    EXPECT_TRUE(refuses(program, {.max_file_bytes = 50}, "max_file_bytes"));
    EXPECT_TRUE(refuses(program, {.max_memory_bytes = 4}, "max_memory_bytes"));
    EXPECT_TRUE(refuses(program, {.max_nodes = 1}, "max_nodes"));
    EXPECT_TRUE(refuses(program, {.max_rank = 0}, "max_rank"));
  }
  EXPECT_TRUE(refuses("{\"program\":" + std::string(1000, '['), {}, "max_nesting"));
  EXPECT_TRUE(refuses(R"({"program":"\")" + std::string(1000, '[') + "\"}", {}, "lacks"));
}

TEST(PaddleProgram, SurvivesEveryCutAndChangedByte) {
  const auto attempt = [](const std::string& program, const std::string& weights) {
    try {
      return RunBytes(program, weights).numel() > 0;
    } catch (const Error&) {
      return false;
    }
  };
  const std::string program = Affine();
  const std::string weights = AffineWeights();
  for (size_t i = 0; i < program.size() + weights.size(); ++i) {
    std::string both = program + weights;
    both[i] = static_cast<char>(both[i] ^ 0x85);
    attempt(both.substr(0, program.size()), both.substr(program.size()));
    EXPECT_FALSE(i < program.size() ? attempt(program.substr(0, i), weights)
                                    : attempt(program, weights.substr(0, i - program.size())));
  }
}

class PaddleFiles : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(ToStandardPath(folder_)); }

  void Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(ToStandardPath(folder_) / name, std::ios::binary) << bytes;
  }
  Tensor RunPath(const std::string& name) const {
    Config config;
    config.set_model_file(folder_ + name);
    return RunOnce(config, F32({2}, {5, 7}));
  }
  testing::AssertionResult Fails(const std::string& name, std::string_view text) const {
    return Throws([&] { RunPath(name); }, text);
  }

 private:
  std::string folder_ = test::MakeTemporaryFolder();
};

TEST_F(PaddleFiles, FindsWeightsBesideTheProgram) {
  Write("config.json", "{}");
  Write("net.json", AffinePir());
  EXPECT_TRUE(Fails("/net.json", "net.pdiparams"));
  Write("net.pdiparams", AffineWeights());
  EXPECT_TRUE(Same(RunPath(""), F32({2}, {8, 18})));
  EXPECT_TRUE(Fails("/net.pdiparams", "holds only weights"));
  Write("other.pdmodel", Affine());
  EXPECT_TRUE(Fails("/", "[net.json,other.pdmodel]; give the file of one"));
}

TEST_F(PaddleFiles, ReadsSeparateWeightsFromTheFolderAlone) {
  Write("__model__", Affine("a"));  // On Windows, B and b are one file.
  Write("a", Record({2, 3}));
  EXPECT_TRUE(Fails("", "weight \"b\" is missing"));
  Write("b", Record({1}));
  EXPECT_TRUE(Same(RunPath("/__model__"), F32({2}, {8, 18})));
  Write("__model__", Program(Var("b", 1, true) + Var("../b", 1, true)));
  EXPECT_TRUE(Fails("", "outside the model's folder"));
}

TEST_F(PaddleFiles, NamesPaddleLitesOldestFilesAndCheckpoints) {
  Write("__model__.nb", Raw<uint64_t>(1) + Raw<int32_t>(0) + Raw<int32_t>(-1));
  Write("param.nb", Raw<uint64_t>(0));
  EXPECT_TRUE(Fails("", "from Paddle-Lite 2.2 or older"));
  Write("best.pdparams", "\x80\x04");
  EXPECT_TRUE(Fails("/best.pdparams", "training checkpoint"));
}

class PaddleModels : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("OARLOCK_TEST_MODELS") == nullptr) GTEST_SKIP() << "set OARLOCK_TEST_MODELS";
  }
  static Config ConfigOf(const std::string& name) {
    Config config;
    config.set_model_file(std::getenv("OARLOCK_TEST_MODELS") + ("/" + name));
    return config;
  }
};

// The tags are those of the segmentations in LAC's README.
TEST_F(PaddleModels, LacTagsSentencesAloneAndInOneBatch) {
  const Ints ids = {75,   64,   66,   3270, 610, 764,  5160, 4853, 1090, 6671, 2400,
                    1007, 4851, 2493, 3270, 576, 2193, 7932, 5168, 2897, 997,  1316};
  const Ints tags = {0, 1, 2, 3, 3, 0, 2, 3, 0, 2, 0, 2, 0, 2, 3, 0, 2, 0, 1, 2, 0, 2};
  for (const bool host : {true, false}) {
    Config config = ConfigOf("lac_seg");
    if (host) config.set_valid_places({Place{TARGET(kHost)}});
    const auto predictor = CreatePredictor(config);
    const auto check = [&](ptrdiff_t first, const LoD::Level& offsets) {
      const auto part = [&](const Ints& all) {
        const auto rows = static_cast<ptrdiff_t>(offsets.back());
        return WithLod(I64({rows, 1}, {all.begin() + first, all.begin() + first + rows}),
                       {offsets});
      };
      predictor->GetInput(0)->CopyFrom(part(ids));
      predictor->Run();
      EXPECT_TRUE(Same(*predictor->GetOutput(0), part(tags)));
    };
    check(0, {0, 12});
    check(12, {0, 10});
    check(0, {0, 12, 12, 22});
    check(0, {0, 0});
  }
}

// The scores are Paddle 2.6.2's.
TEST_F(PaddleModels, ClassifiersGivePaddlesScores) {
  const auto check = [](const std::string& name, const DDim& dims, const Floats& scores) {
    Tensor image(PRECISION(kFloat), dims);
    for (int i = 0; i < image.numel(); ++i)
      image.mutable_data<float>()[i] = (i * 7 % 23 - 11) / 11.0F;
    EXPECT_TRUE(Near(RunOnce(ConfigOf(name), image), F32({1, 2}, scores), 1e-4)) << name;
  };
  check("ppocr_v2_cls", {1, 3, 48, 192}, {0.29479066, 0.7052093});
  check("mtcnn/PNet.pdmodel", {1, 3, 12, 12}, {5.202715, -5.2814755});
  check("mtcnn/RNet.pdmodel", {1, 3, 24, 24}, {3.7933767, -3.7930586});
  check("mtcnn/ONet.pdmodel", {1, 3, 48, 48}, {8.598376, -8.602443});
}

}  // namespace
}  // namespace lite::test
