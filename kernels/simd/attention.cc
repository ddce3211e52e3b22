#include "operators/attention.h"

#include <algorithm>

#include "backends/simd/attention.h"
#include "backends/simd/rotary.h"
#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::AttentionParam;
using operators::RotaryEmbeddingParam;

// The most parts that the keys are cut into, so that a few heads can keep all threads busy.
constexpr int64_t kMostKeyParts = 8;
constexpr int64_t kEnoughTasks = 16;

template <class T>
HeadMatrices<T> MatricesAt(T* data, const AttentionParam::View& view) {
  return {data, view.row_stride, view.column_stride,
          view.batch_strides.empty() ? 0 : view.batch_strides.back()};
}

// `heads` neighbouring matrices, which share their keys and values, from this index on.
Attention AttentionAt(const AttentionParam& p, int64_t index, int64_t heads) {
  const auto bytes_at = [&](const Tensor* tensor, const AttentionParam::View& view) {
    const auto* data = static_cast<const std::byte*>(tensor->raw_data());
    return MatricesAt<const void>(data + BytesOf(tensor->precision(), p.Offset(view, index)), view);
  };
  const AttentionParam::Band band = p.BandOf(index);
  Attention a{.heads = heads,
              .queries = p.queries,
              .keys = band.keys,
              .size = p.size,
              .value_size = p.value_size,
              .q = MatricesAt(p.Q->data<float>() + p.Offset(p.q, index), p.q),
              .k = bytes_at(p.K, p.k),
              .v = bytes_at(p.V, p.v),
              .out = MatricesAt(p.Out->mutable_data<float>() + p.Offset(p.out, index), p.out),
              .scale = static_cast<float>(p.factor),
              .kv_type = p.K->precision(),
              .softcap = p.softcap,
              .band_begin = band.begin,
              .band_end = band.end,
              .first_head = index};
  if (p.Mask != nullptr && p.Mask->precision() == PRECISION(kBool)) {
    a.keep = MatricesAt(p.Mask->data<bool>() + p.Offset(p.mask, index), p.mask);
    a.masked_score = p.masked_score;
  } else if (p.Mask != nullptr) {
    a.bias = MatricesAt(p.Mask->data<float>() + p.Offset(p.mask, index), p.mask);
  }
  if (p.Sinks != nullptr) a.sinks = p.Sinks->data<float>() + index % p.Sinks->numel();
  return a;
}

// How many neighbouring matrices can be taken as few queries over the same keys and values.
int64_t HeadsTogether(const AttentionParam& p) {
  if (p.batch.size() < 2) return 1;  // A lone axis is the batch, whose entries may see other keys.
  const auto sharing = [&](const AttentionParam::View& view) {
    return view.batch_strides.back() == 0 ? p.batch.back() : view.group;
  };
  const int64_t group = sharing(p.k) == sharing(p.v) ? sharing(p.k) : 1;
  int64_t heads = std::clamp<int64_t>(kMostFewRows / p.queries, 1, group);
  while (group % heads != 0) --heads;
  return heads;
}

class BlockedAttention : public SimdKernel<> {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<AttentionParam>();
    heads_ = HeadsTogether(p);
    const Attention shape{.heads = heads_,
                          .queries = p.queries,
                          .size = p.size,
                          .value_size = p.value_size,
                          .k = {.column_stride = p.k.column_stride},
                          .v = {.column_stride = p.v.column_stride}};
    few_ = HasFewQueries(shape);
    part_floats_ = few_ ? PartFloats(shape) : 0;
    worker_floats_ = AttentionScratchFloats(p.size, p.value_size);
    const int64_t floats = CheckedMul(worker_floats_, workers().size()) +
                           CheckedMul(part_floats_, kMostKeyParts + kEnoughTasks * 2);
    RequestScratch(CheckedMul(floats, sizeof(float)));
  }

  void Run() override {
    const DenormalScope flush(Denormals::kFlush);
    const auto& p = Param<AttentionParam>();
    const auto ask = [&](int64_t index, int64_t query) { return p.ZeroesNanSoftmax(index, query); };
    const FunctionRef<bool(int64_t, int64_t)> zeroes_nan = ask;
    const auto attention_at = [&](int64_t index, int64_t heads) {
      Attention a = AttentionAt(p, index, heads);
      a.zeroes_nan = &zeroes_nan;
      return a;
    };
    few_ ? ShareKeys(p, attention_at) : ShareQueries(p, attention_at);
  }

 private:
  using AttentionMaker = FunctionRef<Attention(int64_t index, int64_t heads)>;

  float* ScratchOf(int worker) const { return scratch<float>() + worker * worker_floats_; }

  void ShareQueries(const AttentionParam& p, AttentionMaker attention_at) const {
    const int64_t matrices = p.batch.production();
    // Bands are whole strips of queries, and shorter where threads would be left waiting.
    constexpr int64_t kStep = kLanes == 16 ? 64 : 48;
    const int64_t threads = workers().size();
    const int64_t wanted = matrices % threads == 0 ? 1 : CeilDiv(6 * threads, matrices);
    const int64_t least = std::max(wanted, CeilDiv(p.queries, kQueriesTogether));
    const int64_t together = RoundUp(CeilDiv(p.queries, least), kStep);
    const int64_t bands = CeilDiv(p.queries, together);
    const int64_t cost = std::min(together, p.queries) * p.keys / 16 * (p.size + p.value_size);
    ForTasks(matrices * bands, cost, [&](int64_t task, int worker) {
      const int64_t first = task % bands * together;
      Attend(attention_at(task / bands, 1).Queries(first, std::min(together, p.queries - first)),
             ScratchOf(worker));
    });
  }

  // The parts do not depend on the number of threads, and so neither does the result.
  void ShareKeys(const AttentionParam& p, AttentionMaker attention_at) const {
    const int64_t groups = p.batch.production() / heads_;
    const int64_t cost = p.keys * (p.size + p.value_size);
    if (groups >= kEnoughTasks || p.keys <= 64) {
      return ForTasks(groups, cost, [&](int64_t group, int worker) {
        Attend(attention_at(group * heads_, heads_), ScratchOf(worker));
      });
    }
    const int64_t parts =
        std::min({kMostKeyParts, 2 * CeilDiv(p.keys, 512), CeilDiv(kEnoughTasks, groups)});
    float* results = ScratchOf(workers().size());
    ForTasks(groups * parts, cost / parts, [&](int64_t task, int worker) {
      AttendToPart(attention_at(task / parts * heads_, heads_), task % parts, parts,
                   results + task * part_floats_, ScratchOf(worker));
    });
    for (int64_t group = 0; group < groups; ++group) {
      JoinParts(attention_at(group * heads_, heads_), parts,
                results + group * parts * part_floats_);
    }
  }

  // Tasks are dealt one by one, since under a causal mask they differ in length.
  void ForTasks(int64_t count, int64_t cost, FunctionRef<void(int64_t, int)> task) const {
    constexpr int64_t kWorthATask = 4096;
    if (cost >= kWorthATask) return workers().For(count, task);
    workers().ForRanges(count, cost + 1, [&](int64_t begin, int64_t end, int worker) {
      for (; begin < end; ++begin) task(begin, worker);
    });
  }

  int64_t heads_ = 1;
  bool few_ = false;
  int64_t part_floats_ = 0;
  int64_t worker_floats_ = 0;
};

REGISTER_SIMD_KERNEL(attention, kFloat, kNCHW, BlockedAttention, blocked)
    .Precisions(kAllTypes | SetOf(PRECISION(kBF16)))
    .When("no Scores output", [](const AttentionParam& p) { return p.Scores == nullptr; })
    .When("one band of keys for all queries",
          [](const AttentionParam& p) { return !p.LastQueryLeavesBand(); })
    .When("keys that are not empty",
          [](const AttentionParam& p) { return p.keys > 0 && p.size > 0; })
    .When("a float or bool mask",
          [](const AttentionParam& p) {
            return p.Mask == nullptr || p.Mask->precision() == PRECISION(kFloat) ||
                   p.Mask->precision() == PRECISION(kBool);
          })
    .Cost([](const AttentionParam& p) { return p.Flops() / (3 * kLanes); })
    .Finalize();

class VectorRotaryEmbedding : public SimdKernel<> {
 public:
  void Run() override {
    const auto& p = Param<RotaryEmbeddingParam>();
    const float* x = p.X->data<float>();
    float* out = p.Out->mutable_data<float>();
    const int64_t length = p.dims[2];
    const auto turn = [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t token = begin; token < end; ++token) {
        const int64_t angles = p.AnglesAt(token / length, token % length);
        const float* cos = p.Cos->data<float>() + angles;
        const float* sin = p.Sin->data<float>() + angles;
        int64_t at = token / length * p.strides[0] + token % length * p.strides[2];
        for (int64_t head = 0; head < p.dims[1]; ++head, at += p.strides[1]) {
          RotatePairs(x + at, p.dims[3], cos, sin, p.pairs, p.interleaved, out + at);
        }
      }
    };
    workers().ForRanges(p.dims[0] * length, p.dims[1] * p.dims[3], turn);
  }
};

REGISTER_SIMD_KERNEL(rotary_embedding, kFloat, kNCHW, VectorRotaryEmbedding, pairs)
    .Cost(CyclesOverX<RotaryEmbeddingParam, 2>)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
