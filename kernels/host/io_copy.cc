#include "operators/io_copy.h"

#include "lite/core/device.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

class HostIoCopy : public KernelLite<TARGET(kHost), PRECISION(kAny), DATALAYOUT(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::IoCopyParam>();
    CopyBetween(p.Out->target(), p.Out->mutable_raw_data(), p.X->target(), p.X->raw_data(),
                p.X->bytes());
  }
};

REGISTER_LITE_KERNEL(io_copy, kHost, kAny, kAny, HostIoCopy, def)
    .Precisions(~SetOf(PRECISION(kAny)))
    .Finalize();

}  // namespace
}  // namespace lite::kernels::host
