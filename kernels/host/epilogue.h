#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "lite/core/function_ref.h"
#include "lite/core/workers.h"
#include "operators/epilogue.h"

namespace lite::kernels::host {

// `value` as a T. An integer saturates and rounds towards zero.
template <class T>
T Narrow(double value) {
  if constexpr (std::is_integral_v<T>) {
    if (std::isnan(value)) return 0;
    if (value >= static_cast<double>(std::numeric_limits<T>::max())) {
      return std::numeric_limits<T>::max();
    }
    return static_cast<T>(std::max(value, static_cast<double>(std::numeric_limits<T>::min())));
  } else {
    return static_cast<T>(value);
  }
}

// Calls visit(position, index) for each element of a row-major tensor of these dims, on all the
// workers. `cost` is that of one element.
void ForEachIndex(const DDim& dims, int64_t cost, Workers& workers,
                  FunctionRef<void(int64_t position, const DDim& index)> visit);

// Sums of floats are kept in double. Integers wrap round.
template <class T>
using SumOf = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

// Out = act(product(index) + Bias + Residual), where `index` is a position in the product and
// `channel_axis` is the axis of the product that Bias runs along, or -1 if it has one value.
template <class T>
void FillWithEpilogue(const operators::Epilogue& p, int channel_axis, int64_t cost,
                      Workers& workers, FunctionRef<SumOf<T>(const DDim& index)> product) {
  const DDim& dims = p.Out->dims();
  T* out = p.Out->mutable_data<T>();
  const T* bias = p.Bias != nullptr ? p.Bias->data<T>() : nullptr;
  const T* residual = p.Residual != nullptr ? p.Residual->data<T>() : nullptr;
  const DDim residual_strides = residual != nullptr ? BroadcastStrides(*p.Residual, dims) : DDim();
  ForEachIndex(dims, cost, workers, [&](int64_t position, const DDim& index) {
    DDim source = index.Slice(dims.size() - p.product_dims.size());
    for (size_t axis = 0; axis < source.size(); ++axis) {
      if (p.product_dims[axis] == 1) source[axis] = 0;
    }
    SumOf<T> sum = product(source);
    if (bias != nullptr) sum += bias[channel_axis < 0 ? 0 : source[channel_axis]];
    if (residual != nullptr) sum += residual[Dot(index, residual_strides)];
    const auto value = static_cast<T>(sum);
    out[position] = p.act.IsIdentity() ? value : Narrow<T>(p.act(static_cast<double>(value)));
  });
}

}  // namespace lite::kernels::host
