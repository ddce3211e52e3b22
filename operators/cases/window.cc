// Cases for conv, conv_transpose, pool and matmul.

#include <algorithm>
#include <cmath>

#include "operators/cases/common.h"
#include "operators/cases/quantized.h"

namespace lite::check {
namespace {

// Sums of products that are near 1 in size, in another order or through Winograd's transforms.
constexpr double kProductTolerance = 1e-4;

// A sliding window with explicit pads, and an input that it fits.
struct WindowCase {
  int64_t Extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  // The spatial sizes that give `output` in a convolution, with up to a stride left over.
  DDim InputFor(Case& c, const DDim& output) const {
    DDim input = output;
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const int64_t padded = (output[axis] - 1) * strides[axis] + Extent(axis);
      const int64_t spare = c.Size(0, strides[axis] - 1);
      input[axis] = std::max<int64_t>(1, padded + spare - pads[axis] - pads[axis + kernel.size()]);
    }
    return input;
  }

  DDim OutputFor(const DDim& input) const {
    DDim output = input;
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const int64_t padded = input[axis] + pads[axis] + pads[axis + kernel.size()];
      output[axis] = std::max<int64_t>(0, padded - Extent(axis)) / strides[axis] + 1;
    }
    return output;
  }

  void SetAttributes(Case& c) const {
    c.Attr("strides", strides);
    c.Attr("dilations", dilations);
    if (auto_pad == nullptr) {
      c.Attr("pads", pads);
    } else {
      c.Attr("auto_pad", auto_pad);
    }
  }

  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  const char* auto_pad = nullptr;
};

// Mostly the pads that keep the size; else none, or any up to the window's extent.
void DrawPads(Case& c, WindowCase& window) {
  const size_t rank = window.kernel.size();
  const int64_t kind = c.Index(5);
  for (size_t i = 0; i < 2 * rank; ++i) {
    const int64_t extent = window.Extent(i % rank);
    window.pads.push_back(kind == 0 ? 0 : kind < 4 ? (extent - 1) / 2 : c.Int(0, extent));
  }
}

// A square window in two dimensions, as nearly all of a vision model's are.
WindowCase SquareWindow(Case& c, int64_t size, int64_t stride) {
  WindowCase window{{size, size}, {stride, stride}, {1, 1}, {}};
  DrawPads(c, window);
  return window;
}

WindowCase AnyWindow(Case& c, int64_t rank) {
  WindowCase window;
  const bool strided = c.Chance(0.5);
  const bool dilated = c.Chance(0.35);
  for (int64_t axis = 0; axis < rank; ++axis) {
    window.kernel.push_back(c.Int(1, rank == 1 ? 12 : rank == 2 ? 7 : 3));
    window.strides.push_back(strided ? c.Int(1, rank == 1 ? 8 : 4) : 1);
    window.dilations.push_back(dilated ? c.Int(1, rank == 1 ? 9 : 3) : 1);
  }
  DrawPads(c, window);
  return window;
}

void DrawAutoPad(Case& c, WindowCase& window) {
  window.auto_pad = c.Pick({"valid", "same_upper", "same_lower", "same_kernel", "same_as_conv"});
}

// Sizes that cross the edges of tiles in one axis or in all.
DDim DrawSpatial(Case& c, size_t rank) {
  DDim sizes = DrawImage(c, 1, static_cast<int64_t>(rank)).Slice(2);
  if (c.Chance(0.15)) sizes[c.Index(static_cast<int64_t>(rank))] = c.Size(1, rank == 1 ? 1500 : 90);
  return sizes;
}

DDim Joined(const DDim& first, const DDim& rest) {
  DDim dims = first;
  dims.Append(rest);
  return dims;
}

int64_t DrawBatch(Case& c) { return c.Chance(0.25) ? c.Size(0, 3) : 1; }

// Scaled so that a sum of `terms` products is near 1, where activations bend.
InputSpec& AddWeights(Case& c, const DDim& dims, int64_t terms) {
  InputSpec& weights = c.Input(dims).Constant(!c.Chance(0.15));
  const double bound = 1.5 / std::sqrt(std::max<double>(terms, 1));
  return HasReals(c) ? weights.Range(-bound, bound) : weights;
}

// Bias, Residual and the activation. `product` is empty where the generator does not know it.
void AddEpilogue(Case& c, int64_t channels, const DDim& product) {
  c.Tolerance(kProductTolerance);
  if (c.Chance(0.7)) {
    c.Input({channels}).Constant(!c.Chance(0.15));
  } else {
    c.Absent();
  }
  if (!product.empty() && c.Chance(0.4)) {
    DDim dims = c.Chance(0.3) ? DrawBroadcast(c, product) : product;
    if (c.Chance(0.1)) {  // The residual widens the result.
      std::ranges::replace(dims, 1, 2);
      if (c.Chance(0.3)) dims = Joined({2}, product);
    }
    c.Input(dims).Constant(c.Chance(0.15));
  }
  DrawActivation(c);
}

struct ConvChannels {
  int64_t groups = 1;
  int64_t in = 1;  // Of one group.
  int64_t out = 1;
};

ConvChannels DenseChannels(Case& c) { return {1, DrawChannels(c), DrawChannels(c)}; }

ConvChannels AnyChannels(Case& c) {
  switch (c.Index(5)) {
    case 3:
      return {c.Int(2, 8), c.Int(1, 24), c.Int(1, 24)};
    case 4:
      return {DrawChannels(c), 1, c.Chance(0.3) ? c.Int(2, 4) : 1};
    default:
      return DenseChannels(c);
  }
}

void AddConv(Case& c, const WindowCase& window, const ConvChannels& channels) {
  const int64_t batch = DrawBatch(c);
  const DDim input = window.InputFor(c, DrawSpatial(c, window.kernel.size()));
  const int64_t out = channels.groups * channels.out;
  const DDim x = Joined({batch, channels.groups * channels.in}, input);
  const DDim w = Joined({out, channels.in}, window.kernel);
  window.SetAttributes(c);
  c.Attr("group", channels.groups);
  const DDim result = window.auto_pad ? DDim() : Joined({batch, out}, window.OutputFor(input));
  if (c.op() != "conv") {
    AddQuantizedProduct(c, x, w, out, out, w.count(1), result);
    return;
  }
  c.Input(x).Holes(c.Chance(0.15));
  AddWeights(c, w, w.count(1));
  AddEpilogue(c, out, result);
}

REGISTER_LITE_CASES(pointwise, "conv quantized_conv integer_conv") {
  const int64_t rank = c.Pick({2, 2, 1, 3});
  const Ints ones(rank, 1);
  const WindowCase window{ones, Ints(rank, c.Chance(0.25) ? 2 : 1), ones, Ints(2 * rank, 0)};
  AddConv(c, window, c.Chance(0.15) ? AnyChannels(c) : DenseChannels(c));
}

REGISTER_LITE_CASES(tiling, "conv_transpose") {
  const ConvChannels channels{1, DrawChannels(c), c.Int(1, 20)};
  Ints kernel(c.Pick({2, 2, 1, 3}));
  for (int64_t& size : kernel) size = c.Int(1, 3);
  DDim spatial = DrawSpatial(c, kernel.size());
  const int64_t batch = DrawBatch(c);
  c.Input(Joined({batch, channels.in}, spatial));
  AddWeights(c, Joined({channels.in, channels.out}, kernel), channels.in);
  c.Attr("strides", kernel);
  for (size_t axis = 0; axis < kernel.size(); ++axis) spatial[axis] *= kernel[axis];
  AddEpilogue(c, channels.out, Joined({batch, channels.out}, spatial));
}

REGISTER_LITE_CASES(expand_depthwise, "expand_depthwise") {
  const WindowCase window =
      c.Chance(0.7) ? SquareWindow(c, c.Pick({3, 5}), c.Int(1, 2)) : AnyWindow(c, 2);
  const ConvChannels channels = DenseChannels(c);
  c.Input(Joined({DrawBatch(c), channels.in}, window.InputFor(c, DrawSpatial(c, 2))));
  AddWeights(c, {channels.out, channels.in, 1, 1}, channels.in);
  c.Input({channels.out});
  AddWeights(c, Joined({channels.out, 1}, window.kernel), DDim(window.kernel).production());
  window.SetAttributes(c);
  c.Attr("expand_act", c.Pick({"relu", "tanh", "none"}));
  AddEpilogue(c, channels.out, {});
}

REGISTER_LITE_CASES(three_by_three, "conv quantized_conv integer_conv") {
  const WindowCase window = SquareWindow(c, 3, c.Chance(0.2) ? 2 : 1);
  AddConv(c, window, c.Chance(0.15) ? AnyChannels(c) : DenseChannels(c));
}

REGISTER_LITE_CASES(depthwise, "conv quantized_conv integer_conv") {
  const int64_t size = c.Pick({3, 3, 5, 7});
  const WindowCase window =
      c.Chance(0.3) ? AnyWindow(c, c.Int(1, 3)) : SquareWindow(c, size, c.Int(1, 2));
  AddConv(c, window, {DrawChannels(c), 1, c.Chance(0.1) ? c.Int(2, 3) : 1});
}

REGISTER_LITE_CASES(stem, "conv quantized_conv integer_conv") {
  const int64_t size = c.Pick({3, 3, 5, 7, 4, 6, 16});
  const WindowCase window = SquareWindow(c, size, c.Chance(0.2) ? size : c.Int(1, 2));
  AddConv(c, window, {1, c.Int(1, 4), DrawChannels(c)});
}

REGISTER_LITE_CASES(waveform, "conv") {
  const int64_t size = c.Pick({3, 3, 7, 11, 5});
  WindowCase window{{size}, {1}, {c.Pick({1, 1, 3, 5})}, {}};
  DrawPads(c, window);
  AddConv(c, window, DenseChannels(c));
}

// Most of its taps lie in the padding.
REGISTER_LITE_CASES(atrous, "conv") {
  const int64_t rate = c.Int(4, 24);
  AddConv(c, {{3, 3}, {1, 1}, {rate, rate}, Ints(4, rate)}, DenseChannels(c));
}

REGISTER_LITE_CASES(any_conv, "conv quantized_conv integer_conv") {
  WindowCase window = AnyWindow(c, c.Pick({2, 2, 1, 1, 3}));
  if (c.Chance(0.2)) DrawAutoPad(c, window);
  AddConv(c, window, AnyChannels(c));
}

REGISTER_LITE_CASES(conv_transpose, "conv_transpose quantized_conv_transpose") {
  const int64_t rank = c.Pick({2, 2, 1, 1, 3});
  WindowCase window = AnyWindow(c, rank);
  if (c.Chance(0.4)) {  // Upsampling, by a window of one or two strides.
    const int64_t stride = c.Int(2, rank == 1 ? 8 : 3);
    const int64_t overlap = c.Index(2);
    window = {Ints(rank, stride * (1 + overlap)), Ints(rank, stride), Ints(rank, 1),
              Ints(2 * rank, overlap * stride / 2)};
  }
  if (c.Chance(0.15)) DrawAutoPad(c, window);
  const ConvChannels channels = AnyChannels(c);
  const int64_t batch = DrawBatch(c);
  const DDim input = DrawSpatial(c, rank);

  const bool padded = c.Chance(0.3);
  Ints output_padding;
  DDim output = input;
  for (int64_t axis = 0; axis < rank; ++axis) {
    output_padding.push_back(padded ? c.Index(window.strides[axis]) : 0);
    const int64_t full = (input[axis] - 1) * window.strides[axis] + window.Extent(axis);
    output[axis] = std::max<int64_t>(
        1, full + output_padding[axis] - window.pads[axis] - window.pads[axis + rank]);
  }
  const int64_t out = channels.groups * channels.out;
  const DDim x = Joined({batch, channels.groups * channels.in}, input);
  const DDim w = Joined({channels.groups * channels.in, channels.out}, window.kernel);
  const int64_t depth = channels.in * DDim(window.kernel).production();
  window.SetAttributes(c);
  c.Attr("group", channels.groups);
  c.Attr("output_padding", output_padding);
  if (c.Chance(0.1)) c.Attr("output_shape", output.Vectorize());
  if (c.op() == "quantized_conv_transpose") {
    AddQuantizedProduct(c, x, w, out, channels.out, depth);
    return;
  }
  c.Input(x).Holes(c.Chance(0.15));
  AddWeights(c, w, depth);
  AddEpilogue(c, out, window.auto_pad ? DDim() : Joined({batch, out}, output));
}

REGISTER_LITE_CASES(pool, "pool quantized_pool") {
  const int64_t rank = c.Pick({2, 2, 1, 3});
  const std::string_view kind = c.Pick({"max", "average", "max", "average", "lp"});
  c.Attr("kind", kind);
  if (kind == "lp") c.Attr("p", c.Pick({2.0, 1.0, 3.0}));
  if (kind == "max" && c.Chance(0.1)) {
    c.Outputs(2);
    c.Attr("column_major_indices", c.Chance(0.5));
  }
  DDim input = DrawSpatial(c, rank);
  const int64_t shape = c.Index(10);
  if (shape >= 8) {
    c.Attr("global", true);
  } else if (shape == 7) {
    Ints output(rank);
    for (int64_t& size : output) size = c.Int(1, 7);
    c.Attr("adaptive", true);
    c.Attr("kernel_shape", output);
  } else {
    const int64_t size = c.Pick({2, 3, 3, 5});
    WindowCase window =
        rank == 2 && c.Chance(0.5) ? SquareWindow(c, size, c.Int(1, 2)) : AnyWindow(c, rank);
    if (c.Chance(0.15)) DrawAutoPad(c, window);
    window.SetAttributes(c);
    c.Attr("kernel_shape", window.kernel);
    c.Attr("ceil_mode", c.Chance(0.3));
    c.Attr("count_include_pad", c.Chance(0.4));
    c.Attr("paddle_edges", c.Chance(0.3));
    input = window.InputFor(c, input);
  }
  input = Joined({DrawBatch(c), DrawChannels(c)}, input);
  if (c.op() == "quantized_pool") {
    AddQuantizedEnds(c, input);
    return;
  }
  InputSpec& x = c.Input(input);
  // Where all are negative, padding that is taken for 0 shows.
  if (c.Chance(0.3)) x.Range(-9, -1);
  x.Holes(c.Chance(0.2)).Extremes(kind == "max" && c.Chance(0.2));
}

REGISTER_LITE_CASES(matmul, "matmul") {
  const bool weights = c.Chance(0.5);
  const int64_t m = c.Chance(0.15) ? 1 : c.Size(0, c.Chance(0.1) ? 300 : 40);
  const int64_t k = c.Chance(0.05) ? c.Pick({0, 1100, 2100, 4700}) : DrawChannels(c);
  const int64_t n = DrawChannels(c);
  const DDim batch = c.Shape(c.Pick({0, 0, 1, 2}), 4);
  const bool transpose_x = c.Chance(0.2);
  const bool transpose_y = c.Chance(0.4);
  const bool x_vector = c.Chance(0.05);
  const bool y_vector = c.Chance(0.05);
  const DDim x_batch = x_vector ? DDim() : c.Chance(0.2) ? DrawBroadcast(c, batch) : batch;
  DDim y_batch = c.Chance(0.3) ? DrawBroadcast(c, batch) : batch;
  if (y_vector || (weights && !c.Chance(0.15))) y_batch = {};

  c.Input(x_vector ? DDim{k} : Joined(x_batch, transpose_x ? DDim{k, m} : DDim{m, k}))
      .Constant(c.Chance(0.05));
  AddWeights(c, y_vector ? DDim{k} : Joined(y_batch, transpose_y ? DDim{n, k} : DDim{k, n}), k)
      .Constant(weights);
  c.Attr("transpose_x", transpose_x);
  c.Attr("transpose_y", transpose_y);
  if (c.Chance(0.3)) c.Attr("alpha", c.Real(-2, 2));
  DDim product = BroadcastDims(x_batch, y_batch);
  if (!x_vector) product.push_back(m);
  if (!y_vector) product.push_back(n);
  AddEpilogue(c, y_vector ? 1 : n, product);
}

}  // namespace
}  // namespace lite::check
