#include "operators/sequence_expand.h"

#include <algorithm>
#include <utility>

#include "lite/core/op_registry.h"
#include "operators/ragged.h"

namespace lite::operators {
namespace {

// Y may have no values, so its LoD can ask for any number of repeats at no cost to the caller.
constexpr uint64_t kMaxExpandedSequences = uint64_t{1} << 24;

}  // namespace

void SequenceExpandParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Y", Y).DataUnused();
  f.Output("Out", Out);
  if (!as) f.Attr("ref_level", ref_level);
}

std::span<const uint64_t> SequenceExpandParam::repeats() const {
  return ref_level == -1 ? Y->lod().back() : Y->lod()[ref_level];
}

std::span<const uint64_t> SequenceExpandParam::sources() const {
  if (as || X->lod().empty()) return {};
  return X->lod()[0];
}

void SequenceExpandParam::InferShape() {
  LITE_ENSURE(X->rank() > 0, "X is a scalar, but needs rows to repeat");
  RequireSequences(*Y, "Y");
  const size_t levels = Y->lod().size();
  LITE_ENSURE(ref_level >= -1 && std::cmp_less(ref_level, levels), "ref_level is ", ref_level,
              ", but Y's LoD has ", levels, " level(s); use -1 or 0 to ", levels - 1);
  const bool by_rows = as || X->lod().empty();
  LITE_ENSURE(by_rows || X->lod().size() == 1, "X's LoD has ", X->lod().size(),
              " levels, but may have one at most");
  const int64_t count = by_rows ? X->dims()[0] : RequireSequences(*X, "X").size();
  if (copies()) {
    Out->Resize(X->dims());
    Out->set_lod(X->lod());
    return;
  }

  const Sequences times(repeats());
  LITE_ENSURE(times.size() == count, "Y's LoD level ",
              ref_level == -1 ? static_cast<int>(levels) - 1 : ref_level, " has ", times.size(),
              " sequences, but X has ", count, by_rows ? " rows" : " in its LoD level 0",
              "; they part at position ", std::min(times.size(), count));
  if (by_rows) {
    ResizeRows(*X, times.first(count), *Out);
    if (as) Out->set_lod(Y->lod());
    return;
  }

  if (repeats().back() > kMaxExpandedSequences) {
    LITE_THROW(kLimit, "Y's LoD asks for ", repeats().back(), " sequences, above the limit of ",
               kMaxExpandedSequences);
  }
  const Sequences source(*X);
  LoD::Level& offsets = Out->mutable_lod()->AddLevel();
  offsets.reserve(repeats().back() + 1);
  int64_t rows = 0;
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t copy = 0; copy < times.length(i); ++copy) {
      rows = CheckedAdd(rows, source.length(i));
      offsets.push_back(rows);
    }
  }
  ResizeRows(*X, rows, *Out);
}

REGISTER_LITE_OP(sequence_expand, SequenceExpandParam)
    .Doc("Repeats each sequence of X as often as a level of Y's LoD says.")
    .Finalize();
REGISTER_LITE_OP(sequence_expand_as, SequenceExpandParam, true)
    .Doc("Repeats row i of X to the length of Y's sequence i.")
    .Finalize();

}  // namespace lite::operators
