#include "backends/simd/loop_nest.h"

#include <algorithm>
#include <utility>

#include "backends/simd/long_sums.h"
#include "backends/simd/vec.h"
#include "lite/core/dims.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// The innermost loop is taken in pieces of this many turns.
constexpr int64_t kNestPiece = 512;

// Goes through the turns of a nest, and after the last starts again.
class NestWalk {
 public:
  explicit NestWalk(const LoopNest& nest) : nest_(nest) {}

  const NestOffsets& at() const { return at_; }
  void Next() {
    for (int i = nest_.count - 1; i >= 0; --i) {
      const NestLoop& loop = nest_.loops[i];
      const int64_t move = index_[i] + 1 < loop.size ? 1 : -index_[i];
      index_[i] += move;
      at_ = {at_.a + move * loop.stride.a, at_.b + move * loop.stride.b, 0};
      if (move == 1) return;
    }
  }

 private:
  const LoopNest& nest_;
  std::array<int64_t, LoopNest::kMostLoops> index_{};
  NestOffsets at_;
};

// One thread's part of SumProducts. Along `inner`, `a` moves and `b` may stand still.
class NestSummer {
 public:
  NestSummer(const NestLoop& inner, const LoopNest& summed)
      : inner_(inner), terms_(summed.Turns()), block_(TermsPerBlock(terms_, 256)), walk_(summed) {}

  // Where the inner loop is summed too.
  [[gnu::flatten]] float SumAll(const float* a, const float* b) {
    double total = 0;
    for (int64_t term = 0; term < terms_; ++term, walk_.Next()) {
      for (int64_t i = 0; i < inner_.size; i += kNestPiece) {
        total += DotOfPiece(a + walk_.at().a + i * inner_.stride.a,
                            b + walk_.at().b + i * inner_.stride.b,
                            std::min(kNestPiece, inner_.size - i));
      }
    }
    return static_cast<float>(total);
  }

  // Where it is not: `count` results along it.
  [[gnu::flatten]] void SumPiece(const float* a, const float* b, int64_t count, float* out) {
    float* totals = inner_.stride.out == 1 ? out : totals_;
    for (int64_t first = 0; first < terms_; first += block_) {
      float* sums = first == 0 ? totals : sums_;
      const int64_t end = std::min(first + block_, terms_);
      for (int64_t term = first; term < end;) {
        if (term > first && term + 4 <= end && inner_.stride.a == 1 && inner_.stride.b == 0) {
          AddFourPieces(a, b, count, sums);
          term += 4;
          continue;
        }
        AddPiece(a + walk_.at().a, b + walk_.at().b, count, term++ == first, sums);
        walk_.Next();
      }
      if (first > 0) Map(count, totals, [](Vec x, Vec y) { return x + y; }, totals, sums);
    }
    for (int64_t i = 0; totals != out && i < count; ++i) out[i * inner_.stride.out] = totals[i];
  }

 private:
  static const float* Adjacent(const float* from, int64_t stride, int64_t count, float* room) {
    if (stride == 1) return from;
    for (int64_t i = 0; i < count; ++i) room[i] = from[i * stride];
    return room;
  }

  void AddPiece(const float* a, const float* b, int64_t count, bool first, float* sums) {
    a = Adjacent(a, inner_.stride.a, count, a_);
    if (inner_.stride.b == 0) {
      const Vec y = Splat(*b);
      if (first) return Map(count, sums, [&](Vec x) { return x * y; }, a);
      return Map(count, sums, [&](Vec x, Vec sum) { return Fma(x, y, sum); }, a, sums);
    }
    b = Adjacent(b, inner_.stride.b, count, b_);
    if (first) return Map(count, sums, [](Vec x, Vec y) { return x * y; }, a, b);
    Map(count, sums, [](Vec x, Vec y, Vec sum) { return Fma(x, y, sum); }, a, b, sums);
  }

  // The next four terms, with one pass over the sums.
  void AddFourPieces(const float* a, const float* b, int64_t count, float* sums) {
    const float* rows[4];
    Vec y[4];
    Unroll<4>([&](auto i) {
      rows[i] = a + walk_.at().a;
      y[i] = Splat(b[walk_.at().b]);
      walk_.Next();
    });
    const auto add = [&](Vec x0, Vec x1, Vec x2, Vec x3, Vec sum) {
      return Fma(x3, y[3], Fma(x2, y[2], Fma(x1, y[1], Fma(x0, y[0], sum))));
    };
    Map(count, sums, add, rows[0], rows[1], rows[2], rows[3], sums);
  }

  float DotOfPiece(const float* a, const float* b, int64_t count) {
    a = Adjacent(a, inner_.stride.a, count, a_);
    const bool still = inner_.stride.b == 0;
    if (!still) b = Adjacent(b, inner_.stride.b, count, b_);
    const auto factor = [&](int64_t i) { return still ? Splat(*b) : Load(b + i); };
    Vec sums[4] = {};
    int64_t i = 0;
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
      Unroll<4>([&](auto v) {
        sums[v] = Fma(Load(a + i + v * kLanes), factor(i + v * kLanes), sums[v]);
      });
    }
    for (; i + kLanes <= count; i += kLanes) sums[0] = Fma(Load(a + i), factor(i), sums[0]);
    float sum = ReduceSum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < count; ++i) sum += a[i] * b[still ? 0 : i];
    return sum;
  }

  NestLoop inner_;
  int64_t terms_;
  int64_t block_;
  NestWalk walk_;
  float a_[kNestPiece];
  float b_[kNestPiece];
  float sums_[kNestPiece];
  float totals_[kNestPiece];
};

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {

void LoopNest::Add(const NestLoop& loop) {
  if (count > 0) {
    NestLoop& last = loops[count - 1];
    if (last.stride.a == loop.size * loop.stride.a && last.stride.b == loop.size * loop.stride.b &&
        last.stride.out == loop.size * loop.stride.out) {
      last = {last.size * loop.size, loop.stride};
      return;
    }
  }
  loops[count++] = loop;
}

int64_t LoopNest::Turns() const {
  int64_t turns = 1;
  for (int i = 0; i < count; ++i) turns = CheckedMul(turns, loops[i].size);
  return turns;
}

NestOffsets LoopNest::OffsetsAt(int64_t turn) const {
  NestOffsets at;
  for (int i = count - 1; i >= 0; --i) {
    const NestLoop& loop = loops[i];
    const int64_t index = i == 0 ? turn : turn % loop.size;
    at = {at.a + index * loop.stride.a, at.b + index * loop.stride.b,
          at.out + index * loop.stride.out};
    if (i > 0) turn /= loop.size;
  }
  return at;
}

void SumProducts(const LoopNest& nest, const float* a, const float* b, float* out,
                 Workers& workers) {
  // Vectors run along the innermost loop, unless that is very short.
  int along = nest.count - 1;
  for (int i = along - 1; i >= 0 && nest.loops[along].size < 4; --i) {
    if (nest.loops[i].size > nest.loops[along].size) along = i;
  }
  const bool swapped = along >= 0 && nest.loops[along].stride.a == 0;
  if (swapped) std::swap(a, b);
  NestLoop inner;
  LoopNest kept;
  LoopNest summed;
  for (int i = 0; i < nest.count; ++i) {
    NestLoop loop = nest.loops[i];
    if (swapped) std::swap(loop.stride.a, loop.stride.b);
    if (i == along) {
      inner = loop;
    } else {
      (loop.stride.out != 0 ? kept : summed).Add(loop);
    }
  }

  const int64_t pieces = inner.stride.out == 0 ? 1 : CeilDiv(inner.size, kNestPiece);
  const int64_t cost = summed.Turns() * CeilDiv(inner.size, pieces);
  workers.ForRanges(kept.Turns() * pieces, cost, [&](int64_t begin, int64_t end, int /*worker*/) {
    NestSummer summer(inner, summed);
    for (int64_t item = begin; item < end; ++item) {
      const NestOffsets at = kept.OffsetsAt(item / pieces);
      const int64_t first = item % pieces * kNestPiece;
      if (inner.stride.out == 0) {
        out[at.out] = summer.SumAll(a + at.a, b + at.b);
      } else {
        summer.SumPiece(a + at.a + first * inner.stride.a, b + at.b + first * inner.stride.b,
                        std::min(kNestPiece, inner.size - first),
                        out + at.out + first * inner.stride.out);
      }
    }
  });
}

}  // namespace lite::simd::inline LITE_ISA
