#pragma once

// Operators on numbers that are stored in less than a byte each.

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"
#include "operators/axis_split.h"

namespace lite::operators {

// pack_digits and unpack_digits. Along `axis`, each `group_size` uint8 digits of base `radix` make
// one number, and the numbers follow one another in words of uint8 or uint32, each in as few bits
// as the largest needs. The lowest digit and the lowest bit come first, and padding is zero.
struct DigitsParam {
  void Describe(Fields& f);
  void InferShape();

  bool unpacks = false;
  const Tensor* X = nullptr;
  const Tensor* Count = nullptr;  // For unpacking: how many digits each line holds.
  Tensor* Out = nullptr;
  int64_t axis = -1;
  int64_t radix = 2;
  int64_t group_size = 1;
  PrecisionType type = PRECISION(kUInt8);  // For packing: that of the words.

  // Set by shape inference.
  AxisSplit digits{};
  AxisSplit words{};
  int group_bits = 0;
  int word_bits = 0;
};

// dequantize_blocks: the floats of `shape` that the bytes of X stand for, in one of GGUF's formats.
struct DequantizeBlocksParam {
  // "gguf:q4_0" and so on, as ONNX's DequantizePacked names them.
  enum class Format : uint8_t {
    kQ40,
    kQ41,
    kQ50,
    kQ51,
    kQ80,
    kQ81,
    kQ2K,
    kQ3K,
    kQ4K,
    kQ5K,
    kQ6K,
    kQ8K,
    kIq4Nl,
    kIq4Xs,
    kTq10,
    kTq20,
    kMxfp4,
    kNvfp4,
    kQ10,
    kQ20,
  };

  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  Format format = Format::kQ40;
  Ints shape;

  // Set by shape inference.
  int block_values = 0;
  int block_bytes = 0;
};

}  // namespace lite::operators
