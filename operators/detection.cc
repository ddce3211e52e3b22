#include "operators/detection.h"

#include <string_view>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

constexpr std::string_view kRoiAlignModes[] = {"avg", "max"};

DDim PooledBoxDims(const Tensor* x, const Tensor* boxes, int64_t numbers, const DDim& pooled) {
  ExpectRank(x, "X", 4);
  ExpectRank(boxes, "Boxes", 2);
  ExpectDims(boxes, "Boxes", {boxes->dims()[0], numbers});
  LITE_ENSURE(x->dims().count(2) > 0, "X has no pixels");
  LITE_ENSURE(pooled.rank() == 2 && pooled[0] > 0 && pooled[1] > 0, "the pooled size ", pooled,
              " must be two positive numbers");
  return {boxes->dims()[0], x->dims()[1], pooled[0], pooled[1]};
}

}  // namespace

void RoiAlignParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Boxes", Boxes);
  f.Input("Images", Images).OwnType();
  f.Output("Out", Out);
  f.Attr("mode", mode, kRoiAlignModes);
  f.Attr("output_height", output_height);
  f.Attr("output_width", output_width);
  f.Attr("sampling_ratio", sampling_ratio);
  f.Attr("spatial_scale", spatial_scale);
  f.Attr("half_pixel", half_pixel);
}

void RoiAlignParam::InferShape() {
  Out->Resize(PooledBoxDims(X, Boxes, 4, {output_height, output_width}));
  ExpectCount(Images, "Images", Boxes->dims()[0]);
  ExpectIntegers(Images, "Images");
  LITE_SUPPORTS(sampling_ratio <= 64, "sampling_ratio ", sampling_ratio, " is above 64");
}

void RoiPoolParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Boxes", Boxes);
  f.Output("Out", Out);
  f.Attr("pooled_shape", pooled_shape);
  f.Attr("spatial_scale", spatial_scale);
}

void RoiPoolParam::InferShape() { Out->Resize(PooledBoxDims(X, Boxes, 5, pooled_shape)); }

void NonMaxSuppressionParam::Describe(Fields& f) {
  f.Input("Boxes", Boxes);
  f.Input("Scores", Scores);
  f.Input("MaxPerClass", MaxPerClass).Optional().OwnType();
  f.Input("IouThreshold", IouThreshold).Optional().OwnType();
  f.Input("ScoreThreshold", ScoreThreshold).Optional().OwnType();
  f.Output("Out", Out).OwnType();
  f.Attr("center_point_box", center_point_box);
}

void NonMaxSuppressionParam::InferShape() {
  ExpectRank(Scores, "Scores", 3);
  ExpectDims(Boxes, "Boxes", {Scores->dims()[0], Scores->dims()[2], 4});
  ExpectCount(MaxPerClass, "MaxPerClass", 1);
  ExpectCount(IouThreshold, "IouThreshold", 1);
  ExpectCount(ScoreThreshold, "ScoreThreshold", 1);
  Out->set_precision(PRECISION(kInt64));
}

REGISTER_LITE_OP(roi_align, RoiAlignParam)
    .Doc("Pools bilinear samples of boxes to a fixed size.")
    .Discontinuous(1)
    .Finalize();
REGISTER_LITE_OP(roi_pool, RoiPoolParam)
    .Doc("Max-pools the pixels of boxes to a fixed size.")
    .Discontinuous(1)
    .Finalize();
REGISTER_LITE_OP(non_max_suppression, NonMaxSuppressionParam)
    .Doc("Picks the best boxes of each class that do not overlap a better one.")
    .DataDependent()
    .Discontinuous()
    .Finalize();

}  // namespace lite::operators
