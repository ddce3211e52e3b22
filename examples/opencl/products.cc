// The runtime copies weights to the device once, so these kernels need no PrepareForRun.

#include "device.h"
#include "operators/conv.h"
#include "operators/matmul.h"

namespace opencl {
namespace {

using lite::DDim;
using lite::operators::ConvParam;
using lite::operators::MatMulParam;

class Conv : public FloatKernel {
 public:
  void Run() override {
    const auto& p = Param<ConvParam>();
    const lite::Window& window = p.window;
    conv_.Start(p.Out, p.X, p.W, p.Bias, p.Residual, p.group, p.W->dims()[1], p.W->dims()[0],
                window.input, window.output, window.kernel, window.stride, window.dilation,
                window.pad_begin, p.act);
  }

 private:
  Function conv_{"conv"};
};

// The matrices of a batch of X count as further rows.
class MatMul : public FloatKernel {
 public:
  void Run() override {
    const auto& p = Param<MatMulParam>();
    matmul_.Start(p.Out, p.X, p.Y, p.Bias, p.Residual, p.k, p.n,
                  p.transpose_x ? DDim{1, p.m} : DDim{p.k, 1},
                  p.transpose_y ? DDim{1, p.k} : DDim{p.n, 1}, p.alpha, p.act);
  }

 private:
  Function matmul_{"matmul"};
};

REGISTER_LITE_KERNEL(conv, kOpenCL, kFloat, kNCHW, Conv, def)
    .When("two spatial axes", [](const ConvParam& p) { return p.X->rank() == 4; })
    .When("a residual of the output's shape", [](const ConvParam& p) { return p.ResidualFits(); })
    .Finalize();

REGISTER_LITE_KERNEL(matmul, kOpenCL, kFloat, kNCHW, MatMul, def)
    .When("one matrix in Y", [](const MatMulParam& p) { return p.Y->rank() == 2; })
    .When("no batch in a transposed X",
          [](const MatMulParam& p) { return !p.transpose_x || p.X->rank() <= 2; })
    .When("a residual of the output's shape", [](const MatMulParam& p) { return p.ResidualFits(); })
    .Finalize();

}  // namespace
}  // namespace opencl
