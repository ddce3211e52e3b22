#pragma once

#include <memory>
#include <vector>

#include "lite/core/tensor.h"

namespace lite::check {

// Stands a tensor in guarded memory in for one on a device. There is no guard page there, so the
// device's copy is followed by a margin that must stay as it was.
class DeviceCopy {
 public:
  // Copies the tensor's bytes to the device, and points the tensor at them.
  void MoveToDevice(Tensor& tensor, TargetType target);
  // Undoes that, with the bytes as they are now. Returns false if the margin was written to.
  bool MoveBack(Tensor& tensor);

 private:
  std::shared_ptr<void> memory_;
  std::vector<std::byte> bytes_;  // With the margin.
  void* home_ = nullptr;
};

}  // namespace lite::check
