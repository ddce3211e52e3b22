#include "lite/core/place.h"

#include <array>

#include "lite/core/error.h"
#include "lite/core/names.h"

namespace lite {
namespace {

constexpr std::array<std::string_view, 3> kTargets = {"host", "x86", "arm"};
constexpr std::array<std::string_view, 3> kLayouts = {"NCHW", "NHWC", "any"};

}  // namespace

std::string_view ToString(TargetType target) { return kTargets[static_cast<size_t>(target)]; }

std::string_view ToString(DataLayoutType layout) { return kLayouts[static_cast<size_t>(layout)]; }

std::string ToString(const Place& place) {
  return StrCat(place.target, "/", place.precision, "/", place.layout);
}

TargetType ParseTarget(std::string_view name) {
  return static_cast<TargetType>(IndexOfName(kTargets, name, "target"));
}

}  // namespace lite
