#pragma once

// Reading a panel of LowBitWeights.

#include <cstddef>
#include <cstdint>

#include "backends/simd/integer.h"
#include "backends/simd/low_bit_weights.h"

// Marks a function that a tile repeats a hundred times. Where its instructions are emulated it
// stays a call, or the tiles would take minutes to compile.
#ifdef OARLOCK_ISA_AVX512_EMULATED
#define LITE_UNROLLED_STEP [[gnu::noinline]]
#else
#define LITE_UNROLLED_STEP
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// A panel is as wide as the float GEMM's.
inline constexpr ptrdiff_t kLowBitColumns = ptrdiff_t{kPanelVectors} * kLanes;
inline constexpr ptrdiff_t kLowBitPrefetchBytes = 1024;
// A step is four digits of each column.
inline constexpr int kMostChunkSteps = 8;

constexpr int ChunkVectors(int bits, int depth) { return depth * bits / 32 * kPanelVectors; }
inline int VectorsOf(NumberCoding coding) { return kPanelVectors / (coding.is_short ? 2 : 1); }
inline int HeaderVectors(const LowBitWeights& weights) {
  return VectorsOf(weights.scales) + (weights.has_zeros ? VectorsOf(weights.zeros) : 0);
}
inline ptrdiff_t PanelVectors(const LowBitWeights& weights) {
  return static_cast<ptrdiff_t>(weights.panel_bytes / sizeof(ByteVec));
}

// The bytes of step kStep of a chunk, for vector `v` of its columns.
template <int kBits, int kStep>
LITE_UNROLLED_STEP ByteVec DigitsOfStep(const ByteVec* chunk, int v) {
  constexpr int kFields = 8 / kBits;
  constexpr int kField = kStep % kFields;
  const ByteVec shifted = chunk[kStep / kFields * kPanelVectors + v] >> (kField * kBits);
  return kField + 1 == kFields ? shifted : shifted & static_cast<uint8_t>((1 << kBits) - 1);
}

struct BlockScaling {
  Vec scale[kPanelVectors];
  Vec zero[kPanelVectors];
};

template <int kBits, int kDepth>
class ChunkReader {
 public:
  ChunkReader(const LowBitWeights& weights, int64_t panel)
      : at_(static_cast<const ByteVec*>(weights.bytes.get()) + panel * PanelVectors(weights)),
        chunks_per_block_(weights.chunks_per_block),
        header_vectors_(HeaderVectors(weights)),
        scales_(weights.scales),
        zeros_(weights.zeros),
        common_zero_(weights.common_zero) {}

  // The next chunk's digits.
  const ByteVec* Next() {
    if (--left_in_block_ < 0) {
      left_in_block_ = chunks_per_block_ - 1;
      header_ = at_;
      at_ += header_vectors_;
    }
    at_ += kVectors;
    return at_ - kVectors;
  }

  // That of the same chunk in the panel `offset` vectors on.
  BlockScaling Scaling(bool has_zeros, ptrdiff_t offset = 0) const {
    BlockScaling scaling;
    ReadNumbers(header_ + offset, scales_, scaling.scale);
    if (has_zeros) {
      ReadNumbers(header_ + offset + VectorsOf(scales_), zeros_, scaling.zero);
    } else {
      Unroll<kPanelVectors>([&](auto v) { scaling.zero[v] = Splat(common_zero_); });
    }
    return scaling;
  }

  const char* position() const { return reinterpret_cast<const char*>(at_); }

  // Fetches a chunk's worth, `bytes` ahead. GCC drops a call that does nothing but prefetch, unless
  // it is inlined first.
  [[gnu::always_inline]] void Prefetch(ptrdiff_t bytes) const {
#pragma GCC unroll 8
    for (ptrdiff_t line = 0; line < ptrdiff_t{4} * kLanes * (kVectors + kPanelVectors / 2);
         line += 64) {
      __builtin_prefetch(position() + bytes + line);
    }
  }

 private:
  static constexpr int kVectors = ChunkVectors(kBits, kDepth);

  static void ReadNumbers(const ByteVec* from, NumberCoding coding, Vec (&numbers)[kPanelVectors]) {
    if (coding.is_short) {
      Unroll<kPanelVectors>([&](auto v) {
        const auto upper = reinterpret_cast<WordVec>(from[v / 2]) << (v % 2 == 0 ? 16 : 0);
        const IntVec bits = reinterpret_cast<IntVec>(upper) >> 3 & (INT32_MIN | 0x0fffe000);
        numbers[v] = FromBits(bits) * Splat(coding.factor);
      });
    } else {
      Unroll<kPanelVectors>(
          [&](auto v) { numbers[v] = FromBits(reinterpret_cast<IntVec>(from[v])); });
    }
  }

  const ByteVec* at_;
  const ByteVec* header_ = nullptr;
  int64_t left_in_block_ = 0;
  int64_t chunks_per_block_;
  int header_vectors_;
  NumberCoding scales_;
  NumberCoding zeros_;
  float common_zero_;
};

// Calls body.operator()<kBits, kDepth>() with the sizes of the weights' chunks.
template <int kMostBits, class Body>
void WithChunkSizes(const LowBitWeights& weights, const Body& body) {
  if constexpr (kMostBits > 2) {
    if (weights.bits < kMostBits) return WithChunkSizes<kMostBits / 2>(weights, body);
  }
  if (weights.chunk_depth == 32) return body.template operator()<kMostBits, 32>();
  body.template operator()<kMostBits, 16>();
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
