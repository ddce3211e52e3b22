#include "backends/simd/integer_conv.h"

#include <algorithm>
#include <cstring>

#include "backends/simd/integer_tile.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Sums wait for the requantiser in strips of this many rows.
constexpr int64_t kStripRows = 60;
// A multiple of every tile's rows.
constexpr int64_t kMaxBlockRows = 4 * kStripRows;
// What may stay in the second-level cache: the weights, or else a block's inputs.
constexpr int64_t kResidentBytes = 192 << 10;

// How one run is cut into tasks, and where its parts of the scratch are.
struct IntegerPlan : FilterLayout {
  IntegerPlan(DotKind kind, const IntegerConvShape& shape, int threads)
      : FilterLayout(kind, shape),
        dot(TilesOf(kind)),
        pixel_bytes(shape.groups * shape.channels * dot.size) {
    const Window& window = shape.window;
    for (size_t axis = 0; axis < window.rank(); ++axis) {
      padded.push_back((window.output[axis] - 1) * window.stride[axis] + window.Extent(axis));
      pointwise &= window.kernel[axis] == 1 && window.stride[axis] == 1 &&
                   window.pad_begin[axis] == 0 && window.pad_end[axis] == 0;
    }
    rows = window.output.production() * (pointwise ? shape.batch : 1);
    const bool weights_stay =
        shape.groups * RoundUp(shape.filters, kLanes) * runs * run * dot.size <= kResidentBytes;
    const int64_t most =
        weights_stay ? kStripRows
                     : std::clamp(kResidentBytes / pixel_bytes, 2 * kStripRows, kMaxBlockRows);
    block_rows = RoundUp(CeilDiv(rows, CeilDiv(rows, most)), dot.rows);
    blocks = CeilDiv(rows, block_rows);
    if (blocks < 8 * threads && threads > 1) {
      parts = std::min<int64_t>(shape.groups * panels, blocks > 1 ? threads : 2 * threads);
    }

    vector_bytes = RoundUp(shape.groups * panels * kPairLanes * 4, 64);
    taps_at = 3 * vector_bytes;
    operands_at = taps_at + RoundUp(runs * 8, 64);
    // Not block_rows, since a smaller input must not need more scratch.
    const int64_t pixels =
        pointwise ? std::min(rows, RoundUp(most, dot.rows)) : padded.production();
    operand_bytes = RoundUp(CheckedAdd(CheckedMul(pixels, pixel_bytes), kPickBytes), 64);
    scratch_bytes = CheckedAdd(operands_at, CheckedMul(operand_bytes, pointwise ? threads : 1));
  }

  const DotTiles& dot;
  int64_t pixel_bytes;
  // Then each task converts its own pixels to operands. Otherwise a padded image is made first.
  bool pointwise = true;
  DDim padded;
  int64_t rows;
  int64_t block_rows;
  int64_t blocks;
  int64_t parts = 1;
  int64_t vector_bytes;
  int64_t taps_at;
  int64_t operands_at;
  int64_t operand_bytes;
  int64_t scratch_bytes;
};

// to[i] = from[i] + offset, in pieces of a fixed size that compilers turn into vector code.
template <int kPiece = 4 * kLanes, class From, class To>
void AddOffset(const From* __restrict from, int64_t count, int offset, To* __restrict to) {
  for (; count >= kPiece; count -= kPiece, from += kPiece, to += kPiece) {
    for (int i = 0; i < kPiece; ++i) to[i] = static_cast<To>(from[i] + offset);
  }
  if constexpr (kPiece > 1) AddOffset<1>(from, count, offset, to);
}

class IntegerConvRun {
 public:
  IntegerConvRun(const IntegerConvShape& shape, const QuantizedIn& x, const IntegerWeights& weights,
                 const QuantizedOut& out, std::byte* scratch, Workers& workers)
      : shape_(shape),
        plan_(weights.kind, shape, workers.size()),
        x_(x),
        weights_(weights),
        requantizer_(out),
        workers_(workers),
        scales_(reinterpret_cast<float*>(scratch)),
        shifts_(reinterpret_cast<float*>(scratch + plan_.vector_bytes)),
        starts_(reinterpret_cast<int32_t*>(scratch + 2 * plan_.vector_bytes)),
        taps_(reinterpret_cast<ptrdiff_t*>(scratch + plan_.taps_at)),
        operands_(reinterpret_cast<uint8_t*>(scratch + plan_.operands_at)),
        strides_(RowMajorStrides(plan_.padded)) {
    // A 16-bit operand has room to lose its zero point. A byte only changes its signedness.
    const int to_other_sign = plan_.dot.is_signed ? -128 : 128;
    offset_ = plan_.dot.size == 2                         ? -x.coding.zero
              : plan_.dot.is_signed == x.coding.is_signed ? 0
                                                          : to_other_sign;
    for (int64_t& stride : strides_) stride *= plan_.pixel_bytes;
  }

  void Run(ScalingReader scaling) {
    FillVectors(scaling);
    FillTaps();
    const int64_t pixels = shape_.window.input.production();
    for (int64_t sample = 0; sample < (plan_.pointwise ? 1 : shape_.batch); ++sample) {
      if (!plan_.pointwise) PadImage(sample * pixels);
      workers_.For(plan_.blocks * plan_.parts, [&](int64_t task, int worker) {
        RunBlock(sample, task / plan_.parts, task % plan_.parts, worker);
      });
    }
  }

 private:
  int zero() const { return x_.coding.zero + offset_; }

  void FillVectors(ScalingReader scaling) const {
    std::memset(scales_, 0, 3 * plan_.vector_bytes);
    for (int64_t group = 0, filter = 0; group < shape_.groups; ++group) {
      const int64_t first = group * plan_.panels * kPairLanes;
      for (int64_t i = first; i < first + shape_.filters; ++i, ++filter) {
        const FilterScaling real = scaling(filter);
        scales_[i] = requantizer_.Scale(real.scale);
        shifts_[i] = requantizer_.Shift(real.shift);
        starts_[i] = -zero() * weights_.totals[filter];
      }
    }
  }

  void FillTaps() const {
    const Window& window = shape_.window;
    DDim kernel = window.kernel;
    if (plan_.run_taps > 1) kernel.back() = 1;
    DDim k = DDim::Filled(kernel.size(), 0);
    for (int64_t run = 0; run < plan_.runs; ++run, NextIndex(k, kernel)) {
      taps_[run] = 0;
      for (size_t axis = 0; axis < k.size(); ++axis) {
        taps_[run] += static_cast<ptrdiff_t>(k[axis] * window.dilation[axis] * strides_[axis]);
      }
    }
  }

  [[gnu::flatten]] void Convert(int64_t first_pixel, int64_t pixels, uint8_t* to) const {
    const int64_t channels = shape_.groups * shape_.channels;
    const QuantizedIn x = x_.From(first_pixel * channels);
    if (plan_.dot.size == 1) {
      AddOffset(x.data, pixels * channels, offset_, to);
      return;
    }
    WithType(x, [&](const auto* from) {
      AddOffset(from, pixels * channels, offset_, reinterpret_cast<int16_t*>(to));
    });
  }

  void PadLine(int64_t first_pixel, int64_t line) const {
    const Window& window = shape_.window;
    const int64_t width = plan_.padded.back();
    uint8_t* to = operands_ + line * width * plan_.pixel_bytes;
    const int64_t before = std::min(window.pad_begin.back(), width);
    int64_t count = std::min(window.input.back(), width - before);
    int64_t stride = window.input.back();
    for (size_t axis = window.rank() - 1; axis-- > 0; stride *= window.input[axis]) {
      const int64_t at = line % plan_.padded[axis];
      const int64_t i = at - window.pad_begin[axis];
      if (window.kernel[axis] == 1 && at % window.stride[axis] != 0) return;  // It is never read.
      if (i < 0 || i >= window.input[axis]) count = 0;
      first_pixel += i * stride;
      line /= plan_.padded[axis];
    }
    std::memset(to, zero(), before * plan_.pixel_bytes);
    if (count > 0) Convert(first_pixel, count, to + before * plan_.pixel_bytes);
    std::memset(to + (before + count) * plan_.pixel_bytes, zero(),
                (width - before - count) * plan_.pixel_bytes);
  }

  void PadImage(int64_t first_pixel) const {
    const int64_t width = plan_.padded.back();
    workers_.ForRanges(plan_.padded.production() / width, width * plan_.pixel_bytes / 8,
                       [&](int64_t begin, int64_t end, int /*worker*/) {
                         for (int64_t line = begin; line < end; ++line) PadLine(first_pixel, line);
                       });
  }

  // Whether the input's bytes are operands already, and no step reads past a pixel.
  bool ReadsInPlace() const {
    return plan_.dot.size == 1 && offset_ == 0 && plan_.run == shape_.channels &&
           plan_.run >= kPickBytes;
  }

  // Points at the first operand of each of `count` outputs.
  void LocateRows(int64_t first, int64_t count, int worker, const uint8_t** rows) const {
    if (plan_.pointwise) {
      const uint8_t* pixels = x_.data + first * plan_.pixel_bytes;
      if (!ReadsInPlace()) {
        uint8_t* own = operands_ + worker * plan_.operand_bytes;
        Convert(first, count, own);
        pixels = own;
      }
      for (int64_t r = 0; r < count; ++r) rows[r] = pixels + r * plan_.pixel_bytes;
      return;
    }
    const Window& window = shape_.window;
    const int64_t step = window.stride.back() * plan_.pixel_bytes;
    for (int64_t r = 0; r < count;) {
      int64_t offset = 0;
      int64_t rest = first + r;
      const int64_t end = std::min(count, r + window.output.back() - rest % window.output.back());
      for (size_t axis = window.rank(); axis-- > 0; rest /= window.output[axis]) {
        offset += rest % window.output[axis] * window.stride[axis] * strides_[axis];
      }
      for (; r < end; ++r, offset += step) rows[r] = operands_ + offset;
    }
  }

  // Multiplies the strip by `count` rows, whose results start at element `first` of the output.
  [[gnu::flatten]] void RunPanel(IntegerStrip& strip, const uint8_t* const* rows, int64_t count,
                                 int64_t panel, int64_t width, int64_t first) const {
    const float* scale = scales_ + panel * kPairLanes;
    const float* shift = shifts_ + panel * kPairLanes;
    const auto pitch = static_cast<ptrdiff_t>(shape_.groups * shape_.filters);
    if (uint8_t* out = requantizer_.Direct(first, width)) {
      const PairWriter writer(scale, shift, requantizer_.range());
      strip.Aim(&writer, out, pitch);
      plan_.dot.tiles(strip, rows, count);
      return;
    }
    IntVec sums[kStripRows * 2];
    alignas(64) float reals[kStripRows * kPairLanes];
    for (int64_t r = 0; r < count; r += kStripRows) {
      const int64_t height = std::min(kStripRows, count - r);
      strip.Aim(nullptr, reinterpret_cast<uint8_t*>(sums), 2 * sizeof(IntVec));
      plan_.dot.tiles(strip, rows + r, height);
      if (requantizer_.wants_whole()) {
        requantizer_.WriteWhole(sums, height, width, first + r * pitch, pitch);
        continue;
      }
      for (int64_t i = 0; i < 2 * height; ++i) Store(reals + i * kLanes, ToFloats(sums[i]));
      requantizer_.Write(reals, height, width, scale, shift, first + r * pitch, pitch);
    }
  }

  void RunBlock(int64_t sample, int64_t block, int64_t part, int worker) const {
    const int64_t first = block * plan_.block_rows;
    const int64_t count = std::min(plan_.block_rows, plan_.rows - first);
    const uint8_t* rows[kMaxBlockRows];
    LocateRows(first, count, worker, rows);

    const int64_t pitch = shape_.groups * shape_.filters;
    const int64_t all_panels = shape_.groups * plan_.panels;
    const int64_t end = all_panels * (part + 1) / plan_.parts;
    IntegerStrip strip{};
    strip.taps = taps_;
    strip.taps_end = taps_ + plan_.runs;
    strip.run = static_cast<ptrdiff_t>(plan_.run * plan_.dot.size);
    const ptrdiff_t prefetch_step = PrefetchStep(plan_.dot, count);
    int64_t rows_group = 0;
    for (int64_t panel = all_panels * part / plan_.parts; panel < end; ++panel) {
      const int64_t group = panel / plan_.panels;
      const int64_t column = panel % plan_.panels * kPairLanes;
      const int64_t width = std::min<int64_t>(kPairLanes, shape_.filters - column);
      for (int64_t r = 0; group != rows_group && r < count; ++r) {
        rows[r] += (group - rows_group) * shape_.channels * plan_.dot.size;
      }
      rows_group = group;
      strip.panel = weights_.BytesOf(panel);
      strip.picks = weights_.picks.data() + weights_.panels[panel].first_pick;
      strip.narrow = width <= kLanes;
      strip.starts = reinterpret_cast<const IntVec*>(starts_ + panel * kPairLanes);
      strip.prefetch = weights_.BytesOf(panel + 1);
      strip.prefetch_step = panel + 1 < end ? prefetch_step : 0;
      RunPanel(strip, rows, count, panel, width,
               (sample * plan_.rows + first) * pitch + group * shape_.filters + column);
    }
  }

  const IntegerConvShape& shape_;
  const IntegerPlan plan_;
  const QuantizedIn x_;
  const IntegerWeights& weights_;
  const Requantizer requantizer_;
  Workers& workers_;
  float* scales_;
  float* shifts_;
  int32_t* starts_;
  ptrdiff_t* taps_;
  uint8_t* operands_;
  DDim strides_;  // Of the padded image, in bytes.
  int offset_;    // From an input byte to its operand.
};

}  // namespace

int64_t IntegerConvScratch(DotKind kind, const IntegerConvShape& shape, int threads) {
  return IntegerPlan(kind, shape, threads).scratch_bytes;
}

void IntegerConv(const IntegerConvShape& shape, const QuantizedIn& x, const IntegerWeights& weights,
                 ScalingReader scaling, const QuantizedOut& out, std::byte* scratch,
                 Workers& workers) {
  IntegerConvRun(shape, x, weights, out, scratch, workers).Run(scaling);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
