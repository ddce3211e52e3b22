// Corners of the detectors' operators. tests/python/test_paddle_sweep.py has the breadth.

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/support.h"

namespace lite::test {
namespace {

Tensor I32(const DDim& dims, const std::vector<double>& values) {
  return Typed(PRECISION(kInt32), dims, values);
}

// In each of two images, the second box covers half of the first, and the third lies apart.
Tensor ThreeBoxes() {
  return F32({2, 3, 4}, {0, 0, 2, 2, 0, 0, 2, 1, 5, 5, 6, 6, 0, 0, 2, 2, 0, 0, 2, 1, 5, 5, 6, 6});
}
Tensor ScoresInSecondImage() { return F32({2, 1, 3}, {0, 0, 0, 0.8F, 0.6F, 0.4F}); }

TEST(MulticlassNms, GivesAnEmptySequenceForAnImageWithoutDetections) {
  const auto out =
      RunMulti("multiclass_nms", {ThreeBoxes(), ScoresInSecondImage()}, 3, {{"with_lod", true}});
  EXPECT_TRUE(
      Same(out[0], WithLod(F32({2, 6}, {0, 0.8F, 0, 0, 2, 2, 0, 0.4F, 5, 5, 6, 6}), {{0, 0, 2}})));
  EXPECT_TRUE(Same(out[1], WithLod(I32({2, 1}, {3, 5}), {{0, 0, 2}})));
  EXPECT_TRUE(Same(out[2], I32({2}, {0, 2})));
}

TEST(MulticlassNms, GivesNoRowsOrAMarkWhenNothingIsFound) {
  const auto run = [](bool marks_none) {
    return RunOp("multiclass_nms", {ThreeBoxes(), ScoresInSecondImage()},
                 {{"score_threshold", 0.9}, {"with_lod", true}, {"marks_none", marks_none}});
  };
  EXPECT_TRUE(Same(run(false), WithLod(F32({0, 6}, {}), {{0, 0, 0}})));
  EXPECT_TRUE(Same(run(true), WithLod(F32({1, 1}, {-1}), {{0, 1}})));
}

TEST(MulticlassNms, MeasuresTheOverlapOfConcavePolygons) {
  // An arrowhead of area 4 lies in a square of 16, whose corners go the other way round.
  const Tensor shapes = F32({1, 2, 8}, {0, 0, 2, 2, 4, 0, 2, 4, 0, 0, 0, 4, 4, 4, 4, 0});
  const auto kept = [&](double threshold) {
    return RunOp("multiclass_nms", {shapes, Iota({1, 1, 2}, 1)}, {{"nms_threshold", threshold}})
        .dims()[0];
  };
  EXPECT_EQ(kept(0.24), 1);
  EXPECT_EQ(kept(0.26), 2);
}

TEST(MulticlassNms, RefusesRowsThatAreNotDividedAmongImages) {
  const auto run = [](const Tensor& lengths) {
    RunOp("multiclass_nms", {Iota({3, 1, 4}), Iota({3, 1}), lengths});
  };
  EXPECT_TRUE(Throws([&] { run(Absent()); }, "LoD"));
  EXPECT_TRUE(Throws([&] { run(I32({2}, {2, 2})); }, "sequence 1 has length 2, but 1 rows"));
  EXPECT_TRUE(Throws([&] { run(I32({2}, {-1, 4})); }, "sequence 0 has length -1"));
  EXPECT_TRUE(Throws([&] { run(I32({1}, {2})); }, "the lengths add up to 2"));
}

TEST(MulticlassNms, RefusesCountlessEmptyImages) {
  const auto run = [] {
    RunOp("multiclass_nms", {F32({1 << 30, 0, 4}, {}), F32({1 << 30, 1, 0}, {})});
  };
  EXPECT_TRUE(Throws(run, "images are not supported"));
}

TEST(MatrixNms, LowersAScoreByTheOverlap) {
  EXPECT_TRUE(Near(RunOp("matrix_nms", {ThreeBoxes(), ScoresInSecondImage()}),
                   F32({3, 6}, {0, 0.8F, 0, 0, 2, 2, 0, 0.4F, 5, 5, 6, 6, 0, 0.3F, 0, 0, 2, 1})));
}

TEST(YoloBox, RefusesAHeadOfOtherChannels) {
  const auto run = [] {
    RunMulti("yolo_box", {Iota({1, 7, 1, 1}), I32({1, 2}, {8, 8})}, 2, {{"anchors", Ints{1, 1}}});
  };
  EXPECT_TRUE(Throws(run, "6 channels, for 1 anchors and 1 classes"));
}

}  // namespace
}  // namespace lite::test
