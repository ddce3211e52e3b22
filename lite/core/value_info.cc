#include "lite/core/value_info.h"

namespace lite {

ValueInfo ValueInfo::Of(const Tensor& constant) {
  ValueInfo info{constant.precision(), constant.dims()};
  if ((info.precision == PRECISION(kInt64) || info.precision == PRECISION(kInt32)) &&
      constant.rank() <= 1 && constant.numel() <= int64_t{kMaxRank}) {
    info.elements = constant.ToDims();
  }
  return info;
}

ValueInfo ValueInfo::Declared(PrecisionType precision, const std::optional<DDim>& dims) {
  if (!dims) return {precision};
  SymbolicShape shape;
  for (const int64_t size : *dims) shape.push_back(size < 0 ? SymbolicSize::Unknown() : size);
  return {precision, shape};
}

std::optional<DDim> ValueInfo::DeclaredDims() const {
  if (!dims) return std::nullopt;
  DDim declared;
  for (const SymbolicSize size : *dims) declared.push_back(size.number_or(-1));
  return declared;
}

SymbolicSize ValueInfo::size(int64_t axis) const {
  if (!dims || axis < -rank() || axis >= rank()) return SymbolicSize::Unknown();
  return (*dims)[axis < 0 ? axis + rank() : axis];
}

}  // namespace lite
