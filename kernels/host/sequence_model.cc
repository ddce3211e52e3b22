#include "operators/sequence_model.h"

#include <algorithm>

#include "kernels/common/viterbi.h"
#include "lite/core/op_registry.h"
#include "operators/ragged.h"

namespace lite::kernels::host {
namespace {

using operators::Sequences;

// Walks each sequence alone. The scratch holds a row of gates and two of state, in double.
template <class P>
class SequenceCellKernel : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void ReInitWhenNeeded() final { RequestScratch(6 * Param<P>().width() * sizeof(double)); }

  void Run() final {
    const P& param = Param<P>();
    const Sequences sequences(*param.Input);
    const int64_t d = param.width();
    const int64_t columns = param.Input->dims()[1];
    double* h = scratch<double>();
    double* gates = h + 2 * d;
    for (int64_t i = 0; i < sequences.size(); ++i) {
      Start(param, i, h);
      for (int64_t step = 0; step < sequences.length(i); ++step) {
        const int64_t row =
            param.is_reverse ? sequences.first(i + 1) - 1 - step : sequences.first(i) + step;
        context().CheckCancelled();
        LoadRow(param.Bias, 0, columns, gates);
        const float* x = param.Input->template data<float>() + row * columns;
        for (int64_t j = 0; j < columns; ++j) gates[j] += x[j];
        Step(param, row, gates, h);
        std::copy_n(h, d, param.Hidden->template mutable_data<float>() + row * d);
      }
    }
  }

 protected:
  // Sets the state for sequence i.
  virtual void Start(const P& param, int64_t i, double* h) {
    LoadRow(param.H0, i, param.width(), h);
  }
  // Advances the state by one row. `gates` comes with the input and the bias in it.
  virtual void Step(const P& param, int64_t row, double* gates, double* h) = 0;

  // Zeros stand in for an absent tensor.
  static void LoadRow(const Tensor* from, int64_t row, int64_t width, double* to) {
    if (from == nullptr) {
      std::fill_n(to, width, 0.0);
    } else {
      std::copy_n(from->data<float>() + row * width, width, to);
    }
  }

  // sums[n] += x[k] * matrix[k, n]
  static void AddProduct(const double* x, const float* matrix, int64_t k, int64_t n, double* sums) {
    for (int64_t i = 0; i < k; ++i) {
      for (int64_t j = 0; j < n; ++j) sums[j] += x[i] * matrix[i * n + j];
    }
  }
};

class SequenceGru : public SequenceCellKernel<operators::GruParam> {
  void Step(const operators::GruParam& param, int64_t /*row*/, double* gates, double* h) override {
    const Activation gate{param.gate_activation};
    const Activation candidate{param.candidate_activation};
    const int64_t d = param.width();
    const float* weight = param.Weight->data<float>();
    double* reset_h = h + d;
    AddProduct(h, weight, d, 2 * d, gates);
    for (int64_t j = 0; j < d; ++j) reset_h[j] = gate(gates[d + j]) * h[j];
    AddProduct(reset_h, weight + 2 * d * d, d, d, gates + 2 * d);
    for (int64_t j = 0; j < d; ++j) {
      const double u = gate(gates[j]);
      const double c = candidate(gates[2 * d + j]);
      h[j] = param.origin_mode ? u * h[j] + (1 - u) * c : (1 - u) * h[j] + u * c;
    }
  }
};

class SequenceLstm : public SequenceCellKernel<operators::LstmParam> {
  void Start(const operators::LstmParam& param, int64_t i, double* h) override {
    SequenceCellKernel::Start(param, i, h);
    LoadRow(param.C0, i, param.width(), h + param.width());
  }

  void Step(const operators::LstmParam& param, int64_t row, double* gates, double* h) override {
    const Activation gate{param.gate_activation};
    const Activation candidate{param.candidate_activation};
    const Activation squash{param.cell_activation};
    const int64_t d = param.width();
    double* cell = h + d;
    AddProduct(h, param.Weight->data<float>(), d, 4 * d, gates);
    for (int64_t j = 0; j < d; ++j) {
      const auto open = [&](int64_t block) {
        const double peek =
            param.use_peepholes ? param.Bias->data<float>()[(3 + block) * d + j] * cell[j] : 0;
        return gate(gates[block * d + j] + peek);
      };
      cell[j] = open(1) * candidate(gates[j]) + open(2) * cell[j];
      h[j] = open(3) * squash(cell[j]);
    }
    if (param.Cell != nullptr) std::copy_n(cell, d, param.Cell->mutable_data<float>() + row * d);
  }
};

class CrfDecoding : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(ViterbiScratchBytes(Param<operators::CrfDecodingParam>()));
  }
  void Run() override { Viterbi(Param<operators::CrfDecodingParam>(), &Step, scratch<float>()); }

 private:
  static void Step(const float* before, const float* moves, int64_t tags, float* best) {
    for (int64_t k = 0; k < tags; ++k) {
      best[k] = before[0] + moves[k];
      for (int64_t from = 1; from < tags; ++from) {
        best[k] = std::max(best[k], before[from] + moves[from * tags + k]);
      }
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(gru, kHost, kFloat, kNCHW, SequenceGru, def).Finalize();
REGISTER_LITE_KERNEL(lstm, kHost, kFloat, kNCHW, SequenceLstm, def).Finalize();
REGISTER_LITE_KERNEL(crf_decoding, kHost, kFloat, kNCHW, CrfDecoding, def).Finalize();

}  // namespace lite::kernels::host
