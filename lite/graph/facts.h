#pragma once

#include <cstdint>
#include <optional>

#include "lite/core/dims.h"
#include "lite/core/place.h"

namespace lite {

// What holds for a value in every run that succeeds.
//
// A size that is not fixed is a symbol: a number below -1. Equal symbols stand for equal sizes;
// different symbols may or may not.
struct Facts {
  static bool IsSymbol(int64_t size) { return size < -1; }
  // Odd symbols stand for sizes that cannot be zero.
  static bool IsPositive(int64_t size) { return size > 0 || (IsSymbol(size) && size % 2 != 0); }
  static int64_t NewSymbol(int64_t& count, bool positive = false) {
    return -2 * ++count - (positive ? 1 : 0);
  }

  // -1 if it is not known.
  int rank() const { return dims ? dims->rank() : -1; }
  // The size or symbol of an axis, which may count from the end; -1 if there is no such axis, or
  // the rank is not known.
  int64_t size(int64_t axis) const {
    return dims && axis >= -rank() && axis < rank() ? (*dims)[axis < 0 ? axis + rank() : axis] : -1;
  }
  // Empty if the rank is not known.
  DDim shape() const { return dims.value_or(DDim()); }
  // As a Value holds them: with -1 for each symbol.
  std::optional<DDim> DeclaredDims() const {
    if (!dims) return std::nullopt;
    DDim declared = *dims;
    for (int64_t& size : declared) size = IsSymbol(size) ? -1 : size;
    return declared;
  }
  bool IsStatic() const {
    for (int axis = 0; axis < rank(); ++axis) {
      if (size(axis) < 0) return false;
    }
    return dims.has_value();
  }

  PrecisionType precision = PRECISION(kAny);
  std::optional<DDim> dims;
  // The elements of a short integer vector or scalar, such as a shape: sizes, symbols or -1.
  std::optional<DDim> elements;
};

}  // namespace lite
