#pragma once

#include <optional>
#include <span>

#include "lite/core/symbolic_shape.h"
#include "lite/core/tensor.h"
#include "lite/core/value_info.h"

namespace lite {

// The shapes of an operator's tensors, as its InferShape reads and sets them. That one function
// serves the runtime, where every size is a number, and the passes, where a size may be a symbol
// and an element type may be kAny:
//
//   void InferShape(Shapes& shapes) const {
//     SymbolicShape dims = shapes.Of(X);
//     dims[0] = dims[0] * 2;
//     shapes.Set(Out, dims);
//   }
//
// Asking for what is not known throws NotKnown, which ends the function and keeps what it has set.
// So set element types first. No LoD is known ahead of a run: an operator whose shapes depend on
// one has an InferShape() without this argument, and is not RowWise.
class Shapes {
 public:
  // For a run, where the tensors hold everything themselves.
  Shapes() = default;
  // Ahead of a run: each of `stand_ins` has the entry of `infos` at its index. All other tensors
  // are constants.
  Shapes(std::span<const Tensor> stand_ins, std::span<ValueInfo> infos, bool concrete)
      : stand_ins_(stand_ins), infos_(infos), concrete_(concrete) {}

  // Whether all types and sizes are known, and the values of the inputs that shape the output. Only
  // then may InferShape use the tensors' own dims() and Resize, and work out what kernels need.
  bool concrete() const { return concrete_; }

  bool HasRank(const Tensor* tensor) const;
  SymbolicShape Of(const Tensor* tensor) const;
  // The same, but where the rank is not known, `rank` new symbols.
  SymbolicShape Of(const Tensor* tensor, int rank) const;

  // For an input that shapes the output. Values returns its argument, once that may be read.
  bool HasValues(const Tensor* input) const { return input == nullptr || InfoOf(input) == nullptr; }
  const Tensor* Values(const Tensor* input) const;
  // Its values as sizes, with new symbols where only their number is known.
  SymbolicShape SizesIn(const Tensor* input) const;

  // An output that is absent is passed over.
  void Set(Tensor* output, const SymbolicShape& shape);
  void SetLike(Tensor* output, const Tensor* input);
  // Says this much, in case the function ends before it can Set the sizes.
  void SetRank(Tensor* output, int rank);

  // The passes follow the elements of short integer lists, so that a reshape whose target is made
  // from another shape still has a known one. A run follows none.
  std::optional<SymbolicShape> Elements(const Tensor* input) const;
  void SetElements(Tensor* output, const std::optional<SymbolicShape>& elements);

 private:
  ValueInfo* InfoOf(const Tensor* tensor) const;

  std::span<const Tensor> stand_ins_;
  std::span<ValueInfo> infos_;
  bool concrete_ = true;
};

// For element types, of which either may be kAny ahead of a run.
inline bool MayEqual(PrecisionType a, PrecisionType b) {
  return a == b || a == PRECISION(kAny) || b == PRECISION(kAny);
}
inline PrecisionType BetterKnown(PrecisionType a, PrecisionType b) {
  return a != PRECISION(kAny) ? a : b;
}

}  // namespace lite
