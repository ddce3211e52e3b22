// Reductions, softmax and normalisations.

#include <algorithm>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

DDim ShapeToNormalize(Case& c) {
  if (c.layout() == DATALAYOUT(kNHWC) || c.Chance(0.3)) {
    const int64_t channels = DrawChannels(c);
    return DrawImage(c, channels, c.Int(1, 3));
  }
  return c.Chance(0.1) ? DDim{c.Size(1, 3), c.Size(1, 6000)} : c.Shape(c.Int(1, 4), 150);
}

}  // namespace

REGISTER_LITE_CASES(reduce,
                    "reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_l1 reduce_l2 "
                    "reduce_sum_square reduce_log_sum reduce_log_sum_exp") {
  const DDim dims = ShapeToNormalize(c);
  c.Input(dims).Extremes((c.op() == "reduce_max" || c.op() == "reduce_min") && c.Chance(0.2));
  Ints axes;
  const int64_t pattern = c.Index(4);
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if (pattern == 0 ? axis >= 2 : pattern == 1 ? axis == 1 : c.Chance(0.5)) axes.push_back(axis);
  }
  c.Attr("axes", axes);
  c.Attr("keep_dims", c.Chance(0.7));
  c.Attr("noop_with_empty_axes", c.Chance(0.3));
  // A sum of thousands of terms can come out near zero.
  if (c.op() == "reduce_sum") c.Tolerance(1e-4);
}

// The statistics of a batch norm.
REGISTER_LITE_CASES(all_but_channels, "reduce_sum reduce_mean reduce_max reduce_min reduce_l2") {
  c.Input({c.Size(1, 3), c.Size(1, 5), c.Size(1, 4), c.Size(20, 70)});
  c.Attr("axes", Ints{0, 2, 3});
  if (c.op() == "reduce_sum") c.Tolerance(1e-4);
}

REGISTER_LITE_CASES(pick, "arg_max arg_min cum_sum cum_prod cum_log_sum_exp top_k") {
  // A running product of thousands of terms would leave the range of a float.
  const bool long_rows = c.op() != "cum_prod" && c.Chance(0.2);
  const DDim dims = long_rows ? DDim{c.Size(1, 3), c.Size(500, 1500)} : c.Shape(c.Int(1, 3), 300);
  const int64_t axis = c.Axis(dims.rank());
  c.Input(dims).Extremes(c.Chance(0.3));
  if (c.op().starts_with("cum")) {
    c.GivenInts({axis});
    c.Attr("exclusive", c.Chance(0.5));
    c.Attr("reverse", c.Chance(0.5));
    return;
  }
  c.Attr("axis", axis);
  if (c.op() == "top_k") {
    const int64_t size = dims[NormalizeAxis(axis, dims.rank())];
    c.GivenInts({c.Size(0, c.Chance(0.5) ? size : std::min<int64_t>(size, 50))});
    c.Attr("largest", c.Chance(0.5));
    c.Outputs(2);
  } else {
    c.Attr("keep_dims", c.Chance(0.5));
    c.Attr("select_last_index", c.Chance(0.5));
  }
}

REGISTER_LITE_CASES(softmax, "softmax log_softmax hardmax") {
  const DDim dims = ShapeToNormalize(c);
  const double bound = c.Pick({2, 20, 200});
  c.Input(dims).Range(-bound, bound).Extremes(c.op() != "log_softmax" && c.Chance(0.1));
  c.Attr("axis", c.layout() == DATALAYOUT(kNHWC) ? 1 : c.Axis(dims.rank()));
  c.Attr("flatten", c.Chance(0.2));
  c.Attr("clipped", c.Chance(0.3));
}

REGISTER_LITE_CASES(layer_norm, "layer_norm rms_norm") {
  const DDim dims = ShapeToNormalize(c);
  const int64_t axis = c.Chance(0.6) ? dims.rank() - 1 : c.Index(dims.rank());
  c.Input(dims).Range(c.Pick({-2, 0}), 2);
  for (int i = 0; i < 2; ++i) {
    if (c.Chance(0.2)) {
      c.Absent();
    } else {
      c.Input(c.Chance(0.1) ? DrawBroadcast(c, dims) : dims.Slice(axis));
    }
  }
  c.Attr("axis", axis);
  c.Attr("epsilon", c.Pick({1e-3F, 0.5F}));
  c.Outputs(c.Pick({1, 1, 3}));
}

REGISTER_LITE_CASES(group_norm, "group_norm") {
  const int64_t groups = c.Int(1, 12);
  const int64_t channels = groups * c.Int(1, 9);
  const int64_t spatial_rank = c.Int(1, 3);
  c.Input(c.Chance(0.1) ? DDim{1, channels, c.Size(1, 2000)} : DrawImage(c, channels, spatial_rank))
      .Range(c.Pick({-2, 0}), 2);
  const bool instance = c.Chance(0.3);
  const int64_t weights = instance || c.Chance(0.7) ? channels : groups;
  c.Input({weights}).Constant();
  c.Input({weights}).Constant();
  c.Attr("groups", instance ? 0 : groups);
  c.Attr("epsilon", c.Pick({1e-3F, 0.5F}));
}

REGISTER_LITE_CASES(across_channels, "batch_norm lrn") {
  const int64_t channels = DrawChannels(c);
  c.Input(DrawImage(c, channels, c.Int(1, 3)));
  if (c.op() == "lrn") {
    c.Attr("size", c.Int(1, 7));
    c.Attr("alpha", c.Real(0, 1));
    c.Attr("beta", c.Pick({0.75F, 0.5F, 1.3F}));
    c.Attr("bias", c.Real(0.5F, 2));
    return;
  }
  for (int i = 0; i < 4; ++i) c.Input({channels}).Range(i == 3 ? 0.1 : -2, 2).Constant();
}

REGISTER_LITE_CASES(nll_loss, "nll_loss") {
  const int64_t rows = c.Size(1, 9);
  const int64_t classes = c.Size(1, 9);
  c.Input({rows, classes});
  c.Input({rows}).Type(PRECISION(kInt64)).Range(0, static_cast<double>(classes - 1));
  if (c.Chance(0.5)) c.Input({classes}).Range(0.1, 2);
  c.Attr("reduction", c.Pick({"none", "sum", "mean"}));
}

}  // namespace lite::check
