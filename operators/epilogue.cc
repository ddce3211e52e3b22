#include "operators/epilogue.h"

namespace lite::operators {

void Epilogue::DescribeEpilogue(Fields& f) {
  f.Input("Bias", Bias).Optional().Plain();
  f.Input("Residual", Residual).Optional();
  f.Output("Out", Out);
  DescribeActivation(f, act);
}

void Epilogue::InferEpilogue(const DDim& product_shape, int64_t channels) {
  LITE_ENSURE(Bias == nullptr || Bias->numel() == channels, "the bias has ", Bias->numel(),
              " values, but the output has ", channels, " channels");
  for (const Tensor* addend : {Bias, Residual}) {
    LITE_ENSURE(addend == nullptr || addend->precision() == Out->precision(), "cannot add ",
                addend->precision(), " to ", Out->precision());
  }
  product_dims = product_shape;
  Out->Resize(product_shape);  // Refuses a product that is too large, even if it is broadcast away.
  if (Residual != nullptr) Out->Resize(BroadcastDims(product_shape, Residual->dims()));
}

}  // namespace lite::operators
