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

DDim WithAxis(const DDim& dims, int axis, int64_t size) {
  DDim longer = dims.Slice(0, axis);
  longer.push_back(size);
  longer.Append(dims.Slice(axis));
  return longer;
}

DDim WithoutAxis(const DDim& dims, int axis) {
  DDim shorter = dims.Slice(0, axis);
  shorter.Append(dims.Slice(axis + 1));
  return shorter;
}

}  // namespace lite::kernels::host
