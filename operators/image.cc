#include "operators/image.h"

#include "lite/core/op_registry.h"

namespace lite::operators {

void NormalizeImageParam::Describe(Fields& f) {
  f.Input("X", X).OwnType();
  f.Output("Out", Out);
  f.Attr("channels", channels);
  f.Attr("mean", mean);
  f.Attr("scale", scale);
}

void NormalizeImageParam::InferShape() const {
  LITE_ENSURE(X->rank() == 4 && X->precision() == PRECISION(kUInt8),
              "X must be uint8 pixels of shape [N, H, W, C]");
  const DDim& dims = X->dims();
  for (const int64_t channel : channels) {
    LITE_ENSURE(channel >= 0 && channel < dims[3], "channels ", channels,
                " name one that pixels of ", dims[3], " channels lack");
  }
  LITE_ENSURE(mean.size() == channels.size() && scale.size() == channels.size(), "mean ", mean,
              " and scale ", scale, " need a value for each of ", channels.size(), " channels");
  Out->Resize({dims[0], std::ssize(channels), dims[1], dims[2]});
  Out->set_precision(PRECISION(kFloat));
}

REGISTER_LITE_OP(normalize_image, NormalizeImageParam)
    .Doc("Turns 8-bit interleaved pixels into normalised float planes.")
    .Finalize();

}  // namespace lite::operators
