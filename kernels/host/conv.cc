#include "operators/conv.h"

#include "kernels/host/conv_taps.h"
#include "kernels/host/epilogue.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"
#include "operators/expand_depthwise.h"

namespace lite::kernels::host {
namespace {

template <class T>
double StridedDot(const T* x, int64_t x_step, const T* w, int64_t w_step, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += static_cast<double>(x[i * x_step]) * w[i * w_step];
  return sum;
}

template <class T>
void Convolve(const operators::ConvParam& p, Workers& workers) {
  const Window& window = p.window;
  const int64_t channels = p.W->dims()[1];
  const int64_t filters_per_group = p.W->dims()[0] / p.group;
  const int64_t pixels = window.input.production();
  const int64_t taps = window.kernel.production();
  const T* x = p.X->data<T>();
  const T* w = p.W->data<T>();
  FillWithEpilogue<T>(p, 1, channels * taps, workers, [&](const DDim& at) {
    const int64_t group = at[1] / filters_per_group;
    const T* image = x + (at[0] * p.group + group) * channels * pixels;
    const T* filter = w + at[1] * channels * taps;
    double sum = 0;
    ForEachConvTap(
        window.kernel, window.input,
        [&](size_t axis, int64_t k) { return window.At(axis, at[2 + axis], k); },
        [&](int64_t pixel, int64_t tap) {
          sum += StridedDot(image + pixel, pixels, filter + tap, taps, channels);
        });
    return sum;
  });
}

template <class T>
void Convolve(const operators::ConvTransposeParam& p, Workers& workers) {
  const Window& window = p.window;
  const int64_t channels = p.W->dims()[0] / p.group;
  const int64_t filters_per_group = p.W->dims()[1];
  const int64_t pixels = window.output.production();
  const int64_t taps = window.kernel.production();
  const T* x = p.X->data<T>();
  const T* w = p.W->data<T>();
  FillWithEpilogue<T>(p, 1, channels * taps, workers, [&](const DDim& at) {
    const int64_t group = at[1] / filters_per_group;
    const T* image = x + (at[0] * p.group + group) * channels * pixels;
    const T* filter = w + (group * channels * filters_per_group + at[1] % filters_per_group) * taps;
    double sum = 0;
    ForEachTransposedTap(window, at, [&](int64_t pixel, int64_t tap) {
      sum += StridedDot(image + pixel, pixels, filter + tap, filters_per_group * taps, channels);
    });
    return sum;
  });
}

template <class P>
class HostConv : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const P& p = Param<P>();
    VisitType<kFloatTypes>(p.X->precision(), [&]<class T>() { Convolve<T>(p, workers()); });
  }
};

class HostExpandDepthwise : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(Param<operators::ExpandDepthwiseParam>().expanded.bytes());
  }
  void Run() override {
    auto& p = Param<operators::ExpandDepthwiseParam>();
    p.expanded.ShareExternalMemory(scratch<float>(), p.expanded.bytes());
    Convolve<float>(p.expand, workers());
    Convolve<float>(p.depthwise, workers());
  }
};

REGISTER_LITE_KERNEL(expand_depthwise, kHost, kFloat, kNCHW, HostExpandDepthwise, def).Finalize();
REGISTER_LITE_KERNEL(conv, kHost, kAny, kNCHW, HostConv<operators::ConvParam>, def)
    .Precisions(kFloatTypes)
    .Finalize();
REGISTER_LITE_KERNEL(conv_transpose, kHost, kAny, kNCHW, HostConv<operators::ConvTransposeParam>,
                     def)
    .Precisions(kFloatTypes)
    .Finalize();

}  // namespace
}  // namespace lite::kernels::host
