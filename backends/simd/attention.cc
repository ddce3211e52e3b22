// Attention for many queries. Everything is transposed, so that a query is a lane of a vector: the
// scores are K Q^T and the result is V^T times them. The softmax then needs no sum across lanes,
// and the scores of a strip of queries come out of one product packed for the next.

#include "backends/simd/attention.h"

#include <iterator>

#include "backends/simd/attention_block.h"
#include "backends/simd/gemm.h"
#include "backends/simd/transpose.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// The queries of a strip: one panel of the widest GEMM tile.
constexpr int64_t kStripVectors = std::ssize(kTileRows) - 1;
constexpr int64_t kStripQueries = kStripVectors * kLanes;
static_assert(kQueriesTogether % kStripQueries == 0);
// A strip's scores against this many keys stay in the first-level cache.
constexpr int64_t kKeyBlock = kLanes == 16 ? 96 : 128;
// An odd number of cache lines, so that a tile's rows fall in different sets.
constexpr int64_t kKeyPitch = kKeyBlock | 16;

// A mask this low leaves a key no weight beside one whose score is above kOrdinaryPeak.
constexpr float kHidingBias = -1e30F;
constexpr float kOrdinaryPeak = -1e20F;

// out[r][c] = element c of row `first` + r.
template <class T>
void CopyAsFloats(const HeadMatrices<const T>& in, int64_t first, int64_t rows, int64_t columns,
                  Rows out) {
  for (int64_t r = 0; r < rows; ++r) {
    const T* row = in.Row(0, first + r);
    int64_t c = 0;
    for (; in.column_stride == 1 && c + kLanes <= columns; c += kLanes) {
      Store(out[r] + c, LoadWidened(row + c));
    }
    for (; c < columns; ++c) out[r][c] = static_cast<float>(row[c * in.column_stride]);
  }
}

// Gemm for one panel, without its planning for threads and for long operands.
void MultiplyStrip(int64_t count, ConstRows a, const PackedMatrix& strip, const Sink& sink) {
  constexpr ptrdiff_t kOneTap = 0;
  GemmRow rows[kKeyBlock];
  for (int64_t first = 0; first < count; first += kKeyBlock) {
    const auto end = static_cast<ptrdiff_t>(std::min(kKeyBlock, count - first));
    const float* row = a[first];
    for (ptrdiff_t i = 0; i < end; ++i, row += a.pitch) rows[i] = {row, i};
    GemmRows({std::span(rows).first(end), {&kOneTap, 1}, strip.depth}, strip, sink.From(first));
  }
}

// What a mask does to a strip's scores against a block of keys.
enum class MaskEffect : uint8_t { kNone, kSome, kHidesAll };

// Up to kQueriesTogether queries of one head.
class QueryBand {
 public:
  QueryBand(const Attention& a, float* scratch)
      : a_(a),
        scores_(scratch),
        bias_(scores_ + kKeyBlock * kStripQueries),
        bias_rows_(bias_ + kKeyBlock * kStripQueries),
        peaks_(bias_rows_ + kKeyBlock * kStripQueries),
        sums_(peaks_ + kQueriesTogether),
        queries_(sums_ + kQueriesTogether),
        results_(queries_ + kQueriesTogether * a.size),
        values_(results_ + kQueriesTogether * a.value_size),
        staged_(values_ + kKeyPitch * a.value_size) {}

  static int64_t ScratchFloats(int64_t size, int64_t value_size) {
    return 3 * kKeyBlock * kStripQueries + kQueriesTogether * (2 + size + value_size) +
           kKeyPitch * value_size + kKeyBlock * std::max(size, value_size);
  }

  void Run() {
    for (int64_t first = 0; first < a_.queries; first += kStripQueries) Begin(StripAt(first));
    const KeySpan seen = KeysSeen(a_, 0, a_.queries, {0, a_.keys});
    for (int64_t key = seen.begin; key < seen.end; key += kKeyBlock) {
      block_ = {key, std::min(seen.end, key + kKeyBlock)};
      keys_ = {};
      for (int64_t first = 0; first < a_.queries; first += kStripQueries) AddBlock(StripAt(first));
    }
    for (int64_t first = 0; first < a_.queries; first += kStripQueries) Finish(StripAt(first));
  }

 private:
  struct QueryStrip {
    int64_t first;
    int64_t count;
    int64_t width;  // `count` in whole vectors. The spare lanes are queries of zeros.
    Rows queries;   // [size, width]
    Rows results;   // [value_size, width]
    float* peaks;
    float* sums;
  };

  QueryStrip StripAt(int64_t first) const {
    const int64_t count = std::min(kStripQueries, a_.queries - first);
    const int64_t width = RoundUp(count, kLanes);
    return {first,
            count,
            width,
            {queries_ + first * a_.size, width},
            {results_ + first * a_.value_size, width},
            peaks_ + first,
            sums_ + first};
  }

  void Begin(const QueryStrip& s) const {
    if (s.count < s.width) std::fill_n(s.queries.data, a_.size * s.width, 0.0F);
    if (a_.q.column_stride == 1) {
      Transpose({a_.q.Row(0, s.first), a_.q.row_stride}, s.queries, s.count, a_.size);
    } else {
      CopyAsFloats<float>({a_.q.Row(0, s.first), a_.q.column_stride, a_.q.row_stride}, 0, a_.size,
                          s.count, s.queries);
    }
    const Vec factor = Splat(QueryFactor(a_));
    Map(a_.size * s.width, s.queries.data, [&](Vec x) { return x * factor; }, s.queries.data);
    std::fill_n(s.results.data, a_.value_size * s.width, 0.0F);
    std::fill_n(s.peaks, s.width, kNoPeak);
    std::fill_n(s.sums, s.width, 0.0F);
  }

  // The block's rows of K or V as floats, copied only if they do not lie that way.
  ConstRows BlockOf(const HeadMatrices<const void>& matrix, int64_t columns) const {
    const int64_t rows = block_.end - block_.begin;
    const Rows staged{staged_, columns};
    if (a_.kv_type == PRECISION(kFP16)) {
      CopyAsFloats(Typed<Float16>(matrix), block_.begin, rows, columns, staged);
    } else if (a_.kv_type == PRECISION(kBF16)) {
      CopyAsFloats(Typed<BFloat16>(matrix), block_.begin, rows, columns, staged);
    } else if (const float* first = Typed<float>(matrix).Row(0, block_.begin);
               matrix.column_stride == 1) {
      return {first, matrix.row_stride};
    } else if (matrix.row_stride == 1) {
      Transpose({first, matrix.column_stride}, staged, columns, rows);
    } else {
      CopyAsFloats(Typed<float>(matrix), block_.begin, rows, columns, staged);
    }
    return {staged_, columns};
  }

  // For the first strip that sees the block.
  void FetchBlock() {
    Transpose(BlockOf(a_.v, a_.value_size), {values_, kKeyPitch}, block_.end - block_.begin,
              a_.value_size);
    keys_ = BlockOf(a_.k, a_.size);
  }

  // Sets `rows` to the mask as floats, with a pitch of 0 if it is the same for all queries.
  MaskEffect InspectMask(const QueryStrip& s, KeySpan span, ConstRows& rows) const {
    const int64_t keys = span.end - span.begin;
    const bool selects = a_.keep.data != nullptr;
    const int64_t distinct = (selects ? a_.keep.row_stride : a_.bias.row_stride) == 0 ? 1 : s.count;
    rows = {bias_rows_, distinct == 1 ? 0 : kKeyBlock};
    if (selects) {
      const int64_t step = a_.keep.column_stride;
      for (int64_t i = 0; i < distinct; ++i) {
        const bool* keep = a_.keep.Row(0, s.first + i) + span.begin * step;
        float* to = bias_rows_ + i * kKeyBlock;
        static constexpr float kBiases[] = {-INFINITY, 0};
        for (int64_t j = 0; j < keys; ++j) to[j] = kBiases[keep[j * step] ? 1 : 0];
      }
    } else {
      HeadMatrices<const float> bias = a_.bias;
      bias.data += span.begin * bias.column_stride;
      if (bias.column_stride == 1) {
        rows = {bias.Row(0, s.first), bias.row_stride};
      } else {
        CopyAsFloats(bias, s.first, distinct, keys, {bias_rows_, kKeyBlock});
      }
    }
    Vec nonzero = Splat(0);
    Vec visible = Splat(0);  // NaN counts as both.
    for (int64_t i = 0; i < distinct; ++i) {
      for (int64_t j = 0; j < keys; j += kLanes) {
        const Vec x = keys >= kLanes ? Load(rows[i] + Overlapped(j, keys))
                                     : LoadPartial(rows[i], keys, rows[i][0]);
        nonzero = IfLess(Abs(x), Splat(std::numeric_limits<float>::min()), nonzero, Splat(1));
        visible = IfLess(x, Splat(kHidingBias), visible, Splat(1));
      }
      if (i == 0 && ReduceMax(nonzero) != 0 && ReduceMax(visible) != 0) return MaskEffect::kSome;
    }
    if (ReduceMax(nonzero) == 0) return MaskEffect::kNone;
    const auto is_ordinary = [](float peak) { return peak > kOrdinaryPeak; };
    if (selects && !(a_.masked_score < kHidingBias)) return MaskEffect::kSome;
    const bool excludes = selects && a_.masked_score == -INFINITY;
    const bool hides = ReduceMax(visible) == 0 &&
                       (excludes || std::all_of(s.peaks, s.peaks + s.count, is_ordinary));
    return hides ? MaskEffect::kHidesAll : MaskEffect::kSome;
  }

  // The mask, laid out like the scores.
  ConstRows TransposedMask(const QueryStrip& s, int64_t keys, ConstRows mask) const {
    const Rows bias{bias_, s.width};
    if (s.count < s.width) std::fill_n(bias_, keys * s.width, 0.0F);
    if (mask.pitch != 0) Transpose(mask, bias, s.count, keys);
    for (int64_t j = 0; mask.pitch == 0 && j < keys; ++j) {
      for (int64_t i = 0; i < s.width; i += kLanes) Store(bias[j] + i, Splat(mask.data[j]));
    }
    return {bias_, s.width};
  }

  void Score(const QueryStrip& s, ConstRows keys, int64_t count, ConstRows mask) const {
    const bool selects = a_.keep.data != nullptr;
    const bool adds_later = mask.data != nullptr && (selects || a_.softcap > 0);
    Sink sink{.out = {scores_, s.width}, .residual = adds_later ? ConstRows() : mask};
    if (a_.softcap > 0) sink.act = {.kind = Activation::Kind::kTanh, .scale = a_.softcap};
    MultiplyStrip(count, keys, {s.queries.data, a_.size, s.width}, sink);
    if (!adds_later) return;
    const Vec masked = Splat(a_.masked_score);
    const auto apply = [&](Vec x, Vec b) {
      return selects ? IfLess(b, Splat(0), masked, x) : x + b;
    };
    Map(count * s.width, scores_, apply, scores_, mask.data);
  }

  // Hides the keys at the ends of `span` that only some of the strip's queries see.
  void ApplyBand(const QueryStrip& s, KeySpan span) const {
    Vec lanes = Splat(0);
    for (int i = 0; i < kLanes; ++i) lanes.v[i] = static_cast<float>(i);
    const auto hide = [&](int64_t key) {
      const auto lane_of = [&](int64_t offset) {
        return Splat(static_cast<float>(std::clamp<int64_t>(key - offset - s.first, -1, s.width)));
      };
      const Vec before_first = lane_of(a_.band_end);
      const Vec last = lane_of(a_.band_begin);
      for (int64_t i = 0; i < s.width; i += kLanes) {
        const Vec lane = lanes + Splat(static_cast<float>(i));
        float* at = scores_ + (key - span.begin) * s.width + i;
        const Vec score = IfLess(before_first, lane, Load(at), Splat(-INFINITY));
        Store(at, IfLess(last, lane, Splat(-INFINITY), score));
      }
    };
    const int64_t all_from = std::min(span.end, s.first + s.count - 1 + a_.band_begin);
    for (int64_t key = span.begin; key < all_from; ++key) hide(key);
    for (int64_t key = std::max(span.begin, s.first + a_.band_end); key < span.end; ++key)
      hide(key);
  }

  // Turns the scores into weights about the new peaks, and brings what came before to those.
  template <int kVectors>
  [[gnu::flatten]] void Weigh(const QueryStrip& s, int64_t keys, bool has_results) const {
    constexpr int64_t kWidth = int64_t{kVectors} * kLanes;
    float* const scores = scores_;
    Vec peak[kVectors];
    Vec sum[kVectors];
    Unroll<kVectors>([&](auto v) { peak[v] = Load(s.peaks + v * kLanes); });
    for (const float* row = scores; row != scores + keys * kWidth; row += kWidth) {
      Unroll<kVectors>([&](auto v) { peak[v] = MaxSkippingNan(Load(row + v * kLanes), peak[v]); });
    }
    Unroll<kVectors>([&](auto v) { sum[v] = Splat(0); });
    for (float* row = scores; row != scores + keys * kWidth; row += kWidth) {
      // In two rounds, so that the long chains of several vectors overlap.
      Vec exponent[kVectors];
      Unroll<kVectors>(
          [&](auto v) { exponent[v] = WeightExponent(Load(row + v * kLanes) - peak[v]); });
      Unroll<kVectors>([&](auto v) {
        const Vec weight = Exp2Bounded(exponent[v]);
        Store(row + v * kLanes, weight);
        sum[v] = sum[v] + weight;
      });
    }
    Unroll<kVectors>([&](auto v) {
      const Vec rise = peak[v] - Load(s.peaks + v * kLanes);
      const Vec fade = IfLess(Splat(0), rise, SoftmaxWeight(-rise), Splat(1));
      Store(s.peaks + v * kLanes, peak[v]);
      Store(s.sums + v * kLanes, Fma(Load(s.sums + v * kLanes), fade, sum[v]));
      if (!has_results || ReduceMax(rise) == 0) return;
      float* const end = s.results.data + a_.value_size * kWidth;
      for (float* row = s.results.data; row != end; row += kWidth) {
        Store(row + v * kLanes, Load(row + v * kLanes) * fade);
      }
    });
  }

  void AddBlock(const QueryStrip& s) {
    const KeySpan span = KeysSeen(a_, s.first, s.count, block_);
    const int64_t keys = span.end - span.begin;
    if (keys == 0) return;
    ConstRows mask;
    const bool masked = a_.bias.data != nullptr || a_.keep.data != nullptr;
    const MaskEffect effect = masked ? InspectMask(s, span, mask) : MaskEffect::kNone;
    if (effect == MaskEffect::kHidesAll) return;
    if (keys_.data == nullptr) FetchBlock();

    const int64_t skipped = span.begin - block_.begin;
    Score(s, keys_.From(skipped), keys,
          effect == MaskEffect::kSome ? TransposedMask(s, keys, mask) : ConstRows());
    ApplyBand(s, span);
    Unroll<kStripVectors>([&](auto v) {
      if (s.width == (v + 1) * kLanes) Weigh<v + 1>(s, keys, span.begin > 0);
    });
    MultiplyStrip(a_.value_size, {values_ + skipped, kKeyPitch}, {scores_, keys, s.width},
                  {.out = s.results, .residual = {s.results.data, s.width}});
  }

  void Finish(const QueryStrip& s) const {
    for (int64_t i = 0; i < s.width; i += kLanes) {
      Vec sum = Load(s.sums + i);
      if (a_.sinks != nullptr) sum = sum + Exp(Splat(*a_.sinks) - Load(s.peaks + i));
      Store(s.sums + i, sum);
      const Vec factor = Splat(1) / sum;
      for (int64_t d = 0; d < a_.value_size; ++d) {
        Store(s.results[d] + i, Load(s.results[d] + i) * factor);
      }
    }
    for (int64_t i = 0; i < s.count; ++i) {
      if (!GivesZeros(a_, 0, s.first + i, s.sums[i])) continue;
      for (int64_t d = 0; d < a_.value_size; ++d) s.results[d][i] = 0;
    }
    float* out = a_.out.Row(0, s.first);
    if (a_.out.column_stride == 1) {
      return Transpose({s.results.data, s.width}, {out, a_.out.row_stride}, a_.value_size, s.count);
    }
    for (int64_t d = 0; d < a_.value_size; ++d) {
      for (int64_t i = 0; i < s.count; ++i) {
        out[i * a_.out.row_stride + d * a_.out.column_stride] = s.results[d][i];
      }
    }
  }

  const Attention& a_;
  float* scores_;     // [keys, width]
  float* bias_;       // The mask, laid out like the scores.
  float* bias_rows_;  // The mask as rows of floats, if it does not lie that way.
  float* peaks_;
  float* sums_;
  float* queries_;
  float* results_;
  float* values_;  // The block's, transposed.
  float* staged_;  // For BlockOf.
  KeySpan block_{};
  ConstRows keys_;  // The block's; null until it is fetched.
};

template <class T>
void Skip(HeadMatrices<T>& matrices, int64_t heads, int64_t rows) {
  if (matrices.data != nullptr) matrices.data = matrices.Row(heads, rows);
}

Attention StartingAt(Attention a, int64_t head, int64_t query) {
  Skip(a.q, head, query);
  Skip(a.out, head, query);
  Skip(a.bias, head, query);
  Skip(a.keep, head, query);
  if (a.sinks != nullptr) a.sinks += head;
  a.band_begin += query;
  a.band_end += query;
  a.first_head += head;
  a.first_query += query;
  return a;
}

}  // namespace

Attention Attention::Queries(int64_t first, int64_t count) const {
  Attention part = StartingAt(*this, 0, first);
  part.queries = count;
  return part;
}

Attention Attention::Heads(int64_t first, int64_t count) const {
  Attention part = StartingAt(*this, first, 0);
  part.heads = count;
  return part;
}

// This is also more than a part of few queries and its scratch take together.
int64_t AttentionScratchFloats(int64_t size, int64_t value_size) {
  return RoundUp(QueryBand::ScratchFloats(size, value_size), 16);
}

void Attend(const Attention& a, float* scratch) {
  if (HasFewQueries(a)) {
    AttendToPart(a, 0, 1, scratch, scratch + PartFloats(a));
    return JoinParts(a, 1, scratch);
  }
  for (int64_t head = 0; head < a.heads; ++head) {
    for (int64_t first = 0; first < a.queries; first += kQueriesTogether) {
      const Attention band =
          a.Heads(head, 1).Queries(first, std::min(kQueriesTogether, a.queries - first));
      QueryBand(band, scratch).Run();
    }
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
