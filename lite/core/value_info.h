#pragma once

#include <cstdint>
#include <optional>

#include "lite/core/symbolic_shape.h"
#include "lite/core/tensor.h"

namespace lite {

// What holds for a value in every run that succeeds.
struct ValueInfo {
  static ValueInfo Of(const Tensor& constant);
  // From sizes as a model declares them, where -1 is one that is not fixed.
  static ValueInfo Declared(PrecisionType precision, const std::optional<DDim>& dims);
  std::optional<DDim> DeclaredDims() const;

  // -1 if it is not known.
  int rank() const { return dims ? dims->rank() : -1; }
  // The size of an axis, which may count from the end. A new symbol if there is no such axis, or
  // the rank is not known.
  SymbolicSize size(int64_t axis) const;
  // Empty if the rank is not known.
  SymbolicShape shape() const { return dims.value_or(SymbolicShape()); }
  bool IsStatic() const { return dims && dims->IsStatic(); }

  PrecisionType precision = PRECISION(kAny);
  std::optional<SymbolicShape> dims = {};
  // The elements of a short integer vector or scalar, such as a shape. A symbol is not negative.
  std::optional<SymbolicShape> elements = {};
};

}  // namespace lite
