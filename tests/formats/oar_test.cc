#include <gmock/gmock.h>
#include <gtest/gtest.h>
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <vector>

#include "lite/core/op_registry.h"
#include "lite/formats/format.h"
#include "lite/formats/oar/checksum.h"
#include "lite/formats/oar/header.h"
#include "lite/formats/oar/writer.h"
#include "tests/support/temporary_folder.h"

namespace lite {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Bytes = std::vector<std::byte>;

// Has an attribute of every kind.
struct EverythingParam {
  void Describe(Fields& fields) {
    fields.Input("X", X);
    fields.Input("Skipped", Skipped).Optional();
    fields.Input("W", W).Optional();
    fields.Output("Out", Out);
    fields.Attr("count", count);
    fields.Attr("scale", scale);
    fields.Attr("mode", mode);
    fields.Attr("counts", counts);
    fields.Attr("scales", scales);
    fields.Attr("modes", modes);
    fields.Attr("table", table);
    fields.Attr("body", body);
  }
  void InferShape() const { Out->Resize(X->dims()); }

  const Tensor* X = nullptr;
  const Tensor* Skipped = nullptr;
  const Tensor* W = nullptr;
  Tensor* Out = nullptr;
  int64_t count = 0;
  float scale = 0;
  std::string mode;
  Ints counts;
  Floats scales;
  Strings modes;
  Tensor table;
  std::shared_ptr<const Graph> body;
};
REGISTER_LITE_OP(everything, EverythingParam).Finalize();

Graph Nested(int depth) {
  Graph graph;
  Attributes attributes;
  if (depth > 0) attributes.Set("body", std::make_shared<const Graph>(Nested(depth - 1)));
  graph.AddOutput("inner", graph.Add("everything", {graph.AddInput("x")}, attributes));
  return graph;
}

Graph Sample() {
  Graph graph;
  graph.AddConstant(Tensor(PRECISION(kFloat), {100000}), "dead");
  const ValueId x = graph.AddInput("x \"é\"\n", PRECISION(kFloat), DDim{-1, 3});
  graph.value(x).dim_names = {"batch", ""};
  Tensor weights = Tensor::From<float>({3}, {1, 2, 3});
  weights.set_lod(LoD::FromOffsets({{0, 1, 3}}));
  const ValueId y = graph.Add("everything", {x, kNoValue, graph.AddConstant(weights, "w")},
                              {{"count", -(int64_t{1} << 40)},
                               {"scale", 0.1},
                               {"mode", "wrap"},
                               {"counts", Ints{}},
                               {"scales", Floats{0.5F, -2}},
                               {"modes", Strings{"a", ""}},
                               {"table", Tensor::Scalar(true)},
                               {"body", std::make_shared<const Graph>(Nested(1))}},
                              "first");
  graph.nodes()[0].fused = {"relu \"r\""};
  graph.AddOutput("y", y);
  graph.AddOutput("empty", graph.AddConstant(Tensor(PRECISION(kInt64), {0, 2})));
  return graph;
}

Graph Load(std::span<const std::byte> bytes, const Limits& limits = {}) {
  ModelSource source;
  source.path = "model.oar";
  source.model.bytes = bytes;
  source.limits = limits;
  Graph graph = FormatOf(source).load(source);
  graph.Validate(limits);
  return graph;
}

template <class Edit>
void EditHeader(Bytes& file, Edit edit) {
  oar::Header header;
  std::memcpy(&header, file.data(), sizeof(header));
  edit(header);
  std::memcpy(file.data(), &header, sizeof(header));
}

void MendChecksum(Bytes& file) {
  EditHeader(file, [&](oar::Header& header) {
    header.checksum = oar::Checksum(header, std::span(file).subspan(sizeof(header)));
  });
}

TEST(Oar, KeepsInputsOutputsAndConstants) {
  const Bytes file = SerializeOar(Sample());
  const Graph graph = Load(file);
  const Value& x = graph.value(graph.inputs().at(0));
  EXPECT_EQ(x.name, "x \"é\"\n");
  EXPECT_EQ(x.precision, PRECISION(kFloat));
  EXPECT_EQ(x.dims, (DDim{-1, 3}));
  EXPECT_THAT(x.dim_names, ElementsAre("batch", ""));

  const Node& node = graph.nodes().at(0);
  EXPECT_EQ(node.name, "first");
  EXPECT_THAT(node.fused, ElementsAre("relu \"r\""));
  EXPECT_EQ(node.inputs.at(1), kNoValue);
  const Tensor& weights = *graph.constant(node.inputs.at(2));
  EXPECT_THAT(std::vector(weights.data<float>(), weights.data<float>() + 3), ElementsAre(1, 2, 3));
  EXPECT_THAT(weights.lod()[0], ElementsAre(0, 1, 3));

  EXPECT_EQ(graph.outputs().at(0).value, node.outputs.at(0));
  EXPECT_EQ(graph.outputs().at(1).name, "empty");
  EXPECT_EQ(ToString(*graph.constant(graph.outputs()[1].value)), "int64[0,2]");
}

TEST(Oar, KeepsEveryKindOfAttribute) {
  const Bytes file = SerializeOar(Sample());
  const Attributes attributes = Load(file).nodes().at(0).attributes;
  EXPECT_EQ(attributes.GetInt("count", 0), -(int64_t{1} << 40));
  EXPECT_EQ(attributes.GetFloat("scale", 0), 0.1F);
  EXPECT_EQ(attributes.GetString("mode"), "wrap");
  EXPECT_THAT(attributes.Find("counts")->AsInts(), ElementsAre());
  EXPECT_THAT(attributes.Find("scales")->AsFloats(), ElementsAre(0.5F, -2));
  EXPECT_THAT(attributes.Find("modes")->AsStrings(), ElementsAre("a", ""));
  EXPECT_TRUE(*attributes.Find("table")->AsTensor().data<bool>());
  const auto body = attributes.Find("body")->AsGraph();
  EXPECT_FALSE(body->value(body->inputs().at(0)).dims.has_value());
  EXPECT_EQ(body->nodes().at(0).attributes.Find("body")->AsGraph()->outputs().at(0).name, "inner");
}

TEST(Oar, LeavesOutUnusedConstants) { EXPECT_LT(SerializeOar(Sample()).size(), 4000U); }

TEST(Oar, UsesAlignedWeightsInPlace) {
  const Bytes file = SerializeOar(Sample());
  const Graph graph = Load(file);
  const auto* data =
      static_cast<const std::byte*>(graph.constant(graph.nodes()[0].inputs[2])->raw_data());
  EXPECT_TRUE(data > file.data() && data < file.data() + file.size());
  EXPECT_EQ((data - file.data()) % 64, 0);
}

TEST(Oar, KeepsNoNarrowWeightsOnceTheyAreWidened) {
  Graph stored;
  const ValueId halves = stored.AddConstant(Tensor(PRECISION(kFP16), {4}));
  for (const char* name : {"a", "b"}) {
    stored.AddOutput(name, stored.Add("cast", {halves}, {{"to", "float32"}}));
  }
  const Graph graph = Load(SerializeOar(stored));
  EXPECT_TRUE(graph.nodes().empty());
  for (const Value& value : graph.values()) {
    EXPECT_TRUE(value.constant == nullptr || value.constant->precision() == PRECISION(kFloat));
  }
}

TEST(Oar, LoadsFromAnOddAddress) {
  const Bytes file = SerializeOar(Sample());
  Bytes shifted = file;
  shifted.insert(shifted.begin(), std::byte{});
  EXPECT_EQ(SerializeOar(Load(std::span(shifted).subspan(1))), file);
}

TEST(Oar, RefusesEveryTruncation) {
  const Bytes file = SerializeOar(Sample());
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THROW(Load(Bytes(file.begin(), file.begin() + size)), Error) << size;
  }
}

TEST(Oar, RefusesALaterVersion) {
  Bytes file = SerializeOar(Sample());
  EditHeader(file, [](oar::Header& header) { header.version = 77; });
  EXPECT_THAT([&] { Load(file); }, ThrowsMessage<Error>(HasSubstr("has version 77")));
}

TEST(Oar, NoticesAChangedByteInTheGraph) {
  Bytes file = SerializeOar(Sample());
  file[200] ^= std::byte{1};
  EXPECT_THAT([&] { Load(file); }, ThrowsMessage<Error>(HasSubstr("checksum")));
}

TEST(Oar, NoticesEveryFlippedBit) {
  Bytes file = SerializeOar(Sample());
  for (size_t bit = 0; bit < 8 * file.size(); ++bit) {
    // Each bit of the header, and one of each other byte.
    if (bit >= 8 * sizeof(oar::Header) && bit % 8 != bit / 8 % 8) continue;
    file[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT_THROW(Load(file), Error) << bit;
    file[bit / 8] ^= std::byte{1} << bit % 8;
  }
}

TEST(Oar, ChangedGraphWithAMatchingChecksumLoadsOrIsRefused) {
  const Bytes original = SerializeOar(Sample());
  int refused = 0;
  for (size_t at = sizeof(oar::Header); at < original.size(); ++at) {
    for (const int flip : {0x04, 0xff}) {
      Bytes file = original;
      file[at] ^= static_cast<std::byte>(flip);
      MendChecksum(file);
      try {
        SerializeOar(Load(file));  // Reads every weight.
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Oar, NamesTheLimitThatIsPassed) {
  const Bytes file = SerializeOar(Nested(4));
  EXPECT_THAT([&] { Load(file, {.max_nesting = 3}); },
              ThrowsMessage<Error>(HasSubstr("max_nesting")));
  EXPECT_THAT([&] { Load(file, {.max_nodes = 4}); }, ThrowsMessage<Error>(HasSubstr("max_nodes")));
  EXPECT_NO_THROW(Load(file, {.max_nodes = 5, .max_nesting = 4}));
  EXPECT_THAT([&] { Load(SerializeOar(Sample()), {.max_rank = 1}); },
              ThrowsMessage<Error>(HasSubstr("max_rank")));
}

TEST(Oar, RefusesACycle) {
  // The writer would refuse it too, so the list of a node's inputs is changed in the file.
  Graph graph;
  const ValueId x = graph.AddInput("x");
  graph.AddOutput("y", graph.Add("neg", {graph.Add("concat", {x, x, x, x, x})}));
  Bytes file = SerializeOar(graph);
  const std::array<int32_t, 6> list = {5, 0, 0, 0, 0, 0};
  const auto found = std::ranges::search(file, std::as_bytes(std::span(list)));
  ASSERT_FALSE(found.empty());
  found[sizeof(int32_t)] = std::byte{2};  // The output of neg.
  MendChecksum(file);
  EXPECT_THAT([&] { Load(file); }, ThrowsMessage<Error>(HasSubstr("cyclic")));
}

class OarFile : public ::testing::Test {
 protected:
  void TearDown() override { fs::remove_all(ToStandardPath(folder_)); }

  std::string folder_ = test::MakeTemporaryFolder();
};

TEST_F(OarFile, HoldsTheSerializedBytes) {
  SaveOar(Sample(), folder_ + "/a.oar");
  const SharedBytes file = MapFile(folder_ + "/a.oar");
  EXPECT_EQ(Bytes(file.bytes.begin(), file.bytes.end()), SerializeOar(Sample()));
}

#ifndef _WIN32  // It cannot limit the size of a file.
TEST_F(OarFile, IsUntouchedByAWriteThatFailsHalfway) {
  const std::string path = folder_ + "/a.oar";
  SaveOar(Nested(0), path);

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{500, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(SaveOar(Sample(), path), Error);
  setrlimit(RLIMIT_FSIZE, &before);

  const SharedBytes file = MapFile(path);
  EXPECT_EQ(Bytes(file.bytes.begin(), file.bytes.end()), SerializeOar(Nested(0)));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}
#endif

TEST_F(OarFile, IsNotWrittenOverAFolderOrIntoAMissingOne) {
  EXPECT_THAT([&] { SaveOar(Sample(), folder_); },
              ThrowsMessage<Error>(HasSubstr("not a regular file")));
  EXPECT_THAT([&] { SaveOar(Sample(), folder_ + "/no/a.oar"); },
              ThrowsMessage<Error>(HasSubstr("/no/a.oar")));
}

}  // namespace
}  // namespace lite
