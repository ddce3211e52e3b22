#include "operators/rnn.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "lite/core/names.h"
#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

constexpr std::string_view kRnnDirections[] = {"forward", "reverse", "bidirectional"};

// Exporters write these names in any case.
RnnParam::Function::Kind RnnFunctionNamed(std::string_view name) {
  static constexpr std::string_view kNames[] = {
      "Sigmoid",         "Tanh", "Relu",   "Softsign",   "Softplus",   "LeakyRelu",
      "ThresholdedRelu", "Elu",  "Affine", "ScaledTanh", "HardSigmoid"};
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  for (const std::string_view known : kNames) {
    if (std::ranges::equal(known, name, {}, lower, lower)) name = known;
  }
  return static_cast<RnnParam::Function::Kind>(IndexOfName(kNames, name, "activation"));
}

// The alphas and betas are consumed in order, by the functions that take one.
void ResolveRnnFunctions(RnnParam& p) {
  using Kind = RnnParam::Function::Kind;
  const int64_t each = static_cast<int>(p.cell) + 1;
  const int64_t given = std::ssize(p.activations);
  LITE_ENSURE(given == 0 || given == each * p.directions || given == each * 2, "there are ", given,
              " activations, but the layer needs ", each * p.directions);
  size_t alphas = 0;
  size_t betas = 0;
  for (int64_t i = 0; i < each * p.directions; ++i) {
    const Kind usual = each > 1 && i % each == 0 ? Kind::kSigmoid : Kind::kTanh;
    const Kind kind = given == 0 ? usual : RnnFunctionNamed(p.activations[i]);
    RnnParam::Function& function = p.functions[i / each][i % each];
    function = {kind, kind == Kind::kLeakyRelu ? 0.01F : 1, kind == Kind::kScaledTanh ? 1.0F : 0};
    if (kind == Kind::kHardSigmoid) function = {kind, 0.2F, 0.5F};
    if (kind >= Kind::kLeakyRelu && alphas < p.activation_alpha.size()) {
      function.alpha = p.activation_alpha[alphas++];
    }
    if (kind >= Kind::kAffine && betas < p.activation_beta.size()) {
      function.beta = p.activation_beta[betas++];
    }
  }
}

}  // namespace

void RnnParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("W", W);
  f.Input("R", R);
  f.Input("B", B).Optional();
  f.Input("Lengths", Lengths).Optional().OwnType();
  f.Input("InitialH", InitialH).Optional();
  f.Output("Y", Y).Optional();
  f.Output("LastH", LastH).Optional();
  f.Attr("hidden_size", hidden_size);
  f.Attr("direction", direction, kRnnDirections);
  f.Attr("layout", layout);
  f.Attr("clip", clip);
  f.Attr("activations", activations);
  f.Attr("activation_alpha", activation_alpha);
  f.Attr("activation_beta", activation_beta);
  if (cell == Cell::kGru) f.Attr("linear_before_reset", linear_before_reset);
  if (cell == Cell::kLstm) f.Attr("round_state", round_state);
  if (cell != Cell::kLstm) return;
  f.Input("InitialC", InitialC).Optional();
  f.Input("P", P).Optional();
  f.Output("LastC", LastC).Optional();
  f.Attr("input_forget", input_forget);
}

void RnnParam::InferShape() {
  ExpectRank(X, "X", 3);
  ExpectRank(R, "R", 3);
  steps = X->dims()[layout ? 1 : 0];
  batch = X->dims()[layout ? 0 : 1];
  input_size = X->dims()[2];
  LITE_ENSURE(input_size > 0, "X has no features");
  hidden = hidden_size != 0 ? hidden_size : R->dims()[2];
  gates = cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1;
  directions = direction == Direction::kBidirectional ? 2 : 1;
  const int64_t width = CheckedMul(gates, hidden);
  const DDim state = layout ? DDim{batch, directions, hidden} : DDim{directions, batch, hidden};
  ExpectDims(R, "R", {directions, width, hidden});
  ExpectDims(W, "W", {directions, width, input_size});
  ExpectDims(B, "B", {directions, 2 * width});
  ExpectDims(P, "P", {directions, 3 * hidden});
  ExpectDims(InitialH, "InitialH", state);
  ExpectDims(InitialC, "InitialC", state);
  ExpectCount(Lengths, "Lengths", batch);
  ExpectIntegers(Lengths, "Lengths");
  ResolveRnnFunctions(*this);
  ResizeIfWanted(
      Y, layout ? DDim{batch, steps, directions, hidden} : DDim{steps, directions, batch, hidden});
  ResizeIfWanted(LastH, state);
  ResizeIfWanted(LastC, state);
}

double RnnParam::Flops() const {
  return 2 * static_cast<double>(steps) * static_cast<double>(batch) *
         static_cast<double>(W->numel() + R->numel());
}

int64_t RnnParam::Length(int64_t b) const {
  const int64_t length = Lengths != nullptr ? Lengths->IntAt(b) : steps;
  LITE_ENSURE(length >= 0 && length <= steps, "sequence ", b, " has length ", length,
              ", but X has ", steps, " steps");
  return length;
}

REGISTER_LITE_OP(rnn_simple, RnnParam, RnnParam::Cell::kSimple)
    .Doc("A plain recurrent layer over a padded batch.")
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(rnn_gru, RnnParam, RnnParam::Cell::kGru)
    .Doc("A GRU layer over a padded batch.")
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(rnn_lstm, RnnParam, RnnParam::Cell::kLstm)
    .Doc("An LSTM layer over a padded batch.")
    .Inexact()
    .Finalize();

}  // namespace lite::operators
