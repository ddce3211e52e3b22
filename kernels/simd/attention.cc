// Attention as two products for each block of queries, whose scores never leave the cache.

#include "operators/attention.h"

#include <algorithm>
#include <cmath>

#include "backends/simd/gemm.h"
#include "backends/simd/reduce.h"
#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::AttentionParam;

// A multiple of every GEMM tile's height.
constexpr int64_t kQueryBlock = 48;

// A causal block needs only the first keys, so they are packed in chunks. Whole vectors.
constexpr int64_t kCausalKeyChunk = 96;

// One matrix's packed keys and values, in a thread's share of the scratch.
class AttentionWorker {
 public:
  static int64_t Floats(const AttentionParam& p) {
    return PackedFloats(p.size, p.keys) + PackedFloats(p.keys, p.value_size) +
           kQueryBlock * (ScorePitch(p) + BlockPitch(p));
  }

  AttentionWorker(const AttentionParam& p, int64_t matrix, float* memory)
      : p_(p), matrix_(matrix), chunk_(p.causal ? kCausalKeyChunk : p.keys), keys_(memory) {
    // The division by softcap joins the scale.
    const auto scale = static_cast<float>(p.softcap > 0 ? p.factor / p.softcap : p.factor);
    const float* k = p.K->data<float>() + p.Offset(p.k, matrix);
    for (int64_t key = 0; key < p.keys; key += chunk_) {
      Pack({k + key * p.k.row_stride, p.size, std::min(chunk_, p.keys - key),
            Narrow(p.k.column_stride), Narrow(p.k.row_stride), scale},
           memory + key * p.size);
    }
    memory += PackedFloats(p.size, p.keys);
    values_ = Pack({p.V->data<float>() + p.Offset(p.v, matrix), p.keys, p.value_size,
                    Narrow(p.v.row_stride), Narrow(p.v.column_stride)},
                   memory);
    scores_ = {memory + PackedFloats(p.keys, p.value_size), ScorePitch(p)};
    block_ = {scores_[kQueryBlock], BlockPitch(p)};
  }

  // The division by each row's sum waits for the second product, whose rows are shorter.
  void Attend(int64_t first, int64_t count) const {
    const int64_t keys = std::max<int64_t>(p_.KeysInView(matrix_, first + count - 1).end, 1);
    Score(first, count, keys);
    float peaks[kQueryBlock];
    float sums[kQueryBlock];
    ExpRows({scores_.data, scores_.pitch}, count, keys, scores_, peaks, sums);
    GemmRow rows[kQueryBlock];
    for (ptrdiff_t i = 0; i < count; ++i) {
      rows[i] = {scores_[i], i};
      if (!std::isnan(sums[i]) || !p_.ZeroesNanSoftmax(matrix_, first + i)) continue;
      std::fill_n(scores_[i], keys, 0.0F);
      sums[i] = 1;
    }
    constexpr ptrdiff_t kOneTap = 0;
    GemmRows({std::span(rows).first(count), {&kOneTap, 1}, keys}, values_, {block_});

    const Rows out =
        Rows{p_.Out->mutable_data<float>() + p_.Offset(p_.out, matrix_), Narrow(p_.out.row_stride)}
            .From(first);
    const bool scatters = p_.out.column_stride != 1;
    DivideRows({block_.data, block_.pitch}, count, p_.value_size, sums, scatters ? block_ : out);
    for (int64_t d = 0; scatters && d < p_.value_size; ++d) {
      for (int64_t i = 0; i < count; ++i) out[i][d * p_.out.column_stride] = block_[i][d];
    }
  }

 private:
  static ptrdiff_t Narrow(int64_t stride) { return static_cast<ptrdiff_t>(stride); }
  // An odd number of cache lines, so that a tile's rows fall in different sets.
  static ptrdiff_t ScorePitch(const AttentionParam& p) { return Narrow(RoundUp(p.keys, 16) | 16); }
  static ptrdiff_t BlockPitch(const AttentionParam& p) {
    return Narrow(RoundUp(std::max(p.size, p.value_size), kLanes));
  }

  // The masked scores of `count` queries against the first `keys` keys.
  void Score(int64_t first, int64_t count, int64_t keys) const {
    const int64_t mask_start = p_.Offset(p_.mask, matrix_) + first * p_.mask.row_stride;
    const bool mask_in_gemm = p_.Mask != nullptr && p_.Mask->precision() == PRECISION(kFloat) &&
                              p_.mask.column_stride == 1 && p_.mask_keys == p_.keys &&
                              p_.softcap <= 0;
    Sink sink{scores_};
    if (p_.softcap > 0) sink.act = {.kind = Activation::Kind::kTanh, .scale = p_.softcap};
    if (mask_in_gemm)
      sink.residual = {p_.Mask->data<float>() + mask_start, Narrow(p_.mask.row_stride)};
    const ConstRows queries = Queries(first, count);
    const AttentionParam::KeyRange of_first = p_.KeysInView(matrix_, first);
    for (int64_t key = of_first.begin / chunk_ * chunk_; key < keys; key += chunk_) {
      Gemm(count, queries, {keys_ + key * p_.size, p_.size, std::min(chunk_, p_.keys - key)},
           sink.From(0, key));
    }
    const bool applies_mask = p_.Mask != nullptr && !mask_in_gemm;
    if (!applies_mask && of_first.end == keys && p_.left_window < 0) return;
    for (int64_t i = 0; i < count; ++i) {
      const auto [begin, end] = p_.KeysInView(matrix_, first + i);
      std::fill_n(scores_[i], begin, -INFINITY);
      if (applies_mask) {
        ApplyMask(mask_start + i * p_.mask.row_stride + begin * p_.mask.column_stride,
                  {scores_[i] + begin, scores_[i] + end});
      }
      std::fill(scores_[i] + end, scores_[i] + keys, -INFINITY);
    }
  }

  ConstRows Queries(int64_t first, int64_t count) const {
    const ConstRows q =
        ConstRows{p_.Q->data<float>() + p_.Offset(p_.q, matrix_), Narrow(p_.q.row_stride)}.From(
            first);
    if (p_.q.column_stride == 1) return q;
    for (int64_t d = 0; d < p_.size; ++d) {
      for (int64_t i = 0; i < count; ++i) block_[i][d] = q[i][d * p_.q.column_stride];
    }
    return {block_.data, block_.pitch};
  }

  void ApplyMask(int64_t at, std::span<float> scores) const {
    const int64_t step = p_.mask.column_stride;
    if (p_.Mask->precision() == PRECISION(kBool)) {
      const bool* keeps = p_.Mask->data<bool>() + at;
      for (size_t j = 0; j < scores.size(); ++j)
        scores[j] = keeps[j * step] ? scores[j] : -INFINITY;
    } else {
      const float* bias = p_.Mask->data<float>() + at;
      for (size_t j = 0; j < scores.size(); ++j) scores[j] += bias[j * step];
    }
  }

  const AttentionParam& p_;
  int64_t matrix_;
  int64_t chunk_;
  const float* keys_;
  PackedMatrix values_;
  Rows scores_;
  Rows block_;  // Queries that had to be gathered, and then the result.
};

class BlockedAttention : public SimdKernel<> {
 public:
  void ReInitWhenNeeded() override {
    worker_floats_ = RoundUp(AttentionWorker::Floats(Param<AttentionParam>()), 16);
    RequestScratch(CheckedMul(worker_floats_, workers().size() * int64_t{sizeof(float)}));
  }

  // With too few matrices to go round, each is cut into bands, which all pack its keys and values.
  void Run() override {
    const DenormalScope flush(Denormals::kFlush);
    const auto& p = Param<AttentionParam>();
    const int64_t matrices = p.batch.production();
    const int64_t threads = workers().size();
    const bool even = matrices % threads == 0 || matrices >= 4 * threads;
    const int64_t bands = even ? 1 : std::min(threads, CeilDiv(p.queries, kQueryBlock));
    const int64_t cost = p.queries / bands * p.keys * (p.size + p.value_size) / 16;
    workers().ForRanges(matrices * bands, cost, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t task = begin; task < end; ++task) {
        const AttentionWorker worker(p, task / bands, scratch<float>() + thread * worker_floats_);
        const int64_t last = p.queries * (task % bands + 1) / bands;
        for (int64_t first = p.queries * (task % bands) / bands; first < last;
             first += kQueryBlock) {
          worker.Attend(first, std::min(kQueryBlock, last - first));
        }
      }
    });
  }

 private:
  int64_t worker_floats_ = 0;
};

REGISTER_SIMD_KERNEL(attention, kFloat, kNCHW, BlockedAttention, blocked)
    .When("no Scores output", [](const AttentionParam& p) { return p.Scores == nullptr; })
    .When("keys that are not empty",
          [](const AttentionParam& p) { return p.keys > 0 && p.size > 0; })
    .When("a float or bool mask",
          [](const AttentionParam& p) {
            return p.Mask == nullptr || p.Mask->precision() == PRECISION(kFloat) ||
                   p.Mask->precision() == PRECISION(kBool);
          })
    .Cost([](const AttentionParam& p) { return p.Flops() / (3 * kLanes); })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
