#pragma once

#include <vector>

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {

// The product of two 8-bit operands, each with its scale and zero point, as reals.
inline ValueId ScaledProduct(NodeImporter& node, const std::vector<ValueId>& a,
                             const std::vector<ValueId>& b, ValueId bias) {
  const ValueId sums =
      node.Add("matmul", {node.Add("dequantize", {a[0], kNoValue, a[2]}, {{"axis", -2}}),
                          node.Add("dequantize", {b[0], kNoValue, b[2]}, {{"axis", -1}})});
  const ValueId scale = node.Add("cast", {node.Add("mul", {a[1], b[1]})}, {{"to", "float32"}});
  const ValueId y = node.Add("cast", {node.Add("mul", {sums, scale}), b[1]});
  return bias != kNoValue ? node.Add("add", {y, bias}) : y;
}

}  // namespace lite::onnx
