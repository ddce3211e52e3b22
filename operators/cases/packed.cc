// Numbers of less than a byte.

#include "operators/cases/common.h"

namespace lite::check {

REGISTER_LITE_CASES(digits, "pack_digits unpack_digits") {
  const int64_t bits = c.Int(1, 8);
  const int64_t count = c.Size(0, 40);
  const int64_t word_bits = c.precision() == PRECISION(kUInt8) ? 8 : 32;
  c.Attr("radix", 1 << bits);
  c.Attr("axis", 1);
  if (c.op() == "pack_digits") {
    c.Input({c.Size(1, 3), count, c.Size(1, 3)}).Range(0, (1 << bits) - 1);
    c.Attr("type", c.Pick({"uint8", "uint32"}));
  } else {
    c.Input({c.Size(1, 3), (count * bits + word_bits - 1) / word_bits, c.Size(1, 3)});
    c.GivenInts({count});
  }
}

REGISTER_LITE_CASES(packed_blocks, "dequantize_blocks") {
  const int64_t blocks = c.Size(0, 5);
  c.Input({blocks * 18});
  c.Attr("format", c.Pick({"gguf:q4_0", "gguf:iq4_nl"}));
  c.Attr("shape", Ints{blocks, 32});
}

}  // namespace lite::check
