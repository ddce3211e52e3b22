#pragma once

// Convolutions of stride 1 and one group in fewer multiplications: tiles of the input are
// transformed, multiplied by transformed weights in one GEMM for each point of a tile, and
// transformed back. Both sides need at least a vector of channels. A tile whose inputs differ too
// much in size is computed again without the transforms: see winograd_guard.h.

#include <cstdint>

#include "backends/simd/convolution.h"

namespace lite::simd::inline LITE_ISA {

// F(kTile x kTile, 3 x 3), without dilation. kTile is 2, 4 or 6.
template <int kTile>
class Winograd2d {
 public:
  explicit Winograd2d(const ConvShape& shape) : shape_(shape) {}

  int64_t packed_floats() const;
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const;
  static double Cycles(const ConvShape& shape);

 private:
  ConvShape shape_;
  int64_t blocks_ = 0;
  bool share_blocks_ = false;  // All threads work on one block at a time.
  int64_t block_floats_ = 0;
};

// F(4, kTaps) along the width, at any dilation. With kTaps = 4, a longer kernel is cut into pieces
// of four taps: piece j of a tile reads the transformed input of tile j further on, so the input
// is transformed once and the pieces are summed inside the GEMM.
template <int kTaps>
class Winograd1d {
 public:
  explicit Winograd1d(const ConvShape& shape) : shape_(shape) {}

  int64_t packed_floats() const;
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const;
  static double Cycles(const ConvShape& shape);

 private:
  int64_t pieces() const { return CeilDiv(shape_.window.kernel[2], kTaps); }
  int64_t transformed_floats() const;
  void RunBlock(const ConvData& data, int64_t block, float* scratch) const;

  ConvShape shape_;
  // Outputs a dilation apart form a strand. A block is some tiles of some strands.
  int64_t strand_tiles_ = 0;
  int64_t block_tiles_ = 0;
  int64_t block_strands_ = 0;
  int64_t input_step_ = 0;  // In scratch, from one point to the next.
  int64_t product_step_ = 0;
};

}  // namespace lite::simd::inline LITE_ISA
