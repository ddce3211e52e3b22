#include "lite/check/device_copy.h"

#include <algorithm>

#include "lite/core/device.h"

namespace lite::check {
namespace {

constexpr size_t kMarginBytes = 1024;
constexpr std::byte kMarginByte{0xff};  // A NaN in every float type, so that a read shows too.

}  // namespace

void DeviceCopy::MoveToDevice(Tensor& tensor, TargetType target) {
  if (IsDevice(tensor.target()) || !tensor.has_data()) return;
  const auto size = static_cast<size_t>(tensor.bytes());
  // A constant keeps its memory, as in the runtime.
  if (memory_ == nullptr || !tensor.is_constant())
    memory_ = AllocateOn(target, size + kMarginBytes);
  home_ = tensor.mutable_raw_data();
  bytes_.assign(size + kMarginBytes, kMarginByte);
  std::copy_n(static_cast<const std::byte*>(home_), size, bytes_.begin());
  CopyBetween(target, memory_.get(), TARGET(kHost), bytes_.data(), std::ssize(bytes_));
  tensor.set_target(target);
  tensor.ShareExternalMemory(memory_.get(), size);
}

bool DeviceCopy::MoveBack(Tensor& tensor) {
  if (!IsDevice(tensor.target())) return true;
  const size_t size = bytes_.size() - kMarginBytes;
  CopyBetween(TARGET(kHost), bytes_.data(), tensor.target(), memory_.get(), std::ssize(bytes_));
  std::copy_n(bytes_.begin(), size, static_cast<std::byte*>(home_));
  tensor.set_target(TARGET(kHost));
  tensor.ShareExternalMemory(home_, size);
  return std::all_of(bytes_.begin() + size, bytes_.end(),
                     [](std::byte b) { return b == kMarginByte; });
}

}  // namespace lite::check
