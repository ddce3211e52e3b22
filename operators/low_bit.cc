#include "operators/low_bit.h"

#include <algorithm>
#include <numeric>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

int64_t BytesOfDigits(int64_t count, int bits) { return CeilDiv(count * bits, 8); }

}  // namespace

float LowBitLines::ZeroAt(int64_t line, int64_t block) const {
  if (Zero == nullptr) return static_cast<float>(1 << (bits - 1));
  if (IsReal(Zero->precision())) return static_cast<float>(Zero->RealAt(line * blocks + block));
  const uint8_t* digits = Zero->data<uint8_t>() + line * BytesOfDigits(blocks, bits);
  return static_cast<float>(LowBitDigit(digits, block, bits));
}

void LowBitLines::ReadLine(int64_t line, float* weights) const {
  const uint8_t* digits = W->data<uint8_t>() + line * line_bytes;
  const float* scales = Scale->data<float>() + line * blocks;
  for (int64_t block = 0, k = 0; block < blocks; ++block) {
    const float zero = ZeroAt(line, block);
    for (const int64_t end = k + std::min(block_size, depth - k); k < end; ++k) {
      weights[k] = (static_cast<float>(LowBitDigit(digits, k, bits)) - zero) * scales[block];
    }
  }
}

void LowBitLines::DescribeLines(Fields& f) {
  f.Input("W", W).OwnType().Plain();
  f.Input("Scale", Scale).Plain();
  f.Input("Zero", Zero).Optional().OwnType().Plain();
  f.Attr("bits", bits);
  f.Attr("block_size", block_size);
  f.Attr("depth", given_depth);
}

void LowBitLines::InferLines(const Shapes& shapes, int axes) {
  LITE_SUPPORTS(bits == 2 || bits == 4 || bits == 8, "bits is ", bits, ", but must be 2, 4 or 8");
  LITE_ENSURE(block_size > 0, "block_size is ", block_size, ", but must be positive");
  LITE_ENSURE(given_depth >= 0, "depth is ", given_depth, ", but cannot be negative");
  const DDim dims = shapes.Of(W).numbers();
  LITE_ENSURE(
      MayEqual(W->precision(), PRECISION(kUInt8)) && dims.rank() >= 2 && dims.production() > 0,
      "W is ", W->precision(), dims, ", but must be uint8, with two or more axes and not empty");
  lines = dims.count(0, axes);
  line_bytes = dims.count(axes);
  const int64_t room = CheckedMul(line_bytes, 8) / bits;
  depth = given_depth > 0 ? given_depth : room;
  LITE_ENSURE(depth <= room, "W has ", line_bytes, " bytes for each line, which is too few for ",
              depth, " weights of ", bits, " bits");
  blocks = (depth - 1) / block_size + 1;
  if (!shapes.concrete()) return;
  ExpectCount(Scale, "Scale", CheckedMul(lines, blocks));
  if (Zero == nullptr) return;
  const bool is_real = IsReal(Zero->precision());
  LITE_ENSURE(is_real || Zero->precision() == PRECISION(kUInt8), "Zero is ", Zero->precision(),
              ", but must be uint8 or real");
  ExpectCount(Zero, "Zero", lines * (is_real ? blocks : BytesOfDigits(blocks, bits)));
}

void LowBitMatMulParam::Describe(Fields& f) {
  f.Input("X", X);
  DescribeLines(f);
  f.Input("Bias", Bias).Optional().Plain();
  f.Input("Residual", Residual).Optional();
  f.Output("Out", Out);
  f.Attr("round_x", round_x);
  DescribeActivation(f, act);
}

void LowBitMatMulParam::InferShape(Shapes& shapes) {
  Out->set_precision(BetterKnown(X->precision(), Scale->precision()));
  InferLines(shapes, 1);
  SymbolicShape dims = shapes.Of(X);
  LITE_ENSURE(dims.rank() >= 1, "cannot multiply a scalar");
  LITE_ENSURE(MayEqual(dims.back(), depth), "X has ", dims.back(),
              " columns, but the weights have ", depth, " rows");
  dims[dims.rank() - 1] = lines;
  shapes.Set(Out, dims);
  if (!shapes.concrete()) return;
  ExpectCount(Bias, "Bias", lines);
  ExpectDims(Residual, "Residual", Out->dims());
  rows = X->numel() / depth;
}

double LowBitMatMulParam::Flops() const {
  return 2.0 * static_cast<double>(Out->numel()) * static_cast<double>(depth);
}

// As ONNX Runtime does, a span is a block. Longer ones than it takes would lose too much.
int64_t LowBitMatMulParam::RoundingSpan() const {
  return block_size <= 256 ? block_size : std::gcd(block_size, 256);
}

void LowBitGatherParam::Describe(Fields& f) {
  f.Input("Indices", Indices).OwnType().Plain();
  DescribeLines(f);
  f.Output("Out", Out);
}

void LowBitGatherParam::InferShape(Shapes& shapes) {
  Out->set_precision(Scale->precision());
  EnsureIndexType(*Indices, "Indices");
  const SymbolicShape table = shapes.Of(W);
  InferLines(shapes, table.rank() - 1);
  SymbolicShape dims = shapes.Of(Indices);
  dims.Append(table.Slice(1, table.rank() - 1));
  dims.push_back(depth);
  shapes.Set(Out, dims);
}

REGISTER_LITE_OP(low_bit_matmul, LowBitMatMulParam)
    .Doc("Rows times packed weights of 2, 4 or 8 bits, with bias, residual and activation.")
    .AlongLastAxis()
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(low_bit_gather, LowBitGatherParam)
    .Doc("Looks up rows of a table of packed weights of 2, 4 or 8 bits.")
    .Finalize();

}  // namespace lite::operators
