#include "operators/lookup.h"

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {

void LookupParam::Describe(Fields& f) {
  f.Input("X", X).OwnType();
  f.Input("Table", Table).OwnType().Plain();
  f.Output("Out", Out).OwnType();
}

void LookupParam::InferShape(Shapes& shapes) const {
  Out->set_precision(Table->precision());
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  for (const Tensor* bytes : {X, Table}) {
    LITE_ENSURE(bytes->precision() == PRECISION(kInt8) || bytes->precision() == PRECISION(kUInt8),
                "needs int8 or uint8, not ", bytes->precision());
  }
  ExpectCount(Table, "Table", 256);
}

REGISTER_LITE_OP(lookup, LookupParam)
    .Doc("A function of an 8-bit tensor, as a table of its 256 results.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
