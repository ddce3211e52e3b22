#include "lite/core/element_type.h"

#include <array>
#include <cmath>
#include <limits>

#include "lite/formats/oar/writer.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

TEST(ElementType, EachIsFoundByItsName) {
  for (size_t code = 0; code < ElementTypes().size(); ++code) {
    EXPECT_EQ(static_cast<size_t>(ParsePrecision(ElementTypes()[code].name)), code);
  }
  EXPECT_EQ(ToString(PRECISION(kUInt4)), "uint4");
  EXPECT_EQ(ToString(PRECISION(kBF16)), "bfloat16");
}

TEST(ElementType, BFloat16RoundsToTheNearestEven) {
  EXPECT_EQ(BFloat16(1).bits, 0x3f80);
  EXPECT_EQ(BFloat16(1 + 0x1p-8F).bits, 0x3f80);
  EXPECT_EQ(BFloat16(1 + 0x3p-8F).bits, 0x3f82);
  EXPECT_EQ(BFloat16(-1 - 0x1p-8F - 0x1p-20F).bits, 0xbf81);
  EXPECT_EQ(BFloat16(std::numeric_limits<float>::max()).bits, 0x7f80);
  EXPECT_TRUE(
      std::isnan(static_cast<float>(BFloat16(std::numeric_limits<float>::signaling_NaN()))));
}

// As ONNX packs them: the first of each pair in the low four bits.
Tensor Nibbles(PrecisionType type) {
  constexpr std::array<uint8_t, 3> kBytes = {0x81, 0xf7, 0x02};
  return Tensor::FromBytes(type, {5}, std::as_bytes(std::span(kBytes)));
}

TEST(ElementType, FourBitTensorsArePackedAndSurviveAFile) {
  EXPECT_EQ(ElementTypeOf(PRECISION(kInt4)).block_size(), 2);
  EXPECT_TRUE(Same(AsFloat32(Nibbles(PRECISION(kUInt4))), F32({5}, {1, 8, 7, 15, 2})));

  Graph graph;
  graph.AddOutput("y", graph.AddConstant(Nibbles(PRECISION(kInt4))));
  Config config;
  config.set_model_buffer(SerializeOar(graph));
  Predictor predictor(config);
  EXPECT_TRUE(Same(AsFloat32(Feed(predictor, {})[0]), F32({5}, {1, -8, 7, -1, 2})));
}

TEST(ElementType, AKernelGetsNoPackedTypeThatItDoesNotName) {
  EXPECT_TRUE(
      Throws([] { RunOp("transpose", {Nibbles(PRECISION(kInt4))}); }, "does not take int4"));
}

}  // namespace
}  // namespace lite::test
