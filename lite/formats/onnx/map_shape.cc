#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

REGISTER_ONNX_RENAME(Reshape, "reshape", "allowzero");
REGISTER_ONNX_RENAME(Flatten, "flatten", "axis");
REGISTER_ONNX_RENAME(Shape, "shape", "start", "end");
REGISTER_ONNX_RENAME(Size, "size");
REGISTER_ONNX_RENAME(Transpose, "transpose", "perm");
REGISTER_ONNX_RENAME(Expand, "expand");
REGISTER_ONNX_RENAME(Tile, "tile");
REGISTER_ONNX_RENAME(Trilu, "trilu", "upper");
REGISTER_ONNX_RENAME(Gather, "gather", "axis");
REGISTER_ONNX_RENAME(GatherElements, "gather_elements", "axis");
REGISTER_ONNX_RENAME(Scatter, "scatter_elements", "axis");
REGISTER_ONNX_RENAME(ScatterElements, "scatter_elements", "axis", "reduction");
REGISTER_ONNX_RENAME(ScatterND, "scatter_nd", "reduction");
REGISTER_ONNX_RENAME(ReverseSequence, "reverse_sequence", "batch_axis", "time_axis");
REGISTER_ONNX_RENAME(ConstantOfShape, "constant_of_shape", "value");
REGISTER_ONNX_RENAME(OneHot, "one_hot", "axis");
REGISTER_ONNX_RENAME(NonZero, "nonzero");

REGISTER_ONNX_OP(Identity) { node.SetOutput(0, node.input(0)); }

REGISTER_ONNX_OP(Constant) {
  ValueId constant = kNoValue;
  if (const Attribute* real = node.Find("value_float")) {
    constant = node.Constant(Tensor::Scalar(real->AsFloat()));
  } else if (const Attribute* reals = node.Find("value_floats")) {
    const Floats values = reals->AsFloats();
    constant = node.Constant(Tensor::From({std::ssize(values)}, values));
  } else if (const Attribute* integer = node.Find("value_int")) {
    constant = node.Constant(Tensor::Scalar(integer->AsInt()));
  } else if (const Attribute* integers = node.Find("value_ints")) {
    constant = node.IntsConstant(integers->AsInts());
  } else {
    LITE_SUPPORTS(node.Take({"value_string", "value_strings"}).empty(),
                  "strings are not supported");
    constant = node.Constant(node.Get("value").AsTensor());
  }
  node.SetOutput(0, constant);
}

// Every element is worked out from its index in double, which is as good as any `stash_type`.
REGISTER_ONNX_OP(Range) {
  node.Ignore({"stash_type"});
  node.Emit("range", node.inputs());
}

REGISTER_ONNX_OP(Squeeze) { node.Emit("squeeze", {node.input(0), node.InputOrInts(1, "axes")}); }

REGISTER_ONNX_OP(Unsqueeze) {
  node.Emit("unsqueeze", {node.input(0), node.InputOrInts(1, "axes")});
}

REGISTER_ONNX_OP(Concat) { node.Emit("concat", node.inputs(), {{"axis", node.Get("axis")}}); }

REGISTER_ONNX_OP(Split) {
  const auto outputs = static_cast<int64_t>(node.num_outputs());
  const int64_t parts = node.Int("num_outputs", outputs);
  LITE_ENSURE(parts == outputs, "num_outputs is ", parts, ", but the node has ", outputs);
  node.Emit("split", {node.input(0), node.InputOrInts(1, "split")}, node.Take({"axis"}));
}

REGISTER_ONNX_OP(Slice) {
  node.Emit("slice", {node.input(0), node.InputOrInts(1, "starts"), node.InputOrInts(2, "ends"),
                      node.InputOrInts(3, "axes"), node.input(4)});
}

REGISTER_ONNX_OP(Pad) {
  const Attribute* value = node.has_input(2) ? nullptr : node.Find("value");
  node.Emit("pad",
            {node.input(0), node.InputOrInts(1, "pads"),
             value != nullptr ? node.Constant(Tensor::Scalar(value->AsFloat())) : node.input(2),
             node.input(3)},
            node.Take({"mode"}));
}

REGISTER_ONNX_OP(CenterCropPad) {
  node.Emit("center_crop_pad",
            {node.input(0), node.input(1), kNoValue, node.InputOrInts(2, "axes")});
}

void EmitBlockMove(NodeImporter& node, const char* op) {
  node.Emit(op, node.inputs(),
            {{"blocksize", node.Get("blocksize")}, {"mode", node.String("mode", "DCR")}});
}

REGISTER_ONNX_OP(DepthToSpace) { EmitBlockMove(node, "depth_to_space"); }
REGISTER_ONNX_OP(SpaceToDepth) { EmitBlockMove(node, "space_to_depth"); }

REGISTER_ONNX_OP(GatherND) {
  node.Emit("gather_nd", node.inputs(), {{"axis", node.Int("batch_dims", 0)}});
}

REGISTER_ONNX_OP(TensorScatter) {
  const std::string mode = node.String("mode", "linear");
  LITE_ENSURE(mode == "linear" || mode == "circular", "mode is \"", mode,
              "\", not linear or circular");
  node.Emit("cache_update", node.inputs(),
            {{"axis", node.Int("axis", -2)}, {"circular", mode == "circular"}});
}

// The diagonal is what the upper and the lower triangle share.
REGISTER_ONNX_OP(EyeLike) {
  const Attribute* type = node.Find("dtype");
  const ValueId one = type == nullptr ? node.ScalarLike(1, node.input(0))
                                      : node.Add("cast", {node.Constant(Tensor::Scalar(1))},
                                                 {{"to", ToString(ToPrecision(type->AsInt()))}});
  const ValueId ones = node.Add("expand", {one, node.Add("shape", node.inputs())});
  const ValueId k = node.IntsConstant({node.Int("k", 0)});
  node.Emit("trilu", {node.Add("trilu", {ones, k}), k}, {{"upper", false}});
}

// The first input, which counts as a vector unless the node names an axis.
ValueId InputAlongAxis(NodeImporter& node) {
  return node.Find("axis") != nullptr ? node.input(0) : node.Add("merge_axes", {node.input(0)});
}

REGISTER_ONNX_OP(Compress) {
  const ValueId chosen =
      node.Add("squeeze", {node.Add("nonzero", {node.input(1)}), node.IntsConstant({0})});
  node.Emit("gather", {InputAlongAxis(node), chosen}, node.Take({"axis"}));
}

REGISTER_ONNX_OP(Unique) {
  node.Emit("unique", {InputAlongAxis(node)}, node.Take({"axis", "sorted"}));
}

}  // namespace
}  // namespace lite::onnx
