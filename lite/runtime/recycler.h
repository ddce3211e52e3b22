#pragma once

#include <memory>

#include "lite/core/tensor.h"

namespace lite {

// Finds memory for an output that callers may keep, and reuses the block that they last let go of.
// Left to malloc, a large block may go back to the system, and fault in anew on every run.
class Recycler {
 public:
  // Gives the tensor memory that nothing else holds. Copies of the tensor may outlive the
  // recycler, and may be destroyed on any thread.
  void Renew(Tensor& tensor);

 private:
  struct Shelf;
  struct Loan;

  std::shared_ptr<Shelf> shelf_;
};

}  // namespace lite
