#include "operators/sequence_model.h"

#include "lite/core/op_registry.h"
#include "operators/ragged.h"

namespace lite::operators {
namespace {

void CheckCellActivation(Activation::Kind kind, const char* name) {
  using Kind = Activation::Kind;
  LITE_SUPPORTS(
      kind == Kind::kNone || kind == Kind::kRelu || kind == Kind::kSigmoid || kind == Kind::kTanh,
      name, " must be none, relu, sigmoid or tanh");
}

void CheckInitialState(const Tensor* state, const char* slot, const SequenceCell& cell) {
  const DDim dims = {Sequences(*cell.Input).size(), cell.width()};
  LITE_ENSURE(state == nullptr || state->dims() == dims, slot, " must have shape ", dims,
              ": one row for each sequence in the last level of Input's LoD");
}

}  // namespace

void SequenceCell::DescribeCell(Fields& f) {
  f.Input("Input", Input);
  f.Input("Weight", Weight);
  f.Input("Bias", Bias).Optional();
  f.Input("H0", H0).Optional();
  f.Output("Hidden", Hidden);
  f.Attr("is_reverse", is_reverse);
  f.Attr("gate_activation", gate_activation, Activation::kNames);
  f.Attr("candidate_activation", candidate_activation, Activation::kNames);
}

void SequenceCell::InferCell(int64_t gates, int64_t bias_blocks) {
  RequireSequences(*Input, "Input");
  LITE_ENSURE(Weight->rank() == 2 && Weight->dims()[1] == gates * width(), "Weight must be [D,",
              gates, "D]");
  LITE_ENSURE(Input->rank() == 2 && Input->dims()[1] == gates * width(),
              "Input must be a matrix with ", gates * width(), " columns, as Weight is");
  LITE_ENSURE(Bias == nullptr || Bias->numel() == bias_blocks * width(), "Bias must have ",
              bias_blocks * width(), " values");
  CheckInitialState(H0, "H0", *this);
  CheckCellActivation(gate_activation, "gate_activation");
  CheckCellActivation(candidate_activation, "candidate_activation");
  Hidden->Resize({Input->dims()[0], width()});
  Hidden->set_lod(Input->lod());
}

double SequenceCell::Flops() const {
  return 2.0 * static_cast<double>(Input->dims()[0]) * static_cast<double>(Weight->numel());
}

void GruParam::Describe(Fields& f) {
  DescribeCell(f);
  f.Attr("origin_mode", origin_mode);
}

void GruParam::InferShape() { InferCell(3, 3); }

void LstmParam::Describe(Fields& f) {
  DescribeCell(f);
  f.Input("C0", C0).Optional();
  f.Output("Cell", Cell).Optional();
  f.Attr("use_peepholes", use_peepholes);
  f.Attr("cell_activation", cell_activation, Activation::kNames);
}

void LstmParam::InferShape() {
  LITE_ENSURE(!use_peepholes || Bias != nullptr, "use_peepholes needs a Bias, which holds them");
  InferCell(4, use_peepholes ? 7 : 4);
  CheckInitialState(C0, "C0", *this);
  CheckCellActivation(cell_activation, "cell_activation");
  if (Cell == nullptr) return;
  Cell->Resize(Hidden->dims());
  Cell->set_lod(Input->lod());
}

void CrfDecodingParam::Describe(Fields& f) {
  f.Input("Emission", Emission);
  f.Input("Transition", Transition);
  f.Input("Length", Length).Optional().OwnType();
  f.Output("ViterbiPath", ViterbiPath).OwnType();
}

void CrfDecodingParam::InferShape() {
  const DDim& dims = Emission->dims();
  ViterbiPath->set_precision(PRECISION(kInt64));
  if (Length == nullptr) {
    RequireSequences(*Emission, "Emission");
    LITE_ENSURE(dims.size() == 2, "Emission must be [rows, tags]");
    ViterbiPath->Resize({dims[0], 1});
    ViterbiPath->set_lod(Emission->lod());
  } else {
    LITE_ENSURE(dims.size() == 3 && Length->numel() == dims[0],
                "Emission must be [sequences, padded length, tags], with a Length for each");
    ViterbiPath->Resize(dims.Slice(0, 2));
  }
  const DDim wanted = {dims.back() + 2, dims.back()};
  LITE_ENSURE(dims.back() > 0, "Emission has no tags");
  LITE_ENSURE(Transition->dims() == wanted, "Transition must have shape ", wanted);
}

double CrfDecodingParam::Flops() const {
  return 2.0 * static_cast<double>(Emission->numel()) *
         static_cast<double>(Emission->dims().back());
}

REGISTER_LITE_OP(gru, GruParam)
    .Doc("A GRU over each sequence of a ragged batch.")
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(lstm, LstmParam)
    .Doc("An LSTM over each sequence of a ragged batch.")
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(crf_decoding, CrfDecodingParam)
    .Doc("The best tags for each sequence under a linear-chain CRF.")
    .Finalize();

}  // namespace lite::operators
