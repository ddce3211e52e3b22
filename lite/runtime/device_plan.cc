#include "lite/runtime/device_plan.h"

#include <algorithm>
#include <cstdlib>

namespace lite {

void DevicePlan::Add(Tensor& tensor, size_t first, size_t last) {
  const auto misfit = [&](const Buffer& buffer) {
    return std::abs(buffer.memory.bytes() - tensor.bytes());
  };
  Buffer* best = nullptr;
  for (Buffer& buffer : buffers_) {
    if (buffer.last >= first || buffer.memory.target() != tensor.target()) continue;
    if (best == nullptr || misfit(buffer) < misfit(*best)) best = &buffer;
  }
  if (best == nullptr) {
    best = &buffers_.emplace_back();
    best->memory.set_target(tensor.target());
    best->memory.set_precision(PRECISION(kUInt8));
  }
  best->memory.Resize({std::max(best->memory.bytes(), tensor.bytes())});
  best->last = last;
  best->tenants.push_back(&tensor);
}

void DevicePlan::Bind() {
  for (Buffer& buffer : buffers_) {
    int64_t bytes = 0;
    for (const Tensor* tenant : buffer.tenants) bytes = std::max(bytes, tenant->bytes());
    buffer.memory.Resize({bytes});
    const void* memory = buffer.memory.mutable_raw_data();
    for (Tensor* tenant : buffer.tenants) tenant->ShareExternalMemory(memory, bytes);
  }
}

}  // namespace lite
