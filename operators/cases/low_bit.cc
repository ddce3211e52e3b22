// Weights that are quantised by block.

#include <cmath>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

// Adds W, Scale and Zero.
void DrawLowBitLines(Case& c, DDim dims, int64_t depth) {
  const int64_t bits = c.Pick({4, 8, 2});
  const int64_t block = c.Pick({32, 16, 32, 64, 128, 48, 512, 7});
  const int64_t lines = dims.production();
  const int64_t blocks = CeilDiv(depth, block);
  c.Attr("bits", bits);
  c.Attr("block_size", block);
  c.Attr("depth", depth);
  dims.push_back(CeilDiv((c.Chance(0.5) ? depth : blocks * block) * bits, 8));
  c.Input(dims).Type(PRECISION(kUInt8)).Constant();

  // The weights are about 1 / sqrt(depth), as a trained layer's are.
  const int exponent = -static_cast<int>(bits) - std::ilogb(depth) / 2;
  if (c.Chance(0.5)) {
    c.Input({lines, blocks}).Range(-std::ldexp(1, exponent), std::ldexp(1, exponent)).Constant();
  } else {  // Scales that 16 bits hold.
    Tensor scales(PRECISION(kFloat), {lines, blocks});
    int64_t state = c.Index(2047);
    for (float& scale : scales.mutable_values<float>()) {
      state = (state * 89 + 7) % 2047;
      scale = std::ldexp(static_cast<float>(state - 1023), exponent - 10);
    }
    c.Given(scales).Constant();
  }

  const int64_t zero_form = c.Index(3);
  if (zero_form == 0) c.Absent();
  if (zero_form == 1)
    c.Input({lines, CeilDiv(blocks * bits, 8)}).Type(PRECISION(kUInt8)).Constant();
  if (zero_form == 2) c.Input({lines, blocks}).Range(0, (1 << bits) - 1).Constant();
}

}  // namespace

REGISTER_LITE_CASES(low_bit_matmul, "low_bit_matmul") {
  const int64_t depth = c.Chance(0.1) ? c.Int(700, 1500) : DrawChannels(c);
  const int64_t columns = c.Int(1, depth > 128 ? 70 : 150);
  const bool is_tall = depth <= 64 && c.Chance(0.2);
  DDim dims = c.Chance(0.3) ? DDim{c.Size(0, 2)} : DDim();
  if (c.Chance(0.8)) dims.push_back(c.Size(1, is_tall ? 600 : 11));
  dims.push_back(depth);
  c.Input(dims).Holes(c.Chance(0.1));
  DrawLowBitLines(c, {columns}, depth);
  c.Chance(0.5) ? static_cast<void>(c.Input({columns})) : c.Absent();
  dims[dims.size() - 1] = columns;
  if (c.Chance(0.5)) c.Input(dims);
  c.Attr("round_x", c.Chance(0.6));
  DrawActivation(c);
}

REGISTER_LITE_CASES(low_bit_gather, "low_bit_gather") {
  DDim dims = {c.Int(1, 20)};
  c.Input(c.Shape(c.Int(0, 2), 6))
      .Type(c.Pick({PRECISION(kInt64), PRECISION(kInt32)}))
      .Range(static_cast<double>(-dims[0]), static_cast<double>(dims[0] - 1));
  if (c.Chance(0.3)) dims.push_back(c.Int(1, 3));
  DrawLowBitLines(c, dims, DrawChannels(c));
}

}  // namespace lite::check
