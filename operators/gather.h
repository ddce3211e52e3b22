#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// How Indices, of int32 or int64, address X. A negative index counts from the end.
enum class Indexing : uint8_t {
  kSlices,    // gather: each picks a slice along `axis`, as in NumPy's take.
  kElements,  // *_elements: each replaces its own coordinate on `axis`.
  kTuples,    // *_nd: the last axis holds coordinates, after `axis` shared batch axes.
};

// What gathers and scatters have in common.
struct IndexedAccess {
  void DescribeAccess(Fields& f);  // All but X, which comes first.
  // The shape of what the indices address.
  SymbolicShape InferAddressed(const Shapes& shapes);

  Indexing indexing = Indexing::kSlices;
  const Tensor* X = nullptr;
  const Tensor* Indices = nullptr;
  Tensor* Out = nullptr;
  int64_t axis = 0;

  int dim = 0;  // Set by shape inference: `axis`, counted from the front.
};

// gather, gather_elements and gather_nd.
struct GatherParam : IndexedAccess {
  explicit GatherParam(Indexing indexing) : IndexedAccess{indexing} {}
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
};

// scatter_elements and scatter_nd: X, with Updates written where the gather would have read them.
struct ScatterParam : IndexedAccess {
  // "none", "add"... A mean counts the value of X too, and of integers is rounded down.
  enum class Reduction : uint8_t { kNone, kAdd, kMul, kMax, kMin, kMean };

  explicit ScatterParam(Indexing indexing) : IndexedAccess{indexing} {}
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* Updates = nullptr;
  Reduction reduction = Reduction::kNone;
};

// cache_update: X, with Update written along `axis` from each batch entry's position in Starts.
struct CacheUpdateParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* X = nullptr;
  const Tensor* Update = nullptr;
  const Tensor* Starts = nullptr;  // Optional: by default 0.
  Tensor* Out = nullptr;
  int64_t axis = -2;
  bool circular = false;  // Positions past the end wrap round.

  int dim = 0;  // Set by shape inference: `axis`, counted from the front.
};

// reverse_sequence: for each batch entry b, the first Lengths[b] time steps are reversed.
struct ReverseSequenceParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* X = nullptr;
  const Tensor* Lengths = nullptr;
  Tensor* Out = nullptr;
  int64_t batch_axis = 1;
  int64_t time_axis = 0;
};

}  // namespace lite::operators
