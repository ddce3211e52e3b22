#include "operators/lookup.h"

#include <cstdint>

#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

class LookupCompute : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::LookupParam>();
    const auto* x = static_cast<const uint8_t*>(p.X->raw_data());
    const auto* table = static_cast<const uint8_t*>(p.Table->raw_data());
    auto* out = static_cast<uint8_t*>(p.Out->mutable_raw_data());
    for (int64_t i = 0; i < p.X->numel(); ++i) out[i] = table[x[i]];
  }
};

}  // namespace

REGISTER_LITE_KERNEL(lookup, kHost, kAny, kNCHW, LookupCompute, def).Finalize();

}  // namespace lite::kernels::host
