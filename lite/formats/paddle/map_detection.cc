// The operators that choose among a detector's boxes, and that pool features within them. The boxes
// of a batch are rows, which a tensor of counts (RoisNum) or else a LoD divides among the images.

#include <algorithm>
#include <cmath>
#include <vector>

#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/term.h"

namespace lite::paddle {
namespace {

// Since 2.4, the operators that give counts of boxes no longer give a LoD as well.
bool StillGivesLod(const Op& op) { return !op.WrittenSince(2, 4); }

void ReturnDetections(Op& op, const char* name, const std::vector<ValueId>& inputs,
                      std::string_view counts, Attributes attributes) {
  attributes.Set("background_label", op.Int("background_label", 0));
  attributes.Set("score_threshold", op.Real("score_threshold", 0));
  attributes.Set("nms_top_k", op.Int("nms_top_k", -1));
  attributes.Set("keep_top_k", op.Int("keep_top_k", -1));
  attributes.Set("normalized", op.Flag("normalized", true));
  const std::vector<ValueId> out = op.AddMulti(name, inputs, 3, attributes);
  op.Return(out[0]);
  op.Output("Index", {out[1]});
  op.Output(counts, {out[2]});
}

// For each box, the number of its image.
Term ImagesOfBoxes(Op& op, ValueId boxes, ValueId counts) {
  return {op, op.Add("sequence_ids", {boxes, counts}), PRECISION(kInt64)};
}

Term CountOfImages(Op& op, ValueId boxes, ValueId counts) {
  const bool counted = counts != kNoValue;
  return {op, op.Add(counted ? "size" : "sequence_count", {counted ? counts : boxes}),
          PRECISION(kInt64)};
}

// Boxes with a LoD, and how many each image has.
struct BoxesByImage {
  BoxesByImage(Op& op, Term rows, Term images, Term image_count) {
    const Term bounds = (image_count + 1.0).Range().Unsqueeze(1);
    const Term offsets = images.Apply("less", bounds).Cast(PRECISION(kInt64)).Sum(1);
    boxes = op.Add("lod_reset", {rows, kNoValue, offsets});
    counts = (offsets.Slice(0, 1, kToTheEnd) - offsets.Slice(0, 0, -1)).Cast(PRECISION(kInt32));
  }

  ValueId boxes;
  ValueId counts;
};

// The positions of the first `count` values of a vector, in a stable order.
Term PositionsInOrder(Op& op, Term values, Term count, bool descending) {
  return count.Like(op.AddMulti("top_k", {values, count}, 2, {{"largest", descending}})[1]);
}

}  // namespace

REGISTER_PADDLE_OP(multiclass_nms, "multiclass_nms multiclass_nms2 multiclass_nms3",
                   "BBoxes Scores RoisNum > Out Index NmsRoisNum") {
  ReturnDetections(op, "multiclass_nms",
                   {op.Input("BBoxes"), op.Input("Scores"), op.OptionalInput("RoisNum")},
                   "NmsRoisNum",
                   {{"nms_threshold", op.Real("nms_threshold", 0.3)},
                    {"nms_eta", op.Real("nms_eta", 1)},
                    {"marks_none", op.OutputCount("Index") == 0},
                    {"with_lod", op.type() != "multiclass_nms3" || StillGivesLod(op)}});
}

REGISTER_PADDLE_OP(matrix_nms, "matrix_nms", "BBoxes Scores > Out Index RoisNum") {
  ReturnDetections(op, "matrix_nms", {op.Input("BBoxes"), op.Input("Scores")}, "RoisNum",
                   {{"post_threshold", op.Real("post_threshold", 0)},
                    {"use_gaussian", op.Flag("use_gaussian")},
                    {"gaussian_sigma", op.Real("gaussian_sigma", 2)},
                    {"with_lod", StillGivesLod(op)}});
}

// The boxes come sorted, so their positions serve as scores.
REGISTER_PADDLE_OP(nms, "nms", "Boxes > KeepBoxesIdxs") {
  const Term boxes = Term::Input(op, "Boxes").Cast(PRECISION(kFloat));
  const Term count = boxes.Size(0);
  const Term scores = count.Range().Cast(PRECISION(kFloat)).Apply("neg").Reshape({1, 1, -1});
  const ValueId threshold = op.Scalar(op.Real("iou_threshold threshold", 1));
  const Term kept =
      count.Like(op.Add("non_max_suppression", {boxes.Unsqueeze(0), scores, count, threshold}));
  op.Return(kept.Slice(1, 2, 3).Reshape({-1}));
}

REGISTER_PADDLE_OP(yolo_box, "yolo_box", "X ImgSize > Boxes Scores") {
  const std::vector<ValueId> out =
      op.AddMulti("yolo_box", {op.Input("X"), op.Input("ImgSize")}, 2,
                  {{"anchors", op.IntList("anchors")},
                   {"classes", op.Int("class_num", 0)},
                   {"conf_thresh", op.Real("conf_thresh", 0.01)},
                   {"downsample_ratio", op.Int("downsample_ratio", 32)},
                   {"clip", op.Flag("clip_bbox", true)},
                   {"scale_x_y", op.Real("scale_x_y", 1)},
                   {"iou_aware", op.Flag("iou_aware")},
                   {"iou_aware_factor", op.Real("iou_aware_factor", 0.5)}});
  op.Return(out[0]);
  op.Output("Scores", {out[1]});
}

// ImInfo holds each image's height, width and scale. Boxes are clipped to the size before scaling.
REGISTER_PADDLE_OP(box_clip, "box_clip", "Input ImInfo > Output") {
  const Term boxes = Term::Input(op, "Input");
  const Term info = Term::Input(op, "ImInfo");
  const Term sizes = info.Gather(Term::Integers(op, {1, 0, 1, 0}), 1) / info.Slice(1, 2, 3);
  Term limits = ((sizes + 0.5).Apply("floor") - 1.0).Gather(ImagesOfBoxes(op, boxes, kNoValue));
  for (int rank = 2; rank < op.DeclaredRank("Input"); ++rank) limits = limits.Unsqueeze(1);
  op.Return(boxes.Apply("min", limits).Apply("max", 0.0));
}

// The first version has ImInfo, with a scale, where the second has ImShape.
REGISTER_PADDLE_OP(generate_proposals, "generate_proposals generate_proposals_v2",
                   "Scores BboxDeltas ImShape Anchors Variances > RpnRois RpnRoiProbs RpnRoisNum") {
  const bool first_version = op.Has("ImInfo");
  const ValueId given = op.Input("ImInfo ImShape");
  const std::vector<ValueId> out = op.AddMulti(
      "generate_proposals",
      {op.Input("Scores"), op.Input("BboxDeltas"), first_version ? given : op.Slice(given, 1, 0, 2),
       op.Input("Anchors"), op.Input("Variances")},
      3,
      {{"pre_nms_top_n", op.Int("pre_nms_topN pre_nms_top_n", 0)},
       {"post_nms_top_n", op.Int("post_nms_topN post_nms_top_n", 0)},
       {"nms_threshold", op.Real("nms_thresh", 0.5)},
       {"nms_eta", op.Real("eta", 1)},
       {"min_size", op.Real("min_size", 0.1)},
       {"normalized", !op.Flag("pixel_offset", true)},
       {"with_lod", first_version || StillGivesLod(op)}});
  op.Return(out[0]);
  op.Output("RpnRoiProbs", {out[1]});
  op.Output("RpnRoisNum", {out[2]});
}

// A box of side refer_scale goes to refer_level of the pyramid, and one twice as large to the next.
REGISTER_PADDLE_OP(distribute_fpn_proposals, "distribute_fpn_proposals",
                   "FpnRois RoisNum > MultiFpnRois MultiLevelRoIsNum RestoreIndex") {
  const auto first = static_cast<double>(op.Int("min_level", 0));
  const auto levels = static_cast<double>(op.OutputCount("MultiFpnRois"));
  LITE_ENSURE(levels > 0 && first + levels - 1 == op.Real("max_level", 0),
              "there must be one output for each level from min_level to max_level");
  const Term boxes = Term::Input(op, "FpnRois");
  const Term spans = boxes.Slice(1, 2, 4) - boxes.Slice(1, 0, 2);
  const double edge = op.Flag("pixel_offset", true) ? 1 : 0;
  const Term sides = spans.Apply("less", 0.0).Select(spans.Vector({0}), spans + edge);
  const Term side = (sides.Slice(1, 0, 1) * sides.Slice(1, 1, 2)).Apply("sqrt");
  const double reference = op.Real("refer_level", 0);
  std::vector<double> bounds(op.OutputCount("MultiFpnRois") - 1);
  for (size_t i = 0; i < bounds.size(); ++i) {
    bounds[i] = std::pow(2.0, first + static_cast<double>(i + 1) - reference);
  }
  const Term scale = side / op.Real("refer_scale", 1) + 1e-6;
  const Term level =
      scale.Apply("greater_equal", scale.Vector(bounds)).Cast(PRECISION(kInt64)).Sum(1);

  const ValueId counts = op.OptionalInput("RoisNum");
  const Term images = ImagesOfBoxes(op, boxes, counts);
  const Term image_count = CountOfImages(op, boxes, counts);
  std::vector<ValueId> level_rows, level_boxes, level_counts;
  for (size_t i = 0; i <= bounds.size(); ++i) {
    const Term rows = level.Apply("equal", static_cast<double>(i)).NonZero();
    const BoxesByImage part(op, boxes.Gather(rows), images.Gather(rows), image_count);
    level_rows.push_back(rows);
    level_boxes.push_back(part.boxes);
    level_counts.push_back(part.counts);
  }
  op.Output("MultiFpnRois", level_boxes);
  if (counts != kNoValue) op.Output("MultiLevelRoIsNum", level_counts);
  const Term order = level.Like(op.Add("concat", level_rows));
  const Term restore = PositionsInOrder(op, order, boxes.Size(0), false);
  op.Output("RestoreIndex", {restore.Cast(PRECISION(kInt32)).Unsqueeze(1)});
}

// The best boxes of all levels and of the whole batch, by image.
REGISTER_PADDLE_OP(collect_fpn_proposals, "collect_fpn_proposals",
                   "MultiLevelRois MultiLevelScores MultiLevelRoIsNum > FpnRois RoisNum") {
  const std::vector<ValueId> levels = op.Inputs("MultiLevelRois");
  std::vector<ValueId> counts(levels.size(), kNoValue);
  if (op.Has("MultiLevelRoIsNum")) counts = op.Inputs("MultiLevelRoIsNum");
  LITE_ENSURE(counts.size() == levels.size(), "each level needs its own MultiLevelRoIsNum");
  std::vector<ValueId> level_images(levels.size());
  for (size_t i = 0; i < levels.size(); ++i)
    level_images[i] = ImagesOfBoxes(op, levels[i], counts[i]);
  const Term boxes(op, op.Add("concat", levels), PRECISION(kFloat));
  const Term images(op, op.Add("concat", level_images), PRECISION(kInt64));
  const Term scores = boxes.Like(op.Add("concat", op.Inputs("MultiLevelScores"))).Reshape({-1});
  const Term count = boxes.Size(0).Apply("min", op.Real("post_nms_topN post_nms_topn", 0));
  const Term best = PositionsInOrder(op, scores, count, true);
  const Term rows = best.Gather(PositionsInOrder(op, images.Gather(best), count, false));
  const BoxesByImage out(op, boxes.Gather(rows), images.Gather(rows),
                         CountOfImages(op, levels[0], counts[0]));
  op.Return(out.boxes);
  op.Output("RoisNum", {out.counts});
}

REGISTER_PADDLE_OP(roi_align, "roi_align", "X ROIs RoisNum > Out") {
  const ValueId boxes = op.Input("ROIs");
  op.Emit("roi_align",
          {op.Input("X"), boxes, ImagesOfBoxes(op, boxes, op.OptionalInput("RoisNum"))},
          {{"output_height", op.Int("pooled_height", 1)},
           {"output_width", op.Int("pooled_width", 1)},
           {"sampling_ratio", std::max<int64_t>(op.Int("sampling_ratio", -1), 0)},
           {"spatial_scale", op.Real("spatial_scale", 1)},
           {"half_pixel", op.Flag("aligned")}});
}

REGISTER_PADDLE_OP(roi_pool, "roi_pool", "X ROIs RoisNum > Out Argmax") {
  const Term boxes = Term::Input(op, "ROIs");
  const Term images = ImagesOfBoxes(op, boxes, op.OptionalInput("RoisNum"));
  op.Emit("roi_pool",
          {op.Input("X"), images.Cast(op.DeclaredPrecision("ROIs")).Unsqueeze(1).Concat(boxes, 1)},
          {{"pooled_shape", Ints{op.Int("pooled_height", 1), op.Int("pooled_width", 1)}},
           {"spatial_scale", op.Real("spatial_scale", 1)}});
}

REGISTER_PADDLE_OP(deformable_conv, "deformable_conv deformable_conv_v1",
                   "Input Offset Filter Mask > Output") {
  op.Ignore("im2col_step");
  op.Emit("deform_conv",
          {op.Input("Input"), op.Input("Filter"), op.Input("Offset"), kNoValue,
           op.OptionalInput("Mask")},
          {{"strides", op.IntList("strides")},
           {"pads", op.IntList("paddings")},
           {"dilations", op.IntList("dilations")},
           {"group", op.Int("groups", 1)},
           {"offset_group", op.Int("deformable_groups", 1)}});
}

}  // namespace lite::paddle
