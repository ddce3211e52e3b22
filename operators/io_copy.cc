#include "operators/io_copy.h"

#include "lite/core/op_registry.h"

namespace lite::operators {

void IoCopyParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
}

void IoCopyParam::InferShape(Shapes& shapes) const { shapes.SetLike(Out, X); }

REGISTER_LITE_OP(io_copy, IoCopyParam)
    .Doc("Copies to or from a device. The runtime inserts it.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
