#include "backends/simd/integer_weights.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>

#include "backends/simd/integer_tile.h"
#include "lite/core/buffer.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// The weights that the filters of a panel have for one operand.
struct alignas(sizeof(IntVec)) OperandWeights {
  const WordVec& vector(int v) const { return reinterpret_cast<const WordVec*>(filters)[v]; }

  int32_t filters[kPairLanes];
};

// Goes through the panels, with their weights in the order of a FilterLayout.
class PanelReader {
 public:
  PanelReader(const IntegerConvShape& shape, const FilterLayout& layout, FilterReader read)
      : shape_(shape), layout_(layout), read_(read), operands_(layout.runs * layout.run) {
    const int64_t taps = layout.runs * layout.run_taps;
    for (int64_t channel = 0; channel < shape.channels; ++channel) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        places_.push_back(static_cast<int32_t>(tap / layout.run_taps * layout.run +
                                               tap % layout.run_taps * shape.channels + channel));
      }
    }
    filters_.resize(kPairLanes * places_.size());
  }

  // Adds the filters' totals to `packed`, and returns how many vectors they fill.
  int Read(int64_t panel, IntegerWeights& packed) {
    const int64_t column = panel % layout_.panels * kPairLanes;
    const int64_t width = std::min<int64_t>(kPairLanes, shape_.filters - column);
    const size_t depth = places_.size();
    std::fill(filters_.data() + width * depth, filters_.data() + filters_.size(), 0);
    for (int64_t lane = 0; lane < width; ++lane) {
      read_(panel / layout_.panels * shape_.filters + column + lane, &filters_[lane * depth]);
    }
    int32_t totals[kPairLanes] = {};
    for (size_t i = 0; i < depth; ++i) {
      int32_t* to = operands_[places_[i]].filters;
      for (int lane = 0; lane < kPairLanes; ++lane) {
        to[lane] = filters_[lane * depth + i];
        totals[lane] += to[lane];
      }
    }
    packed.totals.insert(packed.totals.end(), totals, totals + width);
    return width > kLanes ? 2 : 1;
  }

  const std::vector<OperandWeights>& operands() const { return operands_; }

 private:
  const IntegerConvShape& shape_;
  const FilterLayout& layout_;
  FilterReader read_;
  std::vector<OperandWeights> operands_;
  std::vector<int32_t> places_;
  std::vector<int16_t> filters_;
};

// Writes vector `v` of a step's operands, `lane` of them side by side for each filter.
template <class Weight>
void WriteStep(const OperandWeights* operands, int v, const DotTiles& dot, uint8_t* to) {
  constexpr int kBits = 8 * sizeof(Weight);
  if (dot.step * kBits == 32) {
    WordVec words{};
    for (int k = 0; k < 32 / kBits; ++k) {
      words |= (operands[k].vector(v) & ((1U << kBits) - 1)) << (k * kBits);
    }
    std::memcpy(to, &words, sizeof(words));
    return;
  }
  auto* weights = reinterpret_cast<Weight*>(to);
  for (int first = 0; first < dot.step; first += dot.lane) {
    for (int filter = v * kLanes; filter < (v + 1) * kLanes; ++filter) {
      for (int k = first; k < first + dot.lane; ++k) {
        *weights++ = static_cast<Weight>(operands[k].filters[filter]);
      }
    }
  }
}

IntegerWeights PackInOrder(DotKind kind, const IntegerConvShape& shape, FilterReader read) {
  const FilterLayout layout(kind, shape);
  const DotTiles& dot = TilesOf(kind);
  PanelReader reader(shape, layout, read);
  const int64_t depth = layout.runs * layout.run;
  IntegerWeights packed;
  packed.kind = kind;
  packed.bytes =
      AllocateAligned(CheckedMul(shape.groups * RoundUp(shape.filters, kLanes), depth * dot.size));
  int64_t at = 0;
  for (int64_t panel = 0; panel < shape.groups * layout.panels; ++panel) {
    packed.panels.push_back({at, 0});
    const int vectors = reader.Read(panel, packed);
    for (int64_t k = 0; k < depth; k += dot.step) {
      for (int v = 0; v < vectors; ++v, at += int64_t{kLanes} * dot.step * dot.size) {
        (dot.size == 2 ? WriteStep<int16_t>
                       : WriteStep<uint8_t>)(&reader.operands()[k], v, dot,
                                             static_cast<uint8_t*>(packed.bytes.get()) + at);
      }
    }
  }
  packed.panels.push_back({at, 0});
  return packed;
}

#ifdef LITE_HAS_PAIRED_DOT

// Whether a + b is within [low, high] for every filter.
bool SumsWithin(const OperandWeights& a, const OperandWeights& b, int low, int high) {
  int outside = 0;
  for (int i = 0; i < kPairLanes; ++i) {
    outside |= (a.filters[i] + b.filters[i] - low) | (high - a.filters[i] - b.filters[i]);
  }
  return outside >= 0;
}

// Two products of inputs up to 255 fit 16 bits if their weights differ in sign or sum to at most
// 128 in size. Most neighbours do, so each operand in turn takes the first partner within reach
// that is safe for all filters, or else goes alone. Calls emit(pick, the weights of its four
// operands).
template <class Emit>
void PairOperands(std::span<const OperandWeights> run, const Emit& emit) {
  const auto size = static_cast<uint32_t>(run.size());
  const uint32_t last_offset = std::max<uint32_t>(size, kPickBytes) - kPickBytes;
  uint32_t waiting = (1U << std::min<uint32_t>(size, kPickBytes)) - 1;  // From `offset` on.
  for (uint32_t offset = 0; waiting != 0;) {
    OperandPick pick = {offset, 0};
    OperandWeights four[4] = {};
    const auto take = [&](int slot, int i) {
      pick.order |= static_cast<uint32_t>(i) << (8 * slot);
      four[slot] = run[offset + i];
      waiting &= ~(1U << i);
    };
    for (int slot = 0; slot < 4 && waiting != 0; slot += 2) {
      take(slot, __builtin_ctz(waiting));
      for (uint32_t others = waiting; others != 0; others &= others - 1) {
        if (!SumsWithin(four[slot], run[offset + __builtin_ctz(others)], -128, 128)) continue;
        take(slot + 1, __builtin_ctz(others));
        break;
      }
    }
    emit(pick, four);
    for (; waiting % 2 == 0 && offset < last_offset; ++offset) {
      waiting = (waiting | 1U << kPickBytes) >> 1;
    }
  }
}

std::optional<IntegerWeights> PackPaired(const IntegerConvShape& shape, FilterReader read) {
  const FilterLayout layout(DotKind::kPaired, shape);
  PanelReader reader(shape, layout, read);
  // Past this, 16-bit operands are as fast.
  const int64_t wide_run = FilterLayout(DotKind::kWide, shape).run;
  const int64_t room =
      CheckedMul(shape.groups * RoundUp(shape.filters, kLanes), layout.runs * wide_run * 5) / 4;
  IntegerWeights packed;
  packed.kind = DotKind::kPaired;
  packed.bytes = AllocateAligned(room);  // Pages that stay unused are never touched.
  int64_t at = 0;
  for (int64_t panel = 0; panel < shape.groups * layout.panels; ++panel) {
    packed.panels.push_back({at, std::ssize(packed.picks)});
    const int vectors = reader.Read(panel, packed);
    for (const OperandWeights& weights : reader.operands()) {
      if (!SumsWithin(weights, {}, INT8_MIN, INT8_MAX)) return std::nullopt;
    }
    for (int64_t run = 0; run < layout.runs; ++run) {
      const size_t header = packed.picks.size();
      packed.picks.push_back({});
      const auto emit = [&](OperandPick pick, const OperandWeights* four) {
        packed.picks.push_back(pick);
        ++packed.picks[header].offset;
        for (int v = 0; v < vectors; ++v) {
          at += sizeof(WordVec);
          if (at > room) return;
          WriteStep<uint8_t>(four, v, TilesOf(DotKind::kPaired),
                             static_cast<uint8_t*>(packed.bytes.get()) + at - sizeof(WordVec));
        }
      };
      PairOperands(
          std::span(reader.operands()).subspan(run * layout.run, layout.run_taps * shape.channels),
          emit);
      if (at > room) return std::nullopt;
    }
  }
  packed.panels.push_back({at, std::ssize(packed.picks)});
  packed.picks.shrink_to_fit();
  return packed;
}

#endif

}  // namespace

FilterLayout::FilterLayout(DotKind kind, const IntegerConvShape& shape) {
  const Window& window = shape.window;
  if (window.rank() > 0 && shape.groups == 1 && window.dilation.back() == 1) {
    run_taps = window.kernel.back();
  }
  runs = window.kernel.production() / run_taps;
  run = RoundUp(run_taps * shape.channels, TilesOf(kind).step);
  panels = CeilDiv(shape.filters, kPairLanes);
}

IntegerWeights PackIntegerWeights(DotKind kind, const IntegerConvShape& shape, FilterReader read) {
  if (kind != DotKind::kPaired) return PackInOrder(kind, shape, read);
#ifdef LITE_HAS_PAIRED_DOT
  if (std::optional<IntegerWeights> paired = PackPaired(shape, read)) return *std::move(paired);
#endif
  return PackInOrder(DotKind::kWide, shape, read);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
