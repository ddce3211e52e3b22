#include "backends/simd/clipped_conv.h"

#include <algorithm>
#include <array>
#include <span>

namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int64_t kMostClippedOutputs = 480;

struct OutputRange {
  int64_t begin;
  int64_t end;
};

// The outputs along an axis whose tap `k` meets the input.
OutputRange OutputsOfTap(const Window& window, int axis, int64_t k) {
  const auto first_from = [&](int64_t position) {
    const int64_t distance = std::max<int64_t>(position - window.At(axis, 0, k), 0);
    return std::min(CeilDiv(distance, window.stride[axis]), window.output[axis]);
  };
  return {first_from(0), first_from(window.input[axis])};
}

// Lists those of outputs [begin, end) whose tap `k` meets the input, and returns their number.
size_t ListOutputsOfTap(const Window& window, const DDim& k, int64_t begin, int64_t end,
                        ConstRows input, GemmRow* rows) {
  const int64_t width = window.output[2];
  const OutputRange across = OutputsOfTap(window, 2, k[2]);
  size_t count = 0;
  for (int64_t line = begin / width; line * width < end; ++line) {
    const int64_t slice = line / window.output[1];
    const int64_t z = window.At(0, slice % window.output[0], k[0]);
    const int64_t y = window.At(1, line % window.output[1], k[1]);
    if (z < 0 || z >= window.input[0] || y < 0 || y >= window.input[1]) continue;
    const int64_t input_line =
        (slice / window.output[0] * window.input[0] + z) * window.input[1] + y;
    const int64_t last = std::min(across.end, end - line * width);
    for (int64_t x = std::max(across.begin, begin - line * width); x < last; ++x) {
      rows[count++] = {input[input_line * window.input[2] + window.At(2, x, k[2])],
                       static_cast<ptrdiff_t>(line * width + x)};
    }
  }
  return count;
}

}  // namespace

void ClippedConv::Pack(const float* weights, float* packed) const {
  const int64_t taps = shape_.taps();
  const int64_t channels = shape_.channels;
  for (int64_t tap = 0; tap < taps; ++tap) {
    simd::Pack({weights + tap, channels, shape_.filters, taps, taps * channels},
               packed + tap * shape_.MatrixFloats(channels));
  }
}

int64_t ClippedConv::Plan(const ConvShape& shape, int threads) {
  shape_ = shape;
  const int64_t outputs = shape.output_pixels();
  blocks_ = CeilDiv(outputs, kMostClippedOutputs);
  // With few outputs, threads share out the weights.
  parts_ = blocks_ < 4 * threads ? std::min<int64_t>(threads, PanelCount(shape.filters)) : 1;
  if (parts_ < threads) blocks_ = std::min(outputs, RoundUp(blocks_, threads));
  return 0;
}

void ClippedConv::RunBlock(const ConvData& data, int64_t begin, int64_t end, int64_t part) const {
  const Sink& sink = data.sink;
  const ConstRows sums{sink.out.data, sink.out.pitch};
  std::array<GemmRow, kMostClippedOutputs> rows;
  // A product without taps starts the sums, and another finishes them.
  const auto for_all = [&](const Sink& step) {
    for (int64_t i = begin; i < end; ++i)
      rows[i - begin] = {data.packed, static_cast<ptrdiff_t>(i)};
    GemmRows({std::span(rows).first(end - begin), {}, 0}, {data.packed, 0, shape_.filters}, step,
             part, parts_);
  };
  for_all({sink.out, sink.bias, sink.residual});
  DDim k = {0, 0, 0};
  for (int64_t tap = 0; tap < shape_.taps(); ++tap, NextIndex(k, shape_.window.kernel)) {
    constexpr ptrdiff_t kOneTap = 0;
    const size_t count = ListOutputsOfTap(shape_.window, k, begin, end, data.input, rows.data());
    const float* weights = data.packed + tap * shape_.MatrixFloats(shape_.channels);
    GemmRows({std::span(rows).first(count), {&kOneTap, 1}, shape_.channels},
             {weights, shape_.channels, shape_.filters}, {sink.out, nullptr, sums}, part, parts_);
  }
  if (!sink.act.IsIdentity()) for_all({sink.out, nullptr, sums, sink.act});
}

void ClippedConv::Run(const ConvData& data, Workers& workers) const {
  const int64_t outputs = shape_.output_pixels();
  workers.For(parts_ * blocks_, [&](int64_t task, int /*worker*/) {
    const int64_t block = task % blocks_;
    RunBlock(data, outputs * block / blocks_, outputs * (block + 1) / blocks_, task / blocks_);
  });
}

double ClippedConv::Cycles(const ConvShape& shape) {
  const Window& window = shape.window;
  // The taps that some output needs, and the products of a tap and an output.
  double taps = 1;
  auto products = static_cast<double>(shape.batch);
  for (int axis = 0; axis < 3; ++axis) {
    double used = 0;
    double outputs = 0;
    for (int64_t k = 0; k < window.kernel[axis]; ++k) {
      const OutputRange range = OutputsOfTap(window, axis, k);
      used += range.end > range.begin ? 1 : 0;
      outputs += static_cast<double>(range.end - range.begin);
    }
    taps *= used;
    products *= outputs;
  }
  const double passes = products + 2 * static_cast<double>(shape.output_pixels());
  return 1.15 * taps * GemmCycles(products / std::max(taps, 1.0), shape.channels, shape.filters) +
         passes * static_cast<double>(4 + 2 * CeilDiv(shape.filters, kLanes));
}

}  // namespace lite::simd::inline LITE_ISA
