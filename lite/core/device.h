#pragma once

// Targets from outside, such as an accelerator, whose kernels work in memory of their own.

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "lite/core/place.h"
#include "lite/core/tailoring.h"

namespace lite {

// The memory and the queue of work of one target. Its kernels may return before their work is done,
// so long as that is done in order. The runtime calls Wait before each copy and each Free.
//
// There is one object for the whole process, and several threads may call it at once. It is made on
// first use and never destroyed. Report a failure, in the constructor too, by throwing.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  // Returns a pointer or a handle for `bytes` > 0, which is what the raw_data() of a tensor in that
  // memory gives. The runtime never adds to it, or looks behind it.
  virtual void* Allocate(int64_t bytes) = 0;
  virtual void Free(void* memory) noexcept = 0;
  // Both copy the first `bytes` > 0 of a block, and return when they are done.
  virtual void CopyToDevice(void* to, const void* from, int64_t bytes) = 0;
  virtual void CopyToHost(void* to, const void* from, int64_t bytes) = 0;
  // Returns when all the work that kernels have started has ended.
  virtual void Wait() = 0;
};

// A target in the registry.
struct TargetInfo {
  TargetType target;
  std::string_view name;
  std::string_view file;
  std::unique_ptr<Device> (*open)();
};

bool RegisterTarget(const TargetInfo& target);
// By name.
std::vector<TargetInfo> OutsideTargets();

// The device of a target from outside, opened if need be. If it cannot be, the error says why.
Device& DeviceOf(TargetType target);
template <class MyDevice>
MyDevice& DeviceOf(TargetType target) {
  return dynamic_cast<MyDevice&>(DeviceOf(target));
}
bool IsOpen(TargetType target);

// Memory on a device, which goes with its last owner.
std::shared_ptr<void> AllocateOn(TargetType target, int64_t bytes);
// Copies between any two targets, after the work that has been started on them.
void CopyBetween(TargetType to_target, void* to, TargetType from_target, const void* from,
                 int64_t bytes);

}  // namespace lite

// Outside any namespace, ahead of the target's kernels. TARGET(kGPU) and REGISTER_LITE_KERNEL then
// take it, and users know it by the name: LITE_DECLARE_TARGET(kGPU, "gpu");
#define LITE_DECLARE_TARGET(enumerator, name)                  \
  namespace lite::targets {                                    \
  inline constexpr TargetType enumerator = TargetNamed(name);  \
  inline constexpr std::string_view enumerator##Name = (name); \
  }

// In one source file: REGISTER_LITE_TARGET(kGPU, MyDevice);
#define REGISTER_LITE_TARGET(enumerator, DeviceClass)                            \
  [[maybe_unused]] static const bool lite_target_##enumerator =                  \
      std::bool_constant<OARLOCK_KEEPS_OP("io_copy")>::value &&                  \
      ::lite::RegisterTarget(                                                    \
          {TARGET(enumerator), ::lite::targets::enumerator##Name, __FILE_NAME__, \
           []() -> std::unique_ptr<::lite::Device> { return std::make_unique<DeviceClass>(); }})
