// RunOp runs each case on every target of this machine.

#include <gtest/gtest.h>

#include <cmath>

#include "lite/api/predictor.h"
#include "tests/support/support.h"

namespace lite::test {
namespace {

using Levels = std::vector<LoD::Level>;

Tensor Column(const std::vector<float>& values, const Levels& lod = {}) {
  return WithLod(F32({std::ssize(values), 1}, values), lod);
}

// A tensor that is there for its LoD.
Tensor Shaped(const Levels& lod) {
  return WithLod(Iota({static_cast<int64_t>(lod.back().back()), 1}), lod);
}

Tensor Expand(const Tensor& x, const Levels& y, int level = -1) {
  return RunOp("sequence_expand", {x, Shaped(y)}, {{"ref_level", level}});
}

TEST(SequenceExpand, RepeatsWholeSequencesByAnOuterLevel) {
  EXPECT_TRUE(Same(Expand(Column({1, 2, 3, 4}, {{0, 2, 4}}), {{0, 2, 4}, {0, 3, 6, 7, 8}}, 0),
                   Column({1, 2, 1, 2, 3, 4, 3, 4}, {{0, 2, 4, 6, 8}})));
  EXPECT_TRUE(Same(Expand(Column({1, 2, 3, 4}, {{0, 1, 4}}), {{0, 2, 4}, {0, 3, 6, 6, 8}}, 0),
                   Column({1, 1, 2, 3, 4, 2, 3, 4}, {{0, 1, 2, 5, 8}})));
}

TEST(SequenceExpand, TakesEachRowAsASequenceWithoutLod) {
  EXPECT_TRUE(Same(Expand(Column({1, 2, 3}), {{0, 2, 2, 5}}), Column({1, 1, 3, 3, 3})));
}

TEST(SequenceExpand, DropsSequenceRepeatedZeroTimes) {
  EXPECT_TRUE(Same(Expand(Column({1, 2, 3, 4}, {{0, 1, 2, 4}}), {{0, 2, 2, 3}}),
                   Column({1, 1, 3, 4}, {{0, 1, 2, 4}})));
}

TEST(SequenceExpand, CopiesWhenTheLevelHasOneEntry) {
  EXPECT_TRUE(Same(Expand(Column({1, 2, 3}), {{0}}), Column({1, 2, 3})));
  EXPECT_TRUE(Same(Expand(Column({1, 2}, {{0, 2}}), {{0}}), Column({1, 2}, {{0, 2}})));
}

TEST(SequenceExpand, HandlesEmptySequencesAndTensors) {
  EXPECT_TRUE(Same(Expand(Column({}, {{0, 0}}), {{0, 2}}), Column({}, {{0, 0, 0}})));
  EXPECT_TRUE(Same(Expand(Column({7}, {{0, 0, 1}}), {{0, 2, 3}}), Column({7}, {{0, 0, 0, 1}})));
  EXPECT_TRUE(Same(Expand(Column({1, 2}), {{0, 0, 0}}), Column({})));
}

TEST(SequenceExpand, MovesEveryElementType) {
  for (const PrecisionType type : {PRECISION(kBool), PRECISION(kFP16), PRECISION(kInt64)}) {
    EXPECT_TRUE(Same(Expand(Typed(type, {2}, {1, 0}), {{0, 1, 3}}), Typed(type, {3}, {1, 0, 0})));
  }
}

TEST(SequenceExpand, RefusesWhatDoesNotFit) {
  const Tensor x = Column({1, 2, 3});
  EXPECT_TRUE(Throws([&] { Expand(x, {{0, 1, 2, 3, 4}}); }, "has 4 sequences, but X has 3 rows"));
  EXPECT_TRUE(Throws([&] { Expand(x, {{0, 1, 2}}); }, "level 0 has 2 sequences"));
  EXPECT_TRUE(Throws([&] { Expand(x, {{0, 1, 2, 3}}, 1); }, "ref_level is 1"));
  EXPECT_TRUE(Throws([&] { Expand(x, {{0, 1, 2, 3}}, -2); }, "ref_level is -2"));
  EXPECT_TRUE(Throws([&] { RunOp("sequence_expand", {x, x}); }, "Y has no LoD"));
  EXPECT_TRUE(Throws([] { Expand(Column({1}, {{0, 1}, {0, 1}}), {{0, 1}}); }, "one at most"));
}

TEST(SequenceExpand, FollowsAndChecksTheLodOnEveryRunWithoutReadingY) {
  Graph graph;
  const ValueId x = graph.AddInput("x");
  graph.AddOutput("out", graph.Add("sequence_expand", {x, graph.AddInput("y")}));
  Config config;
  config.set_graph(graph);
  const auto predictor = CreatePredictor(config);
  predictor->GetInput(0)->CopyFrom(Column({1, 2}));
  Tensor* y = predictor->GetInput(1);
  y->CopyFrom(Tensor(PRECISION(kInt64), {3, 0}));  // It has no values to read.
  const auto run = [&](const LoD::Level& offsets) {
    y->set_lod(LoD::FromOffsets({offsets}));
    predictor->Run();
    return predictor->GetOutput(0)->Clone();
  };
  EXPECT_TRUE(Same(run({0, 1, 3}), Column({1, 2, 2})));
  EXPECT_TRUE(Same(run({0, 2, 3}), Column({1, 1, 2})));
  for (int again = 0; again < 2; ++again) {
    EXPECT_TRUE(Throws([&] { run({0, 4, 3}); }, "level 0 falls from 4 to 3 at position 2"));
  }
  for (int again = 0; again < 2; ++again) {
    EXPECT_TRUE(Throws([&] { run({0, 3}); }, "has 1 sequences, but X has 2"));
  }
  EXPECT_TRUE(Same(run({0, 3, 3}), Column({1, 1, 1})));
}

TEST(SequenceExpandAs, TakesTheLodOfY) {
  EXPECT_TRUE(Same(RunOp("sequence_expand_as", {Column({1, 2, 3}), Shaped({{0, 2, 2, 5}})}),
                   Column({1, 1, 3, 3, 3}, {{0, 2, 2, 5}})));
}

TEST(SequencePool, PadsEmptySequencesAndKeepsTheOuterLevel) {
  const Tensor x = Column({3, 1, 8, 4, 5}, {{0, 1, 3}, {0, 4, 4, 5}});
  for (const auto& [kind, value] : {std::pair{"SUM", 16.0F},
                                    {"AVERAGE", 4.0F},
                                    {"SQRT", 8.0F},
                                    {"MAX", 8.0F},
                                    {"MIN", 1.0F},
                                    {"FIRST", 3.0F},
                                    {"LAST", 4.0F}}) {
    EXPECT_TRUE(Near(RunOp("sequence_pool", {x}, {{"pooltype", kind}, {"pad_value", -1}}),
                     Column({value, -1, 5}, {{0, 1, 3}})))
        << kind;
  }
}

TEST(SequenceSoftmax, NormalisesWithinEachSequence) {
  EXPECT_TRUE(Near(RunOp("sequence_softmax", {Column({0, std::log(3.0F), 900}, {{0, 2, 2, 3}})}),
                   Column({0.25, 0.75, 1}, {{0, 2, 2, 3}})));
}

TEST(SequenceConv, SeesZerosOutsideTheSequence) {
  EXPECT_TRUE(Near(RunOp("sequence_conv", {Column({1, 2, 3}, {{0, 2, 2, 3}}), Column({100, 10, 1})},
                         {{"context_length", 3}, {"context_start", -1}}),
                   Column({12, 120, 30}, {{0, 2, 2, 3}})));
}

TEST(SequencePad, IsUndoneByUnpad) {
  const Tensor x = Column({1, 2, 3}, {{0, 2, 2, 3}});
  const std::vector<Tensor> padded = RunMulti("sequence_pad", {x, F32({1}, {9})}, 2);
  EXPECT_TRUE(Same(padded[0], F32({3, 2, 1}, {1, 2, 9, 9, 3, 9})));
  EXPECT_TRUE(Same(padded[1], I64({3}, {2, 0, 1})));
  EXPECT_TRUE(Same(RunOp("sequence_unpad", padded), x));
  EXPECT_TRUE(Throws([&] { RunOp("sequence_pad", {x, F32({1}, {9})}, {{"padded_length", 1}}); },
                     "longest sequence has 2"));
  EXPECT_TRUE(Throws([&] { RunOp("sequence_unpad", {padded[0], I64({3}, {2, 3, 1})}); },
                     "Length is 3 at position 1"));
}

TEST(SequenceRegrouping, ConcatenatesReversesAndReshapesWithinSequences) {
  const Tensor x = Column({1, 2, 3, 4}, {{0, 2, 2, 4}});
  EXPECT_TRUE(Same(RunOp("sequence_concat", {x, Column({7, 8}, {{0, 1, 2, 2}})}),
                   Column({1, 2, 7, 8, 3, 4}, {{0, 3, 4, 6}})));
  EXPECT_TRUE(Throws([&] { RunOp("sequence_concat", {x, Shaped({{0, 1}})}); }, "input 1 has 1"));
  EXPECT_TRUE(Same(RunOp("sequence_reverse", {x}), Column({2, 1, 4, 3}, {{0, 2, 2, 4}})));
  EXPECT_TRUE(Same(RunOp("sequence_reshape", {x}, {{"new_dim", 2}}),
                   WithLod(Iota({2, 2}, 1), {{0, 1, 1, 2}})));
  EXPECT_TRUE(Throws([&] { RunOp("sequence_reshape", {x}, {{"new_dim", 4}}); }, "sequence 0"));
}

TEST(SequenceMask, IsAsWideAsTheLongestByDefault) {
  EXPECT_TRUE(Same(RunOp("sequence_mask", {I64({3}, {2, 0, 1})}), I64({3, 2}, {1, 1, 0, 0, 1, 0})));
}

TEST(LodReset, PrefersTheLodOfYThenOffsetsThenTheAttribute) {
  const Tensor x = Column({1, 2}, {{0, 2}});
  const Tensor offsets = I64({3}, {0, 0, 2});
  const Attributes target = {{"target_lod", Ints{0, 2, 2}}};
  EXPECT_TRUE(Same(RunOp("lod_reset", {x, Shaped({{0, 1, 2}}), offsets}, target),
                   Column({1, 2}, {{0, 1, 2}})));
  EXPECT_TRUE(Same(RunOp("lod_reset", {x, offsets, offsets}, target), Column({1, 2}, {{0, 0, 2}})));
  EXPECT_TRUE(Same(RunOp("lod_reset", {x}, target), Column({1, 2}, {{0, 2, 2}})));
  EXPECT_TRUE(
      Throws([&] { RunOp("lod_reset", {x}, {{"target_lod", Ints{0, 3}}}); }, "ends with 3"));
}

TEST(LookupTable, GivesZerosForPaddingAndRefusesIdsOutsideTheTable) {
  const Tensor table = Iota({3, 2}, 1);
  EXPECT_TRUE(Same(RunOp("lookup_table", {table, WithLod(I64({2, 1}, {2, 1}), {{0, 2}})},
                         {{"padding_idx", 1}, {"column_ids", true}}),
                   WithLod(F32({2, 2}, {5, 6, 0, 0}), {{0, 2}})));
  EXPECT_TRUE(
      Throws([&] { RunOp("lookup_table", {table, I64({2}, {0, 3})}); }, "id 3 at position 1"));
  EXPECT_TRUE(Throws([&] { RunOp("lookup_table", {table, I64({1}, {-1})}); }, "id -1"));
}

// With no activations the cells are polynomials, which can be worked by hand.
TEST(Gru, StepsEachSequenceFromItsOwnState) {
  const Tensor x = WithLod(F32({3, 3}, {0.5, 1, 2, 0.5, 2, 0, 0.25, 0, 8}), {{0, 2, 2, 3}});
  const std::vector<Tensor> inputs = {x, Constant(F32({1, 3}, {0, 1, 2})), Absent(),
                                      Column({0, 9, 4})};
  Attributes attributes = {{"gate_activation", "none"}, {"candidate_activation", "none"}};
  EXPECT_TRUE(Near(RunOp("gru", inputs, attributes), Column({1, 3.5, 13}, {{0, 2, 2, 3}})));
  attributes.Set("is_reverse", true);
  attributes.Set("origin_mode", true);
  EXPECT_TRUE(Near(RunOp("gru", inputs, attributes), Column({1, 0, 31}, {{0, 2, 2, 3}})));
}

TEST(Lstm, PeepsAtTheOldCellAndThenTheNew) {
  const std::vector<Tensor> out = RunMulti(
      "lstm",
      {WithLod(F32({1, 4}, {1, 2, 3, 4}), {{0, 0, 1}}), Constant(F32({1, 4}, {1, 0, 0, 0})),
       F32({1, 7}, {0, 0, 0, 0, 1, 2, 3}), Column({9, 2}), Column({9, 1})},
      2,
      {{"use_peepholes", true},
       {"gate_activation", "none"},
       {"candidate_activation", "none"},
       {"cell_activation", "none"}});
  EXPECT_TRUE(Near(out[1], Column({3 * 3 + 5 * 1}, {{0, 0, 1}})));
  EXPECT_TRUE(Near(out[0], Column({(4 + 3 * 14) * 14}, {{0, 0, 1}})));
}

TEST(CrfDecoding, WeighsStartsMovesAndEnds) {
  const Tensor transition = F32({4, 2}, {0, 2, 3, 0, 0, -9, -9, 0});
  const Tensor emission = WithLod(F32({3, 2}, {1, 0, 0, 5, 0, 0}), {{0, 2, 2, 3}});
  EXPECT_TRUE(Same(RunOp("crf_decoding", {emission, transition}),
                   WithLod(I64({3, 1}, {1, 1, 0}), {{0, 2, 2, 3}})));
}

TEST(CtcAlign, MergesRunsWithinASequenceOnly) {
  EXPECT_TRUE(Same(RunOp("ctc_align", {WithLod(I64({6, 1}, {1, 1, 0, 1, 1, 0}), {{0, 4, 5, 6}})}),
                   WithLod(I64({3, 1}, {1, 1, 1}), {{0, 2, 3, 3}})));
}

}  // namespace
}  // namespace lite::test
