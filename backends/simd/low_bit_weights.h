#pragma once

// Weights of 2, 4 or 8 bits, repacked so that a product reads each panel of columns as one stream.
//
// A panel is a run of blocks. A block is the scales of its columns, their zero points unless all
// blocks have the same, and then its chunks. A chunk is 16 or 32 digits of each column. Unpacked,
// they would be vectors of bytes in which the columns take turns; each stored vector holds 8 / bits
// of those, so that a shift and a mask take one out.

#include <cstdint>
#include <memory>

#include "backends/simd/isa.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// A line of packed digits for each column, as a model has them.
struct LowBitSource {
  const uint8_t* digits;
  int64_t line_bytes;
  int64_t columns;
  int64_t depth;
  int64_t block_size;  // A multiple of 16.
  int bits;
  const float* scales;  // [columns, blocks]
  const float* zeros;   // Likewise, or null for 2^(bits - 1).
};

// What the instructions that multiply ask of the digits.
struct DigitOrder {
  int lane_bytes = 4;         // So many digits of a column stand together.
  bool nibbles_only = false;  // Then 8 bits are stored as a chunk of low halves and one of high.
  bool is_signed = false;     // Then 8 bits are stored less 128.
};

// Scales are mostly a 16-bit weight over a power of two. Where all of a matrix's are that short,
// they are stored as a sign, 5 bits of exponent and 10 of fraction, and `factor` gives them back
// exactly. That spares a tenth of the memory that a product reads.
struct NumberCoding {
  bool is_short = false;
  float factor = 0;
};

struct LowBitWeights {
  std::shared_ptr<void> bytes;
  int64_t panel_bytes = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int bits = 0;    // As stored.
  int planes = 1;  // Chunks that hold parts of the same digits.
  int chunk_depth = 0;
  int64_t chunks = 0;  // Of a panel, with all planes.
  int64_t chunks_per_block = 0;
  NumberCoding scales;
  NumberCoding zeros;
  bool has_zeros = false;
  float common_zero = 0;  // If not.
};

LowBitWeights PackLowBitWeights(const LowBitSource& source, DigitOrder order, Workers& workers);

}  // namespace lite::simd::inline LITE_ISA
