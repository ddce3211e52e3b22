#include "device.h"
#include "operators/activation.h"
#include "operators/binary.h"

namespace opencl {
namespace {

using lite::operators::ActivationParam;
using lite::operators::BinaryParam;

class Activate : public FloatKernel {
 public:
  void Run() override {
    const auto& p = Param<ActivationParam>();
    activation_.Start(p.Out, p.X, p.act);
  }

 private:
  Function activation_{"activation"};
};

class Add : public FloatKernel {
 public:
  void Run() override {
    const auto& p = Param<BinaryParam>();
    add_.Start(p.Out, p.X, p.Y);
  }

 private:
  Function add_{"add"};
};

#define REGISTER_ACTIVATION(op) \
  REGISTER_LITE_KERNEL(op, kOpenCL, kFloat, kNCHW, Activate, def).Finalize()
LITE_FOR_EACH_ACTIVATION(REGISTER_ACTIVATION);

REGISTER_LITE_KERNEL(add, kOpenCL, kFloat, kNCHW, Add, def)
    .When("operands of one shape", [](const BinaryParam& p) { return p.X->dims() == p.Y->dims(); })
    .Finalize();

}  // namespace
}  // namespace opencl
