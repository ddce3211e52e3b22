// Packed tokens.

#include <algorithm>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

struct DrawnTokens {
  Tensor places;
  int64_t rows = 0;
  int64_t length = 0;
  int64_t count = 0;
};

// Runs of tokens with padding on either side, or with holes between them.
DrawnTokens DrawTokens(Case& c, int64_t longest) {
  const int64_t rows = c.Size(1, 4);
  const LoD::Level offsets = c.Sequences(rows, longest);
  const int64_t step = c.Chance(0.3) ? 2 : 1;
  const int64_t start = c.Int(0, 3);
  Ints places;
  int64_t length = 1;
  for (int64_t row = 0; row < rows; ++row) {
    for (uint64_t t = offsets[row]; t < offsets[row + 1]; ++t) {
      places.push_back(start + step * static_cast<int64_t>(t - offsets[row]));
      length = std::max(length, places.back() + 1);
    }
  }
  Tensor tensor = Tensor::From<int64_t>({std::ssize(places)}, places);
  tensor.set_lod(LoD::FromOffsets({offsets}));
  return {tensor, rows, length, std::ssize(places)};
}

}  // namespace

REGISTER_LITE_CASES(find_tokens, "find_tokens") {
  const int64_t rows = c.Size(1, 4);
  const int64_t length = c.Size(1, 12);
  c.Input({rows, length});
  c.Input({rows, length}).Type(PRECISION(kInt64)).Range(0, 1);
  c.Absent();
  c.Absent();
  c.Input({rows, 1, 1, length}).Type(PRECISION(kBool));
  c.Attr("read", c.Pick<Ints>({{}, {0}, {-1}}));
  c.Outputs(2);
}

REGISTER_LITE_CASES(pack_tokens, "pack_tokens unpack_tokens") {
  const DrawnTokens tokens = DrawTokens(c, 9);
  const int64_t width = c.Int(1, 9);
  c.Input(c.op() == "pack_tokens" ? DDim{c.Chance(0.3) ? 1 : tokens.rows, tokens.length, width}
                                  : DDim{tokens.count, width});
  c.Given(tokens.places).Constant(false);
  c.Input({tokens.rows, tokens.length});
  c.Exact();
}

REGISTER_LITE_CASES(sequence_attention, "sequence_attention") {
  const DrawnTokens tokens = DrawTokens(c, c.Pick({5, 30, 110}));
  const int64_t kv_heads = c.Int(1, 3);
  const int64_t heads = kv_heads * c.Int(1, 2);
  const int64_t size = c.Int(1, 24);
  c.Input({tokens.count, heads * size});
  c.Input({tokens.count, kv_heads * size});
  c.Input({tokens.count, kv_heads * c.Int(1, 40)});
  c.Input(DrawBroadcast(c, {tokens.rows, heads, tokens.length, tokens.length}))
      .Type(c.Chance(0.3) ? PRECISION(kBool) : PRECISION(kFloat));
  c.Given(tokens.places).Constant(false);
  c.Input({tokens.rows, tokens.length});
  c.Attr("heads", heads);
  c.Attr("kv_heads", kv_heads);
  c.Attr("scale", c.Real(0, 0.5));
  if (c.Chance(0.3)) c.Attr("masked_score", c.Pick({-1e9F, -2.0F}));
  c.Attr("nan_to_zero", c.Chance(0.5));
  c.Attr("hidden_to_zero", c.Chance(0.5));
}

}  // namespace lite::check
