// Recurrent layers: one product for the inputs of all steps, and then one for each step's state.

#include "operators/rnn.h"

#include <algorithm>
#include <memory>

#include "backends/simd/activation.h"
#include "backends/simd/sequence.h"
#include "kernels/common/byte_steps.h"
#include "kernels/simd/kernel.h"
#include "lite/core/buffer.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::RnnParam;

// The identity, for a function that has no vector form.
Activation AsActivation(const RnnParam::Function& f) {
  using enum RnnParam::Function::Kind;
  switch (f.kind) {
    case kSigmoid:
      return {Activation::Kind::kSigmoid};
    case kTanh:
      return {Activation::Kind::kTanh};
    case kRelu:
      return {Activation::Kind::kRelu};
    case kLeakyRelu:
      return {Activation::Kind::kLeakyRelu, f.alpha};
    case kHardSigmoid:
      return {Activation::Kind::kHardSigmoid, f.alpha, f.beta};
    default:
      return {};
  }
}

// One direction's packed weights. A GRU's candidate has a product of its own.
struct RnnWeights {
  static int64_t CandidateColumns(const RnnParam& p) {
    return p.cell == RnnParam::Cell::kGru ? p.hidden : 0;
  }
  static int64_t Floats(const RnnParam& p) {
    const int64_t columns = p.gates * p.hidden;
    return PackedFloats(p.input_size, columns) +
           PackedFloats(p.hidden, columns - CandidateColumns(p)) +
           PackedFloats(p.hidden, CandidateColumns(p));
  }

  RnnWeights(const RnnParam& p, const float* packed)
      : input{packed, p.input_size, p.gates * p.hidden},
        state{End(input), p.hidden, input.columns - CandidateColumns(p)},
        candidate{End(state), p.hidden, CandidateColumns(p)} {}

  static void PackAll(const RnnParam& p, float* packed) {
    const RnnWeights shapes(p, packed);
    const float* w = p.W->data<float>();
    const float* r = p.R->data<float>();
    const auto append = [&](const float*& from, const PackedMatrix& shape) {
      if (shape.columns > 0)
        Pack({from, shape.depth, shape.columns, 1, static_cast<ptrdiff_t>(shape.depth)}, packed);
      from += shape.depth * shape.columns;
      packed += PackedFloats(shape.depth, shape.columns);
    };
    for (int64_t d = 0; d < p.directions; ++d) {
      append(w, shapes.input);
      append(r, shapes.state);
      append(r, shapes.candidate);
    }
  }

  static const float* End(const PackedMatrix& m) {
    return m.data + PackedFloats(m.depth, m.columns);
  }

  PackedMatrix input;
  PackedMatrix state;
  PackedMatrix candidate;
};

// Copies one direction of an initial state into `state`, or one of `state` into a last one.
void LoadRnnState(const RnnParam& p, const Tensor* from, int64_t d, Rows state) {
  if (from == nullptr) std::fill_n(state.data, p.batch * p.hidden, 0.0F);
  for (int64_t b = 0; from != nullptr && b < p.batch; ++b) {
    std::copy_n(from->data<float>() + p.StateRow(d, b) * p.hidden, p.hidden, state[b]);
  }
}

void StoreRnnState(const RnnParam& p, Rows state, int64_t d, Tensor* to) {
  for (int64_t b = 0; to != nullptr && b < p.batch; ++b) {
    std::copy_n(state[b], p.hidden, to->mutable_data<float>() + p.StateRow(d, b) * p.hidden);
  }
}

class GemmRnn : public SimdKernel<> {
 public:
  static void Configure(KernelBuilder& kernel) {
    kernel
        .When("no clip and no input_forget",
              [](const RnnParam& p) { return p.clip <= 0 && !p.input_forget; })
        .When("Sigmoid, Tanh, Relu, LeakyRelu or HardSigmoid",
              [](const RnnParam& p) {
                const auto lacks = [](const RnnParam::Function& f) {
                  return AsActivation(f).IsIdentity();
                };
                return std::ranges::none_of(p.functions[0], lacks) &&
                       std::ranges::none_of(p.functions[1], lacks);
              })
        .Packs("W")
        .Packs("R")
        .Cost([](const RnnParam& p) { return p.Flops() / kLanes; });
  }

  void PrepareForRun() override {
    const auto& p = Param<RnnParam>();
    if (!p.W->is_constant() || !p.R->is_constant()) return;
    packed_ = Share([&] {
      std::shared_ptr<void> memory =
          AllocateAligned(p.directions * RnnWeights::Floats(p) * int64_t{sizeof(float)});
      RnnWeights::PackAll(p, static_cast<float*>(memory.get()));
      return memory;
    });
  }

  void ReInitWhenNeeded() override {
    const auto& p = Param<RnnParam>();
    direction_floats_ = RoundUp(CheckedMul(p.batch * (p.steps * p.gates + 2), p.hidden), 16);
    const int64_t floats = direction_floats_ + (packed_ == nullptr ? RnnWeights::Floats(p) : 0);
    RequestScratch(CheckedMul(floats, p.directions * int64_t{sizeof(float)}));
  }

  void Run() override {
    const DenormalScope flush(Denormals::kFlush);
    const auto& p = Param<RnnParam>();
    float* packed = packed_ != nullptr ? static_cast<float*>(packed_->get())
                                       : scratch<float>() + p.directions * direction_floats_;
    if (packed_ == nullptr) RnnWeights::PackAll(p, packed);
    const auto run = [&](int64_t d, Workers& threads) {
      RunDirection(p, d, RnnWeights(p, packed + d * RnnWeights::Floats(p)),
                   scratch<float>() + d * direction_floats_, threads);
    };
    if (p.directions == 1) return run(0, workers());
    workers().For(p.directions, [&](int64_t d, int) { run(d, Workers::Inline()); });
  }

 private:
  static void RunDirection(const RnnParam& p, int64_t d, const RnnWeights& weights, float* memory,
                           Workers& workers) {
    const auto width = static_cast<ptrdiff_t>(p.gates * p.hidden);
    const Rows hidden{memory, static_cast<ptrdiff_t>(p.hidden)};
    const Rows cell = hidden.From(p.batch);
    const Rows gates{cell[p.batch], width};
    const float* bias = p.B != nullptr ? p.B->data<float>() + 2 * d * width : nullptr;
    Gemm(p.steps * p.batch, {p.X->data<float>(), static_cast<ptrdiff_t>(p.input_size)},
         weights.input, {gates, bias}, workers);
    LoadRnnState(p, p.InitialH, d, hidden);
    LoadRnnState(p, p.InitialC, d, cell);

    CellStep step{};
    step.width = p.hidden;
    step.reset_after = p.linear_before_reset;
    step.bias = bias != nullptr ? bias + width : nullptr;
    step.gate = AsActivation(p.functions[d][0]);
    step.candidate = AsActivation(p.functions[d][1]);
    for (int64_t i = 0; i < p.steps; ++i) {
      const int64_t t = p.Reversed(d) ? p.steps - 1 - i : i;
      // Neighbouring sequences that have this step take it together.
      for (int64_t b = 0; b < p.batch; b += step.rows + 1) {
        for (step.rows = 0; b + step.rows < p.batch && t < p.Length(b + step.rows);) ++step.rows;
        if (step.rows == 0) continue;
        step.gates = {gates[p.InputRow(t, b)], static_cast<ptrdiff_t>(p.InputRow(0, 1) * width)};
        step.hidden = hidden.From(b);
        step.cell = cell.From(b);
        Advance(p, d, step, weights, workers);
      }
      for (int64_t b = 0; p.Y != nullptr && b < p.batch; ++b) {
        float* y = p.Y->mutable_data<float>() + p.OutputRow(t, d, b) * p.hidden;
        t < p.Length(b) ? std::copy_n(hidden[b], p.hidden, y) : std::fill_n(y, p.hidden, 0.0F);
      }
    }
    StoreRnnState(p, hidden, d, p.LastH);
    StoreRnnState(p, cell, d, p.LastC);
  }

  static void Advance(const RnnParam& p, int64_t d, const CellStep& step, const RnnWeights& weights,
                      Workers& workers) {
    if (p.cell == RnnParam::Cell::kGru)
      return GruStep(step, weights.state, weights.candidate, true, workers);
    if (p.cell == RnnParam::Cell::kLstm) {
      for (int64_t b = 0; p.round_state && b < step.rows; ++b) {
        kernels::RoundToByteSteps(std::span(step.hidden[b], p.hidden));
      }
      return LstmStep(step, weights.state,
                      p.P != nullptr ? p.P->data<float>() + d * 3 * p.hidden : nullptr,
                      AsActivation(p.functions[d][2]), workers,
                      {.candidate = 3, .input = 0, .forget = 2, .output = 1});
    }
    const ConstRows sums{step.gates.data, step.gates.pitch};
    Gemm(step.rows, {step.hidden.data, step.hidden.pitch}, weights.state,
         {step.gates, step.bias, sums}, workers);
    Activate(step.gate, sums, step.hidden, step.rows, step.width);
  }

  std::shared_ptr<const std::shared_ptr<void>> packed_;  // Null unless the weights are constant.
  int64_t direction_floats_ = 0;
};

REGISTER_SIMD_KERNEL(rnn_simple, kFloat, kNCHW, GemmRnn, gemm).With(GemmRnn::Configure).Finalize();
REGISTER_SIMD_KERNEL(rnn_gru, kFloat, kNCHW, GemmRnn, gemm).With(GemmRnn::Configure).Finalize();
REGISTER_SIMD_KERNEL(rnn_lstm, kFloat, kNCHW, GemmRnn, gemm).With(GemmRnn::Configure).Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
