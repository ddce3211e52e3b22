#include "operators/list.h"

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {

void ListParam::Describe(Fields& f) {
  using enum Kind;
  if (kind == kOf) f.Input("Items", Items).Optional().OwnType();
  if (kind >= kInsert) f.Input("List", List).OwnType();
  if (kind == kSplit || kind == kInsert || kind == kSet) f.Input("X", X).OwnType();
  if (kind == kSplit) f.Input("Sizes", Sizes).Optional().OwnType();
  if (kind == kInsert || kind == kErase) f.Input("Position", Position).Optional().OwnType();
  if (kind == kAt || kind == kSet || kind == kGather) f.Input("Position", Position).OwnType();
  f.Output("Out", Out).OwnType();
  if (kind == kSplit || kind == kConcat || kind == kSizes) f.Attr("axis", axis);
  if (kind == kSplit || kind == kConcat) f.Attr("stacked", stacked);
}

void ListParam::InferShape() {
  if (kind != Kind::kAt && kind != Kind::kConcat) Out->set_precision(PRECISION(kInt64));
  if (kind != Kind::kGather) EnsureOneElement(Position, "Position");
  LITE_ENSURE(!stacked || Sizes == nullptr, "parts that lose their axis cannot have Sizes");
}

#define LITE_LIST_OP(name, kind, doc) \
  REGISTER_LITE_OP(name, ListParam, ListParam::Kind::kind).Doc(doc).DataDependent().Finalize()

LITE_LIST_OP(list_of, kOf, "A list of the given tensors.");
LITE_LIST_OP(list_split, kSplit, "A list of the parts of X along an axis.");
LITE_LIST_OP(list_insert, kInsert, "A list with one more tensor.");
LITE_LIST_OP(list_erase, kErase, "A list without one of its tensors.");
LITE_LIST_OP(list_at, kAt, "One tensor of a list.");
LITE_LIST_OP(list_set, kSet, "A list with X at a position, which may lie past its end.");
LITE_LIST_OP(list_gather, kGather, "A list of the tensors at some positions of another.");
LITE_LIST_OP(list_sizes, kSizes, "The size of each tensor of a list along an axis.");
LITE_LIST_OP(list_length, kLength, "The number of tensors in a list.");
LITE_LIST_OP(list_concat, kConcat, "The tensors of a list, joined or stacked along an axis.");

}  // namespace lite::operators
