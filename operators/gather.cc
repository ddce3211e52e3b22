#include "operators/gather.h"

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {
namespace {

// The shape of what the indices address.
DDim AddressedDims(GatherParam& p) {
  EnsureIndexType(*p.Indices, "Indices");
  const DDim& x = p.X->dims();
  const DDim& indices = p.Indices->dims();
  p.dim = NormalizeAxis(p.axis, x.rank());
  if (p.indexing == Indexing::kSlices) {
    DDim dims = x.Slice(0, p.dim);
    dims.Append(indices);
    dims.Append(x.Slice(p.dim + 1));
    return dims;
  }
  if (p.indexing == Indexing::kElements) {
    LITE_ENSURE(indices.rank() == x.rank(), "Indices must have the rank of X");
    for (int axis = 0; axis < x.rank(); ++axis) {
      LITE_ENSURE(axis == p.dim || indices[axis] <= x[axis], "Indices is larger than X on axis ",
                  axis);
    }
    return indices;
  }
  LITE_ENSURE(p.dim < indices.rank() && indices.Slice(0, p.dim) == x.Slice(0, p.dim),
              "X and Indices must start with the same ", p.dim, " batch axes, and have more");
  LITE_ENSURE(indices.back() <= x.rank() - p.dim, "an index has ", indices.back(),
              " coordinates, but X has only ", x.rank() - p.dim, " axes for them");
  DDim dims = indices.Slice(0, indices.size() - 1);
  dims.Append(x.Slice(p.dim + indices.back()));
  return dims;
}

}  // namespace

void GatherParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Indices", Indices).OwnType().Plain();
  f.Output("Out", Out);
  f.Attr("axis", axis);
}

void GatherParam::InferShape() { Out->Resize(AddressedDims(*this)); }

void ScatterParam::Describe(Fields& f) {
  static constexpr std::array<std::string_view, 5> kReductions = {"none", "add", "mul", "max",
                                                                  "min"};
  GatherParam::Describe(f);
  f.Input("Updates", Updates);
  f.Attr("reduction", reduction, kReductions);
}

void ScatterParam::InferShape() {
  EnsureSameType(*X, *Updates);
  const DDim addressed = AddressedDims(*this);
  LITE_ENSURE(Updates->dims() == addressed, "Updates must have shape ", addressed);
  Out->Resize(X->dims());
}

void CacheUpdateParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Update", Update);
  f.Input("Starts", Starts).Optional().OwnType();
  f.Output("Out", Out);
  f.Attr("axis", axis);
  f.Attr("circular", circular);
}

void CacheUpdateParam::InferShape() {
  EnsureSameType(*X, *Update);
  dim = NormalizeAxis(axis, X->rank());
  LITE_ENSURE(dim != 0, "axis 0 is the batch");
  DDim dims = Update->dims();
  if (dims.rank() == X->rank() && dims[dim] < X->dims()[dim]) dims[dim] = X->dims()[dim];
  LITE_ENSURE(dims == X->dims(), "Update must have the shape of X, or be shorter on axis ", dim);
  LITE_ENSURE(Starts == nullptr || Starts->numel() == dims[0], "Starts needs ", dims[0],
              " elements");
  Out->Resize(dims);
}

void ReverseSequenceParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Lengths", Lengths).OwnType();
  f.Output("Out", Out);
  f.Attr("batch_axis", batch_axis);
  f.Attr("time_axis", time_axis);
}

void ReverseSequenceParam::InferShape() {
  LITE_ENSURE(X->rank() >= 2 && (batch_axis == 0 || batch_axis == 1) && time_axis == 1 - batch_axis,
              "batch_axis and time_axis must be the first two axes of X");
  LITE_ENSURE(Lengths->numel() == X->dims()[batch_axis], "Lengths needs ", X->dims()[batch_axis],
              " elements");
  Out->Resize(X->dims());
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
