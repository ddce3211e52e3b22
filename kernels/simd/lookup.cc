#include "operators/lookup.h"

#include <cstdint>

#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::LookupParam;

// A table of 256 is too long for a shuffle, so the bytes go one by one, in either layout.
class ByteLookup : public SimdKernel<DATALAYOUT(kAny), PRECISION(kInt8)> {
 public:
  void Run() override {
    const auto& p = Param<LookupParam>();
    auto* out = static_cast<uint8_t*>(p.Out->mutable_raw_data());
    workers().ForRanges(p.X->numel(), 2, [&](int64_t begin, int64_t end, int /*worker*/) {
      const auto* x = static_cast<const uint8_t*>(p.X->raw_data());
      const auto* table = static_cast<const uint8_t*>(p.Table->raw_data());
      uint8_t* to = out;
#pragma GCC unroll 8
      for (int64_t i = begin; i < end; ++i) to[i] = table[x[i]];
    });
  }
};

REGISTER_SIMD_KERNEL(lookup, kInt8, kAny, ByteLookup, bytes).Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
