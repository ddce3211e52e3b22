#include "lite/core/place.h"

#include <array>

#include "lite/core/device.h"
#include "lite/core/error.h"
#include "lite/core/names.h"

namespace lite {
namespace {

constexpr std::array<std::string_view, 3> kLayouts = {"NCHW", "NHWC", "any"};

}  // namespace

std::string_view ToString(TargetType target) {
  if (!IsDevice(target)) return kCpuTargetNames[static_cast<size_t>(target)];
  if constexpr (OARLOCK_KEEPS_DEVICES) {
    for (const TargetInfo& outside : OutsideTargets()) {
      if (outside.target == target) return outside.name;
    }
  }
  return "(unregistered)";
}

std::string_view ToString(DataLayoutType layout) { return kLayouts[static_cast<size_t>(layout)]; }

std::string ToString(const Place& place) {
  return StrCat(place.target, "/", place.precision, "/", place.layout);
}

TargetType ParseTarget(std::string_view name) {
  std::span<const std::string_view> names = kCpuTargetNames;
  std::vector<std::string_view> with_devices;
  if constexpr (OARLOCK_KEEPS_DEVICES) {
    with_devices.assign(names.begin(), names.end());
    for (const TargetInfo& outside : OutsideTargets()) {
      if (outside.name == name) return outside.target;
      with_devices.push_back(outside.name);
    }
    names = with_devices;
  }
  return static_cast<TargetType>(IndexOfName(names, name, "target"));
}

}  // namespace lite
