#include "operators/attention.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "kernels/host/elements.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

using operators::AttentionParam;

class AttentionCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
  using Stage = AttentionParam::Stage;

 public:
  void ReInitWhenNeeded() override {
    RequestScratch(CheckedMul(Param<AttentionParam>().keys, sizeof(double)));
  }

  void Run() override {
    const auto& p = Param<AttentionParam>();
    const Reals v(p.V);
    const RealsOut out(p.Out);
    const std::span<double> weights(scratch<double>(), static_cast<size_t>(p.keys));
    for (int64_t b = 0; b < p.batch.production(); ++b) {
      for (int64_t i = 0; i < p.queries; ++i) {
        context().CheckCancelled();
        Weigh(p, b, i, weights);
        const AttentionParam::KeyRange visible = p.KeysInView(b, i);
        const int64_t v_start = p.Offset(p.v, b);
        const int64_t out_start = p.Offset(p.out, b) + i * p.out.row_stride;
        for (int64_t d = 0; d < p.value_size; ++d) {
          double sum = 0;
          for (int64_t j = 0; j < p.keys; ++j) {
            if (weights[j] == 0 && !visible.Holds(j)) continue;  // A cache may hold anything there.
            sum += weights[j] * v[v_start + j * p.v.row_stride + d * p.v.column_stride];
          }
          out.Set(out_start + d * p.out.column_stride, sum);
        }
      }
    }
  }

 private:
  // How much query `i` of matrix `b` attends to each key.
  static void Weigh(const AttentionParam& p, int64_t b, int64_t i, std::span<double> weights) {
    const Reals q(p.Q), k(p.K), mask(p.Mask);
    const RealsOut scores(p.Scores);
    const auto report = [&](Stage stage, int64_t j, double score) {
      if (stage == p.scores_stage) scores.Set((b * p.queries + i) * p.keys + j, score);
    };
    const int64_t q_start = p.Offset(p.q, b) + i * p.q.row_stride;
    const int64_t k_start = p.Offset(p.k, b);
    const int64_t mask_start = p.Offset(p.mask, b) + i * p.mask.row_stride;
    const bool selects = p.Mask != nullptr && p.Mask->precision() == PRECISION(kBool);
    const AttentionParam::KeyRange visible = p.KeysInView(b, i);
    const double sink = p.Sinks != nullptr ? p.Sinks->RealAt(b % p.Sinks->numel()) : -INFINITY;
    double max = sink;
    for (int64_t j = 0; j < p.keys; ++j) {
      double score = 0;
      for (int64_t d = 0; d < p.size; ++d) {
        score += q[q_start + d * p.q.column_stride] *
                 k[k_start + j * p.k.row_stride + d * p.k.column_stride];
      }
      score *= p.factor;
      report(Stage::kProduct, j, score);
      if (p.softcap > 0) score = p.softcap * std::tanh(score / p.softcap);
      report(Stage::kCapped, j, score);
      if (visible.Holds(j)) {
        const double bias = mask[mask_start + j * p.mask.column_stride];
        score = !selects ? score + bias : bias != 0 ? score : p.masked_score;
      } else {
        score = -INFINITY;
      }
      // A mask such as -1e30 swallows the score in float, and a row of them is then uniform.
      if (p.Q->precision() != PRECISION(kFP64)) score = static_cast<float>(score);
      report(Stage::kMasked, j, score);
      weights[j] = score;
      max = std::max(max, score);
    }
    double sum = p.Sinks != nullptr ? std::exp(sink - max) : 0;
    for (double& weight : weights) sum += weight = std::exp(weight - max);
    const bool zeros = std::isnan(sum) && p.ZeroesNanSoftmax(b, i);
    for (int64_t j = 0; j < p.keys; ++j) {
      weights[j] = zeros ? 0 : weights[j] / sum;
      report(Stage::kSoftmax, j, weights[j]);
    }
  }
};

class SplitHeadsCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::SplitHeadsParam>();
    CopyElements(MutableElementsOf(*p.Out), ElementsOf(*p.X),
                 StridedLoop(p.Out->dims(), {p.Out->strides(), p.strides}), workers());
  }
};

class QkvBiasCompute : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    const auto& p = Param<operators::QkvBiasParam>();
    const float* bias = p.Bias->data<float>();
    for (size_t i = 0; i < p.X.size(); ++i) {
      const float* x = p.X[i]->data<float>();
      const float* end = x + p.X[i]->numel();
      float* out = p.Out[i]->mutable_data<float>();
      if (p.X[i]->rank() == 4) {
        std::copy(x, end, out);
        continue;
      }
      const int64_t features = p.X[i]->dims().back();
      for (; x != end; x += features) out = std::transform(x, x + features, bias, out, std::plus());
      bias += features;
    }
  }
};

class LinearAttentionCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(CheckedMul(Param<operators::LinearAttentionParam>().size, sizeof(double)));
  }

  // The columns of a state do not affect one another, so each runs through time on its own.
  void Run() override {
    const auto& p = Param<operators::LinearAttentionParam>();
    const Reals q(p.Q), k(p.K), v(p.V), first(p.State), decay(p.Decay), beta(p.Beta);
    const RealsOut out(p.Out), last(p.NextState), each(p.StepStates);
    const int64_t steps = p.Q->dims()[1];
    const int64_t group = p.heads / p.kv_heads;
    const int64_t sharing = p.states / p.kv_heads;
    const double scale = p.scale != 0 ? p.scale : 1 / std::sqrt(static_cast<double>(p.size));
    const bool decay_per_head = p.Decay != nullptr && p.Decay->dims()[2] == p.states;
    double* column = scratch<double>();
    for (int64_t s = 0; s < p.Q->dims()[0] * p.states * p.value_size; ++s) {
      context().CheckCancelled();
      const int64_t state = s / p.value_size;
      const int64_t m = s % p.value_size;
      const auto at = [&](int64_t matrix, int64_t d) {
        return (matrix * p.size + d) * p.value_size + m;
      };
      for (int64_t d = 0; d < p.size; ++d) column[d] = first[at(state, d)];
      for (int64_t t = 0; t < steps; ++t) {
        const int64_t row = state / p.states * steps + t;
        const int64_t head = row * p.states + state % p.states;
        const int64_t key = head / sharing * p.size;
        double recalled = 0;
        for (int64_t d = 0; d < p.size; ++d) {
          column[d] *= std::exp(decay[decay_per_head ? head : head * p.size + d]);
          recalled += column[d] * k[key + d];
        }
        double update = v[head * p.value_size + m];
        if (p.Beta != nullptr)
          update = beta[p.Beta->dims()[2] == 1 ? row : head] * (update - recalled);
        for (int64_t d = 0; d < p.size; ++d) {
          column[d] += k[key + d] * update;
          each.Set(at(head, d), column[d]);
        }
        for (int64_t h = head * group; h < (head + 1) * group; ++h) {
          double sum = 0;
          for (int64_t d = 0; d < p.size; ++d) sum += q[h / sharing * p.size + d] * column[d];
          out.Set(h * p.value_size + m, scale * sum);
        }
      }
      for (int64_t d = 0; d < p.size; ++d) last.Set(at(state, d), column[d]);
    }
  }
};

class RotaryEmbeddingCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::RotaryEmbeddingParam>();
    const Reals x(p.X), cos(p.Cos), sin(p.Sin);
    const RealsOut out(p.Out);
    const int64_t pairs = p.pairs;
    const DDim heads = p.dims.Slice(0, 3);
    DDim index{0, 0, 0};
    do {
      const int64_t start = Dot(index, p.strides);
      const int64_t angles = p.AnglesAt(index[0], index[2]);
      for (int64_t i = 0; i < pairs; ++i) {
        const int64_t a = start + (p.interleaved ? 2 * i : i);
        const int64_t b = a + (p.interleaved ? 1 : pairs);
        out.Set(a, cos[angles + i] * x[a] - sin[angles + i] * x[b]);
        out.Set(b, sin[angles + i] * x[a] + cos[angles + i] * x[b]);
      }
      for (int64_t i = start + 2 * pairs; i < start + p.dims[3]; ++i) out.Set(i, x[i]);
    } while (NextIndex(index, heads));
  }
};

}  // namespace

REGISTER_LITE_KERNEL(attention, kHost, kAny, kNCHW, AttentionCompute, def)
    .Precisions(kFloatTypes | SetOf(PRECISION(kBF16)))
    .When("queries of float32 or float64",
          [](const AttentionParam& p) { return p.Q->precision() != PRECISION(kBF16); })
    .Finalize();
REGISTER_LITE_KERNEL(split_heads, kHost, kAny, kNCHW, SplitHeadsCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(qkv_bias, kHost, kFloat, kNCHW, QkvBiasCompute, def).Finalize();
REGISTER_LITE_KERNEL(linear_attention, kHost, kAny, kNCHW, LinearAttentionCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(rotary_embedding, kHost, kAny, kNCHW, RotaryEmbeddingCompute, def)
    .Precisions(kFloatTypes)
    .Finalize();

}  // namespace lite::kernels::host
