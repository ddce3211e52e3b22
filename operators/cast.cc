#include "operators/cast.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "lite/core/op_registry.h"

namespace lite::operators {
namespace {

// Nothing unless `type` holds them unchanged. A symbol is taken to fit 32 bits.
std::optional<SymbolicShape> ElementsAs(PrecisionType type,
                                        const std::optional<SymbolicShape>& elements) {
  const auto fits = [](SymbolicSize element) {
    return std::in_range<int32_t>(element.number_or(0));
  };
  const bool holds =
      elements && (type == PRECISION(kInt64) ||
                   (type == PRECISION(kInt32) && std::ranges::all_of(*elements, fits)));
  return holds ? elements : std::nullopt;
}

}  // namespace

void CastParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Like", Like).Optional().DataUnused();
  f.Output("Out", Out).OwnType();
  f.Attr("to", to);
}

void CastParam::InferShape(Shapes& shapes) const {
  LITE_ENSURE(Like != nullptr || to != PRECISION(kAny), "`to` must name an element type");
  const PrecisionType type = Like != nullptr ? Like->precision() : to;
  Out->set_precision(type);
  Out->set_lod(X->lod());
  shapes.SetLike(Out, X);
  if (!keeps_bits) {
    shapes.SetElements(Out, ElementsAs(type, shapes.Elements(X)));
  } else if (shapes.concrete()) {
    LITE_ENSURE(ElementTypeOf(type).bits == ElementTypeOf(X->precision()).bits, X->precision(),
                " and ", type, " differ in size");
    LITE_SUPPORTS(type != PRECISION(kBool) || X->precision() == type, "not every byte is a bool");
  }
}

REGISTER_LITE_OP(cast, CastParam)
    .Doc("The values of X in the type `to`, or that of Like.")
    .Finalize();
REGISTER_LITE_OP(bit_cast, CastParam, true)
    .Doc("The bits of X as another type of the same size.")
    .ExactTypes()
    .Discontinuous()
    .Finalize();

}  // namespace lite::operators
