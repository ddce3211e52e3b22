// Attention within each sequence of packed tokens. A task is one head of one sequence, so threads
// that run out of work take it from those with the long sequences.

#include <algorithm>
#include <span>

#include "backends/simd/attention.h"
#include "kernels/simd/kernel.h"
#include "operators/ragged.h"
#include "operators/tokens.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::SequenceAttentionParam;

// Some queries of one head of one sequence.
struct SequenceBand {
  int64_t sequence;
  int64_t head;
  int64_t first;
  int64_t count;
};

// The part of the padded mask that a band sees. It is read where it lies, unless the sequence has
// holes: then it is gathered in `memory`.
template <class T>
HeadMatrices<const T> MaskOfBand(const Tensor& mask, const SequenceBand& band,
                                 std::span<const int64_t> places, T* memory) {
  const operators::MaskGrid grid(mask);
  const auto row = [&](int64_t query) {
    return mask.data<T>() +
           grid.RowStart(band.sequence, band.head, places.data()[band.first + query]);
  };
  const auto is_hole = [](int64_t place, int64_t next) { return next != place + 1; };
  if (std::ranges::adjacent_find(places, is_hole) == places.end()) {
    return {row(0) + places[0] * grid.stride(3), grid.stride(2), grid.stride(3)};
  }
  const bool one_row = grid.stride(2) == 0;
  T* next = memory;
  for (int64_t query = 0; query < (one_row ? 1 : band.count); ++query) {
    const T* from = row(query);
    for (const int64_t place : places) *next++ = from[place * grid.stride(3)];
  }
  return {memory, one_row ? 0 : std::ssize(places)};
}

class BlockedSequenceAttention : public SimdKernel<> {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<SequenceAttentionParam>();
    const operators::Sequences sequences(*p.Places);
    const int64_t longest = sequences.longest();
    // Fewer queries go together where there would be too few tasks.
    const bool few_tasks =
        workers().size() > 1 && sequences.size() * p.heads < 4 * workers().size();
    together_ = std::min(longest, few_tasks ? kQueriesTogether / 2 : kQueriesTogether);
    bands_ = CeilDiv(longest, together_);
    attention_floats_ = AttentionScratchFloats(p.size, p.value_size);
    worker_floats_ = attention_floats_ + RoundUp(CheckedMul(together_, longest), 16);
    RequestScratch(CheckedMul(worker_floats_, workers().size() * int64_t{sizeof(float)}));
  }

  void Run() override {
    constexpr double kFlopsWorthSharing = 2e5;
    const DenormalScope flush(Denormals::kFlush);
    const auto& p = Param<SequenceAttentionParam>();
    operators::CheckedPlaces(*p.Places, *p.Like);
    const operators::Sequences sequences(*p.Places);
    Workers& team = p.Flops() < kFlopsWorthSharing ? Workers::Inline() : workers();
    team.For(sequences.size() * p.heads * bands_, [&](int64_t task, int worker) {
      const int64_t sequence = task / bands_ / p.heads;
      const int64_t first = task % bands_ * together_;
      const int64_t count = std::min(together_, sequences.length(sequence) - first);
      if (count <= 0) return;
      AttendBand(p, {sequence, task / bands_ % p.heads, first, count},
                 scratch<float>() + worker * worker_floats_);
    });
  }

 private:
  void AttendBand(const SequenceAttentionParam& p, const SequenceBand& band, float* memory) const {
    const operators::Sequences sequences(*p.Places);
    const int64_t start = sequences.first(band.sequence);
    const std::span places(p.Places->data<int64_t>() + start,
                           static_cast<size_t>(sequences.length(band.sequence)));
    const int64_t own = (start + band.first) * p.heads + band.head;
    const int64_t shared = start * p.kv_heads + band.head / (p.heads / p.kv_heads);
    const auto ask = [&](int64_t /*head*/, int64_t query) {
      return p.ZeroesNanSoftmax(band.sequence, band.head, places.data()[band.first + query]);
    };
    const FunctionRef<bool(int64_t, int64_t)> zeroes_nan = ask;
    Attention a{.queries = band.count,
                .keys = std::ssize(places),
                .size = p.size,
                .value_size = p.value_size,
                .q = {p.Q->data<float>() + own * p.size, p.heads * p.size},
                .k = {p.K->data<float>() + shared * p.size, p.kv_heads * p.size},
                .v = {p.V->data<float>() + shared * p.value_size, p.kv_heads * p.value_size},
                .out = {p.Out->mutable_data<float>() + own * p.value_size, p.heads * p.value_size},
                .scale = p.scale,
                .masked_score = p.masked_score,
                .zeroes_nan = &zeroes_nan};
    void* gathered = memory + attention_floats_;
    if (p.Mask->precision() == PRECISION(kBool)) {
      a.keep = MaskOfBand(*p.Mask, band, places, static_cast<bool*>(gathered));
    } else {
      a.bias = MaskOfBand(*p.Mask, band, places, static_cast<float*>(gathered));
    }
    Attend(a, memory);
  }

  int64_t together_ = 1;
  int64_t bands_ = 1;
  int64_t attention_floats_ = 0;
  int64_t worker_floats_ = 0;
};

REGISTER_SIMD_KERNEL(sequence_attention, kFloat, kNCHW, BlockedSequenceAttention, blocked)
    .Cost([](const SequenceAttentionParam& p) { return p.Flops() / (3 * kLanes); })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
