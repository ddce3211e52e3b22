#include <array>
#include <cmath>
#include <limits>

#include "lite/core/op_registry.h"
#include "lite/core/registry.h"
#include "operators/activation.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

TEST(Tensor, HasOneElementAtRankZeroAndNoneWithAnEmptyAxis) {
  EXPECT_EQ(Tensor::Scalar(7).numel(), 1);
  EXPECT_EQ(Tensor::Scalar(7).IntAt(0), 7);
  const Tensor empty(PRECISION(kFloat), {3, 0, 2});
  EXPECT_EQ(empty.bytes(), 0);
  EXPECT_NE(empty.data<float>(), nullptr);
}

TEST(Tensor, RefusesBadShapesTypesAndSizes) {
  Tensor tensor = Iota({2});
  EXPECT_TRUE(Throws([&] { tensor.Resize({2, -1}); }, "negative"));
  EXPECT_TRUE(Throws([&] { tensor.Resize({int64_t{1} << 40, 0, int64_t{1} << 40}); }, "2^48"));
  EXPECT_TRUE(Throws([&] { tensor.Resize(DDim::Filled(9, 1)); }, "max_rank"));
  EXPECT_TRUE(Throws([&] { tensor.data<int32_t>(); }, "float32[2] was read as int32"));
  EXPECT_TRUE(Throws([&] { tensor.RealAt(2); }, "no element 2"));
  EXPECT_TRUE(Throws([] { F32({3}, {1, 2}); }, "needs 12 bytes, but has 8"));
  tensor.Resize({3});
  EXPECT_TRUE(Throws([&] { tensor.data<float>(); }, "has no data"));
}

TEST(Tensor, ACopySharesItsMemoryAndACloneDoesNot) {
  Tensor original = Iota({2});
  const std::array<Tensor, 2> others = {original, original.Clone()};
  original.mutable_data<float>()[0] = 9;
  EXPECT_EQ(others[0].RealAt(0), 9);
  EXPECT_EQ(others[1].RealAt(0), 0);
}

TEST(Tensor, KeepsItsMemoryWhenItShrinksAndNeverGrowsTheCallers) {
  Tensor tensor = Iota({8});
  const auto* memory = tensor.data<float>();
  tensor.Resize({2, 3});
  EXPECT_EQ(tensor.mutable_data<float>(), memory);
  std::array<float, 4> mine{};
  tensor.ShareExternalMemory(mine.data(), sizeof(mine));
  EXPECT_TRUE(Throws([&] { tensor.mutable_data<float>(); }, "needs 24 bytes"));
}

TEST(Tensor, StridesFollowTheLayoutAndThePitch) {
  Tensor tensor = Iota({2, 3, 4, 5});
  EXPECT_EQ(tensor.strides(), (DDim{60, 20, 5, 1}));
  tensor.set_layout(DATALAYOUT(kNHWC));
  EXPECT_EQ(tensor.strides(), (DDim{60, 1, 15, 3}));
  tensor.set_pitch(10);
  EXPECT_EQ(tensor.strides(), (DDim{200, 1, 50, 10}));
  EXPECT_EQ(BroadcastStrides(Iota({3, 1}), {2, 3, 4}), (DDim{0, 1, 0}));
}

TEST(Tensor, ReadsAnyTypeAsASaturatedInteger) {
  const Tensor reals = F32({4}, {-2.9F, kInfinity, -kInfinity, std::nanf("")});
  EXPECT_EQ(reals.ToDims(), (DDim{-2, INT64_MAX, INT64_MIN, 0}));
  EXPECT_EQ(Tensor::Scalar(INT64_MAX - 1).IntAt(0), INT64_MAX - 1);
}

TEST(Dims, BroadcastsLikeNumPyAndChecksItsArithmetic) {
  EXPECT_EQ(BroadcastDims({8, 1, 6, 1}, {7, 1, 5}), (DDim{8, 7, 6, 5}));
  EXPECT_EQ(BroadcastDims({1}, {2, 0}), (DDim{2, 0}));
  EXPECT_TRUE(Throws([] { BroadcastDims({2, 1}, {8, 4, 3}); }, "[2,1] and [8,4,3]"));
  EXPECT_TRUE(Throws([] { DDim{INT64_MAX, 2}.production(); }, "overflows"));
  EXPECT_EQ(NormalizeAxis(-1, 3), 2);
  EXPECT_TRUE(Throws([] { NormalizeAxis(3, 3); }, "axis 3"));
}

TEST(LoD, LengthsAndOffsetsDescribeTheSameSequences) {
  const LoD lod = LoD::FromLengths({{2, 1}, {2, 0, 3}});
  EXPECT_EQ(lod, LoD::FromOffsets({{0, 2, 3}, {0, 2, 2, 5}}));
  EXPECT_NO_THROW(lod.Validate(5));
}

TEST(LoD, NamesTheLevelAndPositionOfAFault) {
  const auto refuses = [](const std::vector<LoD::Level>& offsets, std::string_view text) {
    return Throws([&] { LoD::FromOffsets(offsets).Validate(5); }, text);
  };
  EXPECT_TRUE(refuses({{2, 3}}, "were these lengths?"));
  EXPECT_TRUE(refuses({{0, 4, 3, 5}}, "level 0 falls from 4 to 3 at position 2"));
  EXPECT_TRUE(refuses({{0, UINT64_MAX, 5}}, "to 5 at position 2"));
  EXPECT_TRUE(refuses({{0, 2, 6}}, "ends with 6 at position 2, but there are 5 rows"));
  EXPECT_TRUE(refuses({{0, 3}, {0, 2, 5}}, "there are 2 sequences in the next level"));
  EXPECT_TRUE(refuses({{0, 1}, {}}, "level 1 is empty"));
}

TEST(Float16, HasTheBitPatternsOfBinary16) {
  const std::pair<float, uint16_t> exact[] = {{0, 0},
                                              {-0.0F, 0x8000},
                                              {1, 0x3c00},
                                              {-2, 0xc000},
                                              {65504, 0x7bff},
                                              {0x1p-14F, 0x0400},
                                              {0x1p-24F, 0x0001},
                                              {0x3ffp-24F, 0x03ff},
                                              {kInfinity, 0x7c00},
                                              {0x1.554p-2F, 0x3555}};
  for (const auto& [value, bits] : exact) {
    EXPECT_EQ(Float16(value).bits, bits) << value;
    EXPECT_EQ(static_cast<float>(Float16(value)), value);
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16(std::nanf("")))));
}

TEST(Float16, RoundsTiesToEven) {
  const std::pair<float, uint16_t> rounded[] = {
      {1 + 0x1p-11F, 0x3c00}, {1 + 0x3p-11F, 0x3c02}, {1 + 0x1.002p-11F, 0x3c01},
      {0x1p-25F, 0},          {0x3p-25F, 2},          {0x7ffp-25F, 0x0400},
      {65519, 0x7bff},        {65520, 0x7c00}};
  for (const auto& [value, bits] : rounded) EXPECT_EQ(Float16(value).bits, bits) << value;
}

class Idle : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  void Run() override {}
};

KernelBuilder IdleKernel(const char* op, const char* alias, const char* file = "mine.cc") {
  return KernelBuilder::For<Idle, TARGET(kHost), PRECISION(kFloat), DATALAYOUT(kNCHW)>(op, alias,
                                                                                       file, false);
}

REGISTER_LITE_OP(registry_probe, operators::ActivationParam).Finalize();

TEST(Registry, NamesBothFilesOfADuplicateAndKeepsTheFirst) {
  IdleKernel("registry_probe", "twice", "first.cc").Finalize();
  IdleKernel("registry_probe", "twice", "second.cc").Finalize();
  EXPECT_TRUE(
      Throws([] { registry::Validate(); }, "second.cc: it is already registered in first.cc"));
  ASSERT_EQ(registry::KernelsOf("registry_probe").size(), 1U);
  EXPECT_EQ(registry::KernelsOf("registry_probe")[0]->file, "first.cc");
  EXPECT_NO_THROW(registry::Validate());

  OpInfo again = registry::GetOp("relu");
  again.file = "mine.cc";
  registry::Add(again);
  EXPECT_TRUE(Throws([] { registry::Validate(); }, "relu is registered in both"));
}

TEST(Registry, RefusesUnknownSlotsAndOperators) {
  const auto validate = [] { registry::Validate(); };
  IdleKernel("relu", "typo").BindInput("Input", {Idle::kPlace}).Finalize();
  EXPECT_TRUE(Throws(validate, "mine.cc: unknown input slot \"Input\"; the choices are: X"));
  IdleKernel("relu", "typo").BindOutput("X", {Idle::kPlace}).Finalize();
  EXPECT_TRUE(Throws(validate, "unknown output slot \"X\""));
  IdleKernel("rellu", "typo").Finalize();
  EXPECT_TRUE(Throws(validate, "there is no operator rellu"));
}

TEST(GraphBuilder, RefusesNodesThatDoNotFitTheirOperator) {
  const auto refuses = [](const Graph& graph, std::string_view text) {
    return Throws([&] { graph.Validate(); }, text);
  };
  EXPECT_TRUE(refuses(OneNode("conv"), "conv \"only\": input W is missing"));
  EXPECT_TRUE(refuses(OneNode("relu", {Iota({1})}), "has 2 inputs, but takes at most 1"));
  EXPECT_TRUE(refuses(OneNode("relu", {}, {{"alfa", 1}}), "unknown attribute \"alfa\""));
  EXPECT_TRUE(refuses(OneNode("relu", {}, {{"alpha", "one"}}), "attribute alpha: expected"));
  EXPECT_TRUE(refuses(OneNode("pool", {}, {{"kind", "mean"}}), "max, average, lp"));
}

TEST(GraphBuilder, RefusesCyclesAndValuesThatAreDefinedTwiceOrNever) {
  Graph cyclic = OneNode("relu");
  cyclic.nodes()[0].inputs = cyclic.nodes()[0].outputs;
  EXPECT_TRUE(Throws([&] { cyclic.Validate(); }, "cyclic"));
  Graph twice = OneNode("relu");
  twice.AddNode(twice.nodes()[0]);
  EXPECT_TRUE(Throws([&] { twice.Validate(); }, "\"only:0\" is defined twice"));
  Graph never = OneNode("relu");
  never.AddOutput("z", never.AddValue());
  EXPECT_TRUE(Throws([&] { never.Validate(); }, "nothing produces output \"z\""));
  Graph stray = OneNode("relu");
  stray.Add("relu", {99});
  EXPECT_TRUE(Throws([&] { stray.Validate(); }, "value 99 does not exist"));
}

TEST(GraphBuilder, ListsAllMissingOperatorsAtOnce) {
  Graph graph = OneNode("zeta");
  graph.Add("beta", {0});
  EXPECT_TRUE(Throws([&] { graph.Validate(); }, "beta, zeta"));
  EXPECT_EQ(CodeOf([&] { graph.Validate(); }), ErrorCode::kUnsupported);
}

}  // namespace
}  // namespace lite::test
