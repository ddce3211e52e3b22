#include "operators/kv_cache.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/attention.h"
#include "operators/checks.h"

namespace lite::operators {

void CacheAppendParam::Describe(Fields& f) {
  f.Input("New", New);
  f.Input("Past", Past).Optional().OwnType();
  f.Input("Starts", Starts).OwnType();
  f.Input("Length", Length).ShapesOutput();
  f.Output("Out", Out).OwnType();
  f.Attr("heads", heads);
  f.Attr("exact", exact);
}

void CacheAppendParam::InferShape(Shapes& shapes) {
  if (Past != nullptr) Out->set_precision(Past->precision());
  SymbolicShape shape = shapes.Of(New);
  if (shape.rank() == 3 && heads > 0) shape = {shape[0], heads, shape[1], shape[2] / heads};
  LITE_ENSURE(shape.rank() == 4, "New needs rank 4, or rank 3 and a number of heads");
  if (!shapes.concrete()) {
    return shapes.Set(Out, {shape[0], shape[1], SymbolicSize::Unknown(), shape[3]});
  }
  dims = shape.numbers();
  LITE_ENSURE(dims.production() == New->numel(), "cannot divide the ", New->dims().back(),
              " features of New into ", heads, " heads");
  strides = New->rank() == 4 ? RowMajorStrides(dims)
                             : DDim{New->dims().count(1), dims[3], New->dims()[2], 1};
  ExpectIntegers(Starts, "Starts");
  ExpectCount(Starts, "Starts", dims[0]);
  int64_t rows = OnlyInt(*Length, "Length");
  LITE_ENSURE(rows >= dims[2], "the total length is ", rows, ", but this step alone has ", dims[2],
              " tokens");
  if (Past != nullptr) {
    ExpectRank(Past, "Past", 4);
    ExpectDims(Past, "Past", {dims[0], dims[1], Past->dims()[2], dims[3]});
    LITE_ENSURE(MayCache(New->precision(), Past->precision()), "a cache of ", Past->precision(),
                " cannot hold ", New->precision());
    rows = std::max(rows, Past->dims()[2]);
  }
  Out->Resize({dims[0], dims[1], rows, dims[3]});
}

int64_t CacheAppendParam::StartOf(int64_t entry) const {
  const int64_t start = Starts->IntAt(entry);
  const int64_t past = Past != nullptr ? Past->dims()[2] : 0;
  const int64_t latest = Length->IntAt(0) - dims[2];
  LITE_ENSURE(start >= 0 && start <= past, "the step follows ", start,
              " tokens, but the cache holds ", past);
  LITE_ENSURE(exact ? start == latest : start <= latest, dims[2], " tokens after ", start,
              " do not fit a total length of ", Length->IntAt(0));
  return start;
}

void CacheSpanParam::Describe(Fields& f) {
  f.Input("Last", Last);
  f.Input("Tokens", Tokens).DataUnused();
  f.Output("Starts", Starts).OwnType();
  f.Output("Ends", Ends).OwnType();
}

void CacheSpanParam::InferShape(Shapes& shapes) const {
  for (Tensor* output : {Starts, Ends}) output->set_precision(PRECISION(kInt64));
  for (Tensor* output : {Starts, Ends}) shapes.Set(output, {shapes.Of(Last, 1).count()});
  if (shapes.concrete()) ExpectMinRank(Tokens, "Tokens", 2);
}

void PaddingBiasParam::Describe(Fields& f) {
  f.Input("K", K).DataUnused();
  f.Input("Mask", Mask).OwnType();
  f.Output("Out", Out);
  f.Attr("hidden", hidden);
}

void PaddingBiasParam::InferShape(Shapes& shapes) const {
  shapes.SetRank(Out, 4);
  if (!shapes.concrete()) return;
  ExpectMinRank(K, "K", 3);
  ExpectIntegers(Mask, "Mask");
  const int64_t batch = K->dims()[0];
  const int64_t keys = K->dims()[K->rank() - 2];
  const DDim& mask = Mask->dims();
  const bool counts =
      mask.rank() == 1 && (mask[0] == batch || mask[0] == 2 * batch || mask[0] == 3 * batch + 2);
  const bool flags = (mask.rank() == 2 || mask.rank() == 3) && (mask[0] == batch || mask[0] == 1) &&
                     (mask.back() == keys || mask.back() == 1);
  LITE_ENSURE(counts || flags, "the mask has shape ", mask, ", which does not fit a batch of ",
              batch, " with ", keys, " keys");
  Out->Resize({flags ? mask[0] : batch, 1, mask.rank() == 3 ? mask[1] : 1, keys});
}

REGISTER_LITE_OP(cache_append, CacheAppendParam)
    .Doc("Adds a step's keys or values to a cache, which may have room to spare.")
    .Finalize();
REGISTER_LITE_OP(cache_span, CacheSpanParam)
    .Doc("Where a step's tokens start and end in each cache of a batch.")
    .Finalize();
REGISTER_LITE_OP(padding_bias, PaddingBiasParam)
    .Doc("Turns lengths or flags of keys into a mask for attention.")
    .Finalize();

}  // namespace lite::operators
