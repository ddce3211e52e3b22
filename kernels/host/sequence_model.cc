#include "operators/sequence_model.h"

#include <algorithm>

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
    auto& param = Param<operators::CrfDecodingParam>();
    const DDim& dims = param.Emission->dims();
    const int64_t longest =
        param.Length != nullptr ? dims[1] : Sequences(*param.Emission).longest();
    RequestScratch(longest * dims.back() * sizeof(float));
  }

  void Run() override {
    auto& param = Param<operators::CrfDecodingParam>();
    if (param.Length == nullptr) {
      const Sequences sequences(*param.Emission);
      for (int64_t i = 0; i < sequences.size(); ++i) {
        Decode(param, sequences.first(i), sequences.length(i));
      }
      return;
    }
    const int64_t padded = param.Emission->dims()[1];
    std::ranges::fill(param.ViterbiPath->mutable_values<int64_t>(), 0);
    for (int64_t i = 0; i < param.Length->numel(); ++i) {
      const int64_t length = param.Length->IntAt(i);
      LITE_ENSURE(length >= 0 && length <= padded, "Length is ", length, " at position ", i,
                  ", but must be from 0 to Emission's padded length of ", padded);
      Decode(param, i * padded, length);
    }
  }

 private:
  void Decode(const operators::CrfDecodingParam& param, int64_t first, int64_t length) const {
    if (length == 0) return;
    const int64_t tags = param.Transition->dims()[1];
    const float* emission = param.Emission->data<float>() + first * tags;
    const float* start = param.Transition->data<float>();
    const float* end = start + tags;
    const float* moves = end + tags;
    int64_t* path = param.ViterbiPath->mutable_data<int64_t>() + first;

    // score[t, k] is that of the best path that reaches tag k at row t.
    float* score = scratch<float>();
    for (int64_t k = 0; k < tags; ++k) score[k] = start[k] + emission[k];
    for (int64_t t = 1; t < length; ++t) {
      const float* before = score + (t - 1) * tags;
      for (int64_t k = 0; k < tags; ++k) {
        float best = before[0] + moves[k];
        for (int64_t from = 1; from < tags; ++from) {
          best = std::max(best, before[from] + moves[from * tags + k]);
        }
        score[t * tags + k] = best + emission[t * tags + k];
      }
    }

    path[length - 1] = BestTag(score + (length - 1) * tags, end, 1, tags);
    for (int64_t t = length - 1; t-- > 0;) {
      path[t] = BestTag(score + t * tags, moves + path[t + 1], tags, tags);
    }
  }

  // The first k with the greatest score[k] + onward[k * stride].
  static int64_t BestTag(const float* score, const float* onward, int64_t stride, int64_t tags) {
    int64_t best = 0;
    for (int64_t k = 1; k < tags; ++k) {
      if (score[k] + onward[k * stride] > score[best] + onward[best * stride]) best = k;
    }
    return best;
  }
};

}  // namespace

REGISTER_LITE_KERNEL(gru, kHost, kFloat, kNCHW, SequenceGru, def).Finalize();
REGISTER_LITE_KERNEL(lstm, kHost, kFloat, kNCHW, SequenceLstm, def).Finalize();
REGISTER_LITE_KERNEL(crf_decoding, kHost, kFloat, kNCHW, CrfDecoding, def).Finalize();

}  // namespace lite::kernels::host
