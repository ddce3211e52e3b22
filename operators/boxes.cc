#include "operators/boxes.h"

#include "lite/core/op_registry.h"
#include "operators/checks.h"
#include "operators/ragged.h"

namespace lite::operators {
namespace {

void MakeInt32(Tensor* output) {
  if (output != nullptr) output->set_precision(PRECISION(kInt32));
}

// The sum of Lengths is left to the kernel, which has their values.
void ExpectLengthsOrLod(const Tensor& rows, const char* slot, const Tensor* lengths) {
  ExpectIntegers(lengths, "Lengths");
  if (lengths == nullptr) RequireSequences(rows, slot);
}

}  // namespace

void SequenceIdsParam::Describe(Fields& f) {
  f.Input("X", X).DataUnused();
  f.Input("Lengths", Lengths).Optional().OwnType();
  f.Output("Out", Out).OwnType();
}

void SequenceIdsParam::InferShape() {
  ExpectMinRank(X, "X", 1);
  ExpectLengthsOrLod(*X, "X", Lengths);
  Out->set_precision(PRECISION(kInt64));
  Out->Resize({X->dims()[0]});
}

void DetectionsParam::DescribeDetections(Fields& f) {
  f.Input("Boxes", Boxes);
  f.Input("Scores", Scores);
  f.Output("Out", Out);
  f.Output("Index", Index).Optional().OwnType();
  f.Output("Counts", Counts).Optional().OwnType();
  f.Attr("background_label", background_label);
  f.Attr("score_threshold", score_threshold);
  f.Attr("nms_top_k", nms_top_k);
  f.Attr("keep_top_k", keep_top_k);
  f.Attr("normalized", normalized);
  f.Attr("with_lod", with_lod);
}

void DetectionsParam::InferDetections() const {
  ExpectRank(Boxes, "Boxes", 3);
  const DDim& boxes = Boxes->dims();
  if (Scores->rank() == 2) {
    ExpectDims(Boxes, "Boxes", {Scores->dims()[0], Scores->dims()[1], 4});
  } else {
    ExpectRank(Scores, "Scores", 3);
    ExpectDims(Scores, "Scores", {boxes[0], Scores->dims()[1], boxes[1]});
    // Each image costs time and an offset, even if the tensors are empty.
    constexpr int64_t kMostImages = 1 << 20;
    LITE_SUPPORTS(boxes[0] <= kMostImages, "more than ", kMostImages, " images are not supported");
  }
  LITE_SUPPORTS(boxes[0] <= INT32_MAX && boxes.count(0, 2) <= INT32_MAX, "Boxes ", boxes,
                " holds too many boxes");
  MakeInt32(Index);
  MakeInt32(Counts);
}

void MulticlassNmsParam::Describe(Fields& f) {
  DescribeDetections(f);
  f.Input("Lengths", Lengths).Optional().OwnType();
  f.Attr("nms_threshold", nms_threshold);
  f.Attr("nms_eta", nms_eta);
  f.Attr("marks_none", marks_none);
}

void MulticlassNmsParam::InferShape() const {
  InferDetections();
  const int64_t numbers = Boxes->dims()[2];
  LITE_ENSURE(numbers == 4 || (numbers > 0 && numbers <= 32 && numbers % 8 == 0), "a box has ",
              numbers, " numbers, but needs 4, or 8, 16, 24 or 32 for a polygon");
  if (Scores->rank() == 2) ExpectLengthsOrLod(*Boxes, "Boxes", Lengths);
}

void MatrixNmsParam::Describe(Fields& f) {
  DescribeDetections(f);
  f.Attr("post_threshold", post_threshold);
  f.Attr("use_gaussian", use_gaussian);
  f.Attr("gaussian_sigma", gaussian_sigma);
}

void MatrixNmsParam::InferShape() const {
  ExpectRank(Scores, "Scores", 3);
  InferDetections();
  ExpectDims(Boxes, "Boxes", {Scores->dims()[0], Scores->dims()[2], 4});
}

void GenerateProposalsParam::Describe(Fields& f) {
  f.Input("Scores", Scores);
  f.Input("Deltas", Deltas);
  f.Input("ImageSizes", ImageSizes);
  f.Input("Anchors", Anchors);
  f.Input("Variances", Variances);
  f.Output("Out", Out);
  f.Output("OutScores", OutScores).Optional();
  f.Output("Counts", Counts).Optional().OwnType();
  f.Attr("pre_nms_top_n", pre_nms_top_n);
  f.Attr("post_nms_top_n", post_nms_top_n);
  f.Attr("nms_threshold", nms_threshold);
  f.Attr("nms_eta", nms_eta);
  f.Attr("min_size", min_size);
  f.Attr("normalized", normalized);
  f.Attr("with_lod", with_lod);
}

void GenerateProposalsParam::InferShape() const {
  ExpectRank(Scores, "Scores", 4);
  DDim deltas = Scores->dims();
  deltas[1] = CheckedMul(deltas[1], 4);
  ExpectDims(Deltas, "Deltas", deltas);
  ExpectRank(ImageSizes, "ImageSizes", 2);
  ExpectDims(ImageSizes, "ImageSizes", {deltas[0], ImageSizes->dims()[1] == 3 ? 3 : 2});
  ExpectCount(Anchors, "Anchors", deltas.count(1));
  ExpectCount(Variances, "Variances", deltas.count(1));
  MakeInt32(Counts);
}

void YoloBoxParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("ImageSizes", ImageSizes).OwnType();
  f.Output("Boxes", Boxes);
  f.Output("Scores", Scores);
  f.Attr("anchors", anchors);
  f.Attr("classes", classes);
  f.Attr("conf_thresh", conf_thresh);
  f.Attr("downsample_ratio", downsample_ratio);
  f.Attr("clip", clip);
  f.Attr("scale_x_y", scale_x_y);
  f.Attr("iou_aware", iou_aware);
  f.Attr("iou_aware_factor", iou_aware_factor);
}

void YoloBoxParam::InferShape(Shapes& shapes) const {
  LITE_ENSURE(!anchors.empty() && anchors.size() % 2 == 0,
              "anchors must hold pairs of a width and a height");
  LITE_ENSURE(classes > 0 && downsample_ratio > 0, "classes and downsample_ratio must be positive");
  const SymbolicShape x = shapes.Of(X, 4);
  const int64_t count = std::ssize(anchors) / 2;
  const int64_t channels = CheckedMul(count, int64_t{classes} + (iou_aware ? 6 : 5));
  LITE_ENSURE(x.rank() == 4 && MayEqual(x[1], channels), "X must be an image of ", channels,
              " channels, for ", count, " anchors and ", classes, " classes");
  const SymbolicSize boxes = x.count(2) * count;
  shapes.Set(Boxes, {x[0], boxes, 4});
  shapes.Set(Scores, {x[0], boxes, classes});
  if (!shapes.concrete()) return;
  ExpectDims(ImageSizes, "ImageSizes", {X->dims()[0], 2});
  ExpectIntegers(ImageSizes, "ImageSizes");
}

REGISTER_LITE_OP(sequence_ids, SequenceIdsParam)
    .Doc("For each row, the number of its sequence.")
    .Finalize();
REGISTER_LITE_OP(multiclass_nms, MulticlassNmsParam)
    .Doc("The best boxes of each image that overlap no better one of their class.")
    .DataDependent()
    .Discontinuous()
    .Finalize();
REGISTER_LITE_OP(matrix_nms, MatrixNmsParam)
    .Doc("The best boxes of each image, once overlaps have lowered their scores.")
    .DataDependent()
    .Discontinuous()
    .Finalize();
REGISTER_LITE_OP(generate_proposals, GenerateProposalsParam)
    .Doc("The boxes that a region proposal network puts forward.")
    .DataDependent()
    .Discontinuous()
    .Finalize();
REGISTER_LITE_OP(yolo_box, YoloBoxParam)
    .Doc("The boxes and class scores in a YOLOv3 head.")
    .Discontinuous()
    .Finalize();

}  // namespace lite::operators
