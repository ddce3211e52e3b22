// Corners of the shape and indexing operators. tests/python/test_onnx_operators.py has the breadth.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>

#include "tests/support/support.h"

namespace lite::test {
namespace {

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

Tensor ListOf(const Ints& values) { return I64({std::ssize(values)}, values); }

testing::AssertionResult Refuses(const char* op, const std::vector<Tensor>& inputs,
                                 const char* text, const Attributes& attributes = {}) {
  return Throws([&] { RunOp(op, inputs, attributes); }, text);
}

TEST(Reshape, WorksOutTheRestEvenOfAnEmptyBatch) {
  EXPECT_TRUE(Same(RunOp("reshape", {Iota({2, 3, 2}), ListOf({0, -1})}), Iota({2, 6})));
  EXPECT_TRUE(Same(RunOp("reshape", {Iota({0, 3, 2}), ListOf({0, -1})}), Iota({0, 6})));
}

TEST(Reshape, RefusesShapesThatDoNotFit) {
  for (const Ints& shape : {Ints{4}, {-1, 4}, {-1, -1}, {-2, -3}, {6, 0}}) {
    EXPECT_TRUE(Refuses("reshape", {Iota({6}), ListOf(shape)}, "cannot become"));
  }
  EXPECT_TRUE(Refuses("reshape", {Iota({6}), ListOf({kHighest, 2})}, "overflows"));
}

TEST(Squeeze, KeepsALongerAxisOnlyWhenLenient) {
  EXPECT_TRUE(
      Same(RunOp("squeeze", {Iota({1, 2}), ListOf({0, 1})}, {{"lenient", true}}), Iota({2})));
  EXPECT_TRUE(Refuses("squeeze", {Iota({1, 2}), ListOf({1})}, "axis 1 has size 2"));
}

TEST(Axes, MustBeDistinctAndInRange) {
  EXPECT_TRUE(Refuses("unsqueeze", {Iota({2}), ListOf({0, -3})}, "twice"));
  EXPECT_TRUE(Refuses("transpose", {Iota({2, 2})}, "all 2 axes", {{"perm", Ints{0}}}));
  EXPECT_TRUE(Refuses("concat", {Iota({2})}, "axis 1", {{"axis", 1}}));
}

TEST(Slice, ClampsExtremeBoundsAndSteps) {
  const auto slice = [](int64_t start, int64_t end, int64_t step) {
    return RunOp("slice", {Iota({5}), ListOf({start}), ListOf({end}), Absent(), ListOf({step})});
  };
  EXPECT_TRUE(Same(slice(kHighest, kLowest, -2), F32({3}, {4, 2, 0})));
  EXPECT_TRUE(Same(slice(kHighest, kLowest, kLowest), F32({1}, {4})));
  EXPECT_TRUE(Same(slice(kLowest, kHighest, kHighest), F32({1}, {0})));
  EXPECT_TRUE(Throws([&] { slice(0, 1, 0); }, "a step is 0"));
}

TEST(SliceUpdate, ClampsExtremeBoundsAndSteps) {
  const auto update = [](int64_t start, int64_t end, int64_t step) {
    return RunOp("slice_update", {Iota({3}), F32({}, {9}), ListOf({start}), ListOf({end}), Absent(),
                                  ListOf({step})});
  };
  EXPECT_TRUE(Same(update(kHighest, kLowest, -2), F32({3}, {9, 1, 9})));
  EXPECT_TRUE(Same(update(kHighest, kLowest, kLowest), F32({3}, {0, 1, 9})));
  EXPECT_TRUE(Same(update(kLowest, kHighest, kHighest), F32({3}, {9, 1, 2})));
  EXPECT_TRUE(Same(update(2, 1, 1), Iota({3})));
  EXPECT_TRUE(Throws([&] { update(0, 1, 0); }, "a step is 0"));
}

TEST(SliceUpdate, FitsTheValueToTheSliceWithoutItsDroppedAxes) {
  const std::vector<Tensor> column = {Iota({2, 2}), F32({2}, {7, 8}), ListOf({1}), ListOf({2}),
                                      ListOf({1})};
  EXPECT_TRUE(
      Same(RunOp("slice_update", column, {{"dropped_axes", Ints{1}}}), F32({2, 2}, {0, 7, 2, 8})));
  EXPECT_TRUE(Refuses("slice_update", column, "does not broadcast to the slice of shape [2,1]"));
}

TEST(Inverse, SwapsRowsAndRefusesASingularMatrix) {
  EXPECT_TRUE(Near(RunOp("inverse", {Iota({2, 2})}), F32({2, 2}, {-1.5F, 0.5F, 1, 0})));
  EXPECT_TRUE(
      Refuses("inverse", {F32({2, 2, 2}, {1, 0, 0, 1, 1, 2, 2, 4})}, "matrix 1 is singular"));
}

TEST(Tile, RepeatsEveryAxisOfTheHighestRank) {
  const Tensor tiled = RunOp("tile", {Iota(DDim::Filled(8, 2)), ListOf(Ints(8, 2))});
  ASSERT_EQ(tiled.dims(), DDim::Filled(8, 4));
  EXPECT_EQ(tiled.RealAt(Dot({3, 2, 0, 1, 2, 2, 3, 0}, tiled.strides())), 0b10010010);
}

TEST(Pad, CropsBeforeItRepeats) {
  EXPECT_TRUE(Same(RunOp("pad", {Iota({4}), ListOf({-1, 4})}, {{"mode", "wrap"}}),
                   F32({7}, {1, 2, 3, 1, 2, 3, 1})));
  EXPECT_TRUE(Same(RunOp("pad", {Iota({2}), ListOf({-3, 3}), I64({}, {7})}), F32({2}, {7, 7})));
  EXPECT_TRUE(Refuses("pad", {Iota({0}), ListOf({1, 0})}, "no elements", {{"mode", "edge"}}));
  EXPECT_TRUE(Refuses("pad", {Iota({1}), ListOf({kHighest, 1})}, "out of range"));
}

TEST(Concat, JoinsTheSequencesOfBatches) {
  EXPECT_TRUE(
      Same(RunOp("concat", {WithLod(Iota({3}), {{0, 1, 3}}), WithLod(Iota({2}, 3), {{0, 2}})}),
           WithLod(Iota({5}), {{0, 1, 3, 5}})));
}

TEST(Split, GivesTheRestToOnePart) {
  EXPECT_TRUE(Same(RunMulti("split", {Iota({5})}, 2)[1], Iota({2}, 3)));
  EXPECT_TRUE(Same(RunMulti("split", {Iota({5}), ListOf({1, -1, 1})}, 3)[1], Iota({3}, 1)));
  EXPECT_TRUE(Throws([] { RunMulti("split", {Iota({5}), ListOf({1, 1})}, 2); }, "add up to 5"));
}

TEST(Indices, AreCheckedAgainstTheirAxis) {
  for (const int64_t index : {int64_t{3}, int64_t{-4}, kLowest}) {
    for (const char* op : {"gather", "gather_elements", "gather_nd"}) {
      EXPECT_TRUE(Refuses(op, {Iota({3}), ListOf({index})}, "out of range"));
    }
    EXPECT_TRUE(
        Refuses("scatter_elements", {Iota({3}), ListOf({index}), Iota({1})}, "out of range"));
    EXPECT_TRUE(
        Refuses("cache_update", {Iota({1, 3, 1}), Iota({1, 1, 1}), ListOf({index})}, "do not fit"));
    EXPECT_TRUE(Refuses("reverse_sequence", {Iota({2, 1}), ListOf({index})}, "not within"));
  }
}

TEST(Range, SpansAllOfInt64) {
  EXPECT_TRUE(Same(RunOp("range", {I64({}, {kLowest}), I64({}, {kHighest}), I64({}, {kHighest})}),
                   ListOf({kLowest, -1, kHighest - 1})));
  EXPECT_TRUE(
      Refuses("range", {F32({}, {0}), F32({}, {INFINITY}), F32({}, {1})}, "more than 2^48"));
  EXPECT_TRUE(Refuses("range", {F32({}, {0}), F32({}, {NAN}), F32({}, {1})}, "no length"));
}

TEST(Unique, TakesNanAsOneValue) {
  EXPECT_TRUE(Same(RunOp("unique", {F32({5}, {NAN, 2, NAN, 1, 2})}), F32({3}, {1, 2, NAN})));
}

TEST(List, RefusesATensorThatIsNoList) {
  for (const Ints& words : {Ints{1}, {99, 0}, {1, -1}, {1, 1, 1000}}) {
    EXPECT_TRUE(Refuses("list_length", {ListOf(words)}, "not a list"));
  }
}

}  // namespace
}  // namespace lite::test
