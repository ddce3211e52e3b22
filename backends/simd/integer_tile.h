#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/simd/integer.h"
#include "backends/simd/integer_weights.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// What all the tiles over one panel of weights share. Distances are in bytes.
struct IntegerStrip {
  // With a writer, finished rows go `to`. Without, each row's sums go there as kPairLanes int32.
  void Aim(const PairWriter* finisher, uint8_t* to, ptrdiff_t row_pitch) {
    writer = finisher;
    out = to;
    pitch = row_pitch;
  }

  // A row is pieced together from runs of `run`, at each of these offsets from its pointer.
  const ptrdiff_t* taps;
  const ptrdiff_t* taps_end;
  ptrdiff_t run;
  const uint8_t* panel;
  const OperandPick* picks;
  bool narrow;  // The panel is one vector wide, not two.
  // The tiles take turns to fetch the next panel, so far in each turn of their loop.
  const uint8_t* prefetch;
  ptrdiff_t prefetch_step;

  const PairWriter* writer;
  uint8_t* out;
  ptrdiff_t pitch;
  const IntVec* starts;  // What the sums of the columns start from.
};

// A Dot, for the code round the tiles.
struct DotTiles {
  int size;  // Of an operand, in bytes.
  int step;  // In operands; so is the next.
  int lane;
  int rows;
  int steps_per_turn;
  bool is_signed;
  // Multiplies the panel by `count` rows.
  void (*tiles)(IntegerStrip& strip, const uint8_t* const* rows, int64_t count);
};

const DotTiles& TilesOf(DotKind kind);

// With this, the tiles of `rows` rows fetch a whole panel between them.
inline ptrdiff_t PrefetchStep(const DotTiles& dot, int64_t rows) {
  return static_cast<ptrdiff_t>(
      CeilDiv(dot.steps_per_turn * kPairLanes * dot.step * dot.size, CeilDiv(rows, dot.rows)));
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
