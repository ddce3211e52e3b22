#pragma once

#include <cstdint>
#include <string>

#include "lite/core/tensor.h"
#include "lite/runtime/recycler.h"
#include "lite/runtime/schedule.h"

namespace lite {

// A logical clock, which ticks each time a program checks a segment's shapes. Zero is "never".
using Revision = uint64_t;

// A value of the graph in one program: its tensor, and the revisions at which that last changed.
class RuntimeValue {
 public:
  RuntimeValue() = default;
  RuntimeValue(const RuntimeValue&) = delete;
  RuntimeValue& operator=(const RuntimeValue&) = delete;

  Tensor& tensor() { return *tensor_; }
  const Tensor& tensor() const { return *tensor_; }
  // Refers to a constant that all clones share, instead of to a tensor of its own.
  void Borrow(Tensor& constant) { tensor_ = &constant; }

  // Sets `shape_changed` if the shape, type, layout or LoD differs from that at the last call.
  void ObserveShape(Revision now);
  // Whether they are all as they were at the last call.
  bool HasObservedShape() const;
  // Sets `data_changed` if the elements differ from those at the last call.
  void ObserveData(Revision now);

  std::string name;
  Schedule::Use use;
  bool fresh = false;  // Its memory came from the recycler, for this run alone.
  Recycler recycler;
  const Tensor* home = nullptr;  // For an output that is kept in place: the input that it lies in.
  Revision shape_changed = 0;
  Revision data_changed = 0;  // Kept only for watched and per-shape values.

 private:
  Tensor own_;
  Tensor* tensor_ = &own_;
  Tensor seen_;  // What the two Observe methods saw last.
};

}  // namespace lite
