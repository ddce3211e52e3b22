#include "operators/detection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "kernels/common/roi_axis.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

class RoiAlignCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    const int64_t channels = Param<operators::RoiAlignParam>().X->dims()[1];
    RequestScratch(CheckedMul(channels, workers().size() * int64_t{sizeof(double)}));
  }

  void Run() override {
    const auto& p = Param<operators::RoiAlignParam>();
    workers().For(p.Out->dims()[0], [&](int64_t box, int worker) {
      PoolBox(p, box, scratch<double>() + worker * p.X->dims()[1]);
    });
  }

 private:
  static void PoolBox(const operators::RoiAlignParam& p, int64_t box, double* pooled) {
    const Reals x(p.X), boxes(p.Boxes);
    const RealsOut out(p.Out);
    const DDim& dims = p.X->dims();
    const int64_t image = ImageOfBox(*p.X, p.Images->IntAt(box));
    const RoiAxis rows(p, boxes[box * 4 + 1], boxes[box * 4 + 3], p.output_height, dims[2]);
    const RoiAxis columns(p, boxes[box * 4], boxes[box * 4 + 2], p.output_width, dims[3]);
    const int64_t samples = rows.samples() * columns.samples();
    const int64_t bins = p.output_height * p.output_width;
    const bool average = p.mode == operators::RoiAlignParam::Mode::kAverage || samples == 0;
    for (int64_t bin = 0; bin < bins; ++bin) {
      std::fill_n(pooled, dims[1], average ? 0 : -INFINITY);
      for (int64_t s = 0; s < samples; ++s) {
        const RoiAxis::Sample row = rows.At(bin / p.output_width, s / columns.samples());
        const RoiAxis::Sample column = columns.At(bin % p.output_width, s % columns.samples());
        for (int64_t c = 0; c < dims[1]; ++c) {
          for (int corner = 0; corner < 4; ++corner) {
            const int64_t line = (image * dims[1] + c) * dims[2] + row.pixel[corner / 2];
            const double term = x[line * dims[3] + column.pixel[corner % 2]] *
                                row.weight[corner / 2] * column.weight[corner % 2];
            // ONNX takes the maximum over the weighted corners, not over the samples.
            pooled[c] = average ? pooled[c] + term : std::max(pooled[c], term);
          }
        }
      }
      const double divisor = average && samples > 0 ? static_cast<double>(samples) : 1;
      for (int64_t c = 0; c < dims[1]; ++c)
        out.Set((box * dims[1] + c) * bins + bin, pooled[c] / divisor);
    }
  }
};

class RoiPoolCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    const DDim& dims = Param<operators::RoiPoolParam>().Out->dims();
    RequestScratch(CheckedMul(dims[2] + dims[3], sizeof(Bin)));
  }

  void Run() override {
    const auto& p = Param<operators::RoiPoolParam>();
    const DDim& dims = p.X->dims();
    const std::span<Bin> rows(scratch<Bin>(), p.Out->dims()[2]);
    const std::span<Bin> columns(rows.data() + rows.size(), p.Out->dims()[3]);
    VisitType<kFloatTypes>(p.X->precision(), [&]<class T>() {
      T* out = p.Out->mutable_data<T>();
      for (int64_t box = 0; box < p.Out->dims()[0]; ++box) {
        const int64_t image = ImageOfBox(*p.X, p.Boxes->IntAt(box * 5));
        DivideBox(box, 2, rows);
        DivideBox(box, 3, columns);
        for (int64_t channel = 0; channel < dims[1]; ++channel) {
          context().CheckCancelled();
          const T* plane = p.X->data<T>() + (image * dims[1] + channel) * dims.count(2);
          for (const Bin down : rows) {
            for (const Bin across : columns) *out++ = Greatest(plane, dims[3], down, across);
          }
        }
      }
    });
  }

 private:
  // The pixels that a bin covers along one axis.
  struct Bin {
    int64_t begin;
    int64_t end;
  };

  void DivideBox(int64_t box, int axis, std::span<Bin> bins) const {
    const auto& p = Param<operators::RoiPoolParam>();
    const auto corner = [&](int64_t i) {
      return std::round(static_cast<float>(p.Boxes->RealAt(box * 5 + i - axis)) * p.spatial_scale);
    };
    const float start = corner(4);
    const float size = std::max(corner(6) - start + 1, 1.0F) / static_cast<float>(bins.size());
    const auto pixel = [&](float offset) {
      const double position = start + offset;
      const auto limit = static_cast<double>(p.X->dims()[axis]);
      return position > 0 ? static_cast<int64_t>(std::min(position, limit)) : 0;
    };
    for (size_t i = 0; i < bins.size(); ++i) {
      bins[i] = {pixel(std::floor(static_cast<float>(i) * size)),
                 pixel(std::ceil(static_cast<float>(i + 1) * size))};
    }
  }

  template <class T>
  static T Greatest(const T* plane, int64_t width, Bin down, Bin across) {
    T most = down.begin < down.end && across.begin < across.end ? -INFINITY : 0;
    for (int64_t h = down.begin; h < down.end; ++h) {
      for (int64_t w = across.begin; w < across.end; ++w)
        most = std::max(most, plane[h * width + w]);
    }
    return most;
  }
};

struct DetectedBox {
  DetectedBox(const float* numbers, bool centered) {
    for (int axis = 0; axis < 2; ++axis) {
      const float a = numbers[axis];
      const float b = numbers[axis + 2];
      low[axis] = centered ? a - b / 2 : std::min(a, b);
      high[axis] = centered ? a + b / 2 : std::max(a, b);
    }
  }

  float Area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float IntersectionOverUnion(const DetectedBox& other) const {
    float shared = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const float side =
          std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]);
      if (side <= 0) return 0;
      shared *= side;
    }
    return shared / (Area() + other.Area() - shared);
  }

  std::array<float, 2> low;
  std::array<float, 2> high;
};

class NonMaxSuppressionCompute : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    const auto& p = Param<operators::NonMaxSuppressionParam>();
    const int64_t most = p.MaxPerClass != nullptr ? p.MaxPerClass->IntAt(0) : 0;
    const double overlap = Reals(p.IouThreshold)[0];
    const double least = Reals(p.ScoreThreshold, -INFINITY)[0];
    LITE_ENSURE(overlap >= 0 && overlap <= 1, "IouThreshold is ", overlap,
                ", but must be from 0 to 1");
    const int64_t classes = p.Scores->dims()[1];
    const int64_t count = p.Scores->dims()[2];
    std::vector<int64_t> rows;
    std::vector<std::pair<float, int64_t>>
        queue;  // Minus the index, so that the first of equals wins.
    std::vector<DetectedBox> kept;
    for (int64_t start = 0; start < p.Scores->numel(); start += count) {
      const int64_t image = start / count / classes;
      const float* scores = p.Scores->data<float>() + start;
      queue.clear();
      kept.clear();
      for (int64_t i = 0; i < count; ++i) {
        if (scores[i] > least) queue.emplace_back(scores[i], -i);
      }
      std::make_heap(queue.begin(), queue.end());
      for (; !queue.empty() && std::ssize(kept) < most; queue.pop_back()) {
        if (queue.size() % 64 == 0) context().CheckCancelled();
        std::pop_heap(queue.begin(), queue.end());
        const int64_t i = -queue.back().second;
        const DetectedBox box(p.Boxes->data<float>() + (image * count + i) * 4, p.center_point_box);
        const auto hides = [&](const DetectedBox& other) {
          return box.IntersectionOverUnion(other) > overlap;
        };
        if (std::ranges::any_of(kept, hides)) continue;
        kept.push_back(box);
        for (const int64_t value : {image, start / count % classes, i}) rows.push_back(value);
      }
    }
    p.Out->Resize({std::ssize(rows) / 3, 3});
    std::ranges::copy(rows, p.Out->mutable_data<int64_t>());
  }
};

}  // namespace

REGISTER_LITE_KERNEL(roi_align, kHost, kAny, kNCHW, RoiAlignCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(roi_pool, kHost, kAny, kNCHW, RoiPoolCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(non_max_suppression, kHost, kFloat, kNCHW, NonMaxSuppressionCompute, def)
    .Finalize();

}  // namespace lite::kernels::host
