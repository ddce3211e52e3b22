#include "lite/formats/onnx/tensor_proto.h"

#include <span>

#include "tools/oarlock/inputs.h"

namespace lite::cli {
namespace {

[[maybe_unused]] const bool proto_reader_registered = RegisterProtoReader(
    [](std::string_view file) { return onnx::ReadTensorProto(std::as_bytes(std::span(file))); });

}  // namespace
}  // namespace lite::cli
