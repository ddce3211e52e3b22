#pragma once

#include <cstdint>
#include <vector>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// Lists of tensors, which ONNX calls sequences. A list travels through the graph packed into one
// int64 vector that only these operators understand, so that loops and branches need not know it.
// A negative Position counts from the end.
struct ListParam {
  enum class Kind : uint8_t {
    kOf,      // list_of(Items...)
    kSplit,   // list_split(X, Sizes?): parts of these sizes, or of that size if it is a scalar.
    kInsert,  // list_insert(List, X, Position?): by default at the end.
    kErase,   // list_erase(List, Position?): by default the last.
    kAt,      // list_at(List, Position)
    kLength,  // list_length(List)
    kConcat,  // list_concat(List)
    kSet,     // list_set(List, X, Position): a list that is too short grows, by empty tensors.
    kGather,  // list_gather(List, Position): here Position is a vector.
    kSizes,   // list_sizes(List): each item's size along `axis`, or 1 if it has no such axis.
  };

  void Describe(Fields& f);
  void InferShape();

  Kind kind = Kind::kOf;
  const Tensor* List = nullptr;
  const Tensor* X = nullptr;
  const Tensor* Position = nullptr;
  const Tensor* Sizes = nullptr;
  std::vector<const Tensor*> Items{};
  Tensor* Out = nullptr;
  int64_t axis = 0;
  bool stacked = false;  // The items lack `axis`: list_split removes it, and list_concat adds it.
};

}  // namespace lite::operators
