#pragma once

// What the vector kernels for several element types share. All of them work on row-major tensors.

#include <cstddef>
#include <cstdint>

#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {

using AnyTypeSimdKernel = SimdKernel<DATALAYOUT(kNCHW), PRECISION(kAny)>;

inline int64_t ElementBytes(const Tensor& t) { return static_cast<int64_t>(SizeOf(t.precision())); }

// The address of element `index`.
inline const std::byte* ElementAt(const Tensor& t, int64_t index = 0) {
  return static_cast<const std::byte*>(t.raw_data()) + index * ElementBytes(t);
}
inline std::byte* MutableElementAt(Tensor& t, int64_t index = 0) {
  return static_cast<std::byte*>(t.mutable_raw_data()) + index * ElementBytes(t);
}

}  // namespace lite::simd::inline LITE_ISA
