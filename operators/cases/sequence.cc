#include "operators/cases/common.h"

namespace lite::check {
namespace {

int64_t RowsOf(const LoD::Level& level) { return static_cast<int64_t>(level.back()); }

InputSpec& RaggedInput(Case& c, const LoD::Level& level, int64_t width) {
  return c.Input({RowsOf(level), width}).Lod(LoD::FromOffsets({level}));
}

LoD::Level DrawSequences(Case& c) { return c.Sequences(c.Size(0, 30), c.Pick({4, 1, 12, 40})); }

}  // namespace

REGISTER_LITE_CASES(sequence_expand, "sequence_expand sequence_expand_as") {
  const bool as = c.op() == "sequence_expand_as";
  const int64_t width = c.Chance(0.5) ? c.Int(1, 2) : DrawChannels(c);
  const int64_t count = c.Size(0, width <= 2 ? 600 : 20);
  if (!as && c.Chance(0.3)) {
    RaggedInput(c, c.Sequences(count, 4), width);
  } else {
    c.Input(c.Chance(0.2)                 ? DDim{count, width, 2}
            : width == 1 && c.Chance(0.3) ? DDim{count}
                                          : DDim{count, width});
  }
  std::vector<LoD::Level> levels = {c.Sequences(count, c.Pick({3, 8, 20, 90}))};
  const bool nested = !as && c.Chance(0.3);
  if (nested) levels.push_back(c.Sequences(RowsOf(levels[0]), 2));
  const bool outer = !as && c.Chance(0.3);
  if (outer) levels.insert(levels.begin(), {0, static_cast<uint64_t>(count)});
  c.Input({RowsOf(levels.back()), 1}).Lod(LoD::FromOffsets(levels));
  if (nested || (!as && c.Chance(0.3))) c.Attr("ref_level", outer ? 1 : 0);
  c.Exact();
}

REGISTER_LITE_CASES(pool, "sequence_pool") {
  RaggedInput(c, DrawSequences(c), DrawChannels(c)).Holes(c.Chance(0.2));
  c.Attr("pooltype", c.Pick({"SUM", "AVERAGE", "SQRT", "MAX", "MIN", "FIRST", "LAST"}));
  c.Attr("pad_value", c.Real(-1, 1));
}

REGISTER_LITE_CASES(column, "sequence_softmax sequence_reverse sequence_count") {
  RaggedInput(c, DrawSequences(c), c.op() == "sequence_softmax" ? 1 : c.Int(1, 9));
}

REGISTER_LITE_CASES(conv, "sequence_conv") {
  const int64_t width = c.Int(1, 40);
  const int64_t length = c.Int(1, 5);
  RaggedInput(c, DrawSequences(c), width);
  c.Input({length * width, c.Int(1, 100)}).Range(-0.3, 0.3).Constant(!c.Chance(0.2));
  c.Attr("context_length", length);
  c.Attr("context_start", 2 - c.Int(0, 8));
}

REGISTER_LITE_CASES(sequence_pad, "sequence_pad") {
  const int64_t width = c.Int(1, 9);
  RaggedInput(c, DrawSequences(c), width);
  c.Input({c.Chance(0.5) ? width : 1});
  c.Attr("padded_length", c.Pick({-1, 40}));
  c.Outputs(c.Int(1, 2));
}

REGISTER_LITE_CASES(unpad, "sequence_unpad") {
  const LoD::Level level = c.Sequences(c.Size(0, 9), 6);
  Ints lengths(level.size() - 1);
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = level[i + 1] - level[i];
  c.Input({std::ssize(lengths), 6, c.Int(1, 9)});
  c.GivenInts(lengths);
}

REGISTER_LITE_CASES(sequence_concat, "sequence_concat") {
  const int64_t width = c.Int(1, 9);
  const int64_t count = c.Size(0, 9);
  for (int64_t i = c.Int(1, 3); i > 0; --i) RaggedInput(c, c.Sequences(count, 5), width);
}

REGISTER_LITE_CASES(mask, "sequence_mask") {
  c.GivenInts({c.Size(0, 9), c.Size(0, 9)});
  c.Attr("maxlen", c.Int(0, 9) - 1);
  c.Attr("dtype", ToString(c.precision()));
}

REGISTER_LITE_CASES(sequence_reshape, "sequence_reshape") {
  const int64_t width = c.Int(1, 5);
  RaggedInput(c, DrawSequences(c), width * c.Int(1, 3));
  c.Attr("new_dim", width);
}

REGISTER_LITE_CASES(reset, "lod_reset") {
  const LoD::Level level = DrawSequences(c);
  c.Input({RowsOf(level), c.Int(1, 9)});
  RaggedInput(c, level, 1);
}

REGISTER_LITE_CASES(lookup, "lookup_table") {
  const int64_t rows = c.Int(1, 50);
  c.Input({rows, c.Int(1, 40)}).Constant();
  RaggedInput(c, DrawSequences(c), 1)
      .Type(c.Pick({PRECISION(kInt64), PRECISION(kInt32)}))
      .Range(0, static_cast<double>(rows - 1));
  c.Attr("padding_idx", c.Int(0, rows) - 1);
  c.Attr("column_ids", c.Chance(0.5));
}

REGISTER_LITE_CASES(cell, "gru lstm") {
  const bool is_lstm = c.op() == "lstm";
  const bool peepholes = is_lstm && c.Chance(0.5);
  const bool many = c.Chance(0.1);
  const int64_t width = c.Int(1, many ? 9 : 70);
  const int64_t columns = (is_lstm ? 4 : 3) * width;
  const int64_t count = c.Size(0, many ? 300 : 20);
  const double bound = 1 / static_cast<double>(width);  // Keeps rounding errors from growing.
  const auto maybe = [&](bool present, const DDim& dims) {
    if (!present) return c.Absent();
    c.Input(dims).Range(-0.5, 0.5);
  };
  RaggedInput(c, c.Sequences(count, 7), columns);
  c.Input({width, columns}).Range(-bound, bound).Constant(!c.Chance(0.2));
  maybe(peepholes || c.Chance(0.7), {1, columns + (peepholes ? 3 * width : 0)});
  maybe(c.Chance(0.5), {count, width});
  c.Attr("is_reverse", c.Chance(0.5));
  c.Attr("gate_activation", c.Pick({"sigmoid", "sigmoid", "tanh"}));
  c.Attr("candidate_activation", c.Pick({"tanh", "sigmoid", "relu", "none"}));
  c.Tolerance(1e-4);
  if (!is_lstm) return c.Attr("origin_mode", c.Chance(0.5));
  maybe(c.Chance(0.5), {count, width});
  c.Attr("use_peepholes", peepholes);
  c.Attr("cell_activation", c.Pick({"tanh", "sigmoid", "relu", "none"}));
  c.Outputs(c.Int(1, 2));
}

REGISTER_LITE_CASES(crf, "crf_decoding") {
  const int64_t tags = c.Int(1, 60);
  const bool padded = c.Chance(0.3);
  const int64_t count = c.Size(0, 9);
  if (padded) {
    c.Input({count, 6, tags});
  } else {
    RaggedInput(c, c.Sequences(count, 12), tags);
  }
  c.Input({tags + 2, tags}).Constant();
  if (padded) c.Input({count}).Type(PRECISION(kInt64)).Range(0, 6);
}

REGISTER_LITE_CASES(patches, "im2sequence") {
  c.Input({c.Size(0, 3), c.Int(1, 4), c.Size(3, 8), c.Size(3, 12)});
  c.Attr("kernel_shape", Ints{c.Int(1, 3), c.Int(1, 3)});
  c.Attr("strides", Ints{c.Int(1, 2), c.Int(1, 2)});
  c.Attr("pads", Ints{c.Int(0, 2)});
}

REGISTER_LITE_CASES(align, "ctc_align") {
  RaggedInput(c, DrawSequences(c), 1).Range(0, 3);
  c.Attr("merge_repeated", c.Chance(0.5));
}

}  // namespace lite::check
