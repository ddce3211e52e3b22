#include "backends/simd/patch.h"

#include <algorithm>
#include <cstring>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

inline void ZeroFloats(float* to, int64_t count) {
  if (count < kLanes) {
    for (int64_t i = 0; i < count; ++i) {
      to[i] = 0;
      asm("");  // A call to memset would take longer than these few.
    }
    return;
  }
  for (int64_t i = 0; i < count; i += kLanes) Store(to + Overlapped(i, count), Splat(0));
}

inline void CopyFloats(const float* from, int64_t count, float* to) {
  if (count < kLanes) return CopyFew(from, to, count);
  for (int64_t i = 0; i < count - kLanes; i += kLanes) Store(to + i, Load(from + i));
  Store(to + count - kLanes, Load(from + count - kLanes));
}

// Rows of `count` pixels of `width` floats, which are `step` floats apart in `from` and dense in
// `to`.
void GatherPixels(ConstRows from, int64_t step, int64_t width, int64_t count, int64_t rows,
                  Rows to) {
  if (step == width) {
    for (int64_t r = 0; r < rows; ++r) CopyFloats(from[r], count * width, to[r]);
  } else if (step == 2 && width == 1 && count > kLanes) {
    // The last vector takes the odd lanes from one float earlier, so as not to read past the end.
    const int64_t last = count - kLanes;
    for (int64_t r = 0; r < rows; ++r) {
      const float* in = from[r];
      float* out = to[r];
      for (int64_t i = 0; i < last; i += kLanes) {
        Store(out + i, Unzip<0>(Load(in + 2 * i), Load(in + 2 * i + kLanes)));
      }
      Store(out + last, Unzip<1>(Load(in + 2 * last - 1), Load(in + 2 * last - 1 + kLanes)));
    }
  } else {
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t i = 0; i < count; ++i) CopyFloats(from[r] + i * step, width, to[r] + i * width);
    }
  }
}

// The entries [begin, end) of a run lie inside the input; the first is at `coordinate`.
struct InsideRun {
  InsideRun(const PatchAxis& axis, int64_t group, int64_t origin, int64_t size) {
    const int64_t start = origin + group * axis.group_step;
    const auto entries_before = [&](int64_t limit) {
      if (limit <= start) return int64_t{0};
      return std::min(axis.length,
                      axis.step == 1 ? limit - start : CeilDiv(limit - start, axis.step));
    };
    begin = entries_before(0);
    end = entries_before(size);
    coordinate = start + begin * axis.step;
  }

  int64_t begin;
  int64_t end;
  int64_t coordinate;
};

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

[[gnu::cold]] Blocking::Blocking(const Window& window, int64_t images, const Options& options)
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

void Blocking::Fill(const Block& block, const PatchSource& source, float* patch) const {
  const DDim& input = window_.input;
  const auto& [deep, down, across] = axes_;
  const int64_t width = source.width;
  const int64_t pitch = source.pixels.pitch;
  const int64_t run_floats = across.length * width;
  const auto inside = [&](int i, int64_t group) {
    return InsideRun(axes_[i], group, window_.At(i, block.first[i], 0), input[i]);
  };
  Rows rows{patch, across.size() * width};
  for (int64_t slice = 0; slice < deep.size(); ++slice) {
    // A block is one output deep, so its slices are those under the taps.
    const int64_t z = window_.At(0, block.first[0], slice);
    for (int64_t band = 0; band < down.groups; ++band, rows.data = rows[down.length]) {
      InsideRun y = inside(1, band);
      if (z < 0 || z >= input[0]) y.end = y.begin;
      ZeroFloats(rows.data, y.begin * rows.pitch);
      ZeroFloats(rows[y.end], (down.length - y.end) * rows.pitch);
      for (int64_t run = 0; run < across.groups && y.begin < y.end; ++run) {
        const InsideRun x = inside(2, run);
        const Rows to = rows.From(y.begin, run * run_floats);
        // Whole vectors of padding go first, and the pixels then overwrite what was too much.
        const int64_t before = std::min(run_floats, RoundUp(x.begin * width, kLanes));
        const int64_t after = std::min(run_floats, RoundUp(run_floats - x.end * width, kLanes));
        for (int64_t r = 0; r < y.end - y.begin && before + after > 0; ++r) {
          ZeroFloats(to[r], before);
          ZeroFloats(to[r] + run_floats - after, after);
        }
        if (x.begin == x.end) continue;
        const int64_t pixel = (z * input[1] + y.coordinate) * input[2] + x.coordinate;
        GatherPixels({source.pixels[pixel], down.step * input[2] * pitch}, across.step * pitch,
                     width, x.end - x.begin, y.end - y.begin, to.From(0, x.begin * width));
      }
    }
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
