#include "operators/select.h"

#include <algorithm>
#include <cstring>

#include "kernels/host/arithmetic.h"
#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

class HostClip : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::ClipParam>();
    VisitType<kNumberTypes>(p.X->precision(), [&]<class T>() {
      const T* low = p.Min != nullptr ? p.Min->data<T>() : nullptr;
      const T* high = p.Max != nullptr ? p.Max->data<T>() : nullptr;
      std::ranges::transform(p.X->values<T>(), p.Out->mutable_data<T>(), [&](T x) {
        if (low != nullptr) x = kGreatest(x, *low);
        return high != nullptr ? kLeast(x, *high) : x;
      });
    });
  }
};

class HostWhere : public AnyTypeKernel {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<operators::WhereParam>();
    const DDim& dims = p.Out->dims();
    loop_ = StridedLoop(dims, {p.Out->strides(), BroadcastStrides(*p.Condition, dims),
                               BroadcastStrides(*p.X, dims), BroadcastStrides(*p.Y, dims)});
  }

  void Run() override {
    const auto& p = Param<operators::WhereParam>();
    const Destination out = MutableElementsOf(*p.Out);
    const bool* condition = p.Condition->data<bool>();
    const Source x = ElementsOf(*p.X);
    const Source y = ElementsOf(*p.Y);
    const auto choose = out.size == 1   ? Choose<1>
                        : out.size == 2 ? Choose<2>
                        : out.size == 4 ? Choose<4>
                                        : Choose<8>;
    workers().ForRanges(loop_.count(), 1, [&](int64_t begin, int64_t end, int) {
      for (StridedLoop::Rows row(loop_, begin, end); row.Next();) {
        choose(loop_, (out + row.offset(0)).data, condition + row.offset(1),
               (x + row.offset(2)).data, (y + row.offset(3)).data, row.size());
      }
    });
  }

 private:
  template <int kBytes>
  static void Choose(const StridedLoop& loop, std::byte* out, const bool* condition,
                     const std::byte* x, const std::byte* y, int64_t count) {
    const int64_t condition_step = loop.step(1);
    const int64_t x_step = loop.step(2) * kBytes;
    const int64_t y_step = loop.step(3) * kBytes;
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(out + i * kBytes, condition[i * condition_step] ? x + i * x_step : y + i * y_step,
                  kBytes);
    }
  }

  StridedLoop loop_;
};

class HostTrilu : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::TriluParam>();
    const int64_t height = p.X->dims()[p.X->rank() - 2];
    const int64_t width = p.X->dims().back();
    const int64_t k = p.K != nullptr ? std::clamp(p.K->IntAt(0), -height, width) : 0;
    const Destination out = MutableElementsOf(*p.Out);
    FillElements(out, ZeroElement(), p.X->numel());
    for (int64_t row = 0; row < p.X->numel() / width; ++row) {
      const int64_t diagonal = row % height + k;
      const int64_t begin = p.upper ? std::clamp<int64_t>(diagonal, 0, width) : 0;
      const int64_t end = p.upper ? width : std::clamp<int64_t>(diagonal + 1, 0, width);
      CopyElements(out + (row * width + begin), ElementsOf(*p.X) + (row * width + begin),
                   end - begin);
    }
  }
};

REGISTER_LITE_KERNEL(clip, kHost, kAny, kNCHW, HostClip, def)
    .Precisions(kNumberTypes)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(where, kHost, kAny, kNCHW, HostWhere, def).Finalize();
REGISTER_LITE_KERNEL(trilu, kHost, kAny, kNCHW, HostTrilu, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host
