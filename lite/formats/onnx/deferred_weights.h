#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lite/core/tensor.h"
#include "lite/platform/input_file.h"

namespace lite::onnx {

// Leaves the large float32 initialisers of an ONNX file unread until they are first needed, which
// for most is when a kernel packs them.
class DeferredWeights {
 public:
  // The model's bytes, with holes where those weights are.
  SharedBytes Open(const std::string& path, const Limits& limits);

  // Whether `raw`, of those bytes, is a hole. `tensor` then stands for what belongs there.
  bool Take(std::span<const std::byte> raw, Tensor& tensor);

  // Reads what is still needed and unread. After this the file is free to change.
  void Finish();

 private:
  std::shared_ptr<const InputFile> file_;
  const std::byte* start_ = nullptr;
  std::vector<FileRange> holes_;
  std::vector<std::weak_ptr<const void>> owners_;
};

}  // namespace lite::onnx
