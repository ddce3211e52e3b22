#pragma once

// The left operand of a 16-bit product: a block of rows, over one slice of the depth. Each row has
// a scale of its own, so an outlier costs bits only in the outputs that it is a part of.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "backends/simd/half_weights.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// A multiple of every tile's height. The block lies on the stack, where it takes 100 KB in all.
inline constexpr int kMostHalfRows = 72;

// The stretches of memory that make up one slice of a row.
class RowPieces {
 public:
  RowPieces(const GemmLeft& left, int64_t first, int64_t depth) {
    const ptrdiff_t* tap = left.taps.data() + (first == 0 ? 0 : first / left.run);
    for (int64_t along = first == 0 ? 0 : first % left.run; depth > 0; along = 0, ++tap) {
      const Piece piece{static_cast<ptrdiff_t>(*tap + along), std::min(left.run - along, depth)};
      if (count_ > 0 && pieces_[count_ - 1].offset + pieces_[count_ - 1].length == piece.offset) {
        pieces_[count_ - 1].length += piece.length;
      } else {
        pieces_[count_++] = piece;
      }
      depth -= piece.length;
    }
  }

  // Whether the slice can be read where it lies, in whole vectors.
  bool in_place() const { return count_ == 1 && pieces_[0].length % kLanes == 0; }

  ptrdiff_t offset() const { return pieces_[0].offset; }

  // Copies the slices of four rows into `room`, and points `x` at the copies.
  [[gnu::noinline, gnu::flatten]] void Gather(const float* (&x)[4], Rows room) const {
    const float* a[4];
    Unroll<4>([&](auto i) { a[i] = std::exchange(x[i], room[i]); });
    int64_t at = 0;
    for (const Piece piece : std::span(pieces_, count_)) {
      // The last step is moved back to end with the piece.
      const auto copy = [&]<int kFloats>() {
        const auto step = [&](int64_t k) {
          Unroll<4>([&](auto i) {
            std::memcpy(room[i] + at + k, a[i] + piece.offset + k, kFloats * sizeof(float));
          });
        };
        for (int64_t k = 0; k < piece.length - kFloats; k += kFloats) step(k);
        step(piece.length - kFloats);
      };
      if (piece.length >= kLanes) {
        copy.template operator()<kLanes>();
      } else if (piece.length >= 4) {
        copy.template operator()<4>();
      } else if (piece.length >= 2) {
        copy.template operator()<2>();
      } else {
        copy.template operator()<1>();
      }
      at += piece.length;
    }
  }

 private:
  struct Piece {
    ptrdiff_t offset;
    int64_t length;
  };

  Piece pieces_[kMostHalfDepth];
  size_t count_ = 0;
};

template <class Format>
class HalfRows {
 public:
  // Narrows `rows`. Those that hold an infinity or a NaN, which no scale brings into range, are
  // left out and go to `not_finite(row, floats)`.
  template <class NotFinite>
  [[gnu::noinline, gnu::flatten]] void Fill(std::span<const GemmRow> rows, const RowPieces& pieces,
                                            int64_t depth, const float* balance,
                                            const NotFinite& not_finite) {
    const int64_t whole = RoundUp(depth, kLanes);
    // The lengths of a group are found before any of it is written, so that no one waits for a
    // root.
    const int64_t group =
        std::min<int64_t>(kRoom / static_cast<uint32_t>(whole) & -4, kMostInGroup);
    alignas(64) float room[kRoom];
    const bool in_place = pieces.in_place();
    const ptrdiff_t offset = pieces.offset();
    for (int64_t i = 1; !in_place && i <= group; ++i) Store(room + i * whole - kLanes, Splat(0));
    int count = 0;
    while (!rows.empty()) {
      const int64_t some = std::min<int64_t>(group, std::ssize(rows));
      Four fours[kMostInGroup / 4];
      for (int64_t i = 0; i < some; i += 4) {
        Four& four = fours[i / 4];
        Unroll<4>([&](auto j) { four.x[j] = rows[std::min(i + j, some - 1)].a; });
        if (in_place) {
          Unroll<4>([&](auto j) { four.x[j] += offset; });
        } else {
          pieces.Gather(four.x, {room + i * whole, whole});
        }
        Measure(four, balance, whole);
      }
      for (int64_t i = 0; i < some; i += 4) {
        const Four& four = fours[i / 4];
        const int64_t real = std::min<int64_t>(4, some - i);
        if (four.IsOrdinary()) [[likely]] {
          Write(count, four.x, balance, whole, four.factors);
          std::memcpy(scales_ + count, four.scales, sizeof(four.scales));
          Unroll<4>([&](auto j) { rows_[count + j] = rows[std::min(i + j, some - 1)]; });
          count += static_cast<int>(real);
        } else if constexpr (kIsScaled<Format>) {
          for (int64_t j = 0; j < real; ++j) {
            if (WriteAny(count, four.x[j], balance, whole)) {
              rows_[count++] = rows[i + j];
            } else {
              not_finite(rows[i + j], four.x[j]);
            }
          }
        }
      }
      rows = rows.subspan(some);
    }
    count_ = count;
    if (count % Format::kRowsTogether != 0) RepeatLast(whole);
  }

  int count() const { return count_; }
  const uint16_t* values(int row) const { return values_ + row * kHalfRowPitch; }
  const GemmRow* rows() const { return rows_; }
  const float* scales() const { return scales_; }

 private:
  static constexpr int kRoom = 4 * kMostHalfDepth;
  static constexpr int kMostInGroup = 24;

  // Four rows share the loads of the balance, a square root and a division.
  struct Four {
    // Whether the squares of every row are well within the range of floats.
    bool IsOrdinary() const { return (extreme[0] | extreme[1]) == 0; }

    const float* x[4];
    float factors[4];
    float scales[4];  // Their inverses.
    uint64_t extreme[2];
  };

  static void Measure(Four& four, const float* balance, int64_t whole) {
    Vec factor = Splat(kUnscaledFactor);
    Vec scale = Splat(1 / kUnscaledFactor);
    IntVec extreme{};
    if constexpr (kIsScaled<Format>) {
      constexpr auto kLeast = std::bit_cast<uint32_t>(0x1p-45F);
      constexpr auto kMost = std::bit_cast<uint32_t>(0x1p60F);
      const Vec length = Lengths(four.x, balance, whole);
      extreme = reinterpret_cast<WordVec>(Bits(length)) - kLeast >= kMost - kLeast;
      factor = Splat(Format::kRange.row_length) / length;
      scale = length * Splat(1 / Format::kRange.row_length);
    }
    std::memcpy(four.factors, &factor, sizeof(four.factors));
    std::memcpy(four.scales, &scale, sizeof(four.scales));
    std::memcpy(four.extreme, &extreme, sizeof(four.extreme));
  }

  // Lane i holds that of row i % 4.
  static Vec Lengths(const float* const (&x)[4], const float* balance, int64_t whole) {
    Vec squares[4] = {};
    for (int64_t k = 0; k < whole; k += kLanes) {
      const Vec factor = Load(balance + k);
      Unroll<4>([&](auto i) {
        const Vec value = Load(x[i] + k) * factor;
        squares[i] = Fma(value, value, squares[i]);
      });
    }
    return Sqrt(SumsOfFour(squares));
  }

  // Where depth k of a row lies, if k is a multiple of kStep.
  uint16_t* At(int row, int64_t k) {
    constexpr int kTogether = Format::kRowsTogether;
    const int place = row % kTogether;
    return values_ + (row - place) * kHalfRowPitch + k * kTogether + place * Format::kStep;
  }

  template <int kRows>
  void Write(int row, const float* const (&x)[kRows], const float* balance, int64_t whole,
             const float (&factors)[kRows]) {
    const float* from[kRows];
    Vec factor[kRows];
    Unroll<kRows>([&](auto r) {
      from[r] = x[r];
      factor[r] = Splat(factors[r]);
    });
    const auto step = [&](int64_t k, bool has_second) {
      const Vec first = Load(balance + k);
      const Vec second = has_second ? Load(balance + k + kLanes) : first;
      Unroll<kRows>([&](auto r) {
        const auto scaled = [&](int64_t at, Vec weight) {
          const Vec value = Load(from[r] + at);
          return (kIsScaled<Format> ? value * weight : value) * factor[r];
        };
        const ShortVec narrow =
            Format::Narrow(scaled(k, first), has_second ? scaled(k + kLanes, second) : Splat(0));
        constexpr int kPiece = Format::kRowsTogether == 1 ? 2 * kLanes : Format::kStep;
        Unroll<2 * kLanes / kPiece>([&](auto i) {
          std::memcpy(At(row + r, k + i * kPiece),
                      reinterpret_cast<const uint16_t*>(&narrow) + i * kPiece,
                      kPiece * sizeof(uint16_t));
        });
      });
    };
    int64_t k = 0;
    for (; k + kLanes < whole; k += 2 * kLanes) step(k, true);
    if (k < whole) step(k, false);
  }

  // Also for a row whose squares underflow or overflow, or are all zero. Fails if it is not finite.
  [[gnu::noinline]] bool WriteAny(int row, const float* x, const float* balance, int64_t whole) {
    Vec peaks = Splat(0);
    Vec zero_if_finite = Splat(0);
    for (int64_t k = 0; k < whole; k += kLanes) {
      peaks = Max(Abs(Load(x + k) * Load(balance + k)), peaks);
      zero_if_finite = Fma(Load(x + k), Splat(0), zero_if_finite);
    }
    if (ReduceSum(zero_if_finite) != 0) return false;
    const float peak = ReduceMax(peaks);
    if (peak < 0x1p-126F) {
      Write<1>(row, {x}, balance, whole, {0});
      scales_[row] = 0;
      return true;
    }
    // A step nearer to 1 first, since the whole factor may not be a float.
    const float step = 1 / std::min(peak, 0x1p126F);
    alignas(64) float nearer[kMostHalfDepth];
    alignas(64) float ones[kMostHalfDepth];
    for (int64_t k = 0; k < whole; k += kLanes) {
      Store(nearer + k, Load(x + k) * Load(balance + k) * Splat(step));
      Store(ones + k, Splat(1));
    }
    const float length = Lengths({nearer, nearer, nearer, nearer}, ones, whole).v[0];
    Write<1>(row, {nearer}, ones, whole, {Format::kRange.row_length / length});
    scales_[row] = length / Format::kRange.row_length / step;
    return true;
  }

  // A tile reads all of its residual before it writes, so a row may be in it twice.
  void RepeatLast(int64_t whole) {
    for (int64_t k = 0; k < whole; k += Format::kStep) {
      std::copy_n(At(count_ - 1, k), Format::kStep, At(count_, k));
    }
    rows_[count_] = rows_[count_ - 1];
    scales_[count_] = scales_[count_ - 1];
    ++count_;
  }

  alignas(64) uint16_t values_[kMostHalfRows * kHalfRowPitch];
  GemmRow rows_[kMostHalfRows];
  float scales_[kMostHalfRows];
  int count_;
};

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
