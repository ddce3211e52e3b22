#include "backends/simd/integer_tile.h"

#include <algorithm>
#include <type_traits>

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

template <class Dot>
constexpr bool kPicks = requires { Dot::PickFromRow(nullptr, 0); };
// In each turn of the inner loop. A step that picks leaves no register for a second.
template <class Dot>
constexpr int kSteps = kPicks<Dot> ? 1 : 2;

// row(r) loads the operands of row r.
template <class Dot, int kRows, int kVectors, class Row>
void IntegerStep(IntVec (&sum)[kRows][kVectors], const typename Dot::Weights* weights,
                 const Row& row) {
  typename Dot::Weights w[kVectors];
  Unroll<kVectors>([&](auto v) { w[v] = weights[v]; });
  Unroll<kRows>([&](auto r) {
    const auto x = row(r);
    Unroll<kVectors>([&](auto v) {
      if constexpr (!Dot::kPairsRows) {
        Dot::Add(sum[r][v], x, w[v]);
      } else if constexpr (decltype(r)::value % 2 == 0) {
        Dot::Add(sum[r][v], sum[r + 1][v], x, row(r + 1), w[v]);
      }
    });
  });
}

template <class Dot, int kRows, int kVectors>
void SumRuns(IntegerStrip& strip, const uint8_t* const (&rows)[kRows],
             IntVec (&sum)[kRows][kVectors]) {
  const auto* b = reinterpret_cast<const typename Dot::Weights*>(strip.panel);
  const OperandPick* pick = strip.picks;
  const uint8_t* prefetch = strip.prefetch;
  const ptrdiff_t prefetch_step = strip.prefetch_step;
  const ptrdiff_t* tap = strip.taps;
  do {
    ptrdiff_t k = *tap;
    const auto step = [&] {
      if constexpr (kPicks<Dot>) {
        const ptrdiff_t at = k + pick->offset;
        const uint32_t order = pick++->order;
        IntegerStep<Dot>(sum, b, [&](int r) { return Dot::PickFromRow(rows[r] + at, order); });
      } else {
        IntegerStep<Dot>(sum, b, [&](int r) { return Dot::LoadRow(rows[r] + k); });
        k += Dot::kStepBytes;
      }
      b += kVectors;
    };
    const size_t steps =
        kPicks<Dot> ? pick++->offset : static_cast<size_t>(strip.run) / Dot::kStepBytes;
    const auto* end = b + steps * kVectors;
    if (steps % kSteps<Dot> != 0) step();
    while (b != end) {
      __builtin_prefetch(prefetch, 0, 2);
      prefetch += prefetch_step;
      Unroll<kSteps<Dot>>([&](auto) { step(); });
    }
  } while (++tap != strip.taps_end);
  strip.prefetch = prefetch;
}

template <class Dot, int kRows, int kVectors>
void IntegerTile(IntegerStrip& strip, const uint8_t* const* rows) {
  constexpr int kHeight = Dot::kPairsRows ? (kRows + 1) / 2 * 2 : kRows;
  IntVec sum[kHeight][kVectors];
  const uint8_t* a[kHeight];
  Unroll<kHeight>([&](auto r) {
    a[r] = rows[std::min<int>(r, kRows - 1)];
    Unroll<kVectors>([&](auto v) { sum[r][v] = Dot::kPairsRows ? IntVec{} : strip.starts[v]; });
  });
  SumRuns<Dot>(strip, a, sum);
  if constexpr (Dot::kPairsRows) {
    Unroll<kHeight>([&](auto r) {
      Unroll<kVectors>([&](auto v) {
        if constexpr (decltype(r)::value % 2 == 0) Dot::Untangle(sum[r][v], sum[r + 1][v]);
        sum[r][v] += strip.starts[v];
      });
    });
  }
  uint8_t* out = strip.out;
  const ptrdiff_t pitch = strip.pitch;
  strip.out += kRows * pitch;
  if constexpr (kVectors == 2) {
    if (strip.writer != nullptr) {
      strip.writer->WriteRows<kRows>([&](int r, int v) { return ToFloats(sum[r][v]); }, out, pitch);
      return;
    }
  }
  Unroll<kRows>([&](auto r) {
    auto* to = reinterpret_cast<IntVec*>(out + r * pitch);
    to[0] = sum[r][0];
    to[1] = kVectors == 2 ? sum[r][kVectors - 1] : IntVec{};
  });
}

template <class Dot, int kRows, int kVectors>
[[gnu::noinline, gnu::flatten]] void TilesOfHeight(IntegerStrip& strip, const uint8_t* const* rows,
                                                   const uint8_t* const* end) {
  for (; rows != end; rows += kRows) IntegerTile<Dot, kRows, kVectors>(strip, rows);
}

template <class Dot, int kVectors>
void IntegerTilesOfWidth(IntegerStrip& strip, const uint8_t* const* rows, int64_t count) {
  // A tall tile and single rows give way to tiles of four, where those come out even.
  int64_t tall = count / Dot::kRows * Dot::kRows;
  for (int64_t fewer = tall; fewer >= 0 && fewer > tall - 4 * Dot::kRows; fewer -= Dot::kRows) {
    if ((count - fewer) % 4 < (count - tall) % 4) tall = fewer;
  }
  const int64_t even = count - (count - tall) % 4;
  if (tall > 0) TilesOfHeight<Dot, Dot::kRows, kVectors>(strip, rows, rows + tall);
  if (even > tall) TilesOfHeight<Dot, 4, kVectors>(strip, rows + tall, rows + even);
  if (count > even) TilesOfHeight<Dot, 1, kVectors>(strip, rows + even, rows + count);
}

template <class Dot>
void IntegerTiles(IntegerStrip& strip, const uint8_t* const* rows, int64_t count) {
  (strip.narrow ? IntegerTilesOfWidth<Dot, 1> : IntegerTilesOfWidth<Dot, 2>)(strip, rows, count);
}

template <class Dot, int kSize = sizeof(typename Dot::Operand)>
constexpr DotTiles kMultiplier = {kSize,
                                  Dot::kStepBytes / kSize,
                                  Dot::kLaneBytes / kSize,
                                  Dot::kRows,
                                  kSteps<Dot>,
                                  std::is_signed_v<typename Dot::Operand>,
                                  IntegerTiles<Dot>};

}  // namespace

const DotTiles& TilesOf([[maybe_unused]] DotKind kind) {
#ifdef LITE_HAS_PAIRED_DOT
  if (kind == DotKind::kPaired) return kMultiplier<PairedDot>;
#endif
#ifdef LITE_HAS_BYTE_DOT
  if (kind == DotKind::kByte) return kMultiplier<ByteDot>;
#endif
#ifdef LITE_HAS_MATRIX_DOT
  if (kind == DotKind::kMatrix) return kMultiplier<MatrixDot>;
#endif
  return kMultiplier<WideDot>;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
