// A new operator, its reference kernel, and the cases that its kernels are checked on.

#include <cmath>

#include "lite/check/case.h"
#include "lite/core/op_registry.h"

struct SoftCapParam {
  void Describe(lite::Fields& f) {
    f.Input("X", X);
    f.Output("Out", Out);
    f.Attr("cap", cap);
  }

  void InferShape(lite::Shapes& shapes) const {
    LITE_ENSURE(cap > 0, "cap is ", cap, ", but must be positive");
    shapes.SetLike(Out, X);
  }

  const lite::Tensor* X = nullptr;
  lite::Tensor* Out = nullptr;
  float cap = 1;
};

REGISTER_LITE_OP(soft_cap, SoftCapParam).Doc("cap * tanh(x / cap).").Elementwise().Finalize();

class SoftCap : public lite::KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    auto& param = Param<SoftCapParam>();
    float* out = param.Out->mutable_data<float>();
    for (const float x : param.X->values<float>()) *out++ = param.cap * std::tanh(x / param.cap);
  }
};

REGISTER_LITE_KERNEL(soft_cap, kHost, kFloat, kNCHW, SoftCap, def).InPlace().Finalize();

REGISTER_LITE_CASES(soft_cap, "soft_cap") {
  c.Input(c.Shape(c.Int(0, 4))).Range(-100, 100);
  c.Attr("cap", c.Real(1, 50));
}
