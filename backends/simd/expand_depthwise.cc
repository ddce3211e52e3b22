#include "backends/simd/expand_depthwise.h"

#include <algorithm>

namespace lite::simd::inline LITE_ISA {

void ExpandDepthwise::Pack(const float* expand_weights, const float* weights, float* packed) const {
  expand_.Pack(expand_weights, packed);
  depthwise_.Pack(weights, packed + expand_.packed_floats());
}

int64_t ExpandDepthwise::RingFloats() const {
  const Window& window = shape_.window;
  return RoundUp(CheckedMul(window.Extent(1), window.input[2] * shape_.groups), 16);
}

void ExpandDepthwise::Run(const ConvData& data, const Sink& between, Workers& workers) const {
  const Window& window = shape_.window;
  const int64_t width = window.input[2];
  const int64_t ring_rows = window.Extent(1);
  const int64_t rows = shape_.batch * window.output[1];
  // Neighbouring stretches both expand the rows between them, so they should be long. But a run
  // can be stopped only between two of them.
  const int64_t threads = workers.size();
  const int64_t stretches =
      threads * std::max(threads == 1 ? 1 : std::clamp<int64_t>(rows / threads / 24, 1, 4),
                         rows / threads / 128);
  workers.For(stretches, [&](int64_t stretch, int worker) {
    Sink ring = between;
    ring.out = {data.scratch + worker * RingFloats(), shape_.groups};
    const ConvData second{
        {ring.out.data, ring.out.pitch}, data.packed + expand_.packed_floats(), data.sink, nullptr};
    int64_t next = 0;  // Input rows are counted through all the images.
    for (int64_t row = rows * stretch / stretches; row < rows * (stretch + 1) / stretches; ++row) {
      const int64_t image = row / window.output[1] * window.input[1];
      const int64_t top = window.At(1, row % window.output[1], 0);
      next = std::max(next, image + std::max<int64_t>(top, 0));
      for (; next < image + std::min(top + ring_rows, window.input[1]); ++next) {
        multiplier_->Multiply(width, data.input.From(next * width),
                              {data.packed, channels_, shape_.groups},
                              ring.From(next % ring_rows * width));
      }
      depthwise_.RunRow(second, row, ring_rows);
    }
  });
}

}  // namespace lite::simd::inline LITE_ISA
