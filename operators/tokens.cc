#include "operators/tokens.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/checks.h"
#include "operators/ragged.h"

namespace lite::operators {
namespace {

// Returns the batch and the length.
DDim ExpectPlacesOf(const Tensor& places, const Tensor& like) {
  ExpectMinRank(&like, "Like", 2);
  ExpectRank(&places, "Places", 1);
  LITE_ENSURE(places.precision() == PRECISION(kInt64), "Places must be int64");
  const int64_t rows = RequireSequences(places, "Places").size();
  LITE_ENSURE(rows == like.dims()[0] || like.dims()[0] == 1,
              "Places needs a sequence for each of the ", like.dims()[0], " rows of the batch");
  return {rows, like.dims()[1]};
}

void ExpectRowForEachPlace(const Tensor& tensor, const char* slot, const Tensor& places) {
  ExpectMinRank(&tensor, slot, 1);
  LITE_ENSURE(tensor.dims()[0] == places.numel(), slot, " needs a row for each of the ",
              places.numel(), " tokens");
}

void ExpectMaskOf(const Tensor& mask, const DDim& dims) {
  LITE_ENSURE(mask.precision() == PRECISION(kFloat) || mask.precision() == PRECISION(kBool),
              "a mask must be float32 or bool");
  const MaskGrid grid(mask);
  LITE_ENSURE(grid.Fits(0, dims[0]) && grid.Fits(2, dims[1]) && grid.Fits(3, dims[1]),
              "the mask has shape ", mask.dims(), ", which does not fit ", dims[0], " rows of ",
              dims[1], " tokens");
}

}  // namespace

MaskGrid::MaskGrid(const Tensor& mask) {
  LITE_ENSURE(mask.rank() <= 4, "a mask has at most 4 axes, but this has shape ", mask.dims());
  dims_ = DDim::Filled(4 - mask.rank(), 1);
  dims_.Append(mask.dims());
  strides_ = RowMajorStrides(dims_);
  for (int axis = 0; axis < 4; ++axis) {
    if (dims_[axis] == 1) strides_[axis] = 0;
  }
}

const int64_t* CheckedPlaces(const Tensor& places, const Tensor& like) {
  const int64_t length = like.dims()[1];
  for (const int64_t place : places.values<int64_t>()) {
    LITE_ENSURE(place >= 0 && place < length, "position ", place, " is outside a row of ", length,
                " tokens");
  }
  return places.data<int64_t>();
}

void FindTokensParam::Describe(Fields& f) {
  f.Input("X", X).DataUnused();
  f.Input("Marks", Marks).Optional().OwnType();
  f.Input("Sizes", Sizes).Optional().OwnType();
  f.Input("ExpectedSizes", ExpectedSizes).Optional().OwnType();
  f.Input("Masks", Masks).OwnType();
  f.Output("Places", Places).OwnType();
  f.Output("Padding", Padding).Optional().OwnType();
  f.Attr("margin", margin);
  f.Attr("masked_score", masked_score);
  f.Attr("inverted", inverted);
  f.Attr("whole_empty_rows", whole_empty_rows);
  f.Attr("read", read);
}

void FindTokensParam::InferShape() {
  ExpectMinRank(X, "X", 2);
  LITE_ENSURE((Sizes == nullptr) == (ExpectedSizes == nullptr),
              "Sizes and ExpectedSizes go together");
  if (Sizes != nullptr) ExpectDims(ExpectedSizes, "ExpectedSizes", Sizes->dims());
  rows = X->dims()[0];
  for (const Tensor* mask : Masks) {
    if (rows == 1) rows = MaskGrid(*mask).size(0);
    ExpectMaskOf(*mask, {rows, X->dims()[1]});
  }
  Places->set_precision(PRECISION(kInt64));
  if (Padding != nullptr) Padding->set_precision(PRECISION(kBool));
}

void PackTokensParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Places", Places).OwnType();
  f.Input("Like", Like).DataUnused();
  f.Output("Out", Out);
}

void PackTokensParam::InferShape() const {
  ExpectMinRank(X, "X", 2);
  const DDim batch = ExpectPlacesOf(*Places, *Like);
  LITE_ENSURE(BroadcastDims(X->dims().Slice(0, 2), batch) == batch, "X does not fit ", batch[0],
              " rows of ", batch[1], " tokens");
  DDim dims = X->dims().Slice(1);
  dims[0] = Places->numel();
  Out->Resize(dims);
  Out->set_lod(Places->lod());
}

void UnpackTokensParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Places", Places).OwnType();
  f.Input("Like", Like).DataUnused();
  f.Input("Padding", Padding).Optional().OwnType();
  f.Output("Out", Out);
}

void UnpackTokensParam::InferShape() const {
  DDim dims = ExpectPlacesOf(*Places, *Like);
  ExpectRowForEachPlace(*X, "X", *Places);
  ExpectDims(Padding, "Padding", dims);
  dims.Append(X->dims().Slice(1));
  Out->Resize(dims);
}

void SequenceAttentionParam::Describe(Fields& f) {
  f.Input("Q", Q);
  f.Input("K", K);
  f.Input("V", V);
  f.Input("Mask", Mask).OwnType();
  f.Input("Places", Places).OwnType();
  f.Input("Like", Like).DataUnused();
  f.Output("Out", Out);
  f.Attr("heads", heads);
  f.Attr("kv_heads", kv_heads);
  f.Attr("scale", scale);
  f.Attr("masked_score", masked_score);
  f.Attr("nan_to_zero", nan_to_zero);
  f.Attr("hidden_to_zero", hidden_to_zero);
}

void SequenceAttentionParam::InferShape() {
  LITE_ENSURE(heads > 0 && kv_heads > 0 && heads % kv_heads == 0, "cannot share ", kv_heads,
              " heads of keys among ", heads, " of queries");
  const DDim batch = ExpectPlacesOf(*Places, *Like);
  ExpectRowForEachPlace(*Q, "Q", *Places);
  ExpectRowForEachPlace(*K, "K", *Places);
  ExpectRowForEachPlace(*V, "V", *Places);
  size = Q->dims().count(1) / heads;
  value_size = V->dims().count(1) / kv_heads;
  LITE_ENSURE(size > 0 && Q->dims().count(1) == heads * size &&
                  K->dims().count(1) == kv_heads * size &&
                  V->dims().count(1) == kv_heads * value_size,
              "cannot divide the rows into ", heads, " heads of queries and ", kv_heads,
              " of keys and values");
  ExpectMaskOf(*Mask, batch);
  LITE_ENSURE(MaskGrid(*Mask).Fits(1, heads), "Mask has shape ", Mask->dims(),
              ", which does not fit ", heads, " heads");
  Out->Resize({Places->numel(), CheckedMul(heads, value_size)});
  Out->set_lod(Places->lod());
}

double SequenceAttentionParam::Flops() const {
  const Sequences sequences(*Places);
  double pairs = 0;
  for (int64_t i = 0; i < sequences.size(); ++i) {
    pairs += std::pow(static_cast<double>(sequences.length(i)), 2);
  }
  return 2 * pairs * static_cast<double>(heads) * static_cast<double>(size + value_size);
}

bool SequenceAttentionParam::ZeroesNanSoftmax(int64_t sequence, int64_t head,
                                              int64_t position) const {
  if (nan_to_zero || !hidden_to_zero) return nan_to_zero;
  const MaskGrid grid(*Mask);
  const double hides = Mask->precision() == PRECISION(kBool) ? 0 : -INFINITY;
  for (int64_t key = 0; key < grid.size(3); ++key) {
    if (Mask->RealAt(grid.RowStart(sequence, head, position) + key) != hides) return false;
  }
  return true;
}

REGISTER_LITE_OP(find_tokens, FindTokensParam)
    .Doc("The positions in a padded batch that its attention masks leave to be computed.")
    .DataDependent()
    .Finalize();
REGISTER_LITE_OP(pack_tokens, PackTokensParam)
    .Doc("The tokens of a padded batch at some positions, as sequences.")
    .Finalize();
REGISTER_LITE_OP(unpack_tokens, UnpackTokensParam)
    .Doc("Sequences of tokens back at their positions in a batch of zeros.")
    .Finalize();
REGISTER_LITE_OP(sequence_attention, SequenceAttentionParam)
    .Doc("Attention within each sequence of packed tokens, under the padded batch's mask.")
    .Inexact()
    .Finalize();

}  // namespace lite::operators
