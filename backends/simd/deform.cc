#include "backends/simd/deform.h"

#include <algorithm>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Along one axis, the pixels round a point that lie in the image, and their weights.
struct DeformNeighbours {
  DeformNeighbours(int64_t tap, float offset, int64_t size) {
    const double x = static_cast<double>(tap) + offset;
    if (!(x >= -1 && x < static_cast<double>(size))) return;
    const int64_t low = x < 0 ? -1 : static_cast<int64_t>(x);
    const double fraction = x - static_cast<double>(low);
    if (low >= 0) Add(low, 1 - fraction);
    if (low + 1 < size) Add(low + 1, fraction);
  }
  void Add(int64_t at, double share) {
    pixel[count] = at;
    weight[count++] = static_cast<float>(share);
  }

  int count = 0;
  int64_t pixel[2] = {};
  float weight[2] = {};
};

void BlendNeighbours(ConstRows pixels, int64_t width, const DeformNeighbours& down,
                     const DeformNeighbours& across, float gain, int64_t channels, float* out) {
  const auto corner = [&](int i, int j) { return pixels[down.pixel[i] * width + across.pixel[j]]; };
  const auto share = [&](int i, int j) { return Splat(down.weight[i] * across.weight[j] * gain); };
  if (down.count == 2 && across.count == 2) {
    const Vec shares[] = {share(0, 0), share(0, 1), share(1, 0), share(1, 1)};
    const auto blend = [&](Vec a, Vec b, Vec c, Vec d) {
      return Fma(a, shares[0], b * shares[1]) + Fma(c, shares[2], d * shares[3]);
    };
    return Map(channels, out, blend, corner(0, 0), corner(0, 1), corner(1, 0), corner(1, 1));
  }
  std::fill_n(out, channels, 0 * gain);
  for (int i = 0; i < down.count; ++i) {
    for (int j = 0; j < across.count; ++j) {
      const Vec part = share(i, j);
      Map(channels, out, [&](Vec x, Vec sum) { return Fma(x, part, sum); }, corner(i, j), out);
    }
  }
}

}  // namespace

[[gnu::flatten]] void SampleDeformedTaps(const DeformedImage& image, int64_t pixel, float* out) {
  const Window& window = image.window;
  const int64_t plane = window.output[0] * window.output[1];
  const int64_t y = pixel / window.output[1];
  const int64_t x = pixel % window.output[1];
  const int64_t shared = image.channels / image.offset_groups;
  int64_t index = 0;
  for (int64_t first = 0; first < image.channels; first += shared) {
    float* to = out + first;
    for (int64_t i = 0; i < window.kernel[0]; ++i) {
      for (int64_t j = 0; j < window.kernel[1]; ++j, ++index, to += image.channels) {
        const float* offset = image.offsets + 2 * index * plane + pixel;
        BlendNeighbours(image.pixels.From(0, first), window.input[1],
                        {window.At(0, y, i), offset[0], window.input[0]},
                        {window.At(1, x, j), offset[plane], window.input[1]},
                        image.mask != nullptr ? image.mask[index * plane + pixel] : 1, shared, to);
      }
    }
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
