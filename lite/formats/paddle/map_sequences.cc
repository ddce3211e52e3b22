// Operators on ragged batches, and recurrent layers on padded ones.

#include <span>
#include <string>

#include "lite/formats/paddle/mapping.h"

namespace lite::paddle {
namespace {

std::string CellActivation(Op& op, std::string_view name, std::string_view otherwise) {
  const std::string kind = op.Text(name, otherwise);
  return kind == "identity" ? "none" : kind;
}

// The fusion_ operators project their input themselves.
ValueId CellInput(Op& op) {
  op.Ignore("use_seq Shift_data scale_data shift_data scale_weights");
  if (!op.Has("WeightX")) return op.Input("Input");
  return op.Add("matmul", {op.Input("X"), op.Input("WeightX")});
}

Attributes CellAttributes(Op& op, std::string_view candidate) {
  return {{"is_reverse", op.Flag("is_reverse")},
          {"gate_activation", CellActivation(op, "gate_activation", "sigmoid")},
          {"candidate_activation", CellActivation(op, candidate, "tanh")}};
}

// One kind of cell of the rnn operator.
struct RnnCell {
  std::string_view op;
  Ints gates;  // For each of the graph's gates, its place among Paddle's.
  Attributes attributes;
};

RnnCell RnnCellOf(const std::string& mode, int64_t directions) {
  if (mode == "LSTM") return {"rnn_lstm", {0, 3, 1, 2}, {}};
  if (mode == "GRU") return {"rnn_gru", {1, 0, 2}, {{"linear_before_reset", true}}};
  LITE_SUPPORTS(mode == "RNN_TANH" || mode == "RNN_RELU", "mode \"", mode, "\" is not supported");
  return {"rnn_simple",
          {0},
          {{"activations", Strings(directions, mode == "RNN_TANH" ? "Tanh" : "Relu")}}};
}

// [directions, gates * hidden, columns], from every second one of `list`.
ValueId StackGates(Op& op, std::span<const ValueId> list, const RnnCell& cell, int64_t directions,
                   int64_t hidden) {
  const int64_t gates = std::ssize(cell.gates);
  std::vector<ValueId> parts(directions);
  for (int64_t i = 0; i < directions; ++i) parts[i] = op.Reshape(list[2 * i], {1, gates, -1});
  const ValueId ordered =
      op.Add("gather", {op.Add("concat", parts), op.Constant(cell.gates)}, {{"axis", 1}});
  return op.Reshape(ordered, {directions, CheckedMul(gates, hidden), -1});
}

}  // namespace

REGISTER_PADDLE_OP(sequence_expand, "sequence_expand", "X Y > Out") {
  op.Emit("sequence_expand", {op.Input("X"), op.Input("Y")},
          {{"ref_level", op.Int("ref_level", -1)}});
}

REGISTER_PADDLE_OP(sequence_expand_as, "sequence_expand_as", "X Y > Out") {
  op.Emit("sequence_expand_as", {op.Input("X"), op.Input("Y")});
}

REGISTER_PADDLE_OP(sequence_pool, "sequence_pool", "X > Out") {
  op.Emit("sequence_pool", {op.Input("X")},
          {{"pooltype", op.Text("pooltype", "AVERAGE")}, {"pad_value", op.Real("pad_value", 0)}});
}

REGISTER_PADDLE_OP(sequence_softmax, "sequence_softmax", "X > Out") {
  op.Ignore("data_format");
  op.Emit("sequence_softmax", {op.Input("X")});
}

REGISTER_PADDLE_OP(sequence_reverse, "sequence_reverse", "X > Y") {
  op.Emit("sequence_reverse", {op.Input("X")});
}

REGISTER_PADDLE_OP(sequence_conv, "sequence_conv", "X PaddingData Filter > Out") {
  op.Ignore("PaddingData");
  LITE_SUPPORTS(!op.Flag("paddingTrainable padding_trainable"), "trained padding is not supported");
  LITE_ENSURE(op.Int("contextStride context_stride", 1) == 1, "contextStride must be 1");
  op.Emit("sequence_conv", {op.Input("X"), op.Input("Filter")},
          {{"context_length", op.Int("contextLength context_length", 0)},
           {"context_start", op.Int("contextStart context_start", 0)}});
}

REGISTER_PADDLE_OP(sequence_pad, "sequence_pad", "X PadValue > Out Length") {
  const std::vector<ValueId> out =
      op.AddMulti("sequence_pad", {op.Input("X"), op.Input("PadValue")}, 2,
                  {{"padded_length", op.Int("padded_length", -1)}});
  op.Return(out[0]);
  op.Output("Length", {out[1]});
}

REGISTER_PADDLE_OP(sequence_unpad, "sequence_unpad", "X Length > Out") {
  op.Emit("sequence_unpad", {op.Input("X"), op.Input("Length")});
}

REGISTER_PADDLE_OP(sequence_concat, "sequence_concat", "X > Out") {
  op.Emit("sequence_concat", op.Inputs("X"));
}

REGISTER_PADDLE_OP(sequence_mask, "sequence_mask", "X MaxLenTensor > Y") {
  op.Emit("sequence_mask",
          {op.Input("X"), op.ScalarTensor("MaxLenTensor maxlen", -1, PRECISION(kInt64))},
          {{"dtype", ToString(op.Precision("out_dtype", PRECISION(kInt64)))}});
}

REGISTER_PADDLE_OP(sequence_reshape, "sequence_reshape", "X > Out") {
  op.Emit("sequence_reshape", {op.Input("X")}, {{"new_dim", op.Int("new_dim", 0)}});
}

// Only a run shows whether Y has a LoD, so a Y of integers may serve in either way.
REGISTER_PADDLE_OP(lod_reset, "lod_reset", "X Y > Out") {
  const ValueId y = op.OptionalInput("Y");
  const bool integers = (SetOf(op.DeclaredPrecision("Y")) & kIntegerTypes) != 0;
  op.Emit("lod_reset", {op.Input("X"), y, integers ? y : kNoValue},
          {{"target_lod", op.IntList("target_lod")}, {"append", op.Flag("append")}});
}

REGISTER_PADDLE_OP(lookup_table, "lookup_table lookup_table_v2 embedding", "Ids W > Out") {
  op.Ignore(  // How training shares the table among machines.
      "is_sparse sparse is_distributed remote_prefetch trainer_id slot grad_inplace epmap "
      "height_sections table_names table_class entry entry_config");
  op.Emit(
      "lookup_table", {op.Input("W"), op.Input("Ids")},
      {{"padding_idx", op.Int("padding_idx", -1)}, {"column_ids", op.type() == "lookup_table"}});
}

REGISTER_PADDLE_OP(gru, "gru", "Input H0 Weight Bias > BatchGate BatchReset BatchHidden Hidden") {
  Attributes attributes = CellAttributes(op, "activation");
  attributes.Set("origin_mode", op.Flag("origin_mode"));
  op.Output("Hidden", {op.Add("gru",
                              {CellInput(op), op.Input("Weight WeightH"), op.OptionalInput("Bias"),
                               op.OptionalInput("H0")},
                              attributes)});
}

REGISTER_PADDLE_OP(fusion_gru, "fusion_gru",
                   "X H0 WeightX WeightH Bias > ReorderedH0 XX BatchedInput BatchedOut Hidden") {
  MapPaddle_gru(op);
}

REGISTER_PADDLE_OP(lstm, "lstm", "Input H0 C0 Weight Bias > Hidden Cell") {
  Attributes attributes = CellAttributes(op, "candidate_activation");
  attributes.Set("cell_activation", CellActivation(op, "cell_activation", "tanh"));
  attributes.Set("use_peepholes", op.Flag("use_peepholes", true));
  const std::vector<ValueId> out =
      op.AddMulti("lstm",
                  {CellInput(op), op.Input("Weight WeightH"), op.OptionalInput("Bias"),
                   op.OptionalInput("H0"), op.OptionalInput("C0")},
                  2, attributes);
  op.Return(out[0]);
  op.Output("Cell", {out[1]});
}

REGISTER_PADDLE_OP(fusion_lstm, "fusion_lstm", "X WeightX WeightH Bias H0 C0 > Hidden Cell") {
  MapPaddle_lstm(op);
}

// With Label, the result says where the path agrees with it.
REGISTER_PADDLE_OP(crf_decoding, "crf_decoding", "Emission Transition Label Length > ViterbiPath") {
  const ValueId length = op.OptionalInput("Length");
  const ValueId path =
      op.Add("crf_decoding", {op.Input("Emission"), op.Input("Transition"), length});
  if (!op.Has("Label")) return op.Return(path);
  LITE_SUPPORTS(length == kNoValue, "Label together with Length is not supported");
  op.Return(op.Cast(op.Add("equal", {path, op.Input("Label")}), PRECISION(kInt64)));
}

// The last two tags may stand for the end and the start. Scores is not given.
REGISTER_PADDLE_OP(viterbi_decode, "viterbi_decode", "Input Transition Length > Scores Path") {
  const ValueId moves = op.Input("Transition");
  const ValueId length = op.Input("Length");
  ValueId edges = op.Add("gather", {moves, op.Constant({-1, -2})});
  if (!op.Flag("include_bos_eos_tag", true)) {
    edges = op.Add("constant_of_shape", {op.Add("shape", {edges})});
  }
  const ValueId path =
      op.Add("crf_decoding", {op.Input("Input"), op.Add("concat", {edges, moves}), length});
  const ValueId longest = op.Add("reduce_max", {op.Reshape(length, {-1})});
  op.Output("Path", {op.Add("slice", {path, op.Constant({0}), longest, op.Constant({1})})});
}

REGISTER_PADDLE_OP(im2sequence, "im2sequence", "X Y > Out") {
  op.Ignore("out_stride");  // Goes with Y, which is not supported.
  op.Emit("im2sequence", {op.Input("X")},
          {{"kernel_shape", op.IntList("kernels")},
           {"strides", op.IntList("strides")},
           {"pads", op.IntList("paddings")}});
}

REGISTER_PADDLE_OP(ctc_align, "ctc_align", "Input InputLength > Output") {
  op.Ignore("padding_value");  // Goes with InputLength, which is not supported.
  op.Emit("ctc_align", {op.Input("Input")},
          {{"blank", op.Int("blank", 0)}, {"merge_repeated", op.Flag("merge_repeated", true)}});
}

// Input is [steps, batch, features]. WeightList holds the input and the recurrent matrix of each
// layer and direction, and then their biases in the same order.
REGISTER_PADDLE_OP(rnn, "rnn",
                   "Input PreState WeightList SequenceLength DropoutIn > Out DropoutState State") {
  op.Ignore("dropout_prob seed input_size DropoutIn");
  const int64_t directions = op.Flag("is_bidirec") ? 2 : 1;
  const int64_t layers = op.Int("num_layers", 1);
  const int64_t hidden = op.Int("hidden_size", 0);
  RnnCell cell = RnnCellOf(op.Text("mode"), directions);
  cell.attributes.Set("direction", directions == 2 ? "bidirectional" : "forward");
  const std::vector<ValueId> list = op.Inputs("WeightList");
  LITE_ENSURE(std::ssize(list) == CheckedMul(4 * directions, layers), "WeightList has ",
              list.size(), " tensors, but needs 4 for each layer and direction");
  const std::vector<ValueId> initial = op.Inputs("PreState");
  const size_t states = cell.gates.size() == 4 ? 2 : 1;
  LITE_ENSURE(initial.size() == states, "PreState must have ", states, " tensor(s)");
  const ValueId lengths =
      op.Has("SequenceLength") ? op.Cast(op.Input("SequenceLength"), PRECISION(kInt32)) : kNoValue;

  ValueId x = op.Input("Input");
  std::vector<std::vector<ValueId>> finals(states);
  for (int64_t layer = 0; layer < layers; ++layer) {
    const auto stack = [&](size_t offset) {
      return StackGates(op, std::span(list).subspan(2 * directions * layer + offset), cell,
                        directions, hidden);
    };
    const ValueId biases =
        op.Add("concat", {stack(list.size() / 2), stack(list.size() / 2 + 1)}, {{"axis", 1}});
    std::vector<ValueId> inputs = {x, stack(0), stack(1), op.Reshape(biases, {0, -1}), lengths};
    for (const ValueId state : initial) {
      inputs.push_back(op.Slice(state, 0, layer * directions, (layer + 1) * directions));
    }
    const std::vector<ValueId> out = op.AddMulti(cell.op, inputs, 1 + states, cell.attributes);
    x = op.Add("merge_axes", {op.Add("transpose", {out[0]}, {{"perm", Ints{0, 2, 1, 3}}})},
               {{"start", 2}});
    for (size_t i = 0; i < states; ++i) finals[i].push_back(out[1 + i]);
  }
  op.Return(x);
  std::vector<ValueId> joined(states);
  for (size_t i = 0; i < states; ++i) joined[i] = op.Add("concat", finals[i]);
  op.Output("State", joined);
}

}  // namespace lite::paddle
