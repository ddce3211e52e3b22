#include "operators/gather.h"

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {

SymbolicShape IndexedAccess::InferAddressed(const Shapes& shapes) {
  EnsureIndexType(*Indices, "Indices");
  const SymbolicShape indices = shapes.Of(Indices);
  const SymbolicShape x =
      indexing == Indexing::kElements ? shapes.Of(X, indices.rank()) : shapes.Of(X);
  dim = NormalizeAxis(axis, x.rank());
  if (indexing == Indexing::kSlices) {
    SymbolicShape dims = x.Slice(0, dim);
    dims.Append(indices);
    dims.Append(x.Slice(dim + 1));
    return dims;
  }
  if (indexing == Indexing::kElements) {
    LITE_ENSURE(indices.rank() == x.rank(), "Indices must have the rank of X");
    for (int i = 0; i < x.rank(); ++i) {
      LITE_ENSURE(i == dim || indices[i].number_or(0) <= x[i].number_or(INT64_MAX),
                  "Indices is larger than X on axis ", i);
    }
    return indices;
  }
  LITE_ENSURE(dim < indices.rank() && MayEqual(indices.Slice(0, dim), x.Slice(0, dim)),
              "X and Indices must start with the same ", dim, " batch axes, and have more");
  const int64_t coordinates = indices.back().number();
  LITE_ENSURE(coordinates <= x.rank() - dim, "an index has ", coordinates,
              " coordinates, but X has only ", x.rank() - dim, " axes for them");
  SymbolicShape dims = indices.Slice(0, indices.size() - 1);
  dims.Append(x.Slice(dim + coordinates));
  return dims;
}

void IndexedAccess::DescribeAccess(Fields& f) {
  f.Input("Indices", Indices).OwnType().Plain();
  f.Output("Out", Out);
  f.Attr("axis", axis);
}

void GatherParam::Describe(Fields& f) {
  f.Input("X", X);
  DescribeAccess(f);
}

void GatherParam::InferShape(Shapes& shapes) {
  shapes.Set(Out, InferAddressed(shapes));
  const std::optional<SymbolicShape> elements = shapes.Elements(X);
  std::optional<SymbolicShape> picked = shapes.Elements(Indices);
  if (indexing != Indexing::kSlices || !elements || !picked || !picked->IsStatic()) return;
  for (SymbolicSize& index : *picked)
    index = (*elements)[NormalizeAxis(index.number(), elements->rank())];
  shapes.SetElements(Out, picked);
}

void ScatterParam::Describe(Fields& f) {
  static constexpr std::array<std::string_view, 6> kReductions = {"none", "add", "mul",
                                                                  "max",  "min", "mean"};
  f.Input("X", X).Overwritable();
  DescribeAccess(f);
  f.Input("Updates", Updates);
  f.Attr("reduction", reduction, kReductions);
}

void ScatterParam::InferShape(Shapes& shapes) {
  shapes.SetLike(Out, X);
  EnsureSameType(*X, *Updates);
  LITE_ENSURE(reduction != Reduction::kMean || X->precision() != PRECISION(kBool),
              "bool has no mean");
  const SymbolicShape addressed = InferAddressed(shapes);
  LITE_ENSURE(MayEqual(shapes.Of(Updates), addressed), "Updates must have shape ", addressed);
}

void CacheUpdateParam::Describe(Fields& f) {
  f.Input("X", X).Overwritable();
  f.Input("Update", Update);
  f.Input("Starts", Starts).Optional().OwnType();
  f.Output("Out", Out);
  f.Attr("axis", axis);
  f.Attr("circular", circular);
}

void CacheUpdateParam::InferShape(Shapes& shapes) {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  EnsureSameType(*X, *Update);
  dim = NormalizeAxis(axis, X->rank());
  LITE_ENSURE(dim != 0, "axis 0 is the batch");
  DDim dims = Update->dims();
  if (dims.rank() == X->rank() && dims[dim] < X->dims()[dim]) dims[dim] = X->dims()[dim];
  LITE_ENSURE(dims == X->dims(), "Update must have the shape of X, or be shorter on axis ", dim);
  LITE_ENSURE(Starts == nullptr || Starts->numel() == dims[0], "Starts needs ", dims[0],
              " elements");
}

void ReverseSequenceParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Lengths", Lengths).OwnType();
  f.Output("Out", Out);
  f.Attr("batch_axis", batch_axis);
  f.Attr("time_axis", time_axis);
}

void ReverseSequenceParam::InferShape(Shapes& shapes) const {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  LITE_ENSURE(X->rank() >= 2 && (batch_axis == 0 || batch_axis == 1) && time_axis == 1 - batch_axis,
              "batch_axis and time_axis must be the first two axes of X");
  LITE_ENSURE(Lengths->numel() == X->dims()[batch_axis], "Lengths needs ", X->dims()[batch_axis],
              " elements");
}

REGISTER_LITE_OP(gather, GatherParam, Indexing::kSlices)
    .Doc("Picks slices along an axis.")
    .Finalize();
REGISTER_LITE_OP(gather_elements, GatherParam, Indexing::kElements)
    .Doc("Picks single elements along an axis.")
    .Finalize();
REGISTER_LITE_OP(gather_nd, GatherParam, Indexing::kTuples)
    .Doc("Picks slices by their coordinates, after `axis` batch axes.")
    .Finalize();
REGISTER_LITE_OP(scatter_elements, ScatterParam, Indexing::kElements)
    .Doc("Writes or combines single elements along an axis.")
    .Finalize();
REGISTER_LITE_OP(scatter_nd, ScatterParam, Indexing::kTuples)
    .Doc("Writes or combines slices by their coordinates.")
    .Finalize();
REGISTER_LITE_OP(cache_update, CacheUpdateParam)
    .Doc("Writes new steps into each batch entry of a key or value cache.")
    .Finalize();
REGISTER_LITE_OP(reverse_sequence, ReverseSequenceParam)
    .Doc("Reverses the first steps of each entry of a padded batch.")
    .Finalize();

}  // namespace lite::operators
