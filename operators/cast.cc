#include "operators/cast.h"

#include "lite/core/op_registry.h"

namespace lite::operators {

void CastParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Like", Like).Optional().DataUnused();
  f.Output("Out", Out).OwnType();
  f.Attr("to", to);
}

void CastParam::InferShape() {
  const PrecisionType type = Like != nullptr ? Like->precision() : to;
  LITE_ENSURE(type != PRECISION(kAny), "`to` must name an element type");
  LITE_ENSURE(!keeps_bits || SizeOf(type) == SizeOf(X->precision()), X->precision(), " and ", type,
              " differ in size");
  LITE_SUPPORTS(!keeps_bits || type != PRECISION(kBool) || X->precision() == type,
                "not every byte is a bool");
  Out->set_precision(type);
  Out->Resize(X->dims());
  Out->set_lod(X->lod());
}

REGISTER_LITE_OP(cast, CastParam)
    .Doc("The values of X in the type `to`, or that of Like.")
    .Finalize();
REGISTER_LITE_OP(bit_cast, CastParam, true)
    .Doc("The bits of X as another type of the same size.")
    .Finalize();

}  // namespace lite::operators
