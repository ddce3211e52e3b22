#pragma once

// The operators with which a detector turns its heads' outputs into boxes. A box is x1, y1, x2, y2.
// Unless it is `normalized`, it counts pixels and includes its far edges, so it is x2 - x1 + 1
// wide.

#include <cstdint>

#include "lite/core/attribute.h"
#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// sequence_ids: for each row of X, the number of the sequence that it belongs to, such as the image
// of a box.
struct SequenceIdsParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  const Tensor* Lengths = nullptr;  // Optional: by default those in the last level of X's LoD.
  Tensor* Out = nullptr;            // int64 [rows]
};

// What multiclass_nms and matrix_nms share. Of equal scores, the earlier class and box come first.
struct DetectionsParam {
  void DescribeDetections(Fields& f);
  void InferDetections() const;

  const Tensor* Boxes = nullptr;   // [images, boxes, 4]
  const Tensor* Scores = nullptr;  // [images, classes, boxes]
  Tensor* Out = nullptr;           // A row for each detection: its class, its score and its box.
  Tensor* Index = nullptr;         // Optional int32 [detections, 1]: the box, among all of Boxes.
  Tensor* Counts = nullptr;        // Optional int32 [images]
  int64_t background_label = -1;   // A class that is passed over.
  float score_threshold = 0;       // Only higher scores count.
  int64_t nms_top_k = -1;          // The most boxes to look at in each class; -1 for all.
  int64_t keep_top_k = -1;         // The most detections in each image; -1 for all.
  bool normalized = true;
  bool with_lod = false;  // Out and Index get a sequence for each image.
};

// multiclass_nms: drops each box that overlaps a better one of its class. An image's detections are
// ordered by class, and then by score.
//
// A box may also be a polygon of 4, 8, 12 or 16 points. And each class may have its own boxes: then
// Boxes is [rows, classes, 4] and Scores [rows, classes], Lengths or the LoD of Boxes divides the
// rows among the images, and the detections of a class are ordered by row.
struct MulticlassNmsParam : DetectionsParam {
  void Describe(Fields& f);
  void InferShape() const;

  const Tensor* Lengths = nullptr;  // Optional.
  float nms_threshold = 0.3F;       // The greatest intersection over union that is allowed.
  float nms_eta = 1;                // Each detection multiplies a threshold above 0.5 by this.
  bool marks_none = false;  // If no image has a detection, Out is [[-1]], and counts as one.
};

// matrix_nms: lowers each score by its box's overlap with better ones of its class, as in SOLOv2
// (Wang et al., 2020). An image's detections are ordered by score.
struct MatrixNmsParam : DetectionsParam {
  void Describe(Fields& f);
  void InferShape() const;

  float post_threshold = 0;  // Only lowered scores above it are kept.
  bool use_gaussian = false;
  float gaussian_sigma = 2;
};

// generate_proposals: the last step of a region proposal network. It moves the best anchors by
// their deltas, clips them to the image, and drops those that are small or overlap a better one. An
// image that is left with nothing gets one box and score of zeros.
struct GenerateProposalsParam {
  void Describe(Fields& f);
  void InferShape() const;

  const Tensor* Scores = nullptr;  // [images, anchors, H, W]
  const Tensor* Deltas = nullptr;  // [images, 4 * anchors, H, W]
  // [images, 2]: height and width. A third column is the scale by which min_size is enlarged.
  const Tensor* ImageSizes = nullptr;
  const Tensor* Anchors = nullptr;    // H * W * anchors boxes.
  const Tensor* Variances = nullptr;  // As many factors for the deltas.
  Tensor* Out = nullptr;              // [proposals, 4]
  Tensor* OutScores = nullptr;        // Optional [proposals, 1]
  Tensor* Counts = nullptr;           // Optional int32 [images]
  int64_t pre_nms_top_n = 0;          // For these two, 0 means all.
  int64_t post_nms_top_n = 0;
  float nms_threshold = 0.5F;  // At 0 nothing is suppressed, and post_nms_top_n does not apply.
  float nms_eta = 1;
  float min_size = 1;
  bool normalized = false;
  bool with_lod = false;
};

// yolo_box: the boxes and class scores in a YOLOv3 head. Both are zero where the confidence that
// there is an object is below conf_thresh.
struct YoloBoxParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  // [images, anchors * (5 + classes), H, W]. With iou_aware, a channel for each anchor comes first.
  const Tensor* X = nullptr;
  const Tensor* ImageSizes = nullptr;  // Integers [images, 2]: height and width.
  Tensor* Boxes = nullptr;             // [images, anchors * H * W, 4]
  Tensor* Scores = nullptr;            // [images, anchors * H * W, classes]
  Ints anchors;                        // A width and a height for each.
  int classes = 1;
  float conf_thresh = 0.01F;
  int downsample_ratio = 32;
  bool clip = true;
  float scale_x_y = 1;
  bool iou_aware = false;
  float iou_aware_factor = 0.5F;
};

}  // namespace lite::operators
