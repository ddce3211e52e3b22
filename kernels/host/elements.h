#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/host/strided.h"
#include "lite/core/kernel.h"
#include "lite/core/tensor.h"
#include "lite/core/workers.h"

// For kernels that move elements without looking at them.
namespace lite::kernels::host {

using backends::host::StridedLoop;
using AnyTypeKernel = KernelLite<TARGET(kHost), PRECISION(kAny)>;

// A pointer to elements whose size is known only at run time.
template <class Byte>
struct ElementPointer {
  ElementPointer operator+(int64_t elements) const { return {data + elements * size, size}; }

  Byte* data;
  int64_t size;
};
using Source = ElementPointer<const std::byte>;
using Destination = ElementPointer<std::byte>;

Source ElementsOf(const Tensor& tensor);
Destination MutableElementsOf(Tensor& tensor);

inline void CopyElements(Destination to, Source from, int64_t count) {
  backends::host::CopyRow(to.data, 1, from.data, 1, count, to.size);
}
inline void FillElements(Destination to, Source value, int64_t count) {
  backends::host::CopyRow(to.data, 1, value.data, 0, count, to.size);
}
// The loop's operands are `to` and `from`, in that order.
void CopyElements(Destination to, Source from, const StridedLoop& loop, Workers& workers);

// Zero, in any element type.
Source ZeroElement();

DDim WithAxis(const DDim& dims, int axis, int64_t size);
DDim WithoutAxis(const DDim& dims, int axis);

// Converts as the operator `cast` does.
void CastElements(void* to, PrecisionType to_type, const void* from, PrecisionType from_type,
                  int64_t count);

}  // namespace lite::kernels::host
