#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lite/api/signature.h"
#include "lite/core/function_ref.h"
#include "lite/core/tensor.h"

namespace lite {

// Lets a model that takes a padded batch and its mask be given sequences: tensors with a LoD, and
// without the batch's axis. While it lives, the inputs hold the padded batch and the mask.
class RaggedBatch {
 public:
  using Inputs = FunctionRef<Tensor&(size_t index)>;

  // Whether some input holds sequences.
  static bool IsGiven(const Signature& signature, Inputs input);

  RaggedBatch(const Signature& signature, size_t mask, Inputs input, int64_t max_bytes);
  RaggedBatch(const RaggedBatch&) = delete;
  RaggedBatch& operator=(const RaggedBatch&) = delete;
  ~RaggedBatch();

  // The real tokens of an output [batch, length, ...], with the inputs' LoD. A tensor that turns
  // out to have another shape comes back as it is.
  Tensor Unpad(const Tensor& padded) const;

 private:
  std::vector<Tensor*> inputs_;
  std::vector<Tensor> given_;
  LoD lod_;
  DDim batch_;  // The rows and the length.
};

}  // namespace lite
