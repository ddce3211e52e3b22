#pragma once

// Winograd's transforms mix all the inputs of a tile, and rely on those that an output should not
// see to cancel. They cancel only up to rounding, and an infinity or a NaN never does. So a no-data
// value such as -9999 would spoil outputs whose window does not hold it. TileGuard notices such a
// tile, and DirectOutputs computes it again from the original weights.

#include <array>
#include <cstdint>

#include "backends/simd/convolution.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// Every output's rounding error is a share of the tile's products. So a tile is trusted if they are
// finite, and at most `most_spread` times the size of its weakest pixel. Products are weighed
// rather than inputs, so that the scales of the input channels do not matter.
//
// A size is the largest magnitude that each lane meets among the filters, summed over the lanes. A
// pixel's size only grows from one vector of filters to the next, and mostly the first is enough.
template <int kRows, int kColumns>
class TileGuard {
 public:
  // So many `rows` and `columns` are inside the output. size_of_products(c) measures the vector of
  // filters from c on.
  template <class SizeOfProducts>
  TileGuard(int64_t filters, int64_t rows, int64_t columns, float most_spread,
            const SizeOfProducts& size_of_products)
      : last_(filters - kLanes), rows_(rows), columns_(columns) {
    Vec peak = size_of_products(last_);
    for (int64_t c = 0; c < last_; c += kLanes) peak = MaxKeepingNan(size_of_products(c), peak);
    needed_ = ReduceSum(peak) * (1 / most_spread);
  }

  // Takes a row of outputs, without their bias, for the vector of filters that starts at `next`.
  void Note(int64_t next, int64_t row, const Vec (&y)[kColumns]) {
    if (trusted_) return;
    Vec* sizes = sizes_ + row * kColumns;
    if (next == 0) {
      Unroll<kColumns>([&](auto j) { sizes[j] = Abs(y[j]); });
    } else {
      Unroll<kColumns>([&](auto j) { sizes[j] = Max(Abs(y[j]), sizes[j]); });
    }
  }

  // Follows the last row of each vector of filters.
  void Judge(int64_t next) {
    if (trusted_ || (next != 0 && next < last_)) return;
    // The first pixel stands in for those outside the output.
    if (rows_ < kRows || columns_ < kColumns) {
      for (int64_t i = 0; i < kRows; ++i) {
        for (int64_t j = i < rows_ ? columns_ : 0; j < kColumns; ++j)
          sizes_[i * kColumns + j] = sizes_[0];
      }
    }
    // With this ceiling, products that are close to overflowing are not trusted either.
    Vec least = Splat(1e28F);
    Vec total = Splat(0);
    for (int i = 0; i < kRows * kColumns; i += 4) {
      const Vec four = SumsOfFour(sizes_ + i);
      least = Min(four, least);
      total = total + four;
    }
    // NaN if anything is not finite.
    const Vec slack = Fma(total, Splat(0), least - Splat(needed_));
    trusted_ = ReduceSum<2>(slack - Abs(slack)) == 0;
  }

  bool trusted() const { return trusted_; }

 private:
  static_assert(kRows * kColumns % 4 == 0);

  Vec sizes_[kRows * kColumns];
  int64_t last_;
  int64_t rows_;
  int64_t columns_;
  float needed_;
  bool trusted_ = false;
};

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {

// Computes chosen outputs of a convolution in one or two axes directly, with a GEMM for each tap.
// It gathers them first, so that the weights are fetched once for many.
class DirectOutputs {
 public:
  // weights(tap) is a packed [channels, filters] matrix.
  DirectOutputs(const ConvShape& shape, ConstRows input, FunctionRef<const float*(int64_t)> weights,
                const Sink& sink)
      : shape_(shape), input_(input), weights_(weights), sink_(sink) {}

  void Add(int64_t image, int64_t y, int64_t x);
  // Writes the outputs that are still waiting.
  void Flush();

 private:
  static constexpr size_t kMostWaiting = 96;
  struct Output {
    int64_t image;
    int64_t y;
    int64_t x;
    ptrdiff_t row;  // Of the sink.
  };

  const ConvShape& shape_;
  ConstRows input_;
  FunctionRef<const float*(int64_t)> weights_;
  const Sink& sink_;
  std::array<Output, kMostWaiting> waiting_;
  size_t count_ = 0;
};

}  // namespace lite::simd::inline LITE_ISA
