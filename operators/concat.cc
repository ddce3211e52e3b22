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

std::optional<SymbolicShape> JoinElements(const Shapes& shapes,
                                          const std::vector<const Tensor*>& lists) {
  SymbolicShape joined;
  for (const Tensor* list : lists) {
    const std::optional<SymbolicShape> elements = shapes.Elements(list);
    if (!elements || joined.size() + elements->size() > kMaxRank) return std::nullopt;
    joined.Append(*elements);
  }
  return joined;
}

}  // namespace

void ConcatParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("axis", axis);
}

void ConcatParam::InferShape(Shapes& shapes) {
  if (!shapes.HasRank(X[0])) return;
  SymbolicShape dims = shapes.Of(X[0]);
  dim = NormalizeAxis(axis, dims.rank());
  SymbolicSize total = 0;
  for (const Tensor* input : X) {
    EnsureSameType(*X[0], *input);
    const SymbolicShape part = shapes.Of(input, dims.rank());
    if (part.rank() == dims.rank()) dims[dim] = part[dim];
    LITE_ENSURE(MayEqual(part, dims), "shapes ", shapes.Of(X[0]), " and ", part,
                " may differ only on axis ", dim);
    for (int other = 0; other < dims.rank(); ++other)
      dims[other] = BetterKnown(dims[other], part[other]);
    total = total + part[dim];
  }
  dims[dim] = total;
  shapes.Set(Out, dims);
  shapes.SetElements(Out, JoinElements(shapes, X));
  if (dim == 0) JoinLoDs(X, *Out->mutable_lod());
}

void SplitParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Sizes", Sizes).Optional().ShapesOutput();
  f.Output("Out", Out);
  f.Attr("axis", axis);
}

void SplitParam::InferShape(Shapes& shapes) {
  SymbolicShape dims = shapes.Of(X);
  dim = NormalizeAxis(axis, dims.rank());
  const int64_t parts = std::ssize(Out);
  const SymbolicSize total = dims[dim];
  const bool stated = Sizes != nullptr && shapes.HasValues(Sizes);
  LITE_ENSURE(!stated || Sizes->numel() == parts, parts, " outputs need as many Sizes");
  // -1 stands for the rest.
  const auto size_of = [&](int64_t part) -> SymbolicSize {
    if (stated) return Sizes->IntAt(part);
    if (Sizes != nullptr || !total.is_number()) return SymbolicSize::Unknown();
    return part + 1 < parts ? CeilDiv(total.number(), parts) : -1;
  };
  SymbolicSize rest = total;
  int64_t open = 0;
  for (int64_t part = 0; part < parts; ++part) {
    const SymbolicSize size = size_of(part);
    LITE_ENSURE(size.number_or(0) >= -1 && size.number_or(0) <= rest.number_or(INT64_MAX), "part ",
                part, " has size ", size, ", but ", rest, " of ", total, " are left");
    open += size == -1 ? 1 : 0;
    if (size != -1) rest = rest - size;
  }
  LITE_ENSURE(open == 1 || (open == 0 && MayEqual(rest, 0)), "the sizes must add up to ", total);
  for (int64_t part = 0; part < parts; ++part) {
    dims[dim] = size_of(part) == -1 ? rest : size_of(part);
    shapes.Set(Out[part], dims);
  }
}

REGISTER_LITE_OP(concat, ConcatParam).Doc("Joins tensors along an axis.").RowWise().Finalize();
REGISTER_LITE_OP(split, SplitParam).Doc("Cuts X into parts along an axis.").RowWise().Finalize();

}  // namespace lite::operators
