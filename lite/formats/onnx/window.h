#pragma once

#include <initializer_list>
#include <string_view>

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {

// The attributes of a node's sliding window, and those of `more` under their own names.
Attributes WindowOf(NodeImporter& node, std::initializer_list<std::string_view> more);

}  // namespace lite::onnx
