// Resampling and detection.

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

// The modes that older opsets named for two dimensions.
std::string InterpolationMode(NodeImporter& node, std::string_view otherwise) {
  const std::string mode = node.String("mode", otherwise);
  return mode == "bilinear" || mode == "bicubic" ? mode.substr(2) : mode;
}

void MapUpsample(NodeImporter& node) {
  ValueId scales = node.input(1);
  if (scales == kNoValue) {
    const Floats values = node.Get("scales").AsFloats();
    scales = node.Constant(Tensor::From({std::ssize(values)}, values));
  }
  node.Emit("resize", {node.input(0), kNoValue, scales},
            {{"mode", InterpolationMode(node, "nearest")},
             {"coordinate_transformation_mode", "asymmetric"},
             {"nearest_mode", "legacy"}});
}

}  // namespace

REGISTER_ONNX_OP(Upsample) { MapUpsample(node); }

REGISTER_ONNX_OP(Resize) {
  if (node.opset() < 11) return MapUpsample(node);
  node.Emit("resize", node.inputs(),
            node.Take({"mode", "coordinate_transformation_mode", "nearest_mode", "axes",
                       "keep_aspect_ratio_policy", "cubic_coeff_a", "extrapolation_value",
                       "exclude_outside", "antialias"}));
}

REGISTER_ONNX_OP(GridSample) {
  Attributes attributes = node.Take({"padding_mode", "align_corners"});
  attributes.Set("mode", InterpolationMode(node, "linear"));
  node.Emit("grid_sample", node.inputs(), attributes);
}

REGISTER_ONNX_RENAME(AffineGrid, "affine_grid", "align_corners");

REGISTER_ONNX_OP(RoiAlign) {
  const std::string transform = node.String("coordinate_transformation_mode",
                                            node.opset() < 16 ? "output_half_pixel" : "half_pixel");
  LITE_ENSURE(transform == "half_pixel" || transform == "output_half_pixel",
              "coordinate_transformation_mode is ", transform,
              ", but must be half_pixel or output_half_pixel");
  Attributes attributes =
      node.Take({"mode", "output_height", "output_width", "sampling_ratio", "spatial_scale"});
  attributes.Set("half_pixel", transform == "half_pixel");
  node.Emit("roi_align", node.inputs(), attributes);
}

REGISTER_ONNX_RENAME(MaxRoiPool, "roi_pool", "pooled_shape", "spatial_scale");
REGISTER_ONNX_RENAME(NonMaxSuppression, "non_max_suppression", "center_point_box");
REGISTER_ONNX_RENAME(DeformConv, "deform_conv", "kernel_shape", "strides", "dilations", "pads",
                     "group", "offset_group");
REGISTER_ONNX_RENAME(Col2Im, "col2im", "strides", "dilations", "pads");
REGISTER_ONNX_RENAME(MaxUnpool, "max_unpool", "kernel_shape", "strides", "pads");

}  // namespace lite::onnx
