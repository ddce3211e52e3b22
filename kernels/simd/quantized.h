#pragma once

#include "backends/simd/quantize.h"
#include "kernels/simd/kernel.h"
#include "operators/quantized.h"

namespace lite::simd::inline LITE_ISA {

// Kernels of this precision take int8 and uint8 alike.
template <DataLayoutType kLayout>
using Int8Kernel = SimdKernel<kLayout, PRECISION(kInt8)>;

inline Coding CodingOf(const Tensor& tensor, const operators::Quantization& coding) {
  return {coding.scale(), coding.zero(), tensor.precision() == PRECISION(kInt8)};
}

inline QuantizedIn InOf(const Tensor& tensor, const operators::Quantization& coding) {
  return {static_cast<const uint8_t*>(tensor.raw_data()), CodingOf(tensor, coding)};
}

inline QuantizedOut OutOf(Tensor& tensor, const operators::Quantization& coding,
                          const Activation& act = {}) {
  if (coding.Zero == nullptr) return {nullptr, tensor.mutable_data<float>(), {}, act};
  return {static_cast<uint8_t*>(tensor.mutable_raw_data()), nullptr, CodingOf(tensor, coding), act};
}

}  // namespace lite::simd::inline LITE_ISA
