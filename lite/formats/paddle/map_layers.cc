// Convolution, pooling, normalisation, resampling and matrix products.

#include <algorithm>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/term.h"

namespace lite::paddle {
namespace {

// Lets an operator that works on N, C, spatial... serve a data_format that ends in C.
class ChannelOrder {
 public:
  explicit ChannelOrder(Op& op, std::string_view slot = "X") : op_(op), slot_(slot) {
    const std::string format = op.Text("data_layout data_format", "NCHW");
    if (format.ends_with('C')) rank_ = op.DeclaredRank(slot);
  }

  ValueId Input() { return Move(op_.Input(slot_), rank_ - 1); }
  void Return(ValueId value) { op_.Return(Move(value, 2)); }

 private:
  ValueId Move(ValueId value, int to_front) {
    if (rank_ < 3) return value;
    Ints perm(rank_);
    std::iota(perm.begin(), perm.end(), 0);
    std::rotate(perm.begin() + 1, perm.begin() + to_front, perm.end());
    return op_.Add("transpose", {value}, {{"perm", perm}});
  }

  Op& op_;
  std::string_view slot_;
  int rank_ = 0;
};

size_t SpatialAxes(const Op& op) { return op.type().find("3d") != std::string_view::npos ? 3 : 2; }

// Paddle lists a begin and an end for each axis in turn; the graph lists all the beginnings first.
Ints BeginningsFirst(const Ints& pairs) {
  Ints pads;
  for (const size_t side : {0, 1}) {
    for (size_t i = side; i < pairs.size(); i += 2) pads.push_back(pairs[i]);
  }
  return pads;
}

Attributes WindowOf(Op& op) {
  Attributes window = {{"strides", op.IntList("strides")}};
  const Ints pads = op.IntList("paddings");
  const Ints dilations = op.IntList("dilations");
  const std::string algorithm = op.Text("padding_algorithm", "EXPLICIT");
  if (algorithm == "SAME") {  // It also resets the dilations to 1.
    window.Set("auto_pad", "same_upper");
    return window;
  }
  LITE_ENSURE(algorithm == "EXPLICIT" || algorithm == "VALID", "padding_algorithm is \"", algorithm,
              "\", but must be EXPLICIT, SAME or VALID");
  window.Set("dilations", dilations);
  if (algorithm == "EXPLICIT") {
    window.Set("pads", pads.size() == 2 * SpatialAxes(op) ? BeginningsFirst(pads) : pads);
  }
  return window;
}

Ints AxesAfterChannels(size_t count) {
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 2);
  return axes;
}

// For a scale or bias that the layer was built without.
ValueId ChannelVector(Op& op, std::string_view slot, float fill, ValueId shaped_like,
                      int64_t axis) {
  if (op.Has(slot)) return op.Input(slot);
  const ValueId size = op.Add("shape", {shaped_like}, {{"start", axis}, {"end", axis + 1}});
  return op.Add("constant_of_shape", {size}, {{"value", Tensor::Scalar(fill)}});
}

// Keeps the first `kept` axes and joins the others.
ValueId JoinTrailingAxes(Op& op, std::string_view slot, int64_t kept) {
  const Variable declared = op.Declared(slot);
  const ValueId x = op.Input(slot);
  if (declared.dims && declared.dims->rank() - 1 == kept) return x;
  return op.Add("merge_axes", {x}, {{"start", kept}});
}

// Whether, for some size of the input, a pooling window could hold nothing but padding.
bool MayMissTheInput(const Attributes& window) {
  const Ints kernel = window.GetInts("kernel_shape");
  const Ints strides = window.GetInts("strides");
  const Ints pads = window.GetInts("pads");
  const bool rounds_up = window.GetInt("ceil_mode", 0) != 0;
  for (size_t axis = 0; axis < std::min(kernel.size(), strides.size()); ++axis) {
    int64_t reach = 0;
    for (size_t i = axis; i < pads.size(); i += kernel.size()) reach = std::max(reach, pads[i]);
    if (rounds_up ? CheckedAdd(reach, strides[axis]) > kernel[axis] : reach >= kernel[axis]) {
      return true;
    }
  }
  return false;
}

// batch_norm by the mean and variance of the batch itself.
ValueId NormalizeByBatch(Op& op, ValueId x, ValueId scale, ValueId bias,
                         const Attributes& epsilon) {
  Ints axes = AxesAfterChannels(std::max(op.DeclaredRank("X") - 2, 0));
  axes.insert(axes.begin(), 0);
  const ValueId mean = op.Add("reduce_mean", {x}, {{"axes", axes}});
  const ValueId deviation = op.Add("sub", {x, mean});
  const ValueId variance = op.Add("reduce_mean", {op.Add("mul", {deviation, deviation})},
                                  {{"axes", axes}, {"keep_dims", false}});
  const ValueId normalized =
      op.Add("batch_norm", {x, scale, bias, op.Reshape(mean, {-1}), variance}, epsilon);
  // Paddle passes on a batch that has one value for each channel.
  const ValueId single = op.Add("equal", {op.Add("size", {x}), op.Add("size", {mean})});
  return op.Add("where", {single, x, normalized});
}

// Paddle 3 holds the factors in float64, where 10 * 0.7F is less than 7.
ValueId ResizeFactors(Op& op, size_t count) {
  const PrecisionType precision = op.WrittenSince(3) ? PRECISION(kFP64) : PRECISION(kFloat);
  const auto length = static_cast<int64_t>(count);
  if (!op.IsKnown("Scale")) {
    return op.Add("expand", {op.Cast(op.Input("Scale"), precision), op.Constant({length})});
  }
  std::vector<double> factors = op.RealList("Scale scale");
  factors.resize(count, op.Real("Scale scale", 0));
  return op.graph().AddConstant(Converted(Tensor::From({length}, factors), precision, {length}));
}

void EnsureInference(bool inference) {
  LITE_ENSURE(inference,
              "is_test is false, so this is a training graph; export the model in eval mode");
}

}  // namespace

REGISTER_PADDLE_OP(conv, "conv2d depthwise_conv2d conv3d", "Input Filter > Output") {
  ChannelOrder order(op, "Input");
  Attributes attributes = WindowOf(op);
  attributes.Set("group", op.Int("groups", 1));
  order.Return(
      op.Add("conv", {order.Input(), op.Input("Filter"), op.OptionalInput("Bias")}, attributes));
}

REGISTER_PADDLE_OP(conv_transpose, "conv2d_transpose depthwise_conv2d_transpose conv3d_transpose",
                   "Input Filter output_size > Output") {
  ChannelOrder order(op, "Input");
  Attributes attributes = WindowOf(op);
  if (attributes.Find("auto_pad") != nullptr) attributes.Set("auto_pad", "same_as_conv");
  attributes.Set("group", op.Int("groups", 1));
  Ints extra = op.IntList("output_padding");
  const bool sized = !op.IsKnown("output_size") || !op.IntList("output_size").empty();
  if (sized) {  // The size picks among outputs that differ at their ends: cut the largest one.
    extra = op.IntList("strides");
    for (int64_t& stride : extra) stride = std::max<int64_t>(stride, 1) - 1;
  }
  attributes.Set("output_padding", extra);
  ValueId out = op.Add("conv_transpose",
                       {order.Input(), op.Input("Filter"), op.OptionalInput("Bias")}, attributes);
  if (sized) {
    out = op.Add("slice", {out, op.Constant(Ints(SpatialAxes(op), 0)), op.IntTensor("output_size"),
                           op.Constant(AxesAfterChannels(SpatialAxes(op)))});
  }
  order.Return(out);
}

REGISTER_PADDLE_OP(pool, "pool2d pool3d max_pool2d_with_index max_pool3d_with_index",
                   "X ksize > Out Mask") {
  ChannelOrder order(op);
  const std::string type = op.Text("pooling_type", "max");
  LITE_SUPPORTS(type == "max" || type == "avg", "pooling_type \"", type, "\" is not supported");
  Attributes attributes = WindowOf(op);
  const Ints kernel = op.IntList("ksize kernel_size");
  const bool adaptive = op.Flag("adaptive");
  attributes.Set("ceil_mode", op.Flag("ceil_mode"));
  attributes.Set("may_overhang", true);
  attributes.Set("paddle_edges", true);
  attributes.Set("count_include_pad", !op.Flag("exclusive", true));
  attributes.Set("kernel_shape", kernel);
  if (op.Flag("global_pooling") || (adaptive && kernel == Ints(kernel.size(), 1))) {
    attributes = {{"global", true}};
  } else if (adaptive) {
    attributes = {{"adaptive", true}, {"kernel_shape", kernel}};
  }
  attributes.Set("kind", type == "max" ? "max" : "average");
  ValueId out = op.Add("pool", {order.Input()}, attributes);
  if (type == "max" && MayMissTheInput(attributes)) {  // Paddle's maximum of nothing is finite.
    out = op.Add("max",
                 {out, op.Scalar(std::numeric_limits<float>::lowest(), op.DeclaredPrecision("X"))});
  }
  order.Return(out);
  if (op.OutputCount("Mask") == 0) return;
  // Few models read the positions, so they get a node of their own, which can be dropped.
  const Term x = Term::Input(op, "X");
  const Term pixels = x.Shape().Slice(0, 2, kToTheEnd).Apply("reduce_prod");
  const Term positions = pixels.Like(op.AddMulti("pool", {x}, 2, attributes)[1]);
  // A window that misses the input keeps its -1.
  const Term within = positions.Apply("mod", pixels).Apply("min", positions);
  op.Output("Mask", {within.Cast(PRECISION(kInt32))});
}

// An index counts the pixels of one channel of the output.
REGISTER_PADDLE_OP(unpool, "unpool", "X Indices output_size > Out") {
  op.Ignore("unpooling_type ksize strides paddings padding");
  LITE_SUPPORTS(op.Text("data_format", "NCHW") == "NCHW", "data_format must be NCHW");
  const Term x = Term::Input(op, "X");
  const Term planes = x.Shape().Slice(0, 0, 2);
  const Term shape = planes.Concat(planes.Like(op.IntTensor("output_size")));
  const auto flat = [](Term images) { return images.Reshape({0, 0, -1}); };
  const Term zeros = x.Vector({0}).Apply("expand", shape);
  const ValueId out = op.Add(
      "scatter_elements", {flat(zeros), flat(Term::Input(op, "Indices")), flat(x)}, {{"axis", 2}});
  op.Return(x.Like(out).Apply("reshape", shape));
}

REGISTER_PADDLE_OP(unfold, "unfold", "X > Y") {
  const Term x = Term::Input(op, "X");
  const Term rows = x.Like(op.Add("im2sequence", {x},
                                  {{"kernel_shape", op.IntList("kernel_sizes")},
                                   {"strides", op.IntList("strides")},
                                   {"pads", op.IntList("paddings")},
                                   {"dilations", op.IntList("dilations")}}));
  const Term shape = x.Size(0).Concat(Term::Integers(op, {-1})).Concat(rows.Size(1));
  op.Return(rows.Apply("reshape", shape).Transpose({0, 2, 1}));
}

REGISTER_PADDLE_OP(affine_grid, "affine_grid", "Theta OutputShape > Output") {
  op.Emit("affine_grid", {op.Input("Theta"), op.IntTensor("OutputShape output_shape")},
          {{"align_corners", op.Flag("align_corners", true)}});
}

REGISTER_PADDLE_OP(batch_norm, "batch_norm sync_batch_norm", "X Mean Variance Scale Bias > Y") {
  op.Ignore("momentum MomentumTensor");
  const bool global_statistics = op.Flag("use_global_stats");
  const bool by_batch = op.Flag("trainable_statistics") && !global_statistics;
  EnsureInference(op.Flag("is_test", true) || global_statistics);
  ChannelOrder order(op);
  const ValueId x = order.Input();
  const ValueId mean = op.Input("Mean");
  const ValueId variance = op.Input("Variance");
  const ValueId scale = ChannelVector(op, "Scale", 1, mean, 0);
  const ValueId bias = ChannelVector(op, "Bias", 0, mean, 0);
  const Attributes epsilon = {{"epsilon", op.Real("epsilon", 1e-5)}};
  order.Return(by_batch ? NormalizeByBatch(op, x, scale, bias, epsilon)
                        : op.Add("batch_norm", {x, scale, bias, mean, variance}, epsilon));
}

REGISTER_PADDLE_OP(layer_norm, "layer_norm", "X Scale Bias > Y") {
  op.Emit("layer_norm", {op.Input("X"), op.OptionalInput("Scale"), op.OptionalInput("Bias")},
          {{"axis", op.Int("begin_norm_axis", 1)},
           {"epsilon", op.Real("epsilon", 1e-5)},
           {"flat_weights", true}});
}

REGISTER_PADDLE_OP(group_norm, "group_norm instance_norm", "X Scale Bias > Y") {
  ChannelOrder order(op);
  const ValueId x = order.Input();
  order.Return(op.Add("group_norm",
                      {x, ChannelVector(op, "Scale", 1, x, 1), ChannelVector(op, "Bias", 0, x, 1)},
                      {{"groups", op.Int("groups", 0)}, {"epsilon", op.Real("epsilon", 1e-5)}}));
}

REGISTER_PADDLE_OP(affine_channel, "affine_channel", "X Scale Bias > Out") {
  ChannelOrder order(op);
  order.Return(op.Add("channel_affine", {order.Input(), op.Input("Scale"), op.Input("Bias")}));
}

REGISTER_PADDLE_OP(lrn, "lrn", "X > Out") {
  ChannelOrder order(op);
  const int64_t size = op.Int("n", 5);
  // Paddle does not divide alpha by the size.
  order.Return(op.Add("lrn", {order.Input()},
                      {{"size", size},
                       {"alpha", op.Real("alpha", 1e-4) * static_cast<double>(size)},
                       {"beta", op.Real("beta", 0.75)},
                       {"bias", op.Real("k", 2)}}));
}

REGISTER_PADDLE_OP(dropout, "dropout", "X Seed p > Out") {
  op.Ignore("Seed seed fix_seed dropout_prob p");
  EnsureInference(op.Flag("is_test", true));
  if (op.Text("dropout_implementation mode") == "upscale_in_train") return op.Return(op.Input("X"));
  op.Emit("scale", {op.Input("X")}, {{"scale", 1 - op.Real("dropout_prob p", 0.5)}});
}

REGISTER_PADDLE_OP(prelu, "prelu", "X Alpha > Out") {
  const bool last = op.Text("data_format", "NCHW").ends_with('C');
  const std::string mode = op.Text("mode", "all");
  if (mode == "element") return op.Emit("prelu", {op.Input("X"), op.Input("Alpha")});
  op.Emit("prelu", {op.Input("X"), op.Reshape(op.Input("Alpha"), {-1})},
          {{"axis", mode == "channel" && !last ? 1 : -1}});
}

// The operators without _v2 sample by the ratio of the sizes, whatever the scale was.
REGISTER_PADDLE_OP(interp,
                   "nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp "
                   "nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2 "
                   "bicubic_interp_v2",
                   "X OutSize SizeTensor Scale > Out") {
  op.Ignore("interp_method Scale scale");
  ChannelOrder order(op);
  const size_t count = std::clamp(op.DeclaredRank("X") - 2, 1, 3);
  const bool nearest = op.type().starts_with("nearest");
  const bool cubic = op.type().starts_with("bicubic");
  const bool corners = op.Flag("align_corners", true);
  const bool centers = (op.Int("align_mode", 1) == 0 || cubic) && !nearest;
  const Ints fixed = {op.Int("out_d", 0), op.Int("out_h", 0), op.Int("out_w", 0)};

  ValueId scales = kNoValue;
  ValueId sizes = kNoValue;
  if (op.Has("SizeTensor OutSize")) {
    sizes = op.IntTensor("SizeTensor OutSize");
  } else if (!op.IsKnown("Scale") || op.Real("Scale scale", 0) > 0) {
    scales = ResizeFactors(op, count);
  } else {
    sizes = op.Constant(Ints(fixed.end() - static_cast<ptrdiff_t>(count), fixed.end()));
  }
  // An axis of one output is sampled at its start, but in Paddle 3 only among two axes.
  const char* centered = op.WrittenSince(3) && count != 2 ? "half_pixel" : "pytorch_half_pixel";
  const char* transform = centers ? centered : "asymmetric";
  const char* smooth = cubic ? "cubic" : "linear";
  order.Return(
      op.Add("resize", {order.Input(), kNoValue, scales, sizes},
             {{"mode", nearest ? "nearest" : smooth},
              {"coordinate_transformation_mode", corners ? "align_corners" : transform},
              {"nearest_mode", corners ? "round_prefer_ceil" : "floor"},
              {"axes", AxesAfterChannels(count)},
              {"paddle_sampling", true},
              {"scale_from_sizes", corners || !(op.is_pir() || op.type().ends_with("_v2"))}}));
}

REGISTER_PADDLE_OP(grid_sample, "grid_sampler pd_op.grid_sample", "X Grid > Output") {
  const std::string mode = op.Text("mode", "bilinear");
  const char* rounding = "half_to_even";
  if (mode == "nearest" && !op.WrittenSince(3)) {
    rounding = op.DeclaredRank("X") == 5 ? "half_away_within" : "half_away";
  }
  op.Emit("grid_sample", {op.Input("X"), op.Input("Grid")},
          {{"mode", mode == "bilinear" ? "linear" : mode},
           {"nearest_mode", rounding},
           {"padding_mode", op.Text("padding_mode", "zeros")},
           {"align_corners", op.Flag("align_corners", true)}});
}

REGISTER_PADDLE_OP(pixel_shuffle, "pixel_shuffle pixel_unshuffle", "X > Out") {
  ChannelOrder order(op);
  order.Return(
      op.Add(op.type() == "pixel_shuffle" ? "depth_to_space" : "space_to_depth", {order.Input()},
             {{"blocksize", op.Int("upscale_factor downscale_factor", 1)}, {"mode", "CRD"}}));
}

REGISTER_PADDLE_OP(channel_shuffle, "channel_shuffle shuffle_channel", "X > Out") {
  ChannelOrder order(op);
  order.Return(op.Add("channel_shuffle", {order.Input()}, {{"groups", op.Int("groups group", 1)}}));
}

REGISTER_PADDLE_OP(pad, "pad", "X pad_value > Out") {
  op.Emit("pad", {op.Input("X"), op.Constant(BeginningsFirst(op.IntList("paddings"))),
                  op.ScalarTensor("pad_value", 0, PRECISION(kFP64))});
}

// pad2d lists the height first, and pad3d the width.
REGISTER_PADDLE_OP(pad_spatial, "pad2d pad3d", "X Paddings > Out") {
  ChannelOrder order(op);
  std::string mode = op.Text("mode", "constant");
  if (mode == "replicate") mode = "edge";
  if (mode == "circular") mode = "wrap";
  const Ints picks = op.type() == "pad2d" ? Ints{0, 2, 1, 3} : Ints{4, 2, 0, 5, 3, 1};
  const ValueId amounts = op.Add("gather", {op.IntTensor("Paddings paddings"), op.Constant(picks)});
  order.Return(
      op.Add("pad",
             {order.Input(), amounts, op.ScalarTensor("pad_value value", 0, PRECISION(kFP64)),
              op.Constant(AxesAfterChannels(SpatialAxes(op)))},
             {{"mode", mode}}));
}

REGISTER_PADDLE_OP(matmul, "matmul matmul_v2 bmm mv", "X Y > Out") {
  LITE_SUPPORTS(op.Int("head_number", 1) == 1, "head_number must be 1");
  // The oldest of these takes a vector X for a row and a vector Y for a column, and transposes
  // that.
  const auto operand = [&](std::string_view slot, std::string_view flag, const Ints& matrix) {
    const DDim dims = op.Declared(slot).dims.value_or(DDim());
    const bool turns = op.Flag(flag) && dims.size() == 1 && dims[0] != 1;
    return turns ? op.Reshape(op.Input(slot), matrix) : op.Input(slot);
  };
  const ValueId x = operand("X", "transpose_X", {1, -1});
  const ValueId y = operand(op.Has("Vec") ? "Vec" : "Y", "transpose_Y", {-1, 1});
  const ValueId product = op.Add("matmul", {x, y},
                                 {{"transpose_x", op.Flag("transpose_X trans_x transpose_x")},
                                  {"transpose_y", op.Flag("transpose_Y trans_y transpose_y")},
                                  {"alpha", op.Real("alpha", 1)}});
  if (op.Declared("X").dims.value_or(DDim()).size() == 1) return op.ReturnReduced(product);
  op.Return(product);
}

REGISTER_PADDLE_OP(mul, "mul matmul_with_flatten", "X Y > Out") {
  const int64_t y_kept = op.Int("y_num_col_dims", 1);
  const int y_rank = op.DeclaredRank("Y");
  const ValueId x = JoinTrailingAxes(op, "X", op.Int("x_num_col_dims", 1));
  const ValueId y = op.Input("Y");
  if (y_rank == 2 && y_kept == 1) return op.Emit("matmul", {x, y});
  const ValueId product = op.Add("matmul", {x, op.Add("flatten", {y}, {{"axis", y_kept}})});
  const ValueId shape = op.Add(
      "concat", {op.Add("shape", {x}, {{"end", -1}}), op.Add("shape", {y}, {{"start", y_kept}})});
  op.Emit("reshape", {product, shape}, {{"allowzero", true}});
}

REGISTER_PADDLE_OP(fc, "fc", "Input W Bias > Out") {
  const ValueId x = JoinTrailingAxes(op, "Input", op.Int("in_num_col_dims", 1));
  const ValueId bias = op.Has("Bias") ? op.Reshape(op.Input("Bias"), {-1}) : kNoValue;
  op.Emit("matmul", {x, op.Input("W"), bias}, {{"act", op.Text("activation_type", "none")}});
}

REGISTER_PADDLE_OP(linear, "pd_op.linear_v2", "X Weight Bias > Out") {
  const ValueId product = op.Add("matmul", {op.Input("X"), op.Input("Weight")},
                                 {{"transpose_y", op.Flag("transpose_weight")}});
  op.Emit("add", {product, op.Input("Bias")});
}

REGISTER_PADDLE_OP(addmm, "addmm", "Input X Y > Out") {
  const ValueId base = op.Add("scale", {op.Input("Input")}, {{"scale", op.Real("Beta beta", 1)}});
  op.Emit("matmul", {op.Input("X"), op.Input("Y"), kNoValue, base},
          {{"alpha", op.Real("Alpha alpha", 1)}});
}

REGISTER_PADDLE_OP(einsum, "einsum", "Operands > Out") {
  op.Emit("einsum", op.Inputs("Operands"), {{"equation", op.Text("equation")}});
}

REGISTER_PADDLE_OP(inverse, "inverse", "Input > Output") {
  op.Emit("inverse", {op.Input("Input")});
}

}  // namespace lite::paddle
