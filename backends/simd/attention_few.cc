// Attention for a few queries, as in generation, where memory sets the pace. A row is one query of
// one head. Keys and values are read where they lie, in their own type, and each block of them
// serves all rows. While the keys of a block are read its values are fetched, and while those are
// read, the next block's keys.

#include "backends/simd/attention_block.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int64_t kFewKeyBlock = 32;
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

// `count` rows of K or V. The memory `ahead` bytes from each element is wanted next.
template <class T>
struct CacheRows {
  void Prefetch(const T* at) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end, or in another tensor.
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + ahead), 0,
                       2);
  }

  const T* data;
  int64_t pitch;
  int64_t count;
  uintptr_t ahead;
};

template <int kRows, class T>
[[gnu::noinline, gnu::flatten]] void ScoreRows(ConstRows queries, CacheRows<T> keys,
                                               float* scores) {
  for (int64_t first = 0; first < keys.count; first += 4) {
    const T* key[4];
    Vec sum[kRows][4];
    Unroll<4>([&](auto j) {
      key[j] = keys.data + std::min<int64_t>(first + j, keys.count - 1) * keys.pitch;
      Unroll<kRows>([&](auto r) { sum[r][j] = Splat(0); });
    });
    for (int64_t d = 0; d < queries.pitch; d += kLanes) {
      if (d * sizeof(T) % 64 == 0) Unroll<4>([&](auto j) { keys.Prefetch(key[j] + d); });
      Vec query[kRows];
      Unroll<kRows>([&](auto r) { query[r] = Load(queries[r] + d); });
      Unroll<4>([&](auto j) {
        const Vec x = LoadWidened(key[j] + d);
        Unroll<kRows>([&](auto r) { Accumulate(sum[r][j], query[r], x); });
      });
    }
    Unroll<kRows>(
        [&](auto r) { Store(scores + r * kFewScorePitch + first, SumEachOfFour(sum[r])); });
  }
}

// results = results * fades + weights times values, over kVectors vectors of columns.
template <int kRows, int kVectors, class T>
[[gnu::noinline, gnu::flatten]] void AddValues(const float* weights, const float* fades,
                                               CacheRows<T> values, Rows results) {
  Vec sum[kRows][kVectors];
  Unroll<kRows>([&](auto r) { Unroll<kVectors>([&](auto v) { sum[r][v] = Splat(0); }); });
  const T* row = values.data;
  for (int64_t j = 0; j < values.count; ++j, row += values.pitch) {
    Vec weight[kRows];
    Unroll<kRows>([&](auto r) { weight[r] = Splat(weights[r * kFewScorePitch + j]); });
    Unroll<kVectors>([&](auto v) {
      if (v * kLanes * sizeof(T) % 64 == 0) values.Prefetch(row + v * kLanes);
      const Vec x = LoadWidened(row + v * kLanes);
      Unroll<kRows>([&](auto r) { Accumulate(sum[r][v], weight[r], x); });
    });
  }
  Unroll<kRows>([&](auto r) {
    Unroll<kVectors>([&](auto v) {
      float* at = results[r] + v * kLanes;
      Store(at, Fma(Load(at), Splat(fades[r]), sum[r][v]));
    });
  });
}

void MaskRow(const Attention& a, int64_t row, KeySpan block, float* scores) {
  const int64_t head = row / a.queries;
  const int64_t query = row % a.queries;
  const KeySpan seen = KeysSeen(a, query, 1, block);
  if (a.bias.data != nullptr) {
    const float* bias = a.bias.Row(head, query);
    for (int64_t key = seen.begin; key < seen.end; ++key) {
      scores[key - block.begin] += bias[key * a.bias.column_stride];
    }
  } else if (a.keep.data != nullptr) {
    const bool* keep = a.keep.Row(head, query);
    for (int64_t key = seen.begin; key < seen.end; ++key) {
      if (!keep[key * a.keep.column_stride]) scores[key - block.begin] = -INFINITY;
    }
  }
  std::fill_n(scores, seen.begin - block.begin, -INFINITY);
  std::fill(scores + (seen.end - block.begin), scores + kFewKeyBlock, -INFINITY);
}

// Turns a row's scores into weights about its new peak. Returns the factor for what came before.
float WeighRow(const Attention& a, int64_t row, KeySpan block, float* scores, float* state) {
  if (a.softcap > 0) {
    const Vec cap = Splat(a.softcap);
    Map(block.end - block.begin, scores, [&](Vec x) { return Tanh(x) * cap; }, scores);
  }
  if (a.queries > 1 || a.bias.data != nullptr || a.keep.data != nullptr ||
      block.end - block.begin < kFewKeyBlock) {
    MaskRow(a, row, block, scores);
  }
  Vec peaks = Splat(state[0]);
  for (int64_t j = 0; j < kFewKeyBlock; j += kLanes)
    peaks = MaxSkippingNan(Load(scores + j), peaks);
  const float peak = ReduceMax(peaks);
  Vec sum = Splat(0);
  for (int64_t j = 0; j < kFewKeyBlock; j += kLanes) {
    const Vec weight = SoftmaxWeight(Load(scores + j) - Splat(peak));
    Store(scores + j, weight);
    sum = sum + weight;
  }
  const float fade = peak > state[0] ? SoftmaxWeight(Splat(state[0] - peak)).v[0] : 1;
  state[0] = peak;
  state[1] = state[1] * fade + ReduceSum(sum);
  return fade;
}

template <int kRows, class T>
void AddBlockToRows(const Attention& a, int64_t first_row, KeySpan block, ConstRows queries,
                    Rows states) {
  const T* k = Typed<T>(a.k).Row(0, block.begin);
  const T* v = Typed<T>(a.v).Row(0, block.begin);
  const int64_t count = block.end - block.begin;
  const uintptr_t keys_to_values = reinterpret_cast<uintptr_t>(v) - reinterpret_cast<uintptr_t>(k);
  const auto next_block = static_cast<uintptr_t>(kFewKeyBlock * a.k.row_stride) * sizeof(T);
  alignas(64) float scores[kRows * kFewScorePitch];
  float fades[kRows];
  ScoreRows<kRows, T>(queries, {k, a.k.row_stride, count, keys_to_values}, scores);
  for (int r = 0; r < kRows; ++r) {
    fades[r] = WeighRow(a, first_row + r, block, scores + r * kFewScorePitch, states[r]);
  }
  for (int64_t d = 0; d < a.value_size;) {
    const CacheRows<T> values{v + d, a.v.row_stride, count, next_block - keys_to_values};
    const bool wide = d + 4 * kLanes <= a.value_size;
    (wide ? AddValues<kRows, 4, T> : AddValues<kRows, 1, T>)(scores, fades, values,
                                                             states.From(0, kPartHeader + d));
    d += wide ? 4 * kLanes : kLanes;
  }
}

template <class T>
void AddKeys(const Attention& a, KeySpan keys, ConstRows queries, Rows states) {
  const int64_t rows = a.heads * a.queries;
  for (int64_t key = keys.begin; key < keys.end; key += kFewKeyBlock) {
    const KeySpan block{key, std::min(keys.end, key + kFewKeyBlock)};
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
  const int64_t blocks = CeilDiv(seen.end - seen.begin, kFewKeyBlock);
  const auto start_of = [&](int64_t i) {
    return std::min(seen.end, seen.begin + blocks * i / parts * kFewKeyBlock);
  };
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
