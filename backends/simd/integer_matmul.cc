// 16-bit operands lose their zero points as they are copied. Bytes keep them, and the sums are
// corrected: sum (x - a)(w - b) = sum x w - sum a w - b sum (x - a).

#include "backends/simd/integer_matmul.h"

#include <algorithm>
#include <cstring>

#include "backends/simd/integer_tile.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Where the parts of the scratch are. The panel is the first.
struct MatMulRoom {
  MatMulRoom(const DotTiles& dot, int64_t rows, int64_t depth)
      : run(RoundUp(depth, dot.step) * dot.size),
        operands(RoundUp(run * kPairLanes, 64)),
        row_totals(operands + RoundUp((rows + 1) * run, 64)),
        end(row_totals + RoundUp(rows * 4, 64)) {}

  int64_t run;       // The bytes of a row of operands.
  int64_t operands;  // The rows of x, and then one that holds only its zero point.
  int64_t row_totals;
  int64_t end;
};

// to[i] = (from[i] ^ flip) - less. The fixed size of a piece lets compilers use vectors.
template <int kPiece = 4 * kLanes, class Operand>
void CopyAsOperands(const uint8_t* __restrict from, int64_t count, uint8_t flip, int16_t less,
                    Operand* __restrict to) {
  for (; count >= kPiece; count -= kPiece, from += kPiece, to += kPiece) {
    for (int i = 0; i < kPiece; ++i) to[i] = static_cast<Operand>((from[i] ^ flip) - less);
  }
  if constexpr (kPiece > 1) CopyAsOperands<1>(from, count, flip, less, to);
}

class IntegerMatMulRun {
 public:
  IntegerMatMulRun(DotKind kind, const IntegerMatrices& job, std::byte* scratch)
      : dot_(TilesOf(kind)),
        job_(job),
        room_(dot_, job.rows, job.depth),
        panel_(reinterpret_cast<uint8_t*>(scratch)),
        operands_(panel_ + room_.operands),
        row_totals_(reinterpret_cast<int32_t*>(panel_ + room_.row_totals)) {}

  void Run(const Requantizer& requantizer, int64_t first) {
    CopyRows();
    for (int64_t column = 0; column < job_.columns; column += kPairLanes) {
      width_ = std::min<int64_t>(kPairLanes, job_.columns - column);
      ReadColumns(column, requantizer);
      if (dot_.size == 2) {
        dot_.lane == 1 ? FillPanel<int16_t, 1>(column) : FillPanel<int16_t, 2>(column);
      } else {
        dot_.lane == 4 ? FillPanel<uint8_t, 4>(column) : FillPanel<uint8_t, 8>(column);
      }
      MultiplyPanel(requantizer, first + column);
    }
  }

 private:
  static constexpr int64_t kRowsTogether = 48;

  [[gnu::flatten]] void CopyRows() const {
    const auto flip = static_cast<uint8_t>(job_.x.coding.flip());
    const int zero = job_.x.coding.zero + flip;
    const auto less = static_cast<int16_t>(dot_.size == 2 ? zero : dot_.is_signed ? 128 : 0);
    const int64_t used = job_.depth * dot_.size;
    for (int64_t row = 0; row < job_.rows; ++row) {
      const uint8_t* from = job_.x.data + row * job_.depth;
      uint8_t* to = operands_ + row * room_.run;
      if (used < room_.run) std::memset(to + used, 0, room_.run - used);
      if (dot_.size == 2) {
        CopyAsOperands(from, job_.depth, flip, less, reinterpret_cast<int16_t*>(to));
        continue;
      }
      CopyAsOperands(from, job_.depth, flip, less, to);
      row_totals_[row] = Total(from, flip) - static_cast<int32_t>(job_.depth) * zero;
    }
    std::memset(operands_ + job_.rows * room_.run, zero - less, room_.run);
  }

  int32_t Total(const uint8_t* bytes, uint8_t flip) const {
    int32_t total = 0;
    int64_t k = 0;
    for (; k + 4 * kLanes <= job_.depth; k += 4 * kLanes) {
      for (int i = 0; i < 4 * kLanes; ++i) total += bytes[k + i] ^ flip;
    }
    for (; k < job_.depth; ++k) total += bytes[k] ^ flip;
    return total;
  }

  void ReadColumns(int64_t column, const Requantizer& requantizer) {
    for (int i = 0; i < kPairLanes; ++i) {
      const int64_t own = column + std::min<int64_t>(i, width_ - 1);
      const int zero = job_.w_zero(own) + job_.w.coding.flip();
      less_[i] = static_cast<int16_t>(dot_.size == 2 ? zero : 128);
      zeros_[i / kLanes][i % kLanes] = zero - less_[i];
      if (requantizer.wants_whole()) continue;
      const FilterScaling real = job_.scaling(own);
      scales_[i] = requantizer.Scale(real.scale);
      shifts_[i] = requantizer.Shift(real.shift);
    }
  }

  // kLane weights of each column take turns. Past the depth they are 0.
  template <class Weight, int kLane>
  [[gnu::noinline]] void FillPanel(int64_t column) const {
    const auto flip = static_cast<uint8_t>(job_.w.coding.flip());
    const int64_t depth = job_.depth;
    const int64_t pitch = job_.pitch;
    const int64_t step = dot_.step;
    const uint8_t* from = job_.w.data + column;
    const bool whole_width = width_ == kPairLanes;
    auto* panel = reinterpret_cast<Weight*>(panel_);
    uint8_t blank[kPairLanes];
    int16_t less[kPairLanes];
    for (int i = 0; i < kPairLanes; ++i) blank[i] = (less[i] = less_[i]) ^ flip;
    for (int64_t start = 0; start < depth; start += step) {
      Weight* to = panel + start * kPairLanes;
      for (int64_t k = start; k < start + step; k += kLane, to += kLanes * kLane) {
        uint8_t rows[kLane][kPairLanes];
        if (whole_width && k + kLane <= depth) [[likely]] {
          Unroll<kLane>([&](auto j) { std::memcpy(rows[j], from + (k + j) * pitch, kPairLanes); });
        } else {
          for (int j = 0; j < kLane; ++j) {
            std::memcpy(rows[j], blank, kPairLanes);
            if (k + j < depth) std::memcpy(rows[j], from + (k + j) * pitch, width_);
          }
        }
        Weight turns[kPairLanes * kLane];
        for (int i = 0; i < kPairLanes; ++i) {
          Unroll<kLane>([&](auto j) {
            turns[i * kLane + j] = static_cast<Weight>((rows[j][i] ^ flip) - less[i]);
          });
        }
        std::memcpy(to, turns, sizeof(turns) / 2);
        std::memcpy(to + step * kLanes, turns + kLanes * kLane, sizeof(turns) / 2);
      }
    }
  }

  [[gnu::flatten]] void MultiplyPanel(const Requantizer& requantizer, int64_t first) const {
    constexpr ptrdiff_t kOneTap = 0;
    IntVec starts[2] = {};
    IntegerStrip strip{};
    strip.taps = &kOneTap;
    strip.taps_end = strip.taps + 1;
    strip.run = static_cast<ptrdiff_t>(room_.run);
    strip.panel = strip.prefetch = panel_;
    strip.starts = starts;
    IntVec sums[2 * kRowsTogether];
    const auto multiply = [&](int64_t row, int64_t count, const PairWriter* writer, void* to,
                              ptrdiff_t row_bytes) {
      const uint8_t* rows[kRowsTogether];
      for (int64_t i = 0; i < count; ++i) rows[i] = operands_ + (row + i) * room_.run;
      strip.Aim(writer, static_cast<uint8_t*>(to), row_bytes);
      dot_.tiles(strip, rows, count);
    };
    if (dot_.size == 1) {
      multiply(job_.rows, 1, nullptr, sums, sizeof(starts));
      Unroll<2>([&](auto v) { starts[v] = -sums[v]; });
    }
    const auto pitch = static_cast<ptrdiff_t>(job_.pitch);
    const PairWriter writer(scales_, shifts_, requantizer.range());
    for (int64_t row = 0; row < job_.rows; row += kRowsTogether) {
      const int64_t count = std::min(kRowsTogether, job_.rows - row);
      // Sums that need no correction may go straight from the tiles to their place.
      uint8_t* bytes = requantizer.Direct(first + row * pitch, width_);
      int32_t* whole = requantizer.DirectWhole(first + row * pitch, width_, pitch);
      if (dot_.size == 2 && bytes != nullptr) {
        multiply(row, count, &writer, bytes, pitch);
        continue;
      }
      if (dot_.size == 2 && whole != nullptr) {
        multiply(row, count, nullptr, whole, 4 * pitch);
        continue;
      }
      multiply(row, count, nullptr, sums, sizeof(starts));
      for (int64_t i = 0; dot_.size == 1 && i < 2 * count; ++i) {
        sums[i] -= zeros_[i % 2] * row_totals_[row + i / 2];
      }
      if (requantizer.wants_whole()) {
        requantizer.WriteWhole(sums, count, width_, first + row * pitch, pitch);
        continue;
      }
      alignas(64) float reals[kRowsTogether * kPairLanes];
      for (int64_t i = 0; i < 2 * count; ++i) Store(reals + i * kLanes, ToFloats(sums[i]));
      requantizer.Write(reals, count, width_, scales_, shifts_, first + row * pitch, pitch);
    }
  }

  const DotTiles& dot_;
  const IntegerMatrices& job_;
  const MatMulRoom room_;
  uint8_t* panel_;
  uint8_t* operands_;
  int32_t* row_totals_;

  // Of the panel in hand.
  int64_t width_ = 0;
  int16_t less_[kPairLanes] = {};  // From a weight as uint8 to its operand.
  IntVec zeros_[2] = {};           // The zero points of those operands.
  float scales_[kPairLanes] = {};
  float shifts_[kPairLanes] = {};
};

}  // namespace

int64_t IntegerMatMulScratch(DotKind kind, int64_t rows, int64_t depth) {
  return MatMulRoom(TilesOf(kind), rows, depth).end;
}

void IntegerMatMul(DotKind kind, const IntegerMatrices& job, const Requantizer& requantizer,
                   int64_t first, std::byte* scratch) {
  IntegerMatMulRun(kind, job, scratch).Run(requantizer, first);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
