// Attention for a few queries, as in generation, where memory sets the pace. A row is one query of
// one head. Keys and values are read where they lie, in their own type, and each block of them
// serves all rows. A block is read as four runs side by side, because a processor fetches several
// streams faster than one; prefetch instructions only get in its way.

#include "backends/simd/attention_block.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int64_t kFewKeyBlock = 256;
// Values are added for this many keys of each run at a time, which stay in the first-level cache.
constexpr int64_t kValueSteps = 8;
// A vector's room after each row, since four scores are stored as a whole vector.
constexpr int64_t kFewScorePitch = kFewKeyBlock + kLanes;
// With four keys or four vectors of values, this many rows fill sixteen registers.
constexpr int kRowsTogether = 3;

// A part holds for each row its peak, the sum of its weights, and from here on its weighted values.
constexpr int64_t kPartHeader = 16;

// Within each four lanes: a0 b0 a1 b1 or a2 b2 a3 b3, and a0 a1 b0 b1 or a2 a3 b2 b3.
template <int kHalf>
constexpr int QuadZipLane(int i) {
  return i / 4 * 4 + 2 * kHalf + i % 4 / 2 + i % 2 * kLanes;
}
template <int kHalf>
constexpr int QuadJoinLane(int i) {
  return i / 4 * 4 + 2 * kHalf + i % 2 + i % 4 / 2 * kLanes;
}

// The first four lanes are the sums of the four vectors.
inline Vec SumEachOfFour(const Vec (&x)[4]) {
  const Vec a = Shuffle<QuadZipLane<0>>(x[0], x[1]) + Shuffle<QuadZipLane<1>>(x[0], x[1]);
  const Vec b = Shuffle<QuadZipLane<0>>(x[2], x[3]) + Shuffle<QuadZipLane<1>>(x[2], x[3]);
  Vec sums = Shuffle<QuadJoinLane<0>>(a, b) + Shuffle<QuadJoinLane<1>>(a, b);
  if constexpr (kLanes > 8) sums = sums + Shuffle<PartnerLane<8 % kLanes>>(sums, sums);
  if constexpr (kLanes > 4) sums = sums + Shuffle<PartnerLane<4 % kLanes>>(sums, sums);
  return sums;
}

// A block of keys as four runs. Scores are kept in the order of reading: that of step i of run j
// is at 4 * i + j.
struct KeyRuns {
  explicit KeyRuns(KeySpan span) : span(span), steps(CeilDiv(span.end - span.begin, 4)) {}

  // Up to three of these lie past the end.
  int64_t Key(int64_t step, int run) const { return span.begin + run * steps + step; }
  template <class T>
  const T* Row(const HeadMatrices<const T>& matrix, int64_t step, int run) const {
    return matrix.data + std::min(Key(step, run), span.end - 1) * matrix.row_stride;
  }

  KeySpan span;
  int64_t steps;
};

template <int kRows, class T>
[[gnu::noinline, gnu::flatten]] void ScoreRows(ConstRows queries, HeadMatrices<const T> keys,
                                               KeyRuns runs, float* scores) {
  for (int64_t step = 0; step < runs.steps; ++step) {
    const T* key[4];
    Vec sum[kRows][4];
    Unroll<4>([&](auto j) {
      key[j] = runs.Row(keys, step, j);
      Unroll<kRows>([&](auto r) { sum[r][j] = Splat(0); });
    });
    for (int64_t d = 0; d < queries.pitch; d += kLanes) {
      Vec query[kRows];
      Unroll<kRows>([&](auto r) { query[r] = Load(queries[r] + d); });
      Unroll<4>([&](auto j) {
        const Vec x = LoadWidened(key[j] + d);
        Unroll<kRows>([&](auto r) { Accumulate(sum[r][j], query[r], x); });
      });
    }
    Unroll<kRows>(
        [&](auto r) { Store(scores + r * kFewScorePitch + 4 * step, SumEachOfFour(sum[r])); });
  }
}

// Adds weights times `count` rows of values to the results, in kVectors vectors from `column` on.
template <int kRows, int kVectors, class T>
[[gnu::noinline, gnu::flatten]] void AddValues(const float* weights, const T* const* values,
                                               int64_t count, int64_t column, Rows results) {
  Vec sum[kRows][kVectors];
  Unroll<kRows>([&](auto r) { Unroll<kVectors>([&](auto v) { sum[r][v] = Splat(0); }); });
  for (int64_t j = 0; j < count; ++j) {
    Vec weight[kRows];
    Unroll<kRows>([&](auto r) { weight[r] = Splat(weights[r * kFewScorePitch + j]); });
    Unroll<kVectors>([&](auto v) {
      const Vec x = LoadWidened(values[j] + column + v * kLanes);
      Unroll<kRows>([&](auto r) { Accumulate(sum[r][v], weight[r], x); });
    });
  }
  Unroll<kRows>([&](auto r) {
    Unroll<kVectors>([&](auto v) {
      float* at = results[r] + column + v * kLanes;
      Store(at, Load(at) + sum[r][v]);
    });
  });
}

void MaskRow(const Attention& a, int64_t row, KeyRuns runs, float* scores) {
  const int64_t head = row / a.queries;
  const int64_t query = row % a.queries;
  const KeySpan seen = KeysSeen(a, query, 1, runs.span);
  const float* bias = a.bias.data != nullptr ? a.bias.Row(head, query) : nullptr;
  const bool* keep = a.keep.data != nullptr ? a.keep.Row(head, query) : nullptr;
  for (int run = 0; run < 4; ++run) {
    const int64_t first = runs.Key(0, run);
    const int64_t begin = std::clamp<int64_t>(seen.begin - first, 0, runs.steps);
    const int64_t end = std::clamp<int64_t>(seen.end - first, 0, runs.steps);
    float* own = scores + run;
    for (int64_t i = 0; i < begin; ++i) own[4 * i] = -INFINITY;
    for (int64_t i = end; i < runs.steps; ++i) own[4 * i] = -INFINITY;
    for (int64_t i = begin; bias != nullptr && i < end; ++i) {
      own[4 * i] += bias[(first + i) * a.bias.column_stride];
    }
    for (int64_t i = begin; keep != nullptr && i < end; ++i) {
      if (!keep[(first + i) * a.keep.column_stride]) own[4 * i] = a.masked_score;
    }
  }
}

// Turns a row's scores into weights about its new peak, and brings what came before to that.
void WeighRow(const Attention& a, int64_t row, KeyRuns runs, float* scores, float* state) {
  const int64_t count = 4 * runs.steps;
  if (a.softcap > 0) {
    const Vec cap = Splat(a.softcap);
    Map(count, scores, [&](Vec x) { return Tanh(x) * cap; }, scores);
  }
  MaskRow(a, row, runs, scores);
  Store(scores + count, Splat(-INFINITY));
  Vec peaks = Splat(state[0]);
  for (int64_t j = 0; j < count; j += kLanes) peaks = MaxSkippingNan(Load(scores + j), peaks);
  const float peak = ReduceMax(peaks);
  Vec sum = Splat(0);
  for (int64_t j = 0; j < count; j += kLanes) {
    const Vec weight = SoftmaxWeight(Load(scores + j) - Splat(peak));
    Store(scores + j, weight);
    sum = sum + weight;
  }
  if (peak > state[0]) {
    const Vec fade = SoftmaxWeight(Splat(state[0] - peak));
    Map(a.value_size, state + kPartHeader, [&](Vec x) { return x * fade; }, state + kPartHeader);
    state[0] = peak;
    state[1] *= fade.v[0];
  }
  state[1] += ReduceSum(sum);
}

template <int kRows, class T>
void AddBlockToRows(const Attention& a, int64_t first_row, KeyRuns runs, ConstRows queries,
                    Rows states) {
  alignas(64) float scores[kRows * kFewScorePitch];
  ScoreRows<kRows>(queries, Typed<T>(a.k), runs, scores);
  for (int r = 0; r < kRows; ++r) {
    WeighRow(a, first_row + r, runs, scores + r * kFewScorePitch, states[r]);
  }
  for (int64_t first = 0; first < runs.steps; first += kValueSteps) {
    const int64_t steps = std::min(kValueSteps, runs.steps - first);
    const T* values[4 * kValueSteps];
    for (int64_t i = 0; i < steps; ++i) {
      Unroll<4>([&](auto j) { values[4 * i + j] = runs.Row(Typed<T>(a.v), first + i, j); });
    }
    for (int64_t d = 0; d < a.value_size;) {
      const bool wide = d + 4 * kLanes <= a.value_size;
      (wide ? AddValues<kRows, 4, T> : AddValues<kRows, 1, T>)(scores + 4 * first, values,
                                                               4 * steps, d,
                                                               states.From(0, kPartHeader));
      d += wide ? 4 * kLanes : kLanes;
    }
  }
}

template <class T>
void AddKeys(const Attention& a, KeySpan keys, ConstRows queries, Rows states) {
  const int64_t rows = a.heads * a.queries;
  for (int64_t key = keys.begin; key < keys.end; key += kFewKeyBlock) {
    const KeyRuns block({key, std::min(keys.end, key + kFewKeyBlock)});
    for (int64_t row = 0; row < rows;) {
      const int64_t left = rows - row;
      const int64_t count = left == 4 ? 2 : std::min<int64_t>(left, kRowsTogether);
      Unroll<kRowsTogether>([&](auto r) {
        if (count == r + 1)
          AddBlockToRows<r + 1, T>(a, row, block, queries.From(row), states.From(row));
      });
      row += count;
    }
  }
}

int64_t StatePitch(const Attention& a) { return kPartHeader + RoundUp(a.value_size, 16); }

}  // namespace

bool HasFewQueries(const Attention& a) {
  return a.queries <= 4 && a.heads * a.queries <= kMostFewRows && a.size % kLanes == 0 &&
         a.value_size % kLanes == 0 && a.k.column_stride == 1 && a.v.column_stride == 1;
}

int64_t PartFloats(const Attention& a) { return a.heads * a.queries * StatePitch(a); }

void AttendToPart(const Attention& a, int64_t part, int64_t parts, float* result, float* scratch) {
  const Rows states{result, StatePitch(a)};
  std::fill_n(result, PartFloats(a), 0.0F);
  const float factor = QueryFactor(a);
  for (int64_t row = 0; row < a.heads * a.queries; ++row) {
    states[row][0] = kNoPeak;
    const float* q = a.q.Row(row / a.queries, row % a.queries);
    for (int64_t d = 0; d < a.size; ++d)
      scratch[row * a.size + d] = q[d * a.q.column_stride] * factor;
  }
  const KeySpan seen = KeysSeen(a, 0, a.queries, {0, a.keys});
  const auto start_of = [&](int64_t i) { return seen.begin + (seen.end - seen.begin) * i / parts; };
  const auto add_keys = a.kv_type == PRECISION(kFP16)   ? AddKeys<Float16>
                        : a.kv_type == PRECISION(kBF16) ? AddKeys<BFloat16>
                                                        : AddKeys<float>;
  add_keys(a, {start_of(part), start_of(part + 1)}, {scratch, a.size}, states);
}

void JoinParts(const Attention& a, int64_t parts, float* results) {
  for (int64_t row = 0; row < a.heads * a.queries; ++row) {
    const int64_t head = row / a.queries;
    const int64_t query = row % a.queries;
    const Rows states{results + row * StatePitch(a), PartFloats(a)};
    float peak = kNoPeak;
    for (int64_t part = 0; part < parts; ++part) peak = std::max(peak, states[part][0]);
    float sum = a.sinks != nullptr ? std::exp(a.sinks[head] - peak) : 0;
    float* total = states[0] + kPartHeader;
    for (int64_t part = 0; part < parts; ++part) {
      const Vec fade = SoftmaxWeight(Splat(states[part][0] - peak));
      sum += states[part][1] * fade.v[0];
      for (int64_t d = 0; d < a.value_size; d += kLanes) {
        const Vec before = part == 0 ? Splat(0) : Load(total + d);
        Store(total + d, Fma(Load(states[part] + kPartHeader + d), fade, before));
      }
    }
    const bool zeros = GivesZeros(a, head, query, sum);
    const float factor = 1 / sum;
    float* out = a.out.Row(head, query);
    for (int64_t d = 0; d < a.value_size; ++d) {
      out[d * a.out.column_stride] = zeros ? 0 : total[d] * factor;
    }
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
