#include "operators/sequence.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "lite/core/op_registry.h"
#include "operators/ragged.h"

namespace lite::operators {

void SequencePoolParam::Describe(Fields& f) {
  static constexpr std::array<std::string_view, 7> kNames = {"SUM", "AVERAGE", "SQRT", "MAX",
                                                             "MIN", "FIRST",   "LAST"};
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("pooltype", pooltype, kNames);
  f.Attr("pad_value", pad_value);
}

void SequencePoolParam::InferShape() {
  ResizeRows(*X, RequireSequences(*X, "X").size(), *Out);
  CopyOuterLevels(*X, *Out);
}

void SequenceMapParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
}

void SequenceMapParam::InferShape() {
  RequireSequences(*X, "X");
  LITE_ENSURE(!scalar_rows || X->dims().count(1) == 1, "X has ", X->dims().count(1),
              " values in a row, but needs one");
  Out->Resize(X->dims());
  Out->set_lod(X->lod());
}

void SequenceConvParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Filter", Filter);
  f.Output("Out", Out);
  f.Attr("context_length", context_length);
  f.Attr("context_start", context_start);
}

void SequenceConvParam::InferShape() {
  RequireSequences(*X, "X");
  LITE_ENSURE(X->rank() == 2 && Filter->rank() == 2, "X and Filter must be matrices");
  LITE_ENSURE(context_length > 0, "context_length is ", context_length, ", but must be positive");
  const int64_t depth = CheckedMul(context_length, X->dims()[1]);
  LITE_ENSURE(Filter->dims()[0] == depth, "Filter has ", Filter->dims()[0], " rows, but ",
              context_length, " rows of X hold ", depth, " values");
  Out->Resize({X->dims()[0], Filter->dims()[1]});
  Out->set_lod(X->lod());
}

double SequenceConvParam::Flops() const {
  return 2.0 * static_cast<double>(X->dims()[0]) * static_cast<double>(Filter->numel());
}

void SequencePadParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("PadValue", PadValue);
  f.Output("Out", Out);
  f.Output("Length", Length).Optional().OwnType();
  f.Attr("padded_length", padded_length);
}

void SequencePadParam::InferShape() {
  const Sequences sequences = RequireSequences(*X, "X");
  const DDim row = X->dims().Slice(1);
  LITE_ENSURE(PadValue->precision() == X->precision(), "PadValue must have X's element type");
  LITE_ENSURE(PadValue->numel() == 1 || PadValue->dims() == row,
              "PadValue must be one value, or one row of shape ", row);
  const int64_t longest = sequences.longest();
  LITE_ENSURE(padded_length == -1 || padded_length >= longest, "padded_length is ", padded_length,
              ", but the longest sequence has ", longest, " rows; raise it, or use -1");
  DDim dims = {sequences.size(), std::max(padded_length, longest)};
  dims.Append(row);
  Out->Resize(dims);
  if (Length == nullptr) return;
  Length->set_precision(PRECISION(kInt64));
  Length->Resize({sequences.size()});
}

void SequenceUnpadParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Length", Length).ShapesOutput();
  f.Output("Out", Out);
}

void SequenceUnpadParam::InferShape() {
  LITE_ENSURE(X->rank() >= 2, "X must be [sequences, padded length, ...]");
  LITE_ENSURE(Length->numel() == X->dims()[0], "Length has ", Length->numel(),
              " values, but X has ", X->dims()[0], " sequences");
  LoD::Level& offsets = Out->mutable_lod()->AddLevel();
  for (int64_t i = 0; i < Length->numel(); ++i) {
    const int64_t length = Length->IntAt(i);
    LITE_ENSURE(length >= 0 && length <= X->dims()[1], "Length is ", length, " at position ", i,
                ", but must be from 0 to X's padded length of ", X->dims()[1]);
    offsets.push_back(offsets.back() + length);
  }
  DDim dims = X->dims().Slice(1);
  dims[0] = static_cast<int64_t>(offsets.back());
  if (dims.size() == 1) dims.push_back(1);
  Out->Resize(dims);
}

void SequenceConcatParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
}

void SequenceConcatParam::InferShape() {
  const Tensor& first = *X[0];
  const int64_t count = RequireSequences(first, "X").size();
  CopyOuterLevels(first, *Out);
  LoD::Level& offsets = Out->mutable_lod()->AddLevel();
  offsets.resize(count + 1);
  int64_t rows = 0;
  for (size_t i = 0; i < X.size(); ++i) {
    const Sequences part = RequireSequences(*X[i], "X");
    LITE_ENSURE(part.size() == count, "input ", i, " has ", part.size(), " sequences in LoD level ",
                X[i]->lod().size() - 1, ", but input 0 has ", count, "; they part at position ",
                std::min(part.size(), count));
    LITE_ENSURE(
        X[i]->precision() == first.precision() && X[i]->dims().Slice(1) == first.dims().Slice(1),
        "the rows of input ", i, " differ in type or shape from those of input 0");
    rows = CheckedAdd(rows, X[i]->dims()[0]);
    for (int64_t j = 0; j <= count; ++j) offsets[j] += part.first(j);
  }
  ResizeRows(first, rows, *Out);
}

void SequenceMaskParam::Describe(Fields& f) {
  f.Input("X", X).ShapesOutput();
  f.Input("MaxLen", MaxLen).Optional().ShapesOutput();
  f.Output("Out", Out).OwnType();
  f.Attr("maxlen", maxlen);
  f.Attr("dtype", dtype);
}

void SequenceMaskParam::InferShape() {
  LITE_ENSURE(dtype != PRECISION(kAny), "dtype must name an element type");
  int64_t width = MaxLen != nullptr ? MaxLen->IntAt(0) : maxlen;
  if (width < 0) {
    width = 0;
    for (int64_t i = 0; i < X->numel(); ++i) width = std::max(width, X->IntAt(i));
  }
  DDim dims = X->dims();
  dims.push_back(width);
  Out->set_precision(dtype);
  Out->Resize(dims);
}

void SequenceReshapeParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("new_dim", new_dim);
}

void SequenceReshapeParam::InferShape() {
  const Sequences sequences = RequireSequences(*X, "X");
  LITE_ENSURE(new_dim > 0, "new_dim is ", new_dim, ", but must be positive");
  const int64_t width = X->dims().count(1);
  CopyOuterLevels(*X, *Out);
  LoD::Level& offsets = Out->mutable_lod()->AddLevel();
  for (int64_t i = 0; i < sequences.size(); ++i) {
    const int64_t elements = sequences.length(i) * width;
    LITE_ENSURE(elements % new_dim == 0, "sequence ", i, " of X has ", elements,
                " values, which do not fill rows of ", new_dim);
    offsets.push_back(offsets.back() + elements / new_dim);
  }
  Out->Resize({X->numel() / new_dim, new_dim});
}

void LodResetParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Y", Y).Optional().DataUnused();
  f.Input("Offsets", Offsets).Optional().ShapesOutput();
  f.Output("Out", Out);
  f.Attr("target_lod", target_lod);
  f.Attr("append", append);
}

void LodResetParam::InferShape() {
  Out->Resize(X->dims());
  if (Y != nullptr && !Y->lod().empty()) {
    Out->set_lod(Y->lod());
  } else {
    const int64_t count = Offsets != nullptr ? Offsets->numel() : std::ssize(target_lod);
    LITE_ENSURE(count > 0, "needs a Y that has a LoD, Offsets, or target_lod");
    if (append) Out->set_lod(X->lod());
    LoD::Level& level = Out->mutable_lod()->AddLevel();
    level.clear();
    for (int64_t i = 0; i < count; ++i) {
      const int64_t offset = Offsets != nullptr ? Offsets->IntAt(i) : target_lod[i];
      LITE_ENSURE(offset >= 0, "the new LoD has the negative offset ", offset, " at position ", i);
      level.push_back(offset);
    }
  }
  RequireSequences(*Out, "Out");
}

void SequenceCountParam::Describe(Fields& f) {
  f.Input("X", X).DataUnused();
  f.Output("Out", Out).OwnType();
}

void SequenceCountParam::InferShape() {
  LITE_ENSURE(X->rank() > 0, "X is a scalar, but needs rows to count");
  count = X->lod().empty() ? X->dims()[0] : RequireSequences(*X, "X").size();
  Out->set_precision(PRECISION(kInt64));
  Out->Resize({1});
}

void LookupTableParam::Describe(Fields& f) {
  f.Input("W", W);
  f.Input("Ids", Ids).OwnType();
  f.Output("Out", Out);
  f.Attr("padding_idx", padding_idx);
  f.Attr("column_ids", column_ids);
}

void LookupTableParam::InferShape() {
  LITE_ENSURE(W->rank() == 2, "W must be a matrix");
  LITE_ENSURE(Ids->precision() == PRECISION(kInt64) || Ids->precision() == PRECISION(kInt32),
              "Ids must be int64 or int32");
  DDim dims = Ids->dims();
  if (column_ids) {
    LITE_ENSURE(!dims.empty() && dims.back() == 1, "the last axis of Ids must have size 1");
    dims.pop_back();
  }
  dims.push_back(W->dims()[1]);
  Out->Resize(dims);
  if (dims.size() > 1) Out->set_lod(Ids->lod());
}

REGISTER_LITE_OP(sequence_pool, SequencePoolParam)
    .Doc("Reduces each sequence to one row.")
    .Finalize();
REGISTER_LITE_OP(sequence_softmax, SequenceMapParam, true)
    .Doc("Softmax over the rows of each sequence, which hold one value each.")
    .Finalize();
REGISTER_LITE_OP(sequence_reverse, SequenceMapParam)
    .Doc("Reverses the rows within each sequence.")
    .Finalize();
REGISTER_LITE_OP(sequence_conv, SequenceConvParam)
    .Doc("Convolves along each sequence, with zeros outside it.")
    .Finalize();
REGISTER_LITE_OP(sequence_pad, SequencePadParam)
    .Doc("Pads sequences to one length, and gives their lengths.")
    .Finalize();
REGISTER_LITE_OP(sequence_unpad, SequenceUnpadParam)
    .Doc("Turns padded sequences and their lengths into rows with a LoD.")
    .Finalize();
REGISTER_LITE_OP(sequence_concat, SequenceConcatParam)
    .Doc("Joins sequence i of each input, for each i.")
    .Finalize();
REGISTER_LITE_OP(sequence_mask, SequenceMaskParam)
    .Doc("Turns each length into a row of that many ones, and then zeros.")
    .Discontinuous()
    .Finalize();
REGISTER_LITE_OP(sequence_reshape, SequenceReshapeParam)
    .Doc("Regroups the values of each sequence into rows of another width.")
    .Finalize();
REGISTER_LITE_OP(lod_reset, LodResetParam).Doc("Gives a tensor another LoD.").Finalize();
REGISTER_LITE_OP(sequence_count, SequenceCountParam)
    .Doc("The number of sequences in a batch.")
    .Finalize();
REGISTER_LITE_OP(lookup_table, LookupTableParam)
    .Doc("Looks up a row of an embedding table for each id.")
    .Finalize();

}  // namespace lite::operators
