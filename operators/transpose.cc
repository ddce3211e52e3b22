#include "operators/transpose.h"

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {
namespace {

void Permute(const DDim& from, const DDim& order, StridedView& view) {
  const DDim strides = RowMajorStrides(from);
  view.dims = view.strides = order;
  for (size_t i = 0; i < order.size(); ++i) {
    view.dims[i] = from[order[i]];
    view.strides[i] = strides[order[i]];
  }
}

}  // namespace

void TransposeParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("perm", perm);
}

void TransposeParam::InferShape(Shapes& shapes) {
  const SymbolicShape x = perm.empty() ? shapes.Of(X) : shapes.Of(X, static_cast<int>(perm.size()));
  DDim order = DistinctAxes(perm, x.rank());
  for (int axis = x.rank(); perm.empty() && axis-- > 0;) order.push_back(axis);
  LITE_ENSURE(order.rank() == x.rank(), "perm ", perm, " must name all ", x.rank(), " axes");
  SymbolicShape transposed;
  for (const int64_t axis : order) transposed.push_back(x[axis]);
  shapes.Set(Out, transposed);
  if (shapes.concrete()) Permute(X->dims(), order, *this);
}

void DepthToSpaceParam::Describe(Fields& f) {
  static constexpr std::array<std::string_view, 2> kModes = {"DCR", "CRD"};
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("blocksize", blocksize);
  f.Attr("mode", mode, kModes);
}

void DepthToSpaceParam::InferShape(Shapes& shapes) {
  const SymbolicShape x = shapes.Of(X, 4);
  LITE_ENSURE(x.rank() == 4, "X must have 4 axes");
  LITE_ENSURE(blocksize > 0, "blocksize ", blocksize, " must be positive");
  const int64_t b = blocksize;
  const int64_t area = CheckedMul(b, b);
  if (to_space) {
    LITE_ENSURE(x[1].number_or(0) % area == 0, x[1], " channels do not fill blocks of ", b, " by ",
                b);
    shapes.Set(Out, {x[0], x[1] / area, x[2] * b, x[3] * b});
  } else {
    LITE_ENSURE(x[2].number_or(0) % b == 0 && x[3].number_or(0) % b == 0, "blocksize ", b,
                " must divide the height and the width");
    shapes.Set(Out, {x[0], x[1] * area, x[2] / b, x[3] / b});
  }
  if (!shapes.concrete()) return;
  const int64_t n = X->dims()[0];
  const int64_t c = X->dims()[1];
  const int64_t h = X->dims()[2];
  const int64_t w = X->dims()[3];
  if (!to_space) {
    Permute({n, c, h / b, b, w / b, b},
            mode == Mode::kDcr ? DDim{0, 3, 5, 1, 2, 4} : DDim{0, 1, 3, 5, 2, 4}, *this);
  } else if (mode == Mode::kDcr) {
    Permute({n, b, b, c / area, h, w}, {0, 3, 4, 1, 5, 2}, *this);
  } else {
    Permute({n, c / area, b, b, h, w}, {0, 1, 4, 2, 5, 3}, *this);
  }
}

REGISTER_LITE_OP(transpose, TransposeParam).Doc("Reorders the axes.").Finalize();
REGISTER_LITE_OP(depth_to_space, DepthToSpaceParam, true)
    .Doc("Spreads channels into square blocks of pixels.")
    .Finalize();
REGISTER_LITE_OP(space_to_depth, DepthToSpaceParam, false)
    .Doc("Stacks square blocks of pixels into channels.")
    .Finalize();

}  // namespace lite::operators
