#include "kernels/host/elements.h"

namespace lite::kernels::host {

Source ElementsOf(const Tensor& tensor) {
  return {static_cast<const std::byte*>(tensor.raw_data()),
          static_cast<int64_t>(SizeOf(tensor.precision()))};
}

Destination MutableElementsOf(Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.mutable_raw_data()),
          static_cast<int64_t>(SizeOf(tensor.precision()))};
}

void CopyElements(Destination to, Source from, const StridedLoop& loop, Workers& workers) {
  workers.ForRanges(loop.count(), 1, [&](int64_t begin, int64_t end, int) {
    backends::host::CopyStrided(loop, begin, end, to.data, from.data, to.size);
  });
}

Source ZeroElement() {
  static constexpr uint64_t kZero = 0;
  return {reinterpret_cast<const std::byte*>(&kZero), 0};
}

}  // namespace lite::kernels::host
