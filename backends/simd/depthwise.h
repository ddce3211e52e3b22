#pragma once

#include <cstdint>

#include "backends/simd/convolution.h"

namespace lite::simd::inline LITE_ISA {

// Channels-last convolution with one input channel in each group, and at least a vector of output
// channels. With a channel multiplier, the input's channels are first repeated in scratch.
class DepthwiseConv {
 public:
  static constexpr int64_t kMostKernelRows = 256;
  static constexpr int64_t kMostKernelWidth = 512;

  explicit DepthwiseConv(const ConvShape& shape) : shape_(shape) {}

  int64_t packed_floats() const;
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const;
  static double Cycles(const ConvShape& shape);

  // One output row, from an input that holds only `ring_rows` rows: row y of the images, counted
  // through them all, is at y % ring_rows. There must be no channel multiplier.
  void RunRow(const ConvData& data, int64_t row, int64_t ring_rows) const;

 private:
  // Those from `begin` to `end`, counted through all the rows of a strip that starts at tile
  // `left`.
  struct Tiles {
    int64_t left;
    int64_t across;
    int64_t begin;
    int64_t end;
  };

  int64_t width() const { return shape_.groups * shape_.filters; }
  ConstRows RepeatChannels(const ConvData& data, Workers& workers) const;
  void RunTiles(const ConvData& data, ConstRows input, const Tiles& tiles,
                int64_t ring_rows = 0) const;

  ConvShape shape_;
};

}  // namespace lite::simd::inline LITE_ISA
