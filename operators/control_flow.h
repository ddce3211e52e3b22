#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// A subgraph sees only its inputs, so each of these ends its Args with the values that the
// subgraph reads from outside. The outputs get their types and shapes as it runs.
//
// Lowering may give a loop or scan a `prologue`, if all its kernels are built in. That graph takes
// Args ahead of the first turn, and gives `hoisted` values, which the body takes after Args.

// if: the outputs of one of two graphs, which both take Args.
struct IfParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* Condition = nullptr;
  std::vector<const Tensor*> Args;
  std::vector<Tensor*> Out;
  std::shared_ptr<const Graph> then_branch;
  std::shared_ptr<const Graph> else_branch;
};

// loop: the body takes (iteration, condition, Args...) and gives (condition, states..., items...).
// The first `states` of Args are replaced on each turn. Out holds their last values, and then each
// item's values stacked on a new first axis.
struct LoopParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* TripCount = nullptr;  // Optional.
  const Tensor* Condition = nullptr;  // Optional: whether to take the first turn.
  std::vector<const Tensor*> Args;
  std::vector<Tensor*> Out;
  std::shared_ptr<const Graph> body;
  std::shared_ptr<const Graph> empty_stacks;  // Gives the stacks if the body never runs.
  int states = 0;
  std::shared_ptr<const Graph> prologue;
  int hoisted = 0;
};

// scan: a loop over the slices of the `scanned` tensors that follow the states in Args. The body
// takes Args, with a slice in place of each of those, and gives (states..., items...).
struct ScanParam {
  void Describe(Fields& f);
  void InferShape();

  std::vector<const Tensor*> Args;
  std::vector<Tensor*> Out;
  std::shared_ptr<const Graph> body;
  std::shared_ptr<const Graph> empty_stacks;  // Gives the stacks if the body never runs.
  int states = 0;
  int scanned = 1;
  Ints scan_input_axes;  // All four lists are zeros by default. Direction 1 is backwards.
  Ints scan_input_directions;
  Ints scan_output_axes;
  Ints scan_output_directions;
  std::shared_ptr<const Graph> prologue;
  int hoisted = 0;
};

}  // namespace lite::operators
