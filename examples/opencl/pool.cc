#include "operators/pool.h"

#include <vector>

#include "device.h"

namespace opencl {
namespace {

using lite::operators::PoolParam;

class Pool : public FloatKernel {
 public:
  // The operator knows where each window lies. A table of that goes to the device for each shape.
  void ReInitWhenNeeded() override {
    const auto& p = Param<PoolParam>();
    std::vector<int64_t> table;
    for (const size_t axis : {0, 1}) {
      for (int64_t position = 0; position < p.window.output[axis]; ++position) {
        const lite::WindowSpan span = p.SpanOf(axis, position);
        table.insert(table.end(), {span.first, span.count, span.divisor});
      }
    }
    spans_ = lite::Tensor::From<int64_t>({std::ssize(table)}, table).CopyTo(TARGET(kOpenCL));
  }

  void Run() override {
    const auto& p = Param<PoolParam>();
    pool_.Start(p.Out, p.X, &spans_, p.window.input, p.window.output, p.window.dilation,
                static_cast<int64_t>(p.kind == PoolParam::Kind::kMax));
  }

 private:
  Function pool_{"pool"};
  lite::Tensor spans_;
};

REGISTER_LITE_KERNEL(pool, kOpenCL, kFloat, kNCHW, Pool, def)
    .When("two spatial axes", [](const PoolParam& p) { return p.X->rank() == 4; })
    .When("a maximum or an average",
          [](const PoolParam& p) { return p.kind != PoolParam::Kind::kLp; })
    .When("no Indices", [](const PoolParam& p) { return p.Indices == nullptr; })
    .Finalize();

}  // namespace
}  // namespace opencl
