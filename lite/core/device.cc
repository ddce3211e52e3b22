#include "lite/core/device.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <string>

#include "lite/core/buffer.h"
#include "lite/core/error.h"
#include "lite/core/logging.h"
#include "lite/core/registry.h"

namespace lite {
namespace {

struct TargetRegistry {
  struct Entry {
    TargetInfo info;
    std::unique_ptr<Device> device;
  };

  // Never destroyed: a tensor may outlive main.
  static TargetRegistry& Instance() {
    static auto* const registry = new TargetRegistry;
    return *registry;
  }

  std::recursive_mutex mutex;  // A device that is being opened may ask for another.
  std::map<TargetType, Entry> entries;
};

bool IsPlainName(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

}  // namespace

Device::~Device() = default;

bool RegisterTarget(const TargetInfo& target) {
  std::string fault;
  if (!IsPlainName(target.name) || std::ranges::count(kCpuTargetNames, target.name) != 0) {
    fault = "give it a name of its own, of small letters, digits and underscores";
  } else {
    TargetRegistry& registry = TargetRegistry::Instance();
    const std::scoped_lock lock(registry.mutex);
    const auto [entry, added] = registry.entries.try_emplace(target.target, target, nullptr);
    if (!added)
      fault = StrCat("it is already registered in ", entry->second.info.file, "; rename one");
  }
  if (!fault.empty())
    registry::AddFault(StrCat("target ", target.name, " in ", target.file, ": ", fault));
  return true;
}

std::vector<TargetInfo> OutsideTargets() {
  TargetRegistry& registry = TargetRegistry::Instance();
  const std::scoped_lock lock(registry.mutex);
  std::vector<TargetInfo> targets;
  for (const auto& [target, entry] : registry.entries) {
    targets.insert(std::ranges::upper_bound(targets, entry.info.name, {}, &TargetInfo::name),
                   entry.info);
  }
  return targets;
}

Device& DeviceOf(TargetType target) {
  TargetRegistry& registry = TargetRegistry::Instance();
  const std::scoped_lock lock(registry.mutex);
  const auto found = registry.entries.find(target);
  LITE_ENSURE(found != registry.entries.end(), "target ", target, " has no device");
  TargetRegistry::Entry& entry = found->second;
  try {
    if (entry.device == nullptr) entry.device = entry.info.open();
  } catch (const std::exception& error) {
    LITE_THROW(kUnsupported, "target ", entry.info.name, " cannot be opened: ", error.what());
  }
  return *entry.device;
}

bool IsOpen(TargetType target) {
  TargetRegistry& registry = TargetRegistry::Instance();
  const std::scoped_lock lock(registry.mutex);
  const auto found = registry.entries.find(target);
  return found != registry.entries.end() && found->second.device != nullptr;
}

std::shared_ptr<void> AllocateOn(TargetType target, int64_t bytes) {
  Device* device = &DeviceOf(target);
  void* memory = device->Allocate(bytes);
  if (memory == nullptr)
    LITE_THROW(kLimit, "out of memory: cannot allocate ", bytes, " bytes on ", target);
  return {memory, [device](void* block) {
            try {
              device->Wait();
            } catch (const std::exception& error) {
              LogWarning(StrCat("work on a device failed: ", error.what()));
            }
            device->Free(block);
          }};
}

void CopyBetween(TargetType to_target, void* to, TargetType from_target, const void* from,
                 int64_t bytes) {
  if (bytes == 0) return;
  std::shared_ptr<void> stopover;
  if (IsDevice(from_target)) {
    Device& source = DeviceOf(from_target);
    if (IsDevice(to_target)) stopover = AllocateAligned(bytes);
    source.Wait();
    source.CopyToHost(stopover != nullptr ? stopover.get() : to, from, bytes);
    if (stopover == nullptr) return;
    from = stopover.get();
  }
  if (IsDevice(to_target)) {
    Device& destination = DeviceOf(to_target);
    destination.Wait();
    destination.CopyToDevice(to, from, bytes);
  } else {
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
  }
}

}  // namespace lite
