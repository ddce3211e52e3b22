#pragma once

// The weights of an 8-bit product, packed into panels of kPairLanes filters.

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/simd/quantize.h"
#include "lite/core/function_ref.h"
#include "lite/core/window.h"

namespace lite::simd::inline LITE_ISA {

// Which instructions multiply. All but the first need weights within [-128, 127].
enum class DotKind : uint8_t { kWide, kPaired, kByte, kMatrix };

// Roughly, for costs.
constexpr double ProductsPerCycle(DotKind kind) {
#ifndef LITE_HAS_PAIRED_DOT
  if (kind == DotKind::kPaired) kind = DotKind::kWide;
#endif
  constexpr double kForEachLane[] = {3, 3.7, 10, 16};
  return kLanes * kForEachLane[static_cast<int>(kind)];
}

// The most products whose sum is sure to fit 32 bits.
inline constexpr int64_t kMaxIntegerDepth = 1 << 15;

struct IntegerConvShape {
  int64_t batch = 0;
  int64_t groups = 1;
  int64_t channels = 0;  // Of a group; so are the filters.
  int64_t filters = 0;
  Window window;
};

// The order in which a filter meets its inputs: in runs of neighbouring taps, whose inputs lie
// together, and within a tap by channel.
struct FilterLayout {
  FilterLayout(DotKind kind, const IntegerConvShape& shape);

  int64_t run_taps = 1;
  int64_t runs;
  int64_t run;     // Operands, in whole steps. Those past the last tap's meet weights of zero.
  int64_t panels;  // Of a group.
};

// A step of kPaired takes four of the kPickBytes at `offset` of a run. The picks of each run follow
// one whose offset is their number.
inline constexpr int kPickBytes = 16;
struct OperandPick {
  uint32_t offset;
  uint32_t order;  // A byte for each of the four.
};

// They do not depend on the size of the input.
struct IntegerWeights {
  struct Panel {
    int64_t first_byte;
    int64_t first_pick;
  };

  const uint8_t* BytesOf(int64_t panel) const {
    return static_cast<const uint8_t*>(bytes.get()) + panels[panel].first_byte;
  }

  DotKind kind = DotKind::kWide;
  std::shared_ptr<void> bytes;
  std::vector<OperandPick> picks;
  std::vector<Panel> panels;    // Those of all groups, and then the end.
  std::vector<int32_t> totals;  // The sum of each filter's weights.
};

// Writes a filter's weights less their zero point, channel by channel and within that tap by tap.
using FilterReader = FunctionRef<void(int64_t filter, int16_t* weights)>;

// kPaired gives kWide where the CPU lacks it, or the weights do not pair well.
IntegerWeights PackIntegerWeights(DotKind kind, const IntegerConvShape& shape, FilterReader read);

}  // namespace lite::simd::inline LITE_ISA
