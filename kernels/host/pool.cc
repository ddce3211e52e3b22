#include "operators/pool.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/host/epilogue.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

using operators::PoolParam;

constexpr PrecisionSet kPoolTypes = kFloatTypes | SetOf(PRECISION(kInt8), PRECISION(kUInt8));

// The input positions under the window of one output.
struct PoolBox {
  DDim first;
  DDim count;
  double divisor = 1;
};

PoolBox BoxOf(const PoolParam& p, const DDim& at) {
  const Window& window = p.window;
  PoolBox box;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const WindowSpan span = p.SpanOf(axis, at[2 + axis]);
    box.first.push_back(span.first);
    box.count.push_back(span.count);
    box.divisor *= static_cast<double>(span.divisor);
  }
  return box;
}

template <class T>
void PoolOne(const PoolParam& p, int64_t position, const DDim& at) {
  const Window& window = p.window;
  const PoolBox box = BoxOf(p, at);
  const int64_t plane = (at[0] * p.X->dims()[1] + at[1]) * window.input.production();
  const T* x = p.X->data<T>() + plane;
  const bool is_max = p.kind == PoolParam::Kind::kMax;

  double result = is_max ? -std::numeric_limits<double>::infinity() : 0;
  int64_t chosen = -1;
  DDim k = DDim::Filled(window.rank(), 0);
  for (int64_t left = box.count.production(); left > 0; --left, NextIndex(k, box.count)) {
    int64_t row_major = 0;
    int64_t column_major = 0;
    for (size_t axis = 0; axis < window.rank(); ++axis) {
      const int64_t i = box.first[axis] + k[axis] * window.dilation[axis];
      row_major = row_major * window.input[axis] + i;
      column_major += i * window.input.count(0, axis);
    }
    const auto value = static_cast<double>(x[row_major]);
    if (!is_max) {
      result += p.kind == PoolParam::Kind::kLp ? std::pow(std::fabs(value), p.p) : value;
    } else if (chosen < 0 || value > result || (std::isnan(value) && !std::isnan(result))) {
      result = value;
      chosen = plane + (p.column_major_indices ? column_major : row_major);
    }
  }
  if (p.kind == PoolParam::Kind::kAverage) result /= box.divisor;
  if (p.kind == PoolParam::Kind::kLp) result = std::pow(result, 1.0 / p.p);
  p.Out->mutable_data<T>()[position] = Narrow<T>(result);
  if (p.Indices != nullptr) p.Indices->mutable_data<int64_t>()[position] = chosen;
}

class HostPool : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<PoolParam>();
    VisitType<kPoolTypes>(p.X->precision(), [&]<class T>() {
      ForEachIndex(p.Out->dims(), 1, Workers::Inline(), [&](int64_t position, const DDim& at) {
        if (position % 64 == 0) context().CheckCancelled();
        PoolOne<T>(p, position, at);
      });
    });
  }
};

REGISTER_LITE_KERNEL(pool, kHost, kAny, kNCHW, HostPool, def).Precisions(kPoolTypes).Finalize();

}  // namespace
}  // namespace lite::kernels::host
