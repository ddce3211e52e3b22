#include "operators/rnn.h"

#include <algorithm>
#include <cmath>

#include "kernels/common/byte_steps.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

using operators::RnnParam;

double ApplyRnnFunction(const RnnParam::Function& f, double x) {
  using Kind = RnnParam::Function::Kind;
  switch (f.kind) {
    case Kind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kRelu:
      return x < 0 ? 0 : x;
    case Kind::kSoftsign:
      return x / (1 + std::abs(x));
    case Kind::kSoftplus:
      return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case Kind::kLeakyRelu:
      return x < 0 ? f.alpha * x : x;
    case Kind::kThresholdedRelu:
      return x < f.alpha ? 0 : x;
    case Kind::kElu:
      return x < 0 ? f.alpha * std::expm1(x) : x;
    case Kind::kAffine:
      return f.alpha * x + f.beta;
    case Kind::kScaledTanh:
      return f.alpha * std::tanh(f.beta * x);
    case Kind::kHardSigmoid:
      break;
  }
  return std::clamp(f.alpha * x + f.beta, 0.0, 1.0);
}

// One sequence going through one direction of a layer.
class RnnSequence {
 public:
  static constexpr int64_t kVectors = 4;

  // `memory` holds kVectors times the hidden size.
  RnnSequence(const RnnParam& p, int64_t direction, double* memory)
      : p_(p),
        d_(direction),
        x_(p.X),
        w_(p.W),
        r_(p.R),
        b_(p.B),
        peepholes_(p.P),
        h_(memory),
        next_(h_ + p.hidden),
        c_(next_ + p.hidden),
        reset_(c_ + p.hidden) {}

  void Run(int64_t b, KernelContext& context) {
    const Reals first_h(p_.InitialH), first_c(p_.InitialC);
    const RealsOut y(p_.Y), last_h(p_.LastH), last_c(p_.LastC);
    const int64_t state = p_.StateRow(d_, b) * p_.hidden;
    for (int64_t j = 0; j < p_.hidden; ++j) {
      h_[j] = first_h[state + j];
      c_[j] = first_c[state + j];
    }
    const int64_t length = p_.Length(b);
    for (int64_t step = 0; step < length; ++step) {
      const int64_t t = p_.Reversed(d_) ? length - 1 - step : step;
      context.CheckCancelled();
      row_ = p_.InputRow(t, b);
      if (p_.round_state) RoundToByteSteps(std::span(h_, p_.hidden));
      Step();
      std::swap(h_, next_);
      for (int64_t j = 0; j < p_.hidden; ++j) y.Set(p_.OutputRow(t, d_, b) * p_.hidden + j, h_[j]);
    }
    for (int64_t j = 0; j < p_.hidden; ++j) {
      last_h.Set(state + j, h_[j]);
      last_c.Set(state + j, c_[j]);
    }
  }

 private:
  void Step() {
    for (int64_t j = 0; p_.cell == RnnParam::Cell::kGru && j < p_.hidden; ++j) {
      reset_[j] = Gate(0, Both(1, j)) * (p_.linear_before_reset ? 1 : h_[j]);
    }
    for (int64_t j = 0; j < p_.hidden; ++j) {
      if (p_.cell == RnnParam::Cell::kSimple) next_[j] = Gate(0, Both(0, j));
      if (p_.cell == RnnParam::Cell::kGru) next_[j] = GruUnit(j);
      if (p_.cell == RnnParam::Cell::kLstm) next_[j] = LstmUnit(j);
    }
  }

  double GruUnit(int64_t j) const {
    const double update = Gate(0, Both(0, j));
    const double past =
        p_.linear_before_reset ? reset_[j] * FromState(2, j, h_) : FromState(2, j, reset_);
    return (1 - update) * Gate(1, FromInput(2, j) + past) + update * h_[j];
  }

  double LstmUnit(int64_t j) {
    const auto peeping = [&](int64_t gate) {
      return Gate(0, Both(gate, j) + peepholes_[(d_ * 3 + gate) * p_.hidden + j] * c_[j]);
    };
    const double input = peeping(0);
    const double forget = p_.input_forget ? 1 - input : peeping(2);
    c_[j] = forget * c_[j] + input * Gate(1, Both(3, j));
    return peeping(1) * ApplyRnnFunction(p_.functions[d_][2], c_[j]);
  }

  double Gate(int function, double x) const {
    if (p_.clip > 0) x = std::clamp<double>(x, -p_.clip, p_.clip);
    return ApplyRnnFunction(p_.functions[d_][function], x);
  }

  double Both(int64_t gate, int64_t j) const { return FromInput(gate, j) + FromState(gate, j, h_); }

  double FromInput(int64_t gate, int64_t j) const {
    const int64_t weights = ((d_ * p_.gates + gate) * p_.hidden + j) * p_.input_size;
    double sum = b_[(2 * d_ * p_.gates + gate) * p_.hidden + j];
    for (int64_t i = 0; i < p_.input_size; ++i)
      sum += w_[weights + i] * x_[row_ * p_.input_size + i];
    return sum;
  }

  double FromState(int64_t gate, int64_t j, const double* state) const {
    const int64_t weights = ((d_ * p_.gates + gate) * p_.hidden + j) * p_.hidden;
    double sum = b_[((2 * d_ + 1) * p_.gates + gate) * p_.hidden + j];
    for (int64_t i = 0; i < p_.hidden; ++i) sum += r_[weights + i] * state[i];
    return sum;
  }

  const RnnParam& p_;
  int64_t d_;
  int64_t row_ = 0;
  Reals x_, w_, r_, b_, peepholes_;
  double* h_;
  double* next_;
  double* c_;
  double* reset_;  // The reset gate, times h unless linear_before_reset.
};

class RnnCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(Param<RnnParam>().hidden * RnnSequence::kVectors * int64_t{sizeof(double)});
  }

  void Run() override {
    const auto& p = Param<RnnParam>();
    if (p.Y != nullptr) ZeroFill(*p.Y);
    for (int64_t d = 0; d < p.directions; ++d) {
      RnnSequence sequence(p, d, scratch<double>());
      for (int64_t b = 0; b < p.batch; ++b) sequence.Run(b, context());
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(rnn_simple, kHost, kAny, kNCHW, RnnCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(rnn_gru, kHost, kAny, kNCHW, RnnCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(rnn_lstm, kHost, kAny, kNCHW, RnnCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();

}  // namespace lite::kernels::host
