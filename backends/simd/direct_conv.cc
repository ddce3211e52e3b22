#include "backends/simd/direct_conv.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/simd/activation.h"

namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int64_t kMostBlockOutputs = 480;

// How many inputs before a position the taps of a transposed convolution reach.
int64_t ReachBack(const Window& window, int axis) {
  return (window.Extent(axis) - 1) / window.stride[axis];
}

}  // namespace

// The input under a block, in place or in a patch, with all distances in floats.
struct DirectConv::Source {
  const float* data;
  std::array<PatchAxis, 3> axes;
  Triple strides;
  int64_t channel_stride;
};

DirectConv::Taps DirectConv::TransposedTaps(const Window& window, int axis, int64_t phase) {
  // Tap k of input i goes to i * stride + k * dilation, before the padding is cut off.
  const int64_t stride = window.stride[axis];
  const int64_t dilation = window.dilation[axis];
  const int64_t period = stride / std::gcd(stride, dilation);
  for (int64_t k = 0; k < std::min(period, window.kernel[axis]); ++k) {
    if (k * dilation % stride != phase) continue;
    const int64_t count = CeilDiv(window.kernel[axis] - k, period);
    const int64_t last = k + (count - 1) * period;
    return {count, ReachBack(window, axis) - last * dilation / stride, period * dilation / stride,
            last, -period};
  }
  return {};
}

[[gnu::cold]] DirectConv::DirectConv(const ConvShape& shape) : shape_(shape) {
  const Window& window = shape.window;
  const DDim counts = shape.transposed ? window.stride : DDim{1, 1, 1};
  DDim offset = {0, 0, 0};
  do {
    Phase phase{{offset[0], offset[1], offset[2]}, {}, packed_floats(), {}};
    for (int axis = 0; axis < 3; ++axis) {
      phase.taps[axis] = shape.transposed ? TransposedTaps(window, axis, offset[axis])
                                          : Taps{.count = window.kernel[axis]};
    }
    const DDim taps = {phase.taps[0].count, phase.taps[1].count, phase.taps[2].count};
    DDim j = {0, 0, 0};
    const int64_t count = shape.channels == 0 || shape.filters == 0 ? 0 : phase.tap_count();
    for (int64_t n = 0; n < count; ++n, NextIndex(j, taps)) {
      int64_t tap = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const Taps& along = phase.taps[axis];
        tap = tap * window.kernel[axis] + along.weight + j[axis] * along.weight_step;
      }
      phase.weight_offsets.push_back(tap);
    }
    phases_.push_back(std::move(phase));
  } while (NextIndex(offset, counts));
}

int64_t DirectConv::packed_floats() const {
  if (phases_.empty()) return 0;
  const Phase& last = phases_.back();
  return last.packed_offset +
         shape_.groups * shape_.MatrixFloats(last.tap_count() * shape_.channels);
}

void DirectConv::Pack(const float* weights, float* packed) const {
  const int64_t taps = shape_.taps();
  const int64_t channel_stride = shape_.transposed ? shape_.filters * taps : taps;
  for (const Phase& phase : phases_) {
    // Depth runs over taps and then channels; for a planar input, in the weights' own order.
    MatrixView matrix{weights, phase.tap_count() * shape_.channels, shape_.filters, 1,
                      shape_.transposed ? taps : shape_.channels * taps};
    if (!shape_.planar_input) {
      matrix.depth_stride = channel_stride;
      matrix.depth_offsets = phase.weight_offsets;
    }
    for (int64_t group = 0; group < shape_.groups; ++group) {
      shape_.multiplier->Pack(matrix, packed);
      matrix.data += shape_.filters * shape_.channels * taps;
      packed += shape_.MatrixFloats(matrix.depth);
    }
  }
}

int64_t DirectConv::Plan(const ConvShape& shape, int threads) {
  shape_ = shape;
  Window window = shape.window;
  for (int axis = 0; axis < 3; ++axis) {
    output_size_[axis] = shape.transposed ? window.input[axis] : window.output[axis];
    output_step_[axis] = shape.transposed ? window.stride[axis] : 1;
    output_shift_[axis] = 0;
    if (!shape.transposed) continue;
    const int64_t stride = window.stride[axis];
    const int64_t shift = (window.pad_begin[axis] % stride + stride) % stride;
    const int64_t reach = ReachBack(window, axis);
    output_shift_[axis] = shift;
    window.input[axis] = window.output[axis];
    window.output[axis] = CeilDiv(output_size_[axis] + shift, stride);
    window.pad_begin[axis] = reach - (window.pad_begin[axis] - shift) / stride;
    window.kernel[axis] = reach + 1;
    window.stride[axis] = window.dilation[axis] = 1;
  }

  Blocking::Options options{.pixel_floats = shape.channels,
                            .cache_floats = ThisCpu().l2_bytes / 16,
                            .least_outputs = 96,
                            .most_outputs = kMostBlockOutputs};
  // With few outputs, threads share out large weights, and else take smaller blocks.
  const int64_t outputs = shape.batch * window.output.production();
  parts_ = 1;
  if (threads > 1 && outputs < 4 * threads * kMostBlockOutputs) {
    if (shape.filters * shape.taps() > 4 * outputs && PanelCount(shape.filters) >= threads) {
      parts_ = threads;
    } else {
      options.most_outputs = std::max<int64_t>(24, outputs / (4 * threads));
    }
  }
  blocking_ = Blocking(window, shape.batch, options);

  const int64_t most_taps = shape.taps() * (shape.planar_input ? shape.channels : 1);
  table_floats_ = RoundUp(2 * most_taps, 16);
  worker_floats_ = table_floats_ + RoundUp(blocking_.room_floats(), 16);
  return CheckedMul(worker_floats_, threads);
}

DirectConv::Source DirectConv::SourceFor(const Block& block, int64_t group, const ConvData& data,
                                         float* patch) const {
  const Window& window = blocking_.window();
  const int64_t channels = shape_.channels;
  const bool planar = shape_.planar_input;
  const ConstRows image =
      planar ? data.input.From((block.image * shape_.groups + group) * channels)
             : data.input.From(block.image * window.input.production(), group * channels);
  Source source{};
  const auto set_strides = [&](int64_t pixel, int64_t width, int64_t height) {
    source.strides = {pixel * width * height, pixel * width, pixel};
  };

  // A group's channels are thinly spread, and would crowd into a few sets of the cache.
  if ((planar || shape_.groups == 1) && !blocking_.TouchesPadding(block)) {
    set_strides(planar ? 1 : image.pitch, window.input[2], window.input[1]);
    source.channel_stride = planar ? image.pitch : 1;
    source.data = image.data;
    for (int axis = 0; axis < 3; ++axis) {
      source.axes[axis] = {.advance = window.stride[axis], .dilation = window.dilation[axis]};
      source.data += window.At(axis, block.first[axis], 0) * source.strides[axis];
    }
    return source;
  }

  source.data = patch;
  source.axes = {blocking_.axis(0), blocking_.axis(1), blocking_.axis(2)};
  set_strides(planar ? 1 : channels, source.axes[2].size(), source.axes[1].size());
  source.channel_stride = planar ? blocking_.patch_pixels() : 1;
  if (planar) {
    for (int64_t c = 0; c < channels; ++c) {
      blocking_.Fill(block, {{image[c], 1}, 1}, patch + c * source.channel_stride);
    }
  } else {
    blocking_.Fill(block, {image, channels}, patch);
  }
  return source;
}

GemmLeft DirectConv::ListTaps(const Phase& phase, const Source& source, ptrdiff_t* taps) const {
  const auto offset = [&](int axis, int64_t j) {
    const Taps& along = phase.taps[axis];
    return source.axes[axis].Tap(along.first + j * along.step) * source.strides[axis];
  };
  // Taps that follow each other in memory form one run. The tile takes four floats at a time, so
  // a few single floats are quicker apart.
  const int64_t width = shape_.planar_input ? 1 : shape_.channels;
  const bool adjacent = offset(2, 1) - offset(2, 0) == width;
  const int64_t joined = adjacent && phase.taps[2].count * width >= 8 ? phase.taps[2].count : 1;
  ptrdiff_t* end = taps;
  for (int64_t c = 0; c < (shape_.planar_input ? shape_.channels : 1); ++c) {
    for (int64_t z = 0; z < phase.taps[0].count; ++z) {
      for (int64_t y = 0; y < phase.taps[1].count; ++y) {
        const int64_t row = c * source.channel_stride + offset(0, z) + offset(1, y);
        for (int64_t x = 0; x < phase.taps[2].count; x += joined) *end++ = row + offset(2, x);
      }
    }
  }
  return {{}, {taps, end}, joined * width};
}

size_t DirectConv::ListRows(const Phase& phase, const Block& block, const Source& source,
                            GemmRow* rows) const {
  const auto output = [&](int axis, int64_t i) {
    return (block.first[axis] + i) * output_step_[axis] + phase.offset[axis] - output_shift_[axis];
  };
  // Only a phase's first and last position can fall outside the output.
  Triple begin{};
  Triple end{};
  for (int axis = 0; axis < 3; ++axis) {
    begin[axis] = output(axis, 0) < 0 ? 1 : 0;
    end[axis] = block.count[axis];
    if (output(axis, end[axis] - 1) >= output_size_[axis]) --end[axis];
    if (begin[axis] >= end[axis]) return 0;
  }
  const int64_t slice = block.image * output_size_[0] + output(0, 0);
  const int64_t step = source.axes[2].advance * source.strides[2];
  GemmRow* row = rows;
  for (int64_t y = begin[1]; y < end[1]; ++y) {
    const float* a = source.data + y * source.axes[1].advance * source.strides[1];
    int64_t index =
        (slice * output_size_[1] + output(1, y)) * output_size_[2] + output(2, begin[2]);
    for (int64_t x = begin[2]; x < end[2]; ++x, index += output_step_[2]) {
      *row++ = {a + x * step, static_cast<ptrdiff_t>(index)};
    }
  }
  return row - rows;
}

void DirectConv::ActivateBlock(const Block& block, const Sink& sink) const {
  Triple begin{};
  Triple end{};
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t first = block.first[axis] * output_step_[axis] - output_shift_[axis];
    begin[axis] = std::max<int64_t>(first, 0);
    end[axis] = std::min(first + block.count[axis] * output_step_[axis], output_size_[axis]);
  }
  for (int64_t z = begin[0]; z < end[0]; ++z) {
    for (int64_t y = begin[1]; y < end[1]; ++y) {
      const int64_t row = (block.image * output_size_[0] + z) * output_size_[1] + y;
      Activate(sink.act, sink.out.From(row * output_size_[2] + begin[2]), end[2] - begin[2],
               shape_.groups * shape_.filters);
    }
  }
}

void DirectConv::Run(const ConvData& data, Workers& workers) const {
  // A phase or a group writes scattered pieces, so the activation waits for the whole block.
  const bool deferred = parts_ == 1 && TileActivation(data.sink.act).follows;
  Sink sink = data.sink;
  if (deferred) sink.act = {};
  const int64_t blocks = blocking_.count();
  workers.For(parts_ * blocks, [&](int64_t task, int worker) {
    float* scratch = data.scratch + worker * worker_floats_;
    const Block block = blocking_[task % blocks];
    std::array<GemmRow, kMostBlockOutputs> rows;
    for (int64_t group = 0; group < shape_.groups; ++group) {
      const Source source = SourceFor(block, group, data, scratch + table_floats_);
      for (const Phase& phase : phases_) {
        GemmLeft left = ListTaps(phase, source, reinterpret_cast<ptrdiff_t*>(scratch));
        left.rows = {rows.data(), ListRows(phase, block, source, rows.data())};
        const int64_t depth = phase.tap_count() * shape_.channels;
        const float* weights =
            data.packed + phase.packed_offset + group * shape_.MatrixFloats(depth);
        shape_.multiplier->MultiplyRows(left, {weights, depth, shape_.filters},
                                        sink.From(0, group * shape_.filters), task / blocks,
                                        parts_);
      }
    }
    if (deferred) ActivateBlock(block, data.sink);
  });
}

double DirectConv::Cycles(const ConvShape& shape) {
  const int64_t phases = shape.transposed ? shape.window.stride.production() : 1;
  const int64_t depth = CeilDiv(shape.taps(), phases) * shape.channels;
  const double pixels = static_cast<double>(shape.output_pixels()) * static_cast<double>(phases);
  const int64_t along = shape.window.dilation[2] == 1 ? shape.window.kernel[2] : 1;
  const int64_t run = std::max<int64_t>(shape.planar_input ? along : shape.channels * along, 1);
  return static_cast<double>(shape.groups) * 1.05 *
         shape.multiplier->Cycles(pixels, depth, shape.filters, CeilDiv(depth, run));
}

int64_t PointwiseConv::packed_floats() const {
  return shape_.groups * shape_.MatrixFloats(shape_.channels);
}

void PointwiseConv::Pack(const float* weights, float* packed) const {
  const int64_t depth = shape_.channels;
  for (int64_t group = 0; group < shape_.groups; ++group) {
    shape_.multiplier->Pack(
        {weights + group * shape_.filters * depth, depth, shape_.filters, 1, depth},
        packed + group * shape_.MatrixFloats(depth));
  }
}

int64_t PointwiseConv::Plan(const ConvShape& shape, int /*threads*/) {
  shape_ = shape;
  return 0;
}

void PointwiseConv::Run(const ConvData& data, Workers& workers) const {
  const int64_t depth = shape_.channels;
  for (int64_t group = 0; group < shape_.groups; ++group) {
    shape_.multiplier->Multiply(
        shape_.output_pixels(), data.input.From(0, group * depth),
        {data.packed + group * shape_.MatrixFloats(depth), depth, shape_.filters},
        data.sink.From(0, group * shape_.filters), workers);
  }
}

double PointwiseConv::Cycles(const ConvShape& shape) {
  return static_cast<double>(shape.groups) *
         shape.multiplier->Cycles(static_cast<double>(shape.output_pixels()), shape.channels,
                                  shape.filters, 1);
}

}  // namespace lite::simd::inline LITE_ISA
