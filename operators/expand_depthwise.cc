#include "operators/expand_depthwise.h"

#include "lite/core/op_registry.h"

namespace lite::operators {

void ExpandDepthwiseParam::Describe(Fields& f) {
  f.Input("X", expand.X);
  f.Input("ExpandW", expand.W).Plain();
  f.Input("ExpandBias", expand.Bias).Optional().Plain();
  f.Input("W", depthwise.W).Plain();
  f.Input("Bias", depthwise.Bias).Optional().Plain();
  f.Output("Out", depthwise.Out);
  depthwise.attrs.Describe(f);
  DescribeActivation(f, depthwise.act);
  f.Attr("expand_act", expand.act.kind, Activation::kNames);
  f.Attr("expand_act_alpha", expand.act.alpha);
  f.Attr("expand_act_beta", expand.act.beta);
  f.Attr("expand_act_scale", expand.act.scale);
  f.Attr("expand_act_shift", expand.act.shift);
}

void ExpandDepthwiseParam::InferShape() {
  depthwise.X = expand.Out = &expanded;
  expanded.set_precision(expand.X->precision());
  Shapes concrete;
  expand.InferShape(concrete);
  LITE_ENSURE(expand.window.kernel == DDim({1, 1}), "ExpandW must be a 1x1 kernel");
  depthwise.group = expanded.dims()[1];
  depthwise.InferShape(concrete);
  LITE_ENSURE(depthwise.W->dims()[0] == depthwise.group, "W must have one filter for each channel");
}

REGISTER_LITE_OP(expand_depthwise, ExpandDepthwiseParam)
    .Doc("A 1x1 conv and the depthwise conv after it. Its kernel's fusion makes it at load.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
