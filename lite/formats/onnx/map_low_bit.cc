// ONNX Runtime's operators on weights that are quantised by block.

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

// GPTQ may deal the rows of the weights out to the blocks in any order.
void RefuseShuffledBlocks(const NodeImporter& node, int64_t block_size) {
  if (!node.has_input(4)) return;
  const Tensor* block_of_row = node.constant(4);
  bool in_order = block_of_row != nullptr && block_size > 0;
  for (int64_t k = 0; in_order && k < block_of_row->numel(); ++k) {
    in_order = block_of_row->IntAt(k) == k / block_size;
  }
  LITE_SUPPORTS(in_order, "a g_idx that reorders the weights is not supported; quantise the model ",
                "without activation order (desc_act)");
}

// W, with a line of whole blocks for each column.
ValueId PackedLines(NodeImporter& node, int64_t columns, int64_t depth, int64_t block_size,
                    int64_t bits) {
  LITE_SUPPORTS(bits == 2 || bits == 4 || bits == 8, "bits is ", bits, ", but must be 2, 4 or 8");
  LITE_ENSURE(block_size > 0, "block_size is ", block_size, ", but must be positive");
  const DDim dims = {columns, (depth - 1) / block_size + 1,
                     (CheckedMul(block_size, bits) - 1) / 8 + 1};
  const int64_t line_bytes = CheckedMul(dims[1], dims[2]);
  if (const Tensor* w = node.constant(1)) {
    LITE_ENSURE(w->rank() == 3 ? w->dims() == dims : w->numel() == CheckedMul(columns, line_bytes),
                "W is ", w->dims(), ", but N, K, block_size and bits ask for ", dims);
    if (w->rank() >= 2 && w->dims()[0] == columns) return node.input(1);
  }
  return node.Add("reshape", {node.input(1), node.IntsConstant({columns, line_bytes})});
}

REGISTER_ONNX_OP_IN("com.microsoft", MatMulNBits) {
  constexpr int64_t kInt8Accuracy = 4;
  const int64_t depth = node.Get("K").AsInt();
  const int64_t columns = node.Get("N").AsInt();
  const int64_t block_size = node.Get("block_size").AsInt();
  LITE_ENSURE(depth > 0 && columns > 0, "K and N are ", depth, " and ", columns,
              ", but must be positive");
  LITE_SUPPORTS(node.Int("weight_prepacked", 0) == 0,
                "the weights are packed for a GPU; export the model for the CPU");
  RefuseShuffledBlocks(node, block_size);
  const int64_t bits = node.Int("bits", 4);
  const ValueId lines = PackedLines(node, columns, depth, block_size, bits);
  node.Emit("low_bit_matmul", {node.input(0), lines, node.input(2), node.input(3), node.input(5)},
            {{"bits", bits},
             {"block_size", block_size},
             {"depth", depth},
             {"round_x", node.Int("accuracy_level", 0) == kInt8Accuracy}});
}

// The table is int4 or uint4, or else bytes of packed digits.
REGISTER_ONNX_OP_IN("com.microsoft", GatherBlockQuantized) {
  const int64_t gather_axis = node.Int("gather_axis", 0);
  const int64_t block_axis = node.Int("quantize_axis", 1);
  const int64_t block_size = node.Int("block_size", 128);
  const int64_t bits = node.Int("bits", 4);
  LITE_ENSURE(node.has_input(0) && node.has_input(2), "the data or the scales are missing");
  if (ElementTypeOf(node.graph().value(node.input(0)).precision).bits == 4) {
    LITE_ENSURE(bits == 4, "bits is ", bits, ", but the data has 4");
    const ValueId table = node.Add("dequantize", {node.input(0), node.input(2), node.input(3)},
                                   {{"axis", block_axis}, {"block_size", block_size}});
    return node.Emit("gather", {table, node.input(1)}, {{"axis", gather_axis}});
  }
  const Tensor* scales = node.constant(2);
  const int rank = scales != nullptr ? scales->rank() : 2;
  LITE_SUPPORTS(
      NormalizeAxis(gather_axis, rank) == 0 && NormalizeAxis(block_axis, rank) == rank - 1,
      "uint8 data must be gathered along its first axis, and quantised along its last");
  node.Emit("low_bit_gather", {node.input(1), node.input(0), node.input(2), node.input(3)},
            {{"bits", bits}, {"block_size", block_size}});
}

}  // namespace
}  // namespace lite::onnx
