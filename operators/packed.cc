#include "operators/packed.h"

#include <array>
#include <bit>
#include <string_view>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

struct BlockFormat {
  std::string_view name;
  int values;
  int bytes;
};

// In the order of DequantizeBlocksParam::Format.
constexpr BlockFormat kBlockFormats[] = {
    {"gguf:q4_0", 32, 18},   {"gguf:q4_1", 32, 20},     {"gguf:q5_0", 32, 22},
    {"gguf:q5_1", 32, 24},   {"gguf:q8_0", 32, 34},     {"gguf:q8_1", 32, 36},
    {"gguf:q2_k", 256, 84},  {"gguf:q3_k", 256, 110},   {"gguf:q4_k", 256, 144},
    {"gguf:q5_k", 256, 176}, {"gguf:q6_k", 256, 210},   {"gguf:q8_k", 256, 292},
    {"gguf:iq4_nl", 32, 18}, {"gguf:iq4_xs", 256, 136}, {"gguf:tq1_0", 256, 54},
    {"gguf:tq2_0", 256, 66}, {"gguf:mxfp4", 32, 17},    {"gguf:nvfp4", 64, 36},
    {"gguf:q1_0", 128, 18},  {"gguf:q2_0", 64, 18}};

constexpr auto kBlockFormatNames = [] {
  std::array<std::string_view, std::size(kBlockFormats)> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = kBlockFormats[i].name;
  return names;
}();

int64_t WholeParts(int64_t count, int64_t part) {
  return count / part + (count % part != 0 ? 1 : 0);
}

}  // namespace

void DigitsParam::Describe(Fields& f) {
  f.Input("X", X);
  if (unpacks) f.Input("Count", Count).ShapesOutput();
  f.Output("Out", Out).OwnType();
  f.Attr("axis", axis);
  f.Attr("radix", radix);
  f.Attr("group_size", group_size);
  if (!unpacks) f.Attr("type", type);
}

void DigitsParam::InferShape() {
  LITE_ENSURE(radix >= 2 && radix <= 256 && group_size > 0,
              "radix must be from 2 to 256, and group_size positive");
  int64_t numbers = 1;
  for (int64_t i = 0; i < group_size; ++i) {
    LITE_ENSURE(numbers <= INT64_MAX / radix, group_size, " digits of base ", radix,
                " do not fit 63 bits");
    numbers *= radix;
  }
  group_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
  const PrecisionType word = unpacks ? X->precision() : type;
  LITE_ENSURE(word == PRECISION(kUInt8) || word == PRECISION(kUInt32), "words are ", word,
              ", but must be uint8 or uint32");
  LITE_ENSURE(unpacks || X->precision() == PRECISION(kUInt8), "digits must be uint8");
  word_bits = word == PRECISION(kUInt8) ? 8 : 32;

  const int dim = NormalizeAxis(axis, X->rank());
  digits = words = AxisSplit::Of(X->dims(), dim, dim + 1);
  if (unpacks) digits.size = OnlyInt(*Count, "Count");
  LITE_ENSURE(digits.size >= 0, "Count is negative");
  words.size = WholeParts(CheckedMul(WholeParts(digits.size, group_size), group_bits), word_bits);
  DDim dims = X->dims();
  LITE_ENSURE(!unpacks || dims[dim] == words.size, digits.size, " digits take ", words.size,
              " words, but X has ", dims[dim]);
  dims[dim] = unpacks ? digits.size : words.size;
  Out->set_precision(unpacks ? PRECISION(kUInt8) : type);
  Out->Resize(dims);
}

void DequantizeBlocksParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out).OwnType();
  f.Attr("format", format, kBlockFormatNames);
  f.Attr("shape", shape);
}

void DequantizeBlocksParam::InferShape() {
  const BlockFormat& block = kBlockFormats[static_cast<size_t>(format)];
  block_values = block.values;
  block_bytes = block.bytes;
  LITE_ENSURE(!shape.empty() && shape.back() % block_values == 0, "shape ", shape,
              " must end in a multiple of ", block_values);
  LITE_ENSURE(X->precision() == PRECISION(kUInt8), "X must be uint8");
  Out->set_precision(PRECISION(kFloat));
  Out->Resize(shape);
  ExpectDims(X, "X", {Out->numel() / block_values * block_bytes});
}

REGISTER_LITE_OP(pack_digits, DigitsParam, false)
    .Doc("Packs small integers into words.")
    .Finalize();
REGISTER_LITE_OP(unpack_digits, DigitsParam, true)
    .Doc("Takes small integers out of words.")
    .Finalize();
REGISTER_LITE_OP(dequantize_blocks, DequantizeBlocksParam)
    .Doc("Floats from blocks in one of GGUF's formats.")
    .Finalize();

}  // namespace lite::operators
