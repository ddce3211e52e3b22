#include "lite/runtime/runtime_value.h"

#include <cstring>

namespace lite {

bool RuntimeValue::HasObservedShape() const {
  const Tensor& t = *tensor_;
  return seen_.dims() == t.dims() && seen_.precision() == t.precision() &&
         seen_.layout() == t.layout() && seen_.lod() == t.lod();
}

void RuntimeValue::ObserveShape(Revision now) {
  if (shape_changed != 0 && HasObservedShape()) return;
  const Tensor& t = *tensor_;
  shape_changed = now;
  seen_.Resize(t.dims());
  seen_.set_precision(t.precision());
  seen_.set_layout(t.layout());
  seen_.set_lod(t.lod());
}

void RuntimeValue::ObserveData(Revision now) {
  const void* data = tensor_->raw_data();
  if (data_changed >= shape_changed && std::memcmp(seen_.raw_data(), data, seen_.bytes()) == 0) {
    return;
  }
  std::memcpy(seen_.mutable_raw_data(), data, seen_.bytes());
  data_changed = now;
}

}  // namespace lite
