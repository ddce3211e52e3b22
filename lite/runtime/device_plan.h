#pragma once

#include <cstddef>
#include <vector>

#include "lite/core/tensor.h"

namespace lite {

// Gives the tensors of one segment their memory on devices. That memory may be known only by a
// handle, so there is no arena: tensors whose lifetimes do not meet take turns in whole buffers.
class DevicePlan {
 public:
  // The tensor is needed from step `first` to step `last`. Add them in the order of `first`.
  void Add(Tensor& tensor, size_t first, size_t last);
  // Grows the buffers that the present shapes have outgrown, and points the tensors at them.
  void Bind();

 private:
  struct Buffer {
    Tensor memory;
    size_t last = 0;  // The last step of its latest tenant.
    std::vector<Tensor*> tenants;
  };

  std::vector<Buffer> buffers_;
};

}  // namespace lite
