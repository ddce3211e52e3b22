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
// A step is four digits of each column.
inline constexpr int kMostChunkSteps = 8;

constexpr int ChunkVectors(int bits, int depth) { return depth * bits / 32 * kPanelVectors; }
inline int VectorsOf(NumberCoding coding) { return kPanelVectors / (coding.is_short ? 2 : 1); }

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
      : at_(static_cast<const ByteVec*>(weights.bytes.get()) +
            panel * (weights.panel_bytes / sizeof(ByteVec))),
        chunks_per_block_(weights.chunks_per_block),
        scales_(weights.scales),
        zeros_(weights.zeros),
        has_zeros_(weights.has_zeros) {
    Unroll<kPanelVectors>([&](auto v) { scaling_.zero[v] = Splat(weights.common_zero); });
  }

  // The next chunk's digits.
  const ByteVec* Next() {
    if (--left_in_block_ < 0) {
      left_in_block_ = chunks_per_block_ - 1;
      ReadNumbers(scales_, scaling_.scale);
      if (has_zeros_) ReadNumbers(zeros_, scaling_.zero);
    }
    at_ += kVectors;
    return at_ - kVectors;
  }

  // That chunk's.
  const BlockScaling& scaling() const { return scaling_; }
  const char* position() const { return reinterpret_cast<const char*>(at_); }

  // Fetches a chunk's worth of what lies far ahead. The CPU's own prefetcher stops at each page.
  // GCC drops a call that does nothing but prefetch, unless it is inlined first.
  [[gnu::always_inline]] void Prefetch() const {
    constexpr ptrdiff_t kAhead = 2048;
#pragma GCC unroll 8
    for (ptrdiff_t byte = 0; byte < ptrdiff_t{4} * kLanes * (kVectors + kPanelVectors);
         byte += 64) {
      __builtin_prefetch(position() + kAhead + byte);
    }
  }

 private:
  static constexpr int kVectors = ChunkVectors(kBits, kDepth);

  void ReadNumbers(NumberCoding coding, Vec (&numbers)[kPanelVectors]) {
    if (coding.is_short) {
      Unroll<kPanelVectors>([&](auto v) {
        const auto upper = reinterpret_cast<WordVec>(at_[v / 2]) << (v % 2 == 0 ? 16 : 0);
        const IntVec bits = reinterpret_cast<IntVec>(upper) >> 3 & (INT32_MIN | 0x0fffe000);
        numbers[v] = FromBits(bits) * Splat(coding.factor);
      });
    } else {
      Unroll<kPanelVectors>(
          [&](auto v) { numbers[v] = FromBits(reinterpret_cast<IntVec>(at_[v])); });
    }
    at_ += VectorsOf(coding);
  }

  const ByteVec* at_;
  int64_t left_in_block_ = 0;
  int64_t chunks_per_block_;
  NumberCoding scales_;
  NumberCoding zeros_;
  bool has_zeros_;
  BlockScaling scaling_ = {};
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
