#include "operators/normalize.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {

void BatchNormParam::Describe(Fields& f) {
  f.Input("X", X).Overwritable();
  f.Input("Scale", Scale).OwnType().Plain();
  f.Input("Bias", Bias).OwnType().Plain();
  f.Input("Mean", Mean).OwnType().Plain();
  f.Input("Var", Var).OwnType().Plain();
  f.Output("Out", Out);
  f.Attr("epsilon", epsilon);
}

void BatchNormParam::InferShape(Shapes& shapes) const {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  ExpectMinRank(X, "X", 1);
  const int64_t count =
      X->dims().count(1, Scale->rank() > 1 && Scale->dims() == X->dims().Slice(1) ? kMaxRank : 2);
  ExpectCount(Scale, "Scale", count);
  ExpectCount(Bias, "Bias", count);
  ExpectCount(Mean, "Mean", count);
  ExpectCount(Var, "Var", count);
}

void LayerNormParam::Describe(Fields& f) {
  f.Input("X", X).Overwritable();
  f.Input("Scale", Scale).Optional().Plain();
  f.Input("Bias", Bias).Optional().Plain();
  f.Output("Out", Out);
  f.Output("Mean", Mean).Optional().OwnType();
  f.Output("InvStdDev", InvStdDev).Optional().OwnType();
  f.Attr("axis", axis);
  f.Attr("epsilon", epsilon);
  f.Attr("flat_weights", flat_weights);
}

void LayerNormParam::InferShape(Shapes& shapes) {
  for (Tensor* statistic : {Mean, InvStdDev}) {
    if (statistic != nullptr) statistic->set_precision(PRECISION(kFloat));
  }
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  const DDim& dims = X->dims();
  const int first = NormalizeAxis(axis, X->rank());
  rows = dims.count(0, first);
  size = dims.count(first);
  weights_are_rows = true;
  const auto strides_of = [&](const Tensor* weights, const char* slot) {
    DDim strides = DDim::Filled(dims.size(), 0);
    if (weights == nullptr) return strides;
    if (flat_weights) {
      ExpectCount(weights, slot, size);
      strides = strides.Slice(0, first);
      strides.Append(RowMajorStrides(dims.Slice(first)));
      return strides;
    }
    LITE_ENSURE(BroadcastDims(dims, weights->dims()) == dims, slot, " has shape ", weights->dims(),
                ", which does not broadcast to ", dims);
    const int leading = std::max(0, weights->rank() - (X->rank() - first));
    weights_are_rows &= weights->numel() == size && weights->dims().count(0, leading) == 1;
    return BroadcastStrides(*weights, dims);
  };
  scale_strides = strides_of(Scale, "Scale");
  bias_strides = strides_of(Bias, "Bias");

  DDim statistic_dims = dims;
  std::fill(statistic_dims.begin() + first, statistic_dims.end(), 1);
  for (Tensor* statistic : {Mean, InvStdDev}) ResizeIfWanted(statistic, statistic_dims);
}

double LayerNormParam::Flops() const { return 8.0 * static_cast<double>(X->numel()); }

void GroupNormParam::Describe(Fields& f) {
  f.Input("X", X).Overwritable();
  f.Input("Scale", Scale).Plain();
  f.Input("Bias", Bias).Plain();
  f.Output("Out", Out);
  f.Attr("groups", groups);
  f.Attr("epsilon", epsilon);
}

void GroupNormParam::InferShape(Shapes& shapes) {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  ExpectMinRank(X, "X", 2);
  const int64_t channels = X->dims()[1];
  LITE_ENSURE(groups == 0 || (groups > 0 && channels % groups == 0), "cannot divide ", channels,
              " channels into ", groups, " groups");
  group_channels = groups == 0 ? 1 : channels / groups;
  if (groups == 0 || Scale->numel() != groups) ExpectCount(Scale, "Scale", channels);
  ExpectCount(Bias, "Bias", Scale->numel());
}

double GroupNormParam::Flops() const { return 8.0 * static_cast<double>(X->numel()); }

void LrnParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("size", size);
  f.Attr("alpha", alpha);
  f.Attr("beta", beta);
  f.Attr("bias", bias);
}

void LrnParam::InferShape(Shapes& shapes) const {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  ExpectMinRank(X, "X", 2);
  LITE_ENSURE(size > 0, "size is ", size, ", but must be positive");
}

double LrnParam::Flops() const {
  return 2.0 * static_cast<double>(X->numel()) *
         static_cast<double>(std::min<int64_t>(size, X->dims()[1]));
}

REGISTER_LITE_OP(batch_norm, BatchNormParam)
    .Doc("Normalises each channel by a given mean and variance.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(layer_norm, LayerNormParam, true)
    .Doc("Standardises over the last axes, then scales and shifts.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(rms_norm, LayerNormParam, false)
    .Doc("Divides by the root mean square over the last axes, then scales and shifts.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(group_norm, GroupNormParam)
    .Doc("Standardises each channel, or group of channels, of each sample.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(lrn, LrnParam)
    .Doc("Local response normalisation across channels.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
