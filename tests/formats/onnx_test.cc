#include <gtest/gtest.h>

#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/formats/onnx/mapping.h"
#include "lite/formats/onnx/tensor_proto.h"
#include "lite/formats/proto_reader.h"
#include "tests/support/support.h"

namespace lite::test {
namespace {

// A message is its fields, one after another. The numbers are those of onnx.proto.
std::string Field(uint32_t number, const std::string& bytes) {
  std::string field;
  protozero::pbf_writer(field).add_string(number, bytes);
  return field;
}

std::string Field(uint32_t number, int64_t value) {
  std::string field;
  protozero::pbf_writer(field).add_int64(number, value);
  return field;
}

// As a field of a graph.
std::string NodeOf(const std::string& op, const Strings& inputs, const std::string& output,
                   const std::string& more = "") {
  std::string node = Field(4, op) + Field(2, output) + more;
  for (const std::string& input : inputs) node += Field(1, input);
  return Field(1, node);
}

std::string IntAttribute(const std::string& name, int64_t value) {
  return Field(5, Field(1, name) + Field(3, value));
}

// From the input "x" to the output "y".
std::string ModelOf(const std::string& nodes, int64_t opset = 17) {
  return Field(1, 8) + Field(7, nodes + Field(11, Field(1, "x")) + Field(12, Field(1, "y"))) +
         Field(8, Field(2, opset));
}

std::span<const std::byte> BytesOf(const std::string& text) {
  return std::as_bytes(std::span(text));
}

Graph Import(const std::string& model, const Limits& limits = {}) {
  Config config;
  config.set_model_buffer(BytesOf(model));
  config.set_optimize(false);
  config.set_limits(limits);
  return LoadGraph(config);
}

testing::AssertionResult Refuses(const std::string& model, const char* text,
                                 const Limits& limits = {}) {
  return Throws([&] { Import(model, limits); }, text);
}

Tensor OutputOf(const std::string& model) {
  return RunGraph(Import(model), {F32({2}, {-1, 3})})[0];
}

TEST(ProtoReader, ReadsRepeatsPackedOrNotAndSkipsTheRest) {
  const std::string message = Field(1, -5) + Field(9, "other") + Field(1, "\x07\x80\x01");
  Ints values;
  for (ProtoReader reader(BytesOf(message)); reader.Next();) {
    if (reader.field() == 1) reader.AppendTo(values);
  }
  EXPECT_EQ(values, (Ints{-5, 7, 128}));
}

TEST(ProtoReader, RefusesDamage) {
  const auto read = [](const std::string& message) {
    return [message] {
      for (ProtoReader reader(BytesOf(message)); reader.Next();) reader.Bytes();
    };
  };
  EXPECT_TRUE(Throws(read("\x0a\x81\x80\x80\x80\x10x"), "needs 4294967297 bytes"));
  EXPECT_TRUE(Throws(read("\x0a\x80"), "a number has no end"));
  EXPECT_TRUE(Throws(read("\x0b"), "wire type 3"));
  EXPECT_TRUE(Throws(read(std::string("\x02\x00", 2)), "has number 0"));
  EXPECT_TRUE(Throws(read(Field(1, 7)), "wire type 0 in place of 2"));
}

TEST(TensorProto, RefusesDataThatDoesNotFitTheShape) {
  const auto read = [](const std::string& message) {
    return [message] { onnx::ReadTensorProto(BytesOf(message)); };
  };
  const std::string floats = Field(2, 1);
  const int64_t huge = int64_t{1} << 40;
  EXPECT_TRUE(Throws(read(floats + Field(1, 2) + Field(9, "1234")), "needs 8 bytes, but has 4"));
  EXPECT_TRUE(Throws(read(floats + Field(1, huge)), "but has 0"));
  EXPECT_TRUE(Throws(read(floats + Field(1, huge) + Field(1, huge)), "more than 2^48"));
  EXPECT_TRUE(Throws(read(floats + Field(1, -1)), "negative"));
  EXPECT_TRUE(Throws(read(Field(2, 7) + Field(1, 2) + Field(7, 1)), "needs 2 values, but has 1"));
  EXPECT_TRUE(Throws(read(Field(2, 8)), "string"));
}

TEST(TensorProto, MakesEveryByteOfABoolZeroOrOne) {
  const std::string message = Field(2, 9) + Field(1, 2) + Field(9, std::string("\x00\xfe", 2));
  EXPECT_TRUE(Same(onnx::ReadTensorProto(BytesOf(message)), Typed(PRECISION(kBool), {2}, {0, 1})));
}

TEST(OnnxImporter, SortsNodes) {
  const std::string nodes =
      NodeOf("Sub", {"a", "b"}, "y") + NodeOf("Neg", {"a"}, "b") + NodeOf("Relu", {"x"}, "a");
  EXPECT_TRUE(Same(OutputOf(ModelOf(nodes)), F32({2}, {0, 6})));
}

TEST(OnnxImporter, SortsALongChainWithoutRecursion) {
  constexpr int kLength = 20000;
  std::string nodes = NodeOf("Neg", {StrCat(kLength)}, "y");
  for (int i = kLength; i > 0; --i)
    nodes += NodeOf("Identity", {i > 1 ? StrCat(i - 1) : "x"}, StrCat(i));
  EXPECT_TRUE(Same(OutputOf(ModelOf(nodes)), F32({2}, {1, -3})));
}

TEST(OnnxImporter, RefusesGraphsThatCannotRun) {
  const std::string last = NodeOf("Neg", {"a"}, "y");
  EXPECT_TRUE(Refuses(ModelOf(last + NodeOf("Neg", {"y"}, "a")), "cyclic"));
  EXPECT_TRUE(Refuses(ModelOf(last), "Neg \"y\": nothing produces \"a\""));
  EXPECT_TRUE(Refuses(ModelOf(last + last), "\"y\" is defined twice"));
  EXPECT_TRUE(Refuses(ModelOf(NodeOf("Concat", {"x"}, "y")), "attribute axis is missing"));
}

TEST(OnnxImporter, ListsAllUnsupportedOperatorsAtOnce) {
  const std::string nodes = NodeOf("Odd", {"x"}, "a") + NodeOf("Odd", {"a"}, "b") +
                            NodeOf("Rare", {"b"}, "y", Field(7, "com.example"));
  EXPECT_TRUE(Refuses(ModelOf(nodes), "not supported: Odd, com.example.Rare."));
}

TEST(OnnxImporter, RefusesWhatItWouldOtherwiseIgnore) {
  EXPECT_TRUE(
      Refuses(ModelOf(NodeOf("Relu", {"x"}, "y", IntAttribute("cap", 6))), "attribute cap"));
  EXPECT_TRUE(Refuses(ModelOf(NodeOf("Identity", {"x"}, "y", Field(2, "z"))), "output 1"));
  EXPECT_TRUE(Refuses(ModelOf(NodeOf("Relu", {"x"}, "y"), 999), "opset 999 is newer"));
}

REGISTER_ONNX_OP_IN("com.example", Times) {
  node.Emit("mul", {node.input(0), node.ScalarLike(node.Float("factor", 1), node.input(0))});
}

TEST(OnnxImporter, FindsOtherDomainsInTheMappingsAndThenInTheRegistry) {
  const std::string domain = Field(7, "com.example");
  const std::string nodes = NodeOf("Times", {"x"}, "a", domain + IntAttribute("factor", 5)) +
                            NodeOf("scale", {"a"}, "y", domain + IntAttribute("shift", 2));
  EXPECT_TRUE(Same(OutputOf(ModelOf(nodes)), F32({2}, {-3, 17})));
}

TEST(OnnxImporter, NamesTheLimitThatAModelPasses) {
  std::string nested = NodeOf("Neg", {"x"}, "y");
  EXPECT_TRUE(Refuses(ModelOf(nested + NodeOf("Neg", {"x"}, "z")), "max_nodes", {.max_nodes = 1}));
  const std::string weights =
      Field(5, Field(8, "w") + Field(2, 2) + Field(1, "\x01\x01\x04") + Field(9, "1234"));
  EXPECT_TRUE(Refuses(ModelOf(nested + weights), "max_rank", {.max_rank = 2}));
  EXPECT_TRUE(Refuses(ModelOf(nested + weights), "max_memory_bytes", {.max_memory_bytes = 3}));
  const std::string function =
      Field(1, "F") + Field(4, "a") + Field(5, "b") +
      Field(7, Field(4, "Neg") + Field(1, "a") + Field(2, "b") + Field(3, std::string(600, 'n')));
  const std::string calls =
      ModelOf(NodeOf("F", {"x"}, "h") + NodeOf("F", {"h"}, "y")) + Field(25, function);
  EXPECT_TRUE(Refuses(calls, "max_memory_bytes", {.max_memory_bytes = 1000}));
  for (int depth = 0; depth < 100; ++depth) {
    nested = NodeOf("If", {"x"}, "y", Field(5, Field(1, "then_branch") + Field(6, nested)));
  }
  EXPECT_TRUE(Refuses(ModelOf(nested), "max_nesting"));
}

TEST(OnnxImporter, RefusesEveryTruncationAndSurvivesEveryChangedByte) {
  const SharedBytes file =
      MapFile(OARLOCK_SOURCE_DIR "/tests/data/onnx_cases/zero_pad_then_maxpool/model.onnx");
  const std::string model(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
  size_t refused = 0;
  for (size_t i = 0; i < model.size(); ++i) {
    EXPECT_THROW(Import(model.substr(0, i)), Error) << i;
    for (const int flip : {0x01, 0x08, 0x80}) {
      std::string changed = model;
      changed[i] = static_cast<char>(changed[i] ^ flip);
      try {
        Import(changed);
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, model.size());
}

}  // namespace
}  // namespace lite::test
