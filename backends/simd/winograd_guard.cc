#include "backends/simd/winograd_guard.h"

#include <span>

#include "backends/simd/activation.h"
#include "backends/simd/gemm.h"

namespace lite::simd::inline LITE_ISA {

void DirectOutputs::Add(int64_t image, int64_t y, int64_t x) {
  if (count_ == kMostWaiting) Flush();
  const DDim& output = shape_.window.output;
  waiting_[count_++] = {image, y, x,
                        static_cast<ptrdiff_t>((image * output[1] + y) * output[2] + x)};
}

void DirectOutputs::Flush() {
  if (count_ == 0) return;
  const auto outputs = std::span(waiting_).first(count_);
  count_ = 0;
  const Window& window = shape_.window;
  const int64_t channels = shape_.channels;
  const int64_t filters = shape_.filters;
  std::array<GemmRow, kMostWaiting> rows;

  // A product without taps starts each output at its bias and residual.
  for (size_t i = 0; i < outputs.size(); ++i) rows[i] = {input_.data, outputs[i].row};
  GemmRows({std::span(rows).first(outputs.size()), {}, 0}, {weights_(0), 0, filters},
           {sink_.out, sink_.bias, sink_.residual});

  for (int64_t tap = 0; tap < shape_.taps(); ++tap) {
    size_t count = 0;
    for (const Output& output : outputs) {
      const int64_t y = window.At(1, output.y, tap / window.kernel[2]);
      const int64_t x = window.At(2, output.x, tap % window.kernel[2]);
      if (y < 0 || y >= window.input[1] || x < 0 || x >= window.input[2]) continue;
      rows[count++] = {input_[(output.image * window.input[1] + y) * window.input[2] + x],
                       output.row};
    }
    constexpr ptrdiff_t kOneTap = 0;
    shape_.multiplier->MultiplyRows({std::span(rows).first(count), {&kOneTap, 1}, channels},
                                    {weights_(tap), channels, filters},
                                    {sink_.out, nullptr, {sink_.out.data, sink_.out.pitch}}, 0, 1);
  }
  for (const Output& output : outputs) Activate(sink_.act, sink_.out.From(output.row), 1, filters);
}

}  // namespace lite::simd::inline LITE_ISA
