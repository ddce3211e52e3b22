#pragma once

// The right operand of a 16-bit product. It is cut into slices of depth, each with its own scales.
//
// One scale serves all the numbers of a left row, so a channel of huge values, to which the model
// gives tiny weights, would leave no bits for the others. Each channel therefore has a `balance`:
// the size of its weights. The left operand is multiplied by that and the weights are divided, so
// that a channel gets bits by what it adds to the result.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "backends/simd/gemm_panels.h"
#include "backends/simd/half_format.h"
#include "backends/simd/transpose.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

template <class Format>
inline constexpr bool kIsScaled = Format::kRange.row_length > 0;

// Without scaling, operands are still halved, so that the largest floats do not round to infinity.
inline constexpr float kUnscaledFactor = 0.5F;

// Where the parts of a packed matrix lie, in floats. A slice holds the balance of each depth, the
// scale of each column, and the panels.
class HalfLayout {
 public:
  HalfLayout(int64_t depth, int64_t columns, int depth_unit)
      : depth_(depth), width_(RoundUp(columns, kLanes)), unit_(depth_unit) {
    if (depth > kMostHalfDepth) {
      slice_depth_ = RoundUp(CeilDiv(depth, CeilDiv(depth, kMostHalfDepth)), 2 * kLanes);
      slices_ = CeilDiv(depth, slice_depth_);
    }
  }

  int64_t slices() const { return slices_; }
  int64_t first(int64_t slice) const { return slice * slice_depth_; }
  int64_t depth(int64_t slice) const { return std::min(slice_depth_, depth_ - first(slice)); }
  int64_t padded_depth(int64_t slice) const { return (depth(slice) + unit_ - 1) & -unit_; }

  int64_t balance(int64_t slice) const { return slice == 0 ? 0 : slice * SliceFloats(0); }
  int64_t scales(int64_t slice) const { return balance(slice) + BalanceFloats(slice); }
  int64_t panels(int64_t slice) const { return scales(slice) + RoundUp(width_, 16); }
  int64_t floats() const { return balance(slices_ - 1) + SliceFloats(slices_ - 1); }

 private:
  int64_t BalanceFloats(int64_t slice) const { return RoundUp(padded_depth(slice), 32); }
  int64_t SliceFloats(int64_t slice) const {
    return BalanceFloats(slice) + RoundUp(width_, 16) +
           RoundUp(padded_depth(slice) * width_ / 2, 16);
  }

  int64_t depth_;
  int64_t width_;
  int64_t unit_;
  int64_t slice_depth_ = depth_;
  int64_t slices_ = 1;
};

// Packs one slice, a vector of columns at a time.
template <class Format>
class SlicePacker {
 public:
  SlicePacker(const MatrixView& matrix, const HalfLayout& layout, int64_t slice, float* packed)
      : matrix_(matrix),
        first_(layout.first(slice)),
        depth_(layout.depth(slice)),
        padded_(layout.padded_depth(slice)),
        balance_(packed + layout.balance(slice)),
        scales_(packed + layout.scales(slice)),
        panels_(reinterpret_cast<uint16_t*>(packed + layout.panels(slice))) {}

  void Run() {
    std::fill(balance_, scales_, 0.0F);
    if constexpr (kIsScaled<Format>) FindBalance();
    ForVectors([&](const Panel& panel, int v) {
      Store(scales_ + panel.column + v * kLanes, Scale() * Splat(matrix_.scale));
      Write(panels_ + panel.column * padded_ + v * kLanes * Format::kStep, panel.vectors * kLanes);
    });
  }

 private:
  static constexpr float kLeastNormal = std::numeric_limits<float>::min();

  // Visits each vector of each panel, with its weights in `values_`.
  template <class Visit>
  void ForVectors(const Visit& visit) {
    const PanelPlan panels(matrix_.columns);
    for (int64_t i = 0; i < panels.count; ++i) {
      const Panel panel = panels[i];
      for (int v = 0; v < panel.vectors; ++v) {
        Gather(panel.column + std::max<int64_t>(Overlapped(v * kLanes, panel.width), 0),
               std::min<int64_t>(kLanes, panel.width));
        visit(panel, v);
      }
    }
  }

  [[gnu::noinline]] void Gather(int64_t column, int64_t lanes) {
    const ConstRows columns{matrix_.data + column * matrix_.column_stride, matrix_.column_stride};
    const Rows out{reinterpret_cast<float*>(values_), kLanes};
    std::fill(values_ + (lanes < kLanes ? 0 : depth_), values_ + padded_, Splat(0));
    if (depth_ == 0) return;
    if (matrix_.depth_stride == 1 && matrix_.depth_offsets.empty()) {
      return Transpose(columns.From(0, first_), out, lanes, depth_);
    }
    const int64_t length = matrix_.depth / std::max<int64_t>(std::ssize(matrix_.depth_offsets), 1);
    int64_t run = first_ / length;
    for (int64_t k = 0, along = first_ % length; k < depth_; ++k) {
      const int64_t start = matrix_.depth_offsets.empty() ? 0 : matrix_.depth_offsets[run];
      const int64_t at = start + along * matrix_.depth_stride;
      if (columns.pitch == 1) {
        CopyFew(columns.data + at, out[k], lanes);
      } else {
        for (int64_t lane = 0; lane < lanes; ++lane) out[k][lane] = columns[lane][at];
      }
      if (++along < length) continue;
      along = 0;
      ++run;
    }
  }

  // The largest size in each column, and never zero.
  Vec Peak() const {
    Vec peak = Splat(kLeastNormal);
    for (int64_t k = 0; k < depth_; ++k) peak = Max(Abs(values_[k]), peak);
    return peak;
  }

  // Every column has the same say, whatever its own scale is.
  void FindBalance() {
    Vec shares[kMostHalfDepth];
    std::fill_n(shares, depth_, Splat(0));
    ForVectors([&](const Panel& /*panel*/, int /*v*/) {
      const Vec inverse = Splat(1) / Peak();
      for (int64_t k = 0; k < depth_; ++k) {
        const Vec size = Abs(values_[k]);
        const Vec share = size * inverse;
        shares[k] = shares[k] + IfLess(Splat(0), size, Max(Splat(0x1p-100F), share), share);
      }
    });
    float largest = kLeastNormal;
    for (int64_t k = 0; k < depth_; ++k) {
      balance_[k] = ReduceSum(shares[k]);
      largest = std::max(largest, balance_[k]);
    }
    for (int64_t k = 0; k < depth_; ++k) {
      balance_[k] /= largest;
      inverse_balance_[k] = balance_[k] > 0 ? 1 / balance_[k] : 0;
    }
  }

  // Brings `values_` into the format's range, and returns the factors that undo this.
  Vec Scale() {
    if constexpr (!kIsScaled<Format>) {
      for (int64_t k = 0; k < depth_; ++k) values_[k] = values_[k] * Splat(kUnscaledFactor);
      return Splat(1 / kUnscaledFactor);
    } else {
      constexpr HalfRange kRange = Format::kRange;
      const Vec peak = Peak();
      const Vec inverse = Splat(1) / peak;
      Vec squares = Splat(kLeastNormal);
      Vec largest = Splat(kLeastNormal);
      for (int64_t k = 0; k < depth_; ++k) {
        const Vec size = Abs(values_[k]) * inverse * Splat(inverse_balance_[k]);
        squares = Fma(size, size, squares);
        largest = Max(size, largest);
      }
      const Vec step =
          Max(Sqrt(squares) * Splat(1 / kRange.column_length), largest * Splat(1 / kRange.largest));
      const Vec factor = Splat(1) / step;
      for (int64_t k = 0; k < depth_; ++k) {
        const Vec size = Abs(values_[k]);
        const Vec scaled = size * inverse * Splat(inverse_balance_[k]) * factor;
        values_[k] = WithSign(IfLess(Splat(0), size, Max(Splat(kRange.least), scaled), Splat(0)),
                              values_[k]);
      }
      return peak * step;
    }
  }

  // `width` is the panel's, in columns.
  void Write(uint16_t* to, int64_t width) const {
    constexpr int kTogether = std::max(Format::kStep, 2);
    for (const Vec* w = values_; w != values_ + padded_; w += kTogether, to += kTogether * width) {
      if constexpr (Format::kStep == 1) {
        const ShortVec both = Format::Narrow(w[0], w[1]);
        std::memcpy(to, &both, sizeof(both) / 2);
        std::memcpy(to + width, reinterpret_cast<const uint16_t*>(&both) + kLanes,
                    sizeof(both) / 2);
      } else if constexpr (Format::kStep == 2) {
        StoreZipped(to, w[0], w[1]);
      } else {
        StoreZipped(to, Zip<0>(w[0], w[2]), Zip<0>(w[1], w[3]));
        StoreZipped(to + 2 * kLanes, Zip<1>(w[0], w[2]), Zip<1>(w[1], w[3]));
      }
    }
  }

  static void StoreZipped(uint16_t* to, Vec a, Vec b) {
    const ShortVec narrow = Format::Narrow(Zip<0>(a, b), Zip<1>(a, b));
    std::memcpy(to, &narrow, sizeof(narrow));
  }

  Vec values_[kMostHalfDepth];
  float inverse_balance_[kMostHalfDepth];
  const MatrixView& matrix_;
  int64_t first_;
  int64_t depth_;
  int64_t padded_;
  float* balance_;
  float* scales_;
  uint16_t* panels_;
};

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
