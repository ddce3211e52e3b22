#include "operators/epilogue.h"

namespace lite::operators {

void Epilogue::DescribeEpilogue(Fields& f) {
  f.Input("Bias", Bias).Optional().Plain();
  f.Input("Residual", Residual).Optional();
  f.Output("Out", Out);
  DescribeActivation(f, act);
}

void Epilogue::InferEpilogue(Shapes& shapes, const SymbolicShape& product, SymbolicSize channels) {
  LITE_ENSURE(Bias == nullptr || MayEqual(shapes.Of(Bias, 1).count(), channels), "the bias has ",
              shapes.Of(Bias).count(), " values, but the output has ", channels, " channels");
  for (const Tensor* addend : {Bias, Residual}) {
    LITE_ENSURE(addend == nullptr || MayEqual(addend->precision(), Out->precision()), "cannot add ",
                addend->precision(), " to ", Out->precision());
  }
  if (shapes.concrete()) {
    product_dims = product.numbers();
    Out->Resize(
        product_dims);  // Refuses a product that is too large, even if it is broadcast away.
  }
  shapes.Set(Out, Residual != nullptr ? Broadcast(product, shapes.Of(Residual)) : product);
}

}  // namespace lite::operators
