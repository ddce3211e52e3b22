#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "lite/core/mapped_file.h"
#include "lite/core/tensor.h"
#include "lite/formats/format.h"

namespace lite::onnx {

// Decodes a serialised TensorProto, such as a .pb file of ONNX's test layout, into memory of its
// own. `name`, if given, receives the tensor's name.
Tensor ReadTensorProto(std::span<const std::byte> message, std::string* name = nullptr);

// Decodes the tensors of one model. Large ones stay in their mapped file where they are aligned.
class TensorReader {
 public:
  explicit TensorReader(const ModelSource& source) : source_(source) {}

  Tensor Read(std::span<const std::byte> message);

 private:
  const SharedBytes& ExternalFile(std::string_view location);
  void ShareOrCopy(const SharedBytes& file, std::span<const std::byte> data, Tensor& tensor);
  std::byte* Allocate(Tensor& tensor);

  const ModelSource& source_;
  std::map<std::string_view, SharedBytes> external_files_;
  int64_t allocated_ = 0;
};

std::string_view NameOfTensor(std::span<const std::byte> message);

}  // namespace lite::onnx
