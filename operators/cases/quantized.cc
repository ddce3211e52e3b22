// Cases for the 8-bit operators. Those with windows are beside their float namesakes'.

#include "operators/cases/quantized.h"

#include <algorithm>
#include <cmath>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

PrecisionType DrawByteType(Case& c) { return c.Pick({PRECISION(kUInt8), PRECISION(kInt8)}); }

// Now and then all at one end of their range, where a 16-bit sum would saturate.
InputSpec& AddBytes(Case& c, const DDim& dims, PrecisionType type) {
  const double low = type == PRECISION(kInt8) ? -128 : 0;
  const int64_t end = c.Index(8);
  return c.Input(dims).Type(type).Range(end == 6 ? low + 254 : low, end == 7 ? low + 1 : low + 255);
}

void AddScales(Case& c, const DDim& dims, double size) {
  c.Input(dims).Type(PRECISION(kFloat)).Range(size / 2, size).Constant();
}

void AddOperand(Case& c, const DDim& dims) {
  const PrecisionType type = DrawByteType(c);
  AddBytes(c, dims, type);
  AddScales(c, {}, 0.02);
  AddBytes(c, {}, type).Constant(c.Chance(0.7));
}

void AddOutCoding(Case& c) {
  c.Tolerance(1e-4, 1);
  if (c.Chance(0.2)) {
    c.Absent();
    c.Absent();
    return;
  }
  AddScales(c, {}, 0.04);
  AddBytes(c, {}, DrawByteType(c)).Constant();
}

REGISTER_LITE_CASES(quantized_matmul, "quantized_matmul integer_matmul") {
  const int64_t depth = c.Chance(0.05) ? 2100 : DrawChannels(c);
  const int64_t filters = DrawChannels(c);
  const bool transposed = c.Chance(0.5);
  DDim x = c.Shape(c.Pick({1, 1, 2, 0}), c.Chance(0.1) ? 300 : 20);
  x.push_back(depth);
  c.Attr("transpose_y", transposed);
  AddQuantizedProduct(c, x, transposed ? DDim{filters, depth} : DDim{depth, filters}, filters,
                      filters, depth);
}

REGISTER_LITE_CASES(byte_matrices, "quantized_batch_matmul integer_batch_matmul") {
  const int64_t depth = c.Chance(0.05) ? 2100 : DrawChannels(c);
  const int64_t filters = DrawChannels(c);
  DDim x = c.Chance(0.5) ? DDim() : DDim{c.Int(1, 3), c.Int(1, 2)};
  DDim w = x;
  DDim& narrowed = c.Chance(0.5) ? x : w;
  narrowed = DrawBroadcast(c, narrowed);
  x.Append(DDim{c.Size(0, c.Chance(0.1) ? 300 : 20), depth});
  w.Append(DDim{depth, filters});
  AddQuantizedProduct(c, x, w, filters, filters, depth);
}

REGISTER_LITE_CASES(byte_table, "lookup") {
  AddBytes(c, c.Shape(c.Int(0, 4)), DrawByteType(c));
  AddBytes(c, {256}, DrawByteType(c));
}

REGISTER_LITE_CASES(quantized_add, "quantized_add requantize") {
  const DDim dims = c.Shape(c.Int(0, 4));
  AddQuantizedEnds(c, dims);
  if (c.op() == "quantized_add") AddOperand(c, c.Chance(0.1) ? DrawBroadcast(c, dims) : dims);
  DrawActivation(c);
}

REGISTER_LITE_CASES(per_tensor, "quantize dequantize") {
  const PrecisionType type = DrawByteType(c);
  const DDim dims = c.Shape(c.Int(0, 4));
  if (c.op() == "quantize") {
    c.Input(dims).Type(PRECISION(kFloat));
  } else {
    AddBytes(c, dims, type);
  }
  AddScales(c, {}, 0.02);
  AddBytes(c, {}, type);
  c.Exact();
}

REGISTER_LITE_CASES(per_axis, "quantize dequantize") {
  const PrecisionType type = DrawByteType(c);
  const int64_t channels = c.Int(2, 9);
  const DDim dims = DrawImage(c, channels, c.Int(1, 2));
  if (c.op() == "quantize") {
    c.Input(dims).Type(PRECISION(kFloat));
  } else {
    AddBytes(c, dims, type);
  }
  AddScales(c, {channels}, 0.02);
  AddBytes(c, {channels}, type);
  c.Exact();
}

}  // namespace

void AddQuantizedProduct(Case& c, const DDim& x, const DDim& w, int64_t filters, int64_t scales,
                         int64_t depth, const DDim& residual) {
  // Without scales the output is the integer sums themselves, which must be exact.
  const bool whole = c.op().starts_with("integer_");
  const bool bare = whole || c.Chance(0.3);
  const auto add_scales = [&](const DDim& dims, double size) {
    if (!whole) bare ? c.Absent() : AddScales(c, dims, size);
  };
  const PrecisionType x_type = DrawByteType(c);
  const PrecisionType w_type = c.Chance(0.2) ? PRECISION(kUInt8) : PRECISION(kInt8);
  const DDim each = c.Chance(0.5) ? DDim{scales} : DDim();
  AddBytes(c, x, x_type);
  add_scales({}, 0.02);
  AddBytes(c, {}, x_type).Constant(c.Chance(0.7));
  const double middle = w_type == PRECISION(kInt8) ? 0 : 128;
  InputSpec& weights = AddBytes(c, w, w_type).Constant(!c.op().ends_with("batch_matmul"));
  if (c.Chance(0.5)) {  // Two products fit 16 bits up to 64, and above that only for some pairs.
    const double most = c.Pick({64, 65, 70, 80});
    const int64_t end = c.Index(most > 65 ? 2 : 4);
    weights.Range(middle + (end == 2 ? most : -most), middle + (end == 3 ? -most : most));
  }
  add_scales(each, 0.01 / std::sqrt(std::max<double>(depth, 1)));
  if (c.Chance(0.3)) {
    AddBytes(c, each, w_type).Constant();
  } else {
    c.Input(each).Type(w_type).Range(middle, middle).Constant();
  }
  if (bare) {
    c.Exact();
    return;
  }
  if (c.Chance(0.7)) {
    c.Input({filters}).Type(PRECISION(kFloat)).Constant();
  } else {
    c.Absent();
  }
  AddOutCoding(c);
  if (!residual.empty() && c.Chance(0.3)) AddOperand(c, residual);
  DrawActivation(c);
}

void AddQuantizedEnds(Case& c, const DDim& x) {
  AddOperand(c, x);
  AddOutCoding(c);
}

}  // namespace lite::check
