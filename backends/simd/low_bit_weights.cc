#include "backends/simd/low_bit_weights.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "backends/simd/low_bit_panel.h"
#include "lite/core/buffer.h"
#include "lite/core/dims.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr uint32_t kLargestShortExponent = 31;

uint32_t BiasedExponent(float x) { return std::bit_cast<uint32_t>(x) >> 23 & 0xff; }

NumberCoding ShortestCoding(std::span<const float> numbers) {
  uint32_t least = 0xff;
  uint32_t most = 0;
  uint32_t used_bits = 0;
  for (const float x : numbers) {
    const auto bits = std::bit_cast<uint32_t>(x);
    if (bits << 1 == 0) continue;
    least = std::min(least, BiasedExponent(x));
    most = std::max(most, BiasedExponent(x));
    used_bits |= bits;
  }
  const uint32_t shift = most - kLargestShortExponent;  // Huge if `most` is too small.
  if ((used_bits & 0x1fff) != 0 || shift > 127 || least <= shift) return {};
  return {true, std::bit_cast<float>((127 + shift) << 23)};
}

uint32_t ToShortNumber(float x, NumberCoding coding) {
  const auto bits = std::bit_cast<uint32_t>(x);
  if (bits << 1 == 0) return 0;
  const uint32_t magnitude = (bits & INT32_MAX) - ((BiasedExponent(coding.factor) - 127) << 23);
  return (bits >> 31 << 15) | magnitude >> 13;
}

// Four digits, which are the low bits of `packed`, as four bytes.
template <int kBits>
uint32_t SpreadDigits(uint32_t packed) {
  if constexpr (kBits == 8) return packed;
  constexpr uint32_t kOne = (1U << kBits) - 1;
  constexpr uint32_t kTwo = (1U << kBits << kBits) - 1;
  const uint32_t pairs = (packed & kTwo) | (packed >> 2 * kBits & kTwo) << 16;
  return (pairs & kOne * 0x10001) | (pairs >> kBits & kOne * 0x10001) << 8;
}

class LowBitPacker {
 public:
  LowBitPacker(const LowBitSource& source, DigitOrder order)
      : source_(source),
        lane_bytes_(order.lane_bytes),
        blocks_((source.depth - 1) / source.block_size + 1) {
    LowBitWeights& w = weights_;
    w.columns = source.columns;
    w.depth = source.depth;
    w.planes = order.nibbles_only && source.bits == 8 ? 2 : 1;
    w.bits = source.bits / w.planes;
    w.chunk_depth = source.block_size % 32 == 0 ? 32 : 16;
    w.chunks = CeilDiv(source.depth, w.chunk_depth) * w.planes;
    w.chunks_per_block = source.block_size / w.chunk_depth * w.planes;
    flip_ = order.is_signed && w.bits == 8 ? 0x80 : 0;

    const auto count = static_cast<size_t>(source.columns * blocks_);
    const std::span zeros(source.zeros, source.zeros != nullptr ? count : 0);
    w.has_zeros = std::ranges::adjacent_find(zeros, std::not_equal_to()) != zeros.end();
    w.common_zero = zeros.empty() ? static_cast<float>(1 << (source.bits - 1)) : zeros[0];
    // Less 128, a zero point with a fraction might not be a short number.
    if (w.has_zeros && flip_ == 0) w.zeros = ShortestCoding(zeros);
    w.common_zero -= flip_;
    w.scales = ShortestCoding({source.scales, count});
    const int64_t vectors =
        blocks_ * HeaderVectors(w) + w.chunks * ChunkVectors(w.bits, w.chunk_depth);
    w.panel_bytes = vectors * int64_t{sizeof(ByteVec)};
  }

  LowBitWeights Pack(Workers& workers) {
    const int64_t panels = CeilDiv(source_.columns, kLowBitColumns);
    weights_.bytes = AllocateAligned(CheckedMul(panels, weights_.panel_bytes));
    workers.ForRanges(panels, weights_.panel_bytes, [&](int64_t begin, int64_t end, int) {
      for (int64_t panel = begin; panel < end; ++panel) PackPanel(panel);
    });
    return weights_;
  }

 private:
  void PackPanel(int64_t panel) const {
    const LowBitWeights& w = weights_;
    auto* to = static_cast<ByteVec*>(w.bytes.get()) + panel * PanelVectors(w);
    const int64_t column = panel * kLowBitColumns;
    const int64_t width = std::min<int64_t>(kLowBitColumns, w.columns - column);
    // For each vector of columns, its unpacked vectors.
    alignas(64) ByteVec bytes[kPanelVectors][kMostChunkSteps] = {};
    for (int64_t k = 0; k < w.depth; k += w.chunk_depth) {
      if (k % source_.block_size == 0) {
        const int64_t first = column * blocks_ + k / source_.block_size;
        to = PackNumbers(source_.scales + first, width, 0, w.scales, to);
        if (w.has_zeros) to = PackNumbers(source_.zeros + first, width, flip_, w.zeros, to);
      }
      for (int64_t i = 0; i < width; ++i) {
        auto* lane = reinterpret_cast<uint8_t*>(bytes[i / kLanes]) + i % kLanes * lane_bytes_;
        if (source_.bits == 2) SpreadChunk<2>(column + i, k, lane);
        if (source_.bits == 4) SpreadChunk<4>(column + i, k, lane);
        if (source_.bits == 8) SpreadChunk<8>(column + i, k, lane);
      }
      for (int plane = 0; plane < w.planes; ++plane) to = PackChunk(bytes, plane, to);
    }
  }

  ByteVec* PackNumbers(const float* first, int64_t width, float less, NumberCoding coding,
                       ByteVec* to) const {
    uint32_t words[kLowBitColumns] = {};
    for (int64_t i = 0; i < width; ++i) {
      const float x = first[i * blocks_] - less;
      if (coding.is_short) {  // Two vectors share one, the second in the upper halves.
        words[i / (2 * kLanes) * kLanes + i % kLanes] |= ToShortNumber(x, coding)
                                                         << (i / kLanes % 2 * 16);
      } else {
        words[i] = std::bit_cast<uint32_t>(x);
      }
    }
    std::memcpy(to, words, VectorsOf(coding) * sizeof(ByteVec));
    return to + VectorsOf(coding);
  }

  // Writes one column's digits from `k` on as bytes, lane_bytes_ in each of its turns.
  template <int kBits>
  void SpreadChunk(int64_t column, int64_t k, uint8_t* lane) const {
    const uint8_t* from = source_.digits + column * source_.line_bytes + k * kBits / 8;
    uint8_t padded[4 * kBits] = {};
    if (const int64_t left = source_.line_bytes - k * kBits / 8; left < std::ssize(padded)) {
      from = static_cast<const uint8_t*>(std::memcpy(padded, from, left));
    }
    const int lane_bytes = lane_bytes_;
    const int quads = weights_.chunk_depth / 4;
    for (ptrdiff_t quad = 0; quad < quads; ++quad) {
      uint32_t word = 0;
      std::memcpy(&word, from + quad * kBits / 2, kBits / 2);
      word = SpreadDigits<kBits>(word);
      uint8_t* to = lane + quad * 4 * kLanes;
      if (lane_bytes == 2) {
        const auto upper = static_cast<uint16_t>(word >> 16);
        std::memcpy(to, &word, 2);
        std::memcpy(to + ptrdiff_t{2} * kLanes, &upper, 2);
      } else {
        std::memcpy(lane_bytes == 8 ? to - quad % 2 * (4 * kLanes - 4) : to, &word, 4);
      }
    }
  }

  ByteVec* PackChunk(const ByteVec (&bytes)[kPanelVectors][kMostChunkSteps], int plane,
                     ByteVec* to) const {
    const int bits = weights_.bits;
    const int fields = 8 / bits;
    const uint32_t mask = ((1U << bits) - 1) * 0x01010101;
    for (int first = 0; first < weights_.chunk_depth / 4; first += fields) {
      for (const auto& steps : bytes) {
        WordVec packed = {};
        for (int field = 0; field < fields; ++field) {
          packed |= (reinterpret_cast<WordVec>(steps[first + field]) >> 4 * plane & mask)
                    << field * bits;
        }
        *to++ = reinterpret_cast<ByteVec>(packed) ^ flip_;
      }
    }
    return to;
  }

  const LowBitSource& source_;
  int lane_bytes_;
  int64_t blocks_;
  uint8_t flip_ = 0;
  LowBitWeights weights_;
};

}  // namespace

LowBitWeights PackLowBitWeights(const LowBitSource& source, DigitOrder order, Workers& workers) {
  return LowBitPacker(source, order).Pack(workers);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
