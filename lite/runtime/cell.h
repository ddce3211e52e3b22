#pragma once

#include <cstdint>
#include <string>

#include "lite/core/tensor.h"
#include "lite/runtime/recycler.h"
#include "lite/runtime/schedule.h"

namespace lite {

// Counts a program's shape updates. Zero is "never".
using Tick = uint64_t;

// A tensor of one program, and when it last changed.
class Cell {
 public:
  Cell() = default;
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;

  Tensor& tensor() { return *tensor_; }
  const Tensor& tensor() const { return *tensor_; }
  // Stands for a constant that clones share.
  void Borrow(Tensor& constant) { tensor_ = &constant; }

  // Compares the shape, type, layout and LoD with those last seen.
  void ObserveShape(Tick now);
  // Compares the values with those last seen.
  void ObserveData(Tick now);

  std::string name;
  Schedule::Use use;
  bool fresh = false;  // Its memory came from the recycler, for this run alone.
  Recycler recycler;
  Tick shape_changed = 0;
  Tick data_changed = 0;  // Kept only for watched and per-shape values.

 private:
  Tensor own_;
  Tensor* tensor_ = &own_;
  Tensor seen_;
};

}  // namespace lite
