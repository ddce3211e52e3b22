#pragma once

#include <cstdint>

#include "lite/core/error.h"
#include "lite/core/place.h"

namespace lite {
namespace internal {

template <PrecisionSet kSet, class... Types, class Visitor>
bool VisitAmong(PrecisionType precision, Visitor& visitor) {
  const auto visit = [&]<class T>() {
    if constexpr ((kSet & SetOf(kPrecisionOf<T>)) != 0) {
      if (precision == kPrecisionOf<T>) {
        visitor.template operator()<T>();
        return true;
      }
    }
    return false;
  };
  return (visit.template operator()<Types>() || ...);
}

}  // namespace internal

// Calls `[&]<class T>() { ... }` with the C++ type of `precision`. The body is compiled once for
// each type of kSet, so keep both small.
template <PrecisionSet kSet, class Visitor>
void VisitType(PrecisionType precision, Visitor visitor) {
  const bool found =
      internal::VisitAmong<kSet, float, double, Float16, BFloat16, int8_t, int16_t, int32_t,
                           int64_t, uint8_t, uint16_t, uint32_t, uint64_t, bool>(precision,
                                                                                 visitor);
  LITE_SUPPORTS(found, "element type ", precision, " is not supported here");
}

}  // namespace lite
