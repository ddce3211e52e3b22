#include "backends/simd/reduce.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/simd/long_sums.h"
#include "backends/simd/transpose.h"
#include "backends/simd/vec_math.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr float kMinusInfinity = -std::numeric_limits<float>::infinity();
constexpr int64_t kLeastBlockTerms = 256;
constexpr float kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// The floats of a row that are summed as one block, a lane at a time.
constexpr int64_t BlockFloats(int64_t width) {
  constexpr int64_t kLeast = kLeastBlockTerms * kLanes;
  return width <= kLeastBlockTerms * kLeast
             ? kLeast
             : TermsPerBlock(width / kLanes, kLeastBlockTerms) * kLanes;
}

// All ones in the lanes that are.
inline IntVec IsNan(Vec x) { return Bits(Abs(x)) > 0x7f800000; }

// Lanes before `count` from `a`, and the others from `b`.
inline Vec SpliceLanes(int64_t count, Vec a, Vec b) {
  return IfLess(Load(kLaneNumbers), Splat(static_cast<float>(count)), a, b);
}

// The last vector of a row, which overlaps the one before or else is partial.
struct RowTail {
  explicit RowTail(int64_t width) : width(width), start((width - 1) / kLanes * kLanes) {}

  Vec Read(const float* row) const {
    return width < kLanes ? LoadPartial(row, width) : Load(row + width - kLanes);
  }
  void Write(float* row, Vec x) const {
    width < kLanes ? StorePartial(row, x, width) : Store(row + width - kLanes, x);
  }
  // `x`, with `otherwise` in the lanes that are outside the row or were seen before.
  Vec Fresh(Vec x, Vec otherwise) const {
    return width < kLanes ? SpliceLanes(width, x, otherwise)
                          : SpliceLanes(start + kLanes - width, otherwise, x);
  }

  int64_t width;
  int64_t start;  // Whole vectors cover what comes before.
};

// A reduction is the Join of Term(x, centre) over its elements, times kSign.
template <Reduction kKind>
struct Reducer {
  static constexpr bool kSums = kKind != Reduction::kMax && kKind != Reduction::kMin;
  static constexpr float kIdentity = kSums ? 0 : kMinusInfinity;
  static constexpr float kSign = kKind == Reduction::kMin ? -1 : 1;

  static Vec Term(Vec x, Vec center) {
    if constexpr (kKind == Reduction::kMin) return -x;
    if constexpr (kKind == Reduction::kMagnitudes) return Abs(x);
    if constexpr (kKind == Reduction::kSquares) return (x - center) * (x - center);
    return kSums ? x - center : x;
  }
  static Vec Join(Vec a, Vec b) {
    if constexpr (kSums) return a + b;
    return MaxKeepingNan(a, b);
  }
};

// The maximum for a softmax, where a NaN spoils the result anyway and need not be kept.
struct PeakReducer : Reducer<Reduction::kMax> {
  static Vec Join(Vec a, Vec b) { return Max(a, b); }
};

template <class R, int kDistance = kLanes / 2>
Vec JoinLanes(Vec a) {
  if constexpr (kDistance == 0) {
    return a;
  } else {
    return JoinLanes<R, kDistance / 2>(R::Join(a, Shuffle<PartnerLane<kDistance>>(a, a)));
  }
}

// The result is in every lane.
template <class R>
[[gnu::always_inline]] inline Vec ReduceOneRow(const float* in, int64_t width, float about = 0) {
  const RowTail tail(width);
  const Vec identity = Splat(R::kIdentity);
  const Vec center = Splat(about);
  Vec total = tail.Fresh(R::Term(tail.Read(in), center), identity);
  int64_t i = 0;
  while (i + 4 * kLanes <= tail.start) {
    Vec a = identity;
    Vec b = identity;
    const int64_t end = std::min(tail.start, i + BlockFloats(width));
    for (; i + 4 * kLanes <= end; i += 4 * kLanes) {
      a = R::Join(a,
                  R::Join(R::Term(Load(in + i), center), R::Term(Load(in + i + kLanes), center)));
      b = R::Join(b, R::Join(R::Term(Load(in + i + 2 * kLanes), center),
                             R::Term(Load(in + i + 3 * kLanes), center)));
    }
    total = R::Join(total, R::Join(a, b));
  }
  for (; i < tail.start; i += kLanes) total = R::Join(total, R::Term(Load(in + i), center));
  return JoinLanes<R>(total);
}

// Four vectors of columns at a time, which is a cache line at least.
template <class R>
[[gnu::noinline, gnu::flatten]] void ReduceWideColumns(ConstRows in, int64_t rows, int64_t width,
                                                       float* out, const float* centers) {
  const int64_t block_rows = TermsPerBlock(rows, kLeastBlockTerms);
  for (int64_t first = 0; first < width; first += 4 * kLanes) {
    int64_t column[4];
    Vec center[4];
    Vec total[4];
    Unroll<4>([&](auto v) {
      column[v] = Overlapped(first + v * kLanes, width);
      center[v] = centers != nullptr ? Load(centers + column[v]) : Splat(0);
      total[v] = Splat(R::kIdentity);
    });
    for (int64_t row = 0; row < rows;) {
      Vec block[4];
      Unroll<4>([&](auto v) { block[v] = Splat(R::kIdentity); });
      for (const int64_t end = std::min(rows, row + block_rows); row < end; ++row) {
        Unroll<4>([&](auto v) {
          block[v] = R::Join(block[v], R::Term(Load(in[row] + column[v]), center[v]));
        });
      }
      Unroll<4>([&](auto v) { total[v] = R::Join(total[v], block[v]); });
    }
    Unroll<4>([&](auto v) { Store(out + column[v], total[v] * Splat(R::kSign)); });
  }
}

template <class R>
void ReduceNarrowColumns(ConstRows in, int64_t rows, int64_t width, float* out,
                         const float* centers) {
  const int64_t block_rows = TermsPerBlock(rows, kLeastBlockTerms);
  for (int64_t c = 0; c < width; ++c) {
    const Vec center = Splat(centers != nullptr ? centers[c] : 0);
    Vec total = Splat(R::kIdentity);
    for (int64_t row = 0; row < rows;) {
      Vec block = Splat(R::kIdentity);
      for (const int64_t end = std::min(rows, row + block_rows); row < end; ++row) {
        block = R::Join(block, R::Term(Splat(in[row][c]), center));
      }
      total = R::Join(total, block);
    }
    out[c] = total.v[0] * R::kSign;
  }
}

template <class Visitor>
void VisitReducer(Reduction kind, const Visitor& visit) {
  switch (kind) {
    using enum Reduction;
    case kSum:
      return visit(Reducer<kSum>());
    case kMax:
      return visit(Reducer<kMax>());
    case kMin:
      return visit(Reducer<kMin>());
    case kMagnitudes:
      return visit(Reducer<kMagnitudes>());
    case kSquares:
      return visit(Reducer<kSquares>());
  }
}

// One row of ExpRows. The sum is in every lane.
[[gnu::always_inline]] inline Vec ExpAbout(Vec peak, const float* in, int64_t width, float* out) {
  const RowTail tail(width);
  const Vec last = ExpBounded(tail.Read(in) - peak);
  Vec total = tail.Fresh(last, Splat(0));
  for (int64_t i = 0; i < tail.start;) {
    Vec block = Splat(0);
    for (const int64_t end = std::min(tail.start, i + BlockFloats(width)); i < end; i += kLanes) {
      const Vec e = ExpBounded(Load(in + i) - peak);
      Store(out + i, e);
      block = block + e;
    }
    total = total + block;
  }
  tail.Write(out, last);
  return JoinLanes<Reducer<Reduction::kSum>>(total);
}

}  // namespace

void ReduceRows(Reduction kind, ConstRows in, int64_t rows, int64_t width, float* out) {
  VisitReducer(kind, [&]<class R>(R) {
    for (int64_t row = 0; row < rows; ++row)
      out[row] = ReduceOneRow<R>(in[row], width).v[0] * R::kSign;
  });
}

void ReduceColumns(Reduction kind, ConstRows in, int64_t rows, int64_t width, float* out,
                   const float* centers) {
  VisitReducer(kind, [&]<class R>(R) {
    (width < kLanes ? ReduceNarrowColumns<R> : ReduceWideColumns<R>)(in, rows, width, out, centers);
  });
}

[[gnu::flatten]] RowMoments MomentsOfRow(const float* in, int64_t width, float epsilon,
                                         bool centered) {
  const Vec count = Splat(static_cast<float>(width));
  float mean = centered ? (ReduceOneRow<Reducer<Reduction::kSum>>(in, width) / count).v[0] : 0;
  const auto variance_about = [&](float center) {
    return (ReduceOneRow<Reducer<Reduction::kSquares>>(in, width, center) / count).v[0] + epsilon;
  };
  float variance = variance_about(mean);
  if (MeanNeedsRefining(mean, variance)) {
    mean += (ReduceOneRow<Reducer<Reduction::kSum>>(in, width, mean) / count).v[0];
    variance = variance_about(mean);
  }
  return {mean, 1 / std::sqrt(variance)};
}

[[gnu::flatten]] void StandardizeRow(const float* in, int64_t width, RowMoments moments,
                                     const float* scale, const float* shift, float* out) {
  const Vec mean = Splat(moments.mean);
  const Vec inverse = Splat(moments.inverse_deviation);
  if (scale != nullptr && shift != nullptr) {
    return Map(
        width, out, [&](Vec x, Vec a, Vec b) { return Fma((x - mean) * inverse, a, b); }, in, scale,
        shift);
  }
  if (scale != nullptr) {
    return Map(width, out, [&](Vec x, Vec a) { return (x - mean) * inverse * a; }, in, scale);
  }
  if (shift != nullptr) {
    return Map(width, out, [&](Vec x, Vec b) { return Fma(x - mean, inverse, b); }, in, shift);
  }
  StandardizeRow(in, width, moments, 1.0F, 0.0F, out);
}

[[gnu::noinline, gnu::flatten]] void StandardizeRow(const float* in, int64_t width,
                                                    RowMoments moments, float scale, float shift,
                                                    float* out) {
  const Vec mean = Splat(moments.mean);
  const Vec a = Splat(moments.inverse_deviation * scale);
  const Vec b = Splat(shift);
  Map(width, out, [&](Vec x) { return Fma(x - mean, a, b); }, in);
}

[[gnu::flatten]] void StandardizeColumns(ConstRows in, int64_t rows, int64_t width,
                                         const float* mean, const float* scale, const float* shift,
                                         Rows out) {
  const auto standardize = [](Vec x, Vec m, Vec a, Vec b) { return Fma(x - m, a, b); };
  for (int64_t row = 0; row < rows; ++row)
    Map(width, out[row], standardize, in[row], mean, scale, shift);
}

// All the peaks come first, so that no row waits for its own.
[[gnu::noinline, gnu::flatten]] void ExpRows(ConstRows in, int64_t rows, int64_t width, Rows out,
                                             float* peaks, float* sums) {
  for (int64_t row = 0; row < rows; ++row)
    peaks[row] = ReduceOneRow<PeakReducer>(in[row], width).v[0];
  for (int64_t row = 0; row < rows; ++row)
    sums[row] = ExpAbout(Splat(peaks[row]), in[row], width, out[row]).v[0];
}

[[gnu::noinline, gnu::flatten]] void DivideRows(ConstRows in, int64_t rows, int64_t width,
                                                const float* divisors, Rows out) {
  for (int64_t row = 0; row < rows; ++row) {
    const Vec factor = Splat(1 / divisors[row]);
    Map(width, out[row], [&](Vec x) { return x * factor; }, in[row]);
  }
}

// Where the exponentials sum to less than this, the peak's term of 1 would round the others away.
// Their logarithm is then taken from the sum of the others alone.
constexpr float kSumOfALonePeak = 1.5F;

static void DropLonePeak(float* exponentials, int64_t count) {
  const auto drop = [](Vec e) { return IfLess(e, Splat(kSumOfALonePeak / 2), e, Splat(0)); };
  Map(count, exponentials, drop, exponentials);
}

static float LogOfRowSum(float* exponentials, int64_t width, float sum) {
  if (!std::isless(sum, kSumOfALonePeak)) return std::log(sum);
  DropLonePeak(exponentials, width);
  return std::log1p(ReduceOneRow<Reducer<Reduction::kSum>>(exponentials, width).v[0]);
}

static Vec LogOfSum(Vec sum, Vec without_peak) {
  const Vec rounded = Splat(1) + without_peak;
  const Vec lost = (without_peak - (rounded - Splat(1))) / rounded;
  const Vec limit = Splat(kSumOfALonePeak);
  return Log(IfLess(sum, limit, rounded, sum)) + IfLess(sum, limit, lost, Splat(0));
}

// out = max(in - peak, least) * factor + shift
[[gnu::noinline, gnu::flatten]] static void FinishSoftmaxRow(const float* in, int64_t width,
                                                             float peak, float least, float factor,
                                                             float shift, float* out) {
  const auto finish = [&](Vec x) {
    return Fma(Max(Splat(least), x - Splat(peak)), Splat(factor), Splat(shift));
  };
  Map(width, out, finish, in);
}

void SoftmaxRows(ConstRows in, int64_t rows, int64_t width, bool log, float lowest, Rows out) {
  const float least_exp = ExpBounded(Splat(lowest)).v[0];
  constexpr int64_t kMostRows = 64;
  const int64_t block = std::clamp<int64_t>(2048 / width, 1, kMostRows);
  for (int64_t first = 0; first < rows; first += block) {
    const int64_t count = std::min(block, rows - first);
    const ConstRows x = in.From(first);
    const Rows y = out.From(first);
    if (width < kLanes) {
      // Rows that do not fill a vector are taken side by side.
      float columns[2][kLanes * kMostRows];
      Transpose(x, {columns[0], kMostRows}, count, width);
      SoftmaxColumns({columns[0], kMostRows}, width, count, log, lowest, {columns[1], kMostRows});
      Transpose({columns[1], kMostRows}, y, width, count);
      continue;
    }
    float peaks[kMostRows];
    float sums[kMostRows];
    ExpRows(x, count, width, y, peaks, sums);
    for (int64_t row = 0; row < count; ++row) {
      if (log) {
        const float log_sum = LogOfRowSum(y[row], width, sums[row]);
        FinishSoftmaxRow(x[row], width, peaks[row], lowest, 1, -log_sum, y[row]);
      } else {
        FinishSoftmaxRow(y[row], width, 0, least_exp, 1 / sums[row], 0, y[row]);
      }
    }
  }
}

// Each pass covers a strip of columns, whose peaks and sums stay in the first-level cache.
[[gnu::flatten]] void SoftmaxColumns(ConstRows in, int64_t rows, int64_t width, bool log,
                                     float lowest, Rows out) {
  const auto shifted = [least = Splat(lowest)](Vec a, Vec peak) { return Max(least, a - peak); };
  constexpr int64_t kStrip = 256;
  float peaks[kStrip];
  float sums[kStrip];
  for (int64_t first = 0; first < width; first += kStrip) {
    const int64_t count = std::min(kStrip, width - first);
    const ConstRows x = in.From(0, first);
    const Rows y = out.From(0, first);
    ReduceColumns(Reduction::kMax, x, rows, count, peaks);
    for (int64_t row = 0; row < rows; ++row) {
      Map(
          count, y[row], [&](Vec a, Vec peak) { return ExpBounded(shifted(a, peak)); }, x[row],
          peaks);
    }
    ReduceColumns(Reduction::kSum, {y.data, y.pitch}, rows, count, sums);
    if (log) {
      float rests[kStrip];
      for (int64_t row = 0; row < rows; ++row) DropLonePeak(y[row], count);
      ReduceColumns(Reduction::kSum, {y.data, y.pitch}, rows, count, rests);
      Map(count, sums, LogOfSum, sums, rests);
    } else {
      Map(count, sums, [](Vec sum) { return Splat(1) / sum; }, sums);
    }
    for (int64_t row = 0; row < rows; ++row) {
      if (log) {
        Map(
            count, y[row], [&](Vec a, Vec peak, Vec b) { return shifted(a, peak) - b; }, x[row],
            peaks, sums);
      } else {
        Map(count, y[row], [](Vec e, Vec inverse) { return e * inverse; }, y[row], sums);
      }
    }
  }
}

int64_t FindInRow(const float* in, int64_t width, float wanted) {
  // Whole vectors are skipped while none of their lanes can be the one.
  const Vec target = Splat(wanted);
  int64_t i = 0;
  for (; i + 2 * kLanes <= width; i += 2 * kLanes) {
    const auto near = [&](Vec x) { return IfLess(Splat(0), Abs(x - target), Splat(0), Splat(1)); };
    if (ReduceSum(near(Load(in + i)) + near(Load(in + i + kLanes))) != 0) break;
  }
  while (i + 1 < width && in[i] != wanted && !std::isnan(in[i])) ++i;
  return i;
}

[[gnu::flatten]] void FindInColumns(ConstRows in, int64_t rows, int64_t width, const float* wanted,
                                    float* found) {
  std::fill_n(found, width, 0.0F);
  for (int64_t row = rows - 1; row >= 0; --row) {
    const Vec here = Splat(static_cast<float>(row));
    Map(
        width, found,
        [&](Vec x, Vec target, Vec later) {
          const IntVec hit = (x.v == target.v) | IsNan(x);
          return FromBits((hit & Bits(here)) | (~hit & Bits(later)));
        },
        in[row], wanted, found);
  }
}

[[gnu::flatten]] void NormalizeResponses(const float* in, int64_t width, const ResponseNorm& norm,
                                         float* squares, float* out) {
  const int64_t before = (norm.size - 1) / 2;
  std::fill_n(squares, width + norm.size - 1, 0.0F);
  Map(width, squares + before, [](Vec x) { return x * x; }, in);
  std::copy_n(squares, width, out);
  for (int64_t i = 1; i < norm.size; ++i)
    Map(width, out, [](Vec a, Vec b) { return a + b; }, out, squares + i);
  const Vec scale = Splat(norm.alpha / static_cast<float>(norm.size));
  Map(
      width, out,
      [&](Vec x, Vec sum) {
        return x * Exp(Splat(-norm.beta) * Log(Fma(sum, scale, Splat(norm.bias))));
      },
      in, out);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
