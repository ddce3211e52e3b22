#include "operators/channel.h"

#include "lite/core/op_registry.h"

namespace lite::operators {

void ChannelAffineParam::Describe(Fields& f) {
  f.Input("X", X).Overwritable();
  f.Input("Scale", Scale).Plain();
  f.Input("Shift", Shift).Plain();
  f.Input("Mean", Mean).Optional().Plain();
  f.Output("Out", Out);
  DescribeActivation(f, act);
}

void ChannelAffineParam::InferShape(Shapes& shapes) const {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  LITE_ENSURE(X->rank() >= 2, "X needs a batch axis and a channel axis");
  for (const Tensor* factor : {Scale, Shift, Mean}) {
    if (factor == nullptr) continue;
    LITE_ENSURE(factor->numel() == X->dims()[1] && factor->precision() == X->precision(),
                "Scale, Shift and Mean need ", X->dims()[1], " values of ", X->precision());
  }
}

void ChannelShuffleParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("groups", groups);
}

void ChannelShuffleParam::InferShape(Shapes& shapes) const {
  SymbolicShape dims = shapes.Of(X[0]);
  LITE_ENSURE(dims.size() >= 2, "X needs a batch axis and a channel axis");
  dims[1] = 0;
  for (const Tensor* input : X) {
    const SymbolicShape part = shapes.Of(input, dims.rank());
    LITE_ENSURE(part.rank() == dims.rank() && MayEqual(part[0], dims[0]) &&
                    MayEqual(part.Slice(2), dims.Slice(2)) &&
                    MayEqual(input->precision(), X[0]->precision()),
                "the inputs may differ only in their channel counts");
    dims[1] = dims[1] + part[1];
  }
  LITE_ENSURE(groups >= 1 && dims[1].number_or(0) % groups == 0, groups, " groups do not divide ",
              dims[1], " channels");
  shapes.Set(Out, dims);
}

void LayoutParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("channels_last", channels_last);
}

void LayoutParam::InferShape() const {
  LITE_ENSURE(X->rank() >= 3, "only a tensor with spatial axes has two layouts");
  Out->Resize(X->dims());
}

REGISTER_LITE_OP(channel_affine, ChannelAffineParam)
    .Doc("Centres, scales and shifts each channel, then applies an activation.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(channel_shuffle, ChannelShuffleParam)
    .Doc("Joins its inputs' channels and interleaves them by groups.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(layout, LayoutParam)
    .Doc("Converts between NCHW and NHWC. The runtime inserts it.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
