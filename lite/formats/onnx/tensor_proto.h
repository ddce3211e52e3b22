#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "lite/core/tensor.h"
#include "lite/formats/format.h"
#include "lite/platform/export.h"
#include "lite/platform/file.h"

LITE_KIT_EXPORT_BEGIN

namespace lite::onnx {

// Decodes a serialised TensorProto, such as a .pb file of ONNX's test layout, into memory of its
// own. `name`, if given, receives the tensor's name.
Tensor ReadTensorProto(std::span<const std::byte> message, std::string* name = nullptr);

// Decodes the tensors of one model. Large ones stay where they are in their file's bytes, and the
// pages of those that must be copied are discarded, so that no weight is in memory twice.
class TensorReader {
 public:
  explicit TensorReader(const ModelSource& source) : source_(source) {}

  Tensor Read(std::span<const std::byte> message);

 private:
  struct ExternalFile {
    std::string path;
    SharedBytes content;
    uint64_t discarded_until = 0;  // No byte from here on has been discarded.
    bool may_discard = true;
  };

  Tensor Decode(std::span<const std::byte> message);
  void ReadExternal(std::string_view location, uint64_t offset, uint64_t length, Tensor& tensor);
  ExternalFile& OpenExternal(std::string_view location);
  bool ShareOrCopy(const SharedBytes& file, std::span<const std::byte> data, Tensor& tensor,
                   bool discard_copied);
  std::byte* Allocate(Tensor& tensor);

  const ModelSource& source_;
  std::map<std::string_view, ExternalFile> external_files_;  // By location.
  // Decoding spoils a large message, and one in a function is read for each call.
  std::map<const std::byte*, Tensor> decoded_;
  int64_t allocated_ = 0;
};

std::string_view NameOfTensor(std::span<const std::byte> message);

}  // namespace lite::onnx

LITE_EXPORT_END
