#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backends/simd/convolution.h"
#include "backends/simd/gemm.h"
#include "backends/simd/patch.h"

namespace lite::simd::inline LITE_ISA {

// Convolution as an indirect GEMM: a pointer for each output pixel and an offset for each tap.
//
// A transposed convolution is split by phase. The outputs that are a stride apart all use the same
// few taps, on neighbouring inputs, so each such set is an ordinary convolution of stride 1 with a
// part of the kernel. An ordinary convolution is the case of one phase.
class DirectConv {
 public:
  explicit DirectConv(const ConvShape& shape);

  int64_t packed_floats() const;
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const;
  static double Cycles(const ConvShape& shape);

 private:
  // The taps of one phase along one axis: `count` of them, `step` apart in the blocking's window
  // from `first`, and `weight_step` apart in the kernel from `weight`.
  struct Taps {
    int64_t count = 0;
    int64_t first = 0;
    int64_t step = 1;
    int64_t weight = 0;
    int64_t weight_step = 1;
  };
  struct Phase {
    int64_t tap_count() const { return taps[0].count * taps[1].count * taps[2].count; }

    Triple offset;
    std::array<Taps, 3> taps;
    int64_t packed_offset;
    std::vector<int64_t> weight_offsets;  // Of each tap, within one channel of one filter.
  };
  struct Source;

  static Taps TransposedTaps(const Window& window, int axis, int64_t phase);
  Source SourceFor(const Block& block, int64_t group, const ConvData& data, float* patch) const;
  GemmLeft ListTaps(const Phase& phase, const Source& source, ptrdiff_t* taps) const;
  size_t ListRows(const Phase& phase, const Block& block, const Source& source,
                  GemmRow* rows) const;
  void ActivateBlock(const Block& block, const Sink& sink) const;

  ConvShape shape_;
  std::vector<Phase> phases_;
  Blocking blocking_;
  // Position q of phase r is output q * output_step_ + r - output_shift_.
  Triple output_size_{};
  Triple output_step_{};
  Triple output_shift_{};
  int64_t parts_ = 1;
  int64_t worker_floats_ = 0;
  int64_t table_floats_ = 0;
};

// A convolution whose window is one pixel, with no stride or padding: a plain GEMM for each group.
class PointwiseConv {
 public:
  explicit PointwiseConv(const ConvShape& shape) : shape_(shape) {}

  int64_t packed_floats() const;
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const;
  static double Cycles(const ConvShape& shape);

 private:
  ConvShape shape_;
};

}  // namespace lite::simd::inline LITE_ISA
