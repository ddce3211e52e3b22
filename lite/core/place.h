#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "lite/core/element_type.h"

namespace lite {

// The built-in targets share the CPU's memory. Every other is a device: see device.h.
enum class TargetType : uint32_t { kHost, kX86, kARM };  // NOLINT(performance-enum-size)
inline constexpr std::array<std::string_view, 3> kCpuTargetNames = {"host", "x86", "arm"};

constexpr bool IsDevice(TargetType target) { return target > TargetType::kARM; }
// Whose memory a target's kernels work in: its own, or the host's.
constexpr TargetType MemoryOf(TargetType target) {
  return IsDevice(target) ? target : TargetType::kHost;
}

// Where TARGET looks. LITE_DECLARE_TARGET adds to it.
namespace targets {

using enum TargetType;

// A hash, so that a device's target is a constant, and the same in every plugin that declares it.
constexpr TargetType TargetNamed(std::string_view name) {
  uint32_t hash = 0x811c9dc5;
  for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x01000193;
  return static_cast<TargetType>(hash | 0x80000000);
}

}  // namespace targets

// The order of a tensor's elements in memory. Its dims() stay N, C, spatial... under both.
enum class DataLayoutType : uint8_t {
  kNCHW,  // Row-major in the order of dims(), at any rank.
  kNHWC,  // Row-major with axis 1 moved last. Only tensors of rank 3 and above have it.
  kAny,   // In a kernel's place: it follows the layout() of each tensor.
};

#define TARGET(name) ::lite::targets::name
#define DATALAYOUT(name) ::lite::DataLayoutType::name

// Where a kernel works. As a valid place of a config, kAny leaves the choice to the runtime.
struct Place {
  TargetType target = TARGET(kHost);
  PrecisionType precision = PRECISION(kAny);
  DataLayoutType layout = DATALAYOUT(kAny);

  friend constexpr bool operator==(const Place&, const Place&) = default;
};

// What a kernel expects in one slot.
struct LiteType {
  static constexpr Place GetTensorTy(TargetType target, PrecisionType precision = PRECISION(kFloat),
                                     DataLayoutType layout = DATALAYOUT(kNCHW)) {
    return {target, precision, layout};
  }
};

std::string_view ToString(TargetType target);      // host, x86, arm
std::string_view ToString(DataLayoutType layout);  // NCHW, NHWC, any
std::string ToString(const Place& place);          // x86/float32/NHWC

// The inverse of ToString. An unknown name is an error that lists the known ones.
TargetType ParseTarget(std::string_view name);

}  // namespace lite
