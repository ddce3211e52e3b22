#include "operators/boxes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernels/host/box_overlap.h"
#include "lite/core/op_registry.h"
#include "operators/ragged.h"

namespace lite::kernels::host {
namespace {

using BoxKernel = KernelLite<TARGET(kHost), PRECISION(kFloat)>;

// Calls visit(sequence, first row, rows) for the sequences that `lengths` gives, or else the LoD.
template <class Visit>
void ForEachSequenceOfRows(const Tensor& x, const Tensor* lengths, Visit visit) {
  const int64_t count = lengths != nullptr ? lengths->numel() : operators::Sequences(x).size();
  int64_t first = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t rows = lengths != nullptr ? lengths->IntAt(i) : operators::Sequences(x).length(i);
    LITE_ENSURE(rows >= 0 && rows <= x.dims()[0] - first, "sequence ", i, " has length ", rows,
                ", but ", x.dims()[0] - first, " rows are left for it");
    visit(i, first, rows);
    first += rows;
  }
  LITE_ENSURE(first == x.dims()[0], "the lengths add up to ", first, ", but there are ",
              x.dims()[0], " rows");
}

class SequenceIdsCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::SequenceIdsParam>();
    int64_t* ids = p.Out->mutable_data<int64_t>();
    ForEachSequenceOfRows(*p.X, p.Lengths, [ids](int64_t sequence, int64_t first, int64_t rows) {
      std::fill_n(ids + first, rows, sequence);
    });
  }
};

struct ScoredBox {
  float score;
  int64_t label;
  int64_t index;
};
using ScoredBoxes = std::vector<ScoredBox>;
using BoxOrder = bool (*)(const ScoredBox&, const ScoredBox&);

bool ByClassAndIndex(const ScoredBox& a, const ScoredBox& b) {
  return a.label != b.label ? a.label < b.label : a.index < b.index;
}
bool ByScore(const ScoredBox& a, const ScoredBox& b) {
  return a.score != b.score ? a.score > b.score : ByClassAndIndex(a, b);
}
bool ByClassAndScore(const ScoredBox& a, const ScoredBox& b) {
  return a.label != b.label ? a.label < b.label : ByScore(a, b);
}

// Keeps the first `most` in this order, and sorts them. A negative number keeps all.
[[gnu::noinline]] void KeepFirst(ScoredBoxes& boxes, int64_t most, BoxOrder order) {
  const int64_t kept = most < 0 ? std::ssize(boxes) : std::min<int64_t>(most, std::ssize(boxes));
  std::partial_sort(boxes.begin(), boxes.begin() + kept, boxes.end(), order);
  boxes.erase(boxes.begin() + kept, boxes.end());
}

struct Suppression {
  // Drops each of the sorted candidates that overlaps a kept one, and stops at `most` of those.
  void Apply(ScoredBoxes& candidates, int64_t most) const {
    float allowed = threshold;
    int64_t kept = 0;
    for (const ScoredBox& candidate : candidates) {
      if (kept == most) break;
      context.CheckCancelled();
      const float* box = boxes + candidate.index * numbers;
      const auto apart = [&](const ScoredBox& better) {
        return BoxOverlap(box, boxes + better.index * numbers, numbers, normalized) <= allowed;
      };
      if (!std::ranges::all_of(candidates.begin(), candidates.begin() + kept, apart)) continue;
      candidates[kept++] = candidate;
      if (eta < 1 && allowed > 0.5F) allowed *= eta;
    }
    candidates.erase(candidates.begin() + kept, candidates.end());
  }

  KernelContext& context;
  const float* boxes;
  int64_t numbers;
  bool normalized;
  float threshold;
  float eta;
};

// Gives the outputs of a batch their LoD and counts.
void MarkImages(const LoD::Level& offsets, int64_t images, bool with_lod, Tensor* first,
                Tensor* second, Tensor* counts) {
  for (Tensor* rows : {first, second}) {
    if (rows == nullptr) continue;
    rows->mutable_lod()->clear();
    if (with_lod) rows->mutable_lod()->push_back(offsets);
  }
  if (counts == nullptr) return;
  counts->Resize({images});
  int32_t* out = counts->mutable_data<int32_t>();
  for (int64_t i = 0; i < images; ++i) {
    out[i] = i + 1 < std::ssize(offsets) ? static_cast<int32_t>(offsets[i + 1] - offsets[i]) : 0;
  }
}

// The course of multiclass_nms and matrix_nms. A box's index is its position among all of Boxes.
class DetectionsCompute : public BoxKernel {
 protected:
  // Leaves in `candidates`, which are of one class and sorted by score, those that are detections.
  virtual void Thin(ScoredBoxes& candidates) = 0;

  void Detect(const operators::DetectionsParam& p, const Tensor* lengths, BoxOrder order,
              bool marks_none) {
    found_.clear();
    offsets_.assign(1, 0);
    if (p.Scores->rank() == 2) {
      ForEachSequenceOfRows(*p.Boxes, lengths, [&](int64_t, int64_t first, int64_t rows) {
        DetectInImage(p, first, rows, ByClassAndIndex);
      });
    } else {
      const int64_t boxes = p.Scores->dims()[2];
      for (int64_t i = 0; i < p.Scores->dims()[0]; ++i) DetectInImage(p, i * boxes, boxes, order);
    }
    const int64_t images = std::ssize(offsets_) - 1;
    WriteRows(p);
    if (found_.empty() && marks_none) {
      p.Out->Resize({1, 1});
      *p.Out->mutable_data<float>() = -1;
      offsets_ = {0, 1};
    }
    const bool index_has_rows = !found_.empty() || !marks_none;
    MarkImages(offsets_, images, p.with_lod, p.Out, index_has_rows ? p.Index : nullptr, p.Counts);
  }

 private:
  void DetectInImage(const operators::DetectionsParam& p, int64_t first, int64_t boxes,
                     BoxOrder order) {
    const bool own_boxes = p.Scores->rank() == 2;
    const int64_t classes = p.Scores->dims()[1];
    const int64_t step = own_boxes ? classes : 1;
    const float threshold = p.score_threshold;
    context().CheckCancelled();
    in_image_.clear();
    for (int64_t label = 0; label < classes && boxes > 0; ++label) {
      if (label == p.background_label) continue;
      const int64_t start = first * classes + (own_boxes ? label : label * boxes);
      const float* scores = p.Scores->data<float>() + start;
      in_class_.clear();
      for (int64_t i = 0; i < boxes * step; i += step) {
        if (scores[i] > threshold) {
          in_class_.push_back({scores[i], label, (own_boxes ? start : first) + i});
        }
      }
      KeepFirst(in_class_, p.nms_top_k, ByScore);
      Thin(in_class_);
      for (const ScoredBox& box : in_class_) in_image_.push_back(box);
    }
    KeepFirst(in_image_, p.keep_top_k, ByScore);
    KeepFirst(in_image_, -1, order);
    for (const ScoredBox& box : in_image_) found_.push_back(box);
    offsets_.push_back(found_.size());
  }

  void WriteRows(const operators::DetectionsParam& p) const {
    const int64_t numbers = p.Boxes->dims()[2];
    p.Out->Resize({std::ssize(found_), numbers + 2});
    float* out = p.Out->mutable_data<float>();
    for (const ScoredBox& box : found_) {
      *out++ = static_cast<float>(box.label);
      *out++ = box.score;
      out = std::copy_n(p.Boxes->data<float>() + box.index * numbers, numbers, out);
    }
    if (p.Index == nullptr) return;
    p.Index->Resize({std::ssize(found_), 1});
    p.Index->mutable_lod()->clear();
    int32_t* index = p.Index->mutable_data<int32_t>();
    for (const ScoredBox& box : found_) *index++ = static_cast<int32_t>(box.index);
  }

  ScoredBoxes in_class_;
  ScoredBoxes in_image_;
  ScoredBoxes found_;
  LoD::Level offsets_;
};

class MulticlassNmsCompute : public DetectionsCompute {
 public:
  void Run() override {
    const auto& p = Param<operators::MulticlassNmsParam>();
    Detect(p, p.Lengths, ByClassAndScore, p.marks_none);
  }

 private:
  void Thin(ScoredBoxes& candidates) override {
    const auto& p = Param<operators::MulticlassNmsParam>();
    const Suppression suppression = {context(),    p.Boxes->data<float>(), p.Boxes->dims()[2],
                                     p.normalized, p.nms_threshold,        p.nms_eta};
    // No more of one class can be among the image's best.
    suppression.Apply(candidates, p.keep_top_k);
  }
};

class MatrixNmsCompute : public DetectionsCompute {
 public:
  void Run() override { Detect(Param<operators::MatrixNmsParam>(), nullptr, ByScore, false); }

 private:
  // A better box lowers a score by their overlap, but less if it is itself overlapped.
  void Thin(ScoredBoxes& candidates) override {
    const auto& p = Param<operators::MatrixNmsParam>();
    const float* boxes = p.Boxes->data<float>();
    greatest_overlaps_.clear();
    for (ScoredBox& candidate : candidates) {
      context().CheckCancelled();
      float greatest = 0;
      float least = p.use_gaussian ? 0 : 1;  // The factor, or for a Gaussian its logarithm.
      for (size_t j = 0; j < greatest_overlaps_.size(); ++j) {
        const float own = greatest_overlaps_[j];
        const float overlap = BoxOverlap(boxes + candidate.index * 4,
                                         boxes + candidates[j].index * 4, 4, p.normalized);
        greatest = std::max(greatest, overlap);
        least = std::min(least, p.use_gaussian ? (own * own - overlap * overlap) * p.gaussian_sigma
                                               : (1 - overlap) / (1 - own));
      }
      greatest_overlaps_.push_back(greatest);
      candidate.score *= p.use_gaussian ? std::exp(least) : least;
    }
    std::erase_if(candidates,
                  [&](const ScoredBox& box) { return !(box.score > p.post_threshold); });
  }

  std::vector<float> greatest_overlaps_;
};

class GenerateProposalsCompute : public BoxKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::GenerateProposalsParam>();
    const int64_t images = p.Scores->dims()[0];
    std::vector<float> rows;  // A box and its score.
    LoD::Level offsets = {0};
    for (int64_t image = 0; image < images; ++image) {
      Propose(p, image);
      for (const ScoredBox& proposal : candidates_) {
        for (int i = 0; i < 4; ++i) rows.push_back(boxes_[proposal.index * 4 + i]);
        rows.push_back(proposal.score);
      }
      for (int i = 0; i < 5 && candidates_.empty(); ++i) rows.push_back(0);
      offsets.push_back(rows.size() / 5);
    }
    const int64_t count = std::ssize(rows) / 5;
    p.Out->Resize({count, 4});
    float* out = p.Out->mutable_data<float>();
    for (int64_t i = 0; i < count; ++i) std::copy_n(&rows[i * 5], 4, out + i * 4);
    if (p.OutScores != nullptr) {
      p.OutScores->Resize({count, 1});
      float* scores = p.OutScores->mutable_data<float>();
      for (int64_t i = 0; i < count; ++i) scores[i] = rows[i * 5 + 4];
    }
    MarkImages(offsets, images, p.with_lod, p.Out, p.OutScores, p.Counts);
  }

 private:
  // Leaves an image's proposals in candidates_, which index boxes_.
  void Propose(const operators::GenerateProposalsParam& p, int64_t image) {
    const int64_t anchors = p.Scores->dims()[1];
    const int64_t pixels = p.Scores->dims().count(2);
    const float* scores = p.Scores->data<float>() + image * anchors * pixels;
    candidates_.clear();
    for (int64_t i = 0; i < anchors * pixels; ++i) {
      if (std::isnan(scores[i])) continue;
      candidates_.push_back({scores[i], 0, i % pixels * anchors + i / pixels});
    }
    KeepFirst(candidates_, p.pre_nms_top_n > 0 ? p.pre_nms_top_n : -1, ByScore);
    boxes_.clear();
    int64_t kept = 0;
    for (const ScoredBox& candidate : candidates_) {
      std::array<float, 4> box;
      if (!Decode(p, image, candidate.index, box)) continue;
      for (const float number : box) boxes_.push_back(number);
      candidates_[kept] = {candidate.score, 0, kept};
      ++kept;
    }
    candidates_.erase(candidates_.begin() + kept, candidates_.end());
    if (p.nms_threshold <= 0) return;
    const Suppression suppression = {context(),    boxes_.data(),   4,
                                     p.normalized, p.nms_threshold, p.nms_eta};
    suppression.Apply(candidates_, p.post_nms_top_n > 0 ? p.post_nms_top_n : -1);
  }

  // Moves an anchor and clips it. Returns whether it is large enough.
  static bool Decode(const operators::GenerateProposalsParam& p, int64_t image, int64_t index,
                     std::array<float, 4>& box) {
    constexpr float kLargestGrowth = 4.1351666F;  // log(1000 / 16)
    const int64_t anchors = p.Scores->dims()[1];
    const int64_t pixels = p.Scores->dims().count(2);
    const float* anchor = p.Anchors->data<float>() + index * 4;
    const float* variance = p.Variances->data<float>() + index * 4;
    const float* delta = p.Deltas->data<float>() +
                         (image * anchors + index % anchors) * 4 * pixels + index / anchors;
    const int64_t columns = p.ImageSizes->dims()[1];
    const float* sizes = p.ImageSizes->data<float>() + image * columns;
    const float edge = p.normalized ? 0 : 1;
    for (int axis = 0; axis < 2; ++axis) {
      const float side = anchor[axis + 2] - anchor[axis] + edge;
      const float centre = variance[axis] * delta[axis * pixels] * side + (anchor[axis] + side / 2);
      const float growth = variance[axis + 2] * delta[(axis + 2) * pixels];
      const float half = std::exp(std::min(growth, kLargestGrowth)) * side / 2;
      const float limit = sizes[1 - axis];
      box[axis] = std::max(std::min(centre - half, limit - edge), 0.0F);
      box[axis + 2] = std::max(std::min(centre + half - edge, limit - edge), 0.0F);
      const float span = box[axis + 2] - box[axis];
      const bool large = span / (columns == 3 ? sizes[2] : 1) + edge >= std::max(p.min_size, 1.0F);
      if (!large || (!p.normalized && box[axis] + (span + 1) / 2 > limit)) return false;
    }
    return true;
  }

  ScoredBoxes candidates_;
  std::vector<float> boxes_;
};

class YoloBoxCompute : public BoxKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::YoloBoxParam>();
    const int64_t planes = p.X->dims()[0] * (std::ssize(p.anchors) / 2);
    float* boxes = p.Boxes->mutable_data<float>();
    float* scores = p.Scores->mutable_data<float>();
    workers().For(planes, [&](int64_t plane, int) { DecodeAnchor(p, plane, boxes, scores); });
  }

 private:
  static float Logistic(float x) { return 1 / (1 + std::exp(-x)); }

  // One anchor of one image, at all pixels.
  static void DecodeAnchor(const operators::YoloBoxParam& p, int64_t plane, float* boxes,
                           float* scores) {
    const DDim& dims = p.X->dims();
    const int64_t anchors = std::ssize(p.anchors) / 2;
    const int64_t image = plane / anchors, anchor = plane % anchors;
    const int64_t pixels = dims.count(2);
    const float* head = p.X->data<float>() + image * dims.count(1);
    const float* x =
        head + ((p.iou_aware ? anchors : 0) + anchor * (p.classes + int64_t{5})) * pixels;
    boxes += plane * pixels * 4;
    scores += plane * pixels * p.classes;
    std::fill_n(boxes, pixels * 4, 0);
    std::fill_n(scores, pixels * p.classes, 0);
    for (int64_t i = 0; i < pixels; ++i) {
      float confidence = Logistic(x[4 * pixels + i]);
      if (p.iou_aware) {
        confidence = std::pow(confidence, 1 - p.iou_aware_factor) *
                     std::pow(Logistic(head[anchor * pixels + i]), p.iou_aware_factor);
      }
      if (confidence < p.conf_thresh) continue;
      for (int axis = 0; axis < 2; ++axis) {
        const auto cell = static_cast<float>(axis == 0 ? i % dims[3] : i / dims[3]);
        const auto cells = static_cast<float>(dims[3 - axis]);
        const auto size = static_cast<float>(p.ImageSizes->IntAt(image * 2 + 1 - axis));
        const float within = Logistic(x[axis * pixels + i]) * p.scale_x_y - (p.scale_x_y - 1) / 2;
        const float centre = (cell + within) * size / cells;
        const float side = std::exp(x[(axis + 2) * pixels + i]) *
                           static_cast<float>(p.anchors[anchor * 2 + axis]) * size /
                           (cells * static_cast<float>(p.downsample_ratio));
        const float low = centre - side / 2, high = centre + side / 2;
        boxes[i * 4 + axis] = p.clip ? std::max(0.0F, low) : low;
        boxes[i * 4 + axis + 2] = p.clip ? std::min(size - 1, high) : high;
      }
      for (int64_t label = 0; label < p.classes; ++label) {
        scores[i * p.classes + label] = confidence * Logistic(x[(5 + label) * pixels + i]);
      }
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(sequence_ids, kHost, kAny, kNCHW, SequenceIdsCompute, def).Finalize();
REGISTER_LITE_KERNEL(multiclass_nms, kHost, kFloat, kNCHW, MulticlassNmsCompute, def).Finalize();
REGISTER_LITE_KERNEL(matrix_nms, kHost, kFloat, kNCHW, MatrixNmsCompute, def).Finalize();
REGISTER_LITE_KERNEL(generate_proposals, kHost, kFloat, kNCHW, GenerateProposalsCompute, def)
    .Finalize();
REGISTER_LITE_KERNEL(yolo_box, kHost, kFloat, kNCHW, YoloBoxCompute, def).Finalize();

}  // namespace lite::kernels::host
