// Cases for the operators of detectors.

#include <cstdint>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

// An input whose rows form sequences, and the lengths of those unless its LoD is to give them.
struct RaggedRows {
  explicit RaggedRows(Case& c) : offsets(c.Sequences(c.Size(1, 4), 9)), by_lod(c.Chance(0.5)) {}

  int64_t rows() const { return static_cast<int64_t>(offsets.back()); }
  LoD lod() const { return by_lod ? LoD{offsets} : LoD(); }
  void GiveLengths(Case& c) const {
    if (by_lod) return c.Absent();
    Ints lengths(offsets.size() - 1);
    for (size_t i = 0; i < lengths.size(); ++i) {
      lengths[i] = static_cast<int64_t>(offsets[i + 1] - offsets[i]);
    }
    c.GivenInts(lengths);
  }

  LoD::Level offsets;
  bool by_lod;
};

}  // namespace

REGISTER_LITE_CASES(sequence_ids, "sequence_ids") {
  const RaggedRows ragged(c);
  c.Input({ragged.rows(), 4}).Lod(ragged.lod());
  ragged.GiveLengths(c);
}

REGISTER_LITE_CASES(detections, "multiclass_nms matrix_nms") {
  const bool matrix = c.op() == "matrix_nms";
  const int64_t classes = c.Size(0, 4);
  if (!matrix && c.Chance(0.3)) {
    const RaggedRows ragged(c);
    c.Input({ragged.rows(), classes, 4}).Lod(ragged.lod());
    c.Input({ragged.rows(), classes});
    ragged.GiveLengths(c);
  } else {
    const int64_t images = c.Size(0, 3), boxes = c.Size(0, 30);
    c.Input({images, boxes, matrix ? 4 : c.Pick({4, 4, 8, 32})}).Holes(c.Chance(0.2));
    c.Input({images, classes, boxes}).Holes(c.Chance(0.2));
  }
  c.Attr("background_label", c.Int(-1, 1));
  c.Attr("score_threshold", c.Real(-1, 2));
  c.Attr("nms_top_k", c.Int(-1, 20));
  c.Attr("keep_top_k", c.Int(-1, 20));
  c.Attr(matrix ? "post_threshold" : "nms_threshold", c.Real(0, 1));
  for (const char* flag : {"normalized", "with_lod", matrix ? "use_gaussian" : "marks_none"}) {
    c.Attr(flag, c.Chance(0.5));
  }
  c.Outputs(c.Int(1, 3));
}

REGISTER_LITE_CASES(generate_proposals, "generate_proposals") {
  DDim dims = {c.Size(1, 3), c.Size(1, 3), c.Size(0, 5), c.Size(1, 5)};
  const int64_t anchors = dims.count(1);
  c.Input(dims).Holes(c.Chance(0.2));
  dims[1] *= 4;
  c.Input(dims).Holes(c.Chance(0.2));
  c.Input({dims[0], c.Int(2, 3)}).Range(1, 40);
  c.Input({anchors, 4}).Range(0, 40);
  c.Input({anchors, 4}).Range(0, 1);
  c.Attr("pre_nms_top_n", c.Int(0, 30));
  c.Attr("post_nms_top_n", c.Int(0, 10));
  c.Attr("nms_threshold", c.Real(0, 1));
  for (const char* flag : {"normalized", "with_lod"}) c.Attr(flag, c.Chance(0.5));
  c.Outputs(c.Int(1, 3));
}

REGISTER_LITE_CASES(yolo_box, "yolo_box") {
  const int64_t anchors = c.Int(1, 3), classes = c.Int(1, 9), images = c.Size(0, 3);
  const bool iou_aware = c.Chance(0.3);
  c.Input({images, anchors * (classes + (iou_aware ? 6 : 5)), c.Size(0, 9), c.Size(1, 9)});
  c.Input({images, 2}).Type(PRECISION(kInt32)).Range(1, 200);
  Ints sizes(anchors * 2);
  for (int64_t& size : sizes) size = c.Int(1, 60);
  c.Attr("anchors", sizes);
  c.Attr("classes", classes);
  c.Attr("iou_aware", iou_aware);
  c.Attr("conf_thresh", c.Real(0, 1));
  c.Attr("clip", c.Chance(0.5));
}

}  // namespace lite::check
