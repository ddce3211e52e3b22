#include "operators/concat.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {
namespace {

// Batches that are stacked row on row keep their sequences, if they all have as many levels.
void JoinLoDs(const std::vector<const Tensor*>& batches, LoD& joined) {
  const size_t levels = batches[0]->lod().size();
  if (std::ranges::any_of(batches, [&](const Tensor* x) { return x->lod().size() != levels; }))
    return;
  for (size_t level = 0; level < levels; ++level) {
    LoD::Level& offsets = joined.AddLevel();
    for (const Tensor* batch : batches) {
      const uint64_t base = offsets.back();
      const LoD::Level& own = batch->lod()[level];
      for (size_t i = 1; i < own.size(); ++i) offsets.push_back(base + own[i]);
    }
  }
}

}  // namespace

void ConcatParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("axis", axis);
}

void ConcatParam::InferShape() {
  DDim dims = X[0]->dims();
  dim = NormalizeAxis(axis, dims.rank());
  int64_t total = 0;
  for (const Tensor* part : X) {
    EnsureSameType(*X[0], *part);
    if (part->rank() == dims.rank()) dims[dim] = part->dims()[dim];
    LITE_ENSURE(part->dims() == dims, "shapes ", X[0]->dims(), " and ", part->dims(),
                " may differ only on axis ", dim);
    total = CheckedAdd(total, dims[dim]);
  }
  dims[dim] = total;
  Out->Resize(dims);
  if (dim == 0) JoinLoDs(X, *Out->mutable_lod());
}

void SplitParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Sizes", Sizes).Optional().ShapesOutput();
  f.Output("Out", Out);
  f.Attr("axis", axis);
}

void SplitParam::InferShape() {
  DDim dims = X->dims();
  dim = NormalizeAxis(axis, dims.rank());
  const int64_t total = dims[dim];
  const int64_t parts = std::ssize(Out);
  LITE_ENSURE(Sizes == nullptr || Sizes->numel() == parts, parts, " outputs need as many Sizes");
  const auto size_of = [&](int64_t part) {
    if (Sizes != nullptr) return Sizes->IntAt(part);
    return part + 1 < parts ? CeilDiv(total, parts) : -1;
  };
  int64_t rest = total;
  int64_t open = 0;
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t size = size_of(part);
    LITE_ENSURE(size >= -1 && size <= rest, "part ", part, " has size ", size, ", but ", rest,
                " of ", total, " are left");
    open += size < 0 ? 1 : 0;
    rest -= std::max<int64_t>(size, 0);
  }
  LITE_ENSURE(open == 1 || (open == 0 && rest == 0), "the sizes must add up to ", total);
  for (int64_t part = 0; part < parts; ++part) {
    dims[dim] = size_of(part) < 0 ? rest : size_of(part);
    Out[part]->Resize(dims);
  }
}

REGISTER_LITE_OP(concat, ConcatParam).Doc("Joins tensors along an axis.").RowWise().Finalize();
REGISTER_LITE_OP(split, SplitParam).Doc("Cuts X into parts along an axis.").RowWise().Finalize();

}  // namespace lite::operators
