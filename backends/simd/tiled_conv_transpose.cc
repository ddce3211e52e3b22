#include "backends/simd/tiled_conv_transpose.h"

#include <algorithm>

#include "backends/simd/activation.h"
#include "backends/simd/gemm.h"

namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int64_t kBoxesAtOnce = 96;

}  // namespace

int64_t TiledConvTranspose::packed_floats() const {
  return PackedFloats(shape_.channels, columns());
}

void TiledConvTranspose::Pack(const float* weights, float* packed) const {
  const int64_t used = shape_.filters * shape_.taps();
  simd::Pack({weights, shape_.channels, used, used}, packed);
}

int64_t TiledConvTranspose::Plan(const ConvShape& shape, int threads) {
  shape_ = shape;
  return CheckedMul(kBoxesAtOnce * threads, columns());
}

void TiledConvTranspose::RunRow(const ConvData& data, int64_t row, float* boxes) const {
  const DDim& kernel = shape_.window.kernel;
  const DDim& input = shape_.window.output;
  const DDim& output = shape_.window.input;
  const int64_t step = columns();
  const int64_t slice = row / input[1] * kernel[0];
  for (int64_t x = 0; x < input[2]; x += kBoxesAtOnce) {
    const int64_t count = std::min(kBoxesAtOnce, input[2] - x);
    Gemm(count, data.input.From(row * input[2] + x), {data.packed, shape_.channels, step},
         {{boxes, step}});
    for (int64_t line = 0; line < kernel[0] * kernel[1]; ++line) {
      const int64_t y = row % input[1] * kernel[1] + line % kernel[1];
      const Sink sink =
          data.sink.From(((slice + line / kernel[1]) * output[1] + y) * output[2] + x * kernel[2]);
      for (int64_t f = 0; f < shape_.filters; ++f) {
        const float bias = sink.bias != nullptr ? sink.bias[f] : 0;
        for (int64_t k = 0; k < kernel[2]; ++k) {
          const float* from = boxes + f * shape_.taps() + line * kernel[2] + k;
          for (int64_t i = 0, pixel = k; i < count; ++i, pixel += kernel[2]) {
            const float residual = sink.residual.data != nullptr ? sink.residual[pixel][f] : 0;
            sink.out[pixel][f] = from[i * step] + bias + residual;
          }
        }
      }
      if (!sink.act.IsIdentity()) Activate(sink.act, sink.out, count * kernel[2], shape_.filters);
    }
  }
}

void TiledConvTranspose::Run(const ConvData& data, Workers& workers) const {
  const DDim& input = shape_.window.output;
  workers.ForRanges(shape_.batch * input[0] * input[1], input[2] * shape_.channels,
                    [&](int64_t row, int64_t end, int worker) {
                      float* boxes = data.scratch + worker * kBoxesAtOnce * columns();
                      for (; row < end; ++row) RunRow(data, row, boxes);
                    });
}

double TiledConvTranspose::Cycles(const ConvShape& shape) {
  const auto pixels = static_cast<double>(shape.output_pixels());
  const int64_t box = shape.filters * shape.taps();
  return GemmCycles(pixels, shape.channels, std::max<int64_t>(box, kLanes)) +
         2.5 * pixels * static_cast<double>(box);
}

}  // namespace lite::simd::inline LITE_ISA
