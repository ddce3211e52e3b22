#include "backends/simd/sequence.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/simd/repeat.h"
#include "kernels/common/viterbi.h"
#include "kernels/simd/kernel.h"
#include "operators/ragged.h"
#include "operators/sequence.h"
#include "operators/sequence_expand.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::Sequences;

class SequenceExpandKernel : public SimdKernel<DATALAYOUT(kNCHW), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceExpandParam>();
    const auto* from = static_cast<const std::byte*>(param.X->raw_data());
    auto* to = static_cast<std::byte*>(param.Out->mutable_raw_data());
    if (param.copies()) {
      std::memcpy(to, from, param.X->bytes());
      return;
    }
    const std::span<const uint64_t> repeats = param.repeats();
    const std::span<const uint64_t> blocks = param.sources();
    const auto row_bytes = static_cast<size_t>(operators::RowBytes(*param.X));
    const auto source = [&](size_t i) {
      return from + (blocks.empty() ? i : blocks[i]) * row_bytes;
    };
    const auto target = [&](size_t i) {
      return to + (blocks.empty() ? repeats[i] : param.Out->lod()[0][repeats[i]]) * row_bytes;
    };
    const int64_t count = std::ssize(repeats) - 1;
    // Copying an element costs a fraction of what computing one does.
    const int64_t cost = CeilDiv(param.Out->bytes() / 16, count);
    workers().ForRanges(count, cost, [&](int64_t begin, int64_t end, int /*worker*/) {
      Repeat({{source(begin), source(end)},
              {target(begin), target(end)},
              row_bytes,
              repeats.subspan(begin, end - begin + 1),
              blocks.empty() ? blocks : blocks.subspan(begin, end - begin + 1)});
    });
  }
};

class SequencePoolKernel : public SimdKernel<> {
 public:
  void Run() override {
    auto& param = Param<operators::SequencePoolParam>();
    const Sequences sequences(*param.X);
    const int64_t width = param.X->dims().count(1);
    const float* x = param.X->data<float>();
    float* out = param.Out->mutable_data<float>();
    const int64_t cost = param.X->numel() / sequences.size();
    workers().ForRanges(sequences.size(), cost, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t i = begin; i < end; ++i) {
        Pool(param, x + sequences.first(i) * width, sequences.length(i), width, out + i * width);
      }
    });
  }

 private:
  static void Pool(const operators::SequencePoolParam& param, const float* x, int64_t length,
                   int64_t width, float* out) {
    using enum operators::SequencePoolParam::Kind;
    const auto kind = param.pooltype;
    if (length == 0) {
      std::fill_n(out, width, param.pad_value);
    } else if (kind == kFirst || kind == kLast) {
      std::copy_n(kind == kFirst ? x : x + (length - 1) * width, width, out);
    } else if (kind == kMax || kind == kMin) {
      FoldRows(kind == kMax ? RowFold::kMax : RowFold::kMin, x, length, width, 1, out);
    } else {
      const auto rows = static_cast<float>(length);
      const float divisor = kind == kAverage ? rows : kind == kSqrt ? std::sqrt(rows) : 1;
      FoldRows(RowFold::kSum, x, length, width, 1 / divisor, out);
    }
  }
};

class CrfDecodingKernel : public SimdKernel<> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(kernels::ViterbiScratchBytes(Param<operators::CrfDecodingParam>()));
  }
  void Run() override {
    kernels::Viterbi(Param<operators::CrfDecodingParam>(), &MaxPlusProduct, scratch<float>());
  }
};

}  // namespace

REGISTER_SIMD_KERNEL(sequence_expand, kAny, kNCHW, SequenceExpandKernel, blocks).Finalize();
REGISTER_SIMD_KERNEL(sequence_expand_as, kAny, kNCHW, SequenceExpandKernel, blocks).Finalize();
REGISTER_SIMD_KERNEL(sequence_pool, kFloat, kNCHW, SequencePoolKernel, rows).Finalize();
REGISTER_SIMD_KERNEL(crf_decoding, kFloat, kNCHW, CrfDecodingKernel, viterbi).Finalize();

}  // namespace lite::simd::inline LITE_ISA
