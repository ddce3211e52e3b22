#include "backends/simd/patch.h"

#include <algorithm>
#include <cstring>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

inline void FillFloats(float* to, int64_t count, float value) {
  if (count < kLanes) {
    for (int64_t i = 0; i < count; ++i) {
      to[i] = value;
      asm("");  // A call to memset would take longer than these few.
    }
    return;
  }
  const Vec fill = Splat(value);
  for (int64_t i = 0; i < count; i += kLanes) Store(to + Overlapped(i, count), fill);
}

inline void CopyFloats(const float* from, int64_t count, float* to) {
  if (count < kLanes) return CopyFew(from, to, count);
  for (int64_t i = 0; i < count - kLanes; i += kLanes) Store(to + i, Load(from + i));
  Store(to + count - kLanes, Load(from + count - kLanes));
}

// `count` pixels of `width` floats, made dense.
inline void GatherPixels(ConstRows from, int64_t width, int64_t count, float* to) {
  if (from.pitch == width) return CopyFloats(from.data, count * width, to);
  if (width > 1) {
    for (int64_t i = 0; i < count; ++i) CopyFloats(from[i], width, to + i * width);
  } else if (from.pitch == 2 && count > kLanes) {
    // The last float has no neighbour after it that may be read.
    for (int64_t next = 0; next < count - 1; next += kLanes) {
      const int64_t i = Overlapped(next, count - 1);
      Store(to + i, Unzip<0>(Load(from[i]), Load(from[i] + kLanes)));
    }
    to[count - 1] = *from[count - 1];
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = *from[i];
  }
}

// The largest n in [1, most] for which `fits` holds, or 1.
template <class Fits>
int64_t LargestThat(int64_t most, const Fits& fits) {
  int64_t least = 1;
  while (least < most) {
    const int64_t middle = most - (most - least) / 2;
    if (fits(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

}  // namespace

Window InThreeAxes(const Window& window) {
  const auto widen = [&](const DDim& sizes, int64_t neutral) {
    DDim wide = DDim::Filled(3 - sizes.size(), neutral);
    wide.Append(sizes);
    return wide;
  };
  return {widen(window.input, 1),  widen(window.output, 1),   widen(window.kernel, 1),
          widen(window.stride, 1), widen(window.dilation, 1), widen(window.pad_begin, 0),
          widen(window.pad_end, 0)};
}

// The input as it lies, or split by the stride's phases; or, where a large dilation or stride
// would leave most of that unused, a run for each tap.
PatchAxis Blocking::AxisFor(int axis, int64_t outputs) const {
  const int64_t stride = window_.stride[axis];
  const int64_t dilation = window_.dilation[axis];
  const int64_t extent = window_.Extent(axis);
  PatchAxis whole{
      .length = (outputs - 1) * stride + extent, .advance = stride, .dilation = dilation};
  if (axis == 2 && unit_advance_ && stride > 1) {
    whole = {stride, 1, stride, outputs + (extent - 1) / stride, 1, dilation};
  }
  const PatchAxis per_tap{window_.kernel[axis], dilation, stride, outputs, 1, dilation, true};
  return per_tap.size() < whole.size() ? per_tap : whole;
}

Blocking::Blocking(const Window& window, int64_t images, const Options& options)
    : window_(window), unit_advance_(options.unit_advance), images_(images) {
  const auto floats = [&](int64_t height, int64_t width) {
    return CheckedMul(CheckedMul(AxisFor(0, 1).size(), AxisFor(1, height).size()),
                      CheckedMul(AxisFor(2, width).size(), options.pixel_floats));
  };
  const int64_t budget = std::max(options.cache_floats, floats(1, options.least_outputs));
  const int64_t height = window.output[1];
  const int64_t width = window.output[2];
  room_floats_ = std::min(budget, floats(height, width));

  width_ = LargestThat(std::min(width, options.most_outputs),
                       [&](int64_t n) { return floats(1, n) <= budget; });
  columns_ = CeilDiv(width, width_);
  width_ = CeilDiv(width, columns_);
  height_ = LargestThat(std::min(height, options.most_outputs / width_),
                        [&](int64_t n) { return floats(n, width_) <= budget; });
  bands_ = CeilDiv(height, height_);
  height_ = CeilDiv(height, bands_);
  axes_ = {AxisFor(0, 1), AxisFor(1, height_), AxisFor(2, width_)};
}

Block Blocking::operator[](int64_t index) const {
  const int64_t x = index % columns_ * width_;
  index /= columns_;
  const int64_t y = index % bands_ * height_;
  index /= bands_;
  return {index / window_.output[0],
          {index % window_.output[0], y, x},
          {1, std::min(height_, window_.output[1] - y), std::min(width_, window_.output[2] - x)}};
}

bool Blocking::TouchesPadding(const Block& block) const {
  for (int i = 0; i < 3; ++i) {
    const int64_t last = window_.At(i, block.first[i] + block.count[i] - 1, window_.kernel[i] - 1);
    if (window_.At(i, block.first[i], 0) < 0 || last >= window_.input[i]) return true;
  }
  return false;
}

void Blocking::Fill(const Block& block, const PatchSource& source, float padding,
                    float* patch) const {
  const DDim& input = window_.input;
  const int64_t width = source.width;
  const PatchAxis& across = axes_[2];
  const int64_t row_floats = across.size() * width;
  // Calls visit(coordinate) for each entry of an axis.
  const auto walk = [&](int i, const auto& visit) {
    const int64_t start = window_.At(i, block.first[i], 0);
    for (int64_t group = 0; group < axes_[i].groups; ++group) {
      for (int64_t entry = 0; entry < axes_[i].length; ++entry) {
        visit(start + group * axes_[i].group_step + entry * axes_[i].step);
      }
    }
  };
  for (int64_t group = 0; group < across.groups; ++group) {
    const int64_t x = window_.At(2, block.first[2], 0) + group * across.group_step;
    const auto entries_before = [&](int64_t limit) {
      return limit <= x ? 0 : std::min(across.length, CeilDiv(limit - x, across.step));
    };
    const int64_t begin = entries_before(0);
    const int64_t end = entries_before(input[2]);
    float* to = patch + group * across.length * width;
    walk(0, [&](int64_t z) {
      walk(1, [&](int64_t y) {
        if (z < 0 || z >= input[0] || y < 0 || y >= input[1] || begin == end) {
          FillFloats(to, across.length * width, padding);
        } else {
          const int64_t pixel = (z * input[1] + y) * input[2] + x + begin * across.step;
          FillFloats(to, begin * width, padding);
          GatherPixels({source.pixels[pixel], source.pixels.pitch * across.step}, width,
                       end - begin, to + begin * width);
          FillFloats(to + end * width, (across.length - end) * width, padding);
        }
        to += row_floats;
      });
    });
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
