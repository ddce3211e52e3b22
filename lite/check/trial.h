#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "lite/check/case.h"
#include "lite/check/compare.h"
#include "lite/check/recipe.h"
#include "lite/core/kernel_info.h"

namespace lite::check {

// What a generator described for one run. An absent input has no element type.
struct Sample {
  // The row-major values of an input. They are made on first use, since most cases are refused.
  const Tensor& Values(size_t input);

  Attributes attributes;
  std::deque<InputSpec> inputs;
  size_t outputs = 0;
  Tolerance tolerance;
  uint64_t constant_seed = 0;
  uint64_t variable_seed = 0;
};

// How one tensor lies in memory.
struct Placement {
  DataLayoutType layout = DATALAYOUT(kNCHW);
  // The slot takes any layout, so `layout` applies only at the rank of the first output.
  bool any_layout = false;
  int64_t padding = 0;   // Unused elements after each pixel of a strided view.
  bool aliased = false;  // Shares memory as the kernel's Aliasing allows.
};

// How a kernel is run: the choices that the runtime may make, and a kernel must cope with.
struct RunSetup {
  int threads = 1;
  bool guard_in_front = false;  // Tensors begin at a guard page, rather than end at one.
  bool clone = false;           // Another object of the kernel packed the weights.
  std::vector<Placement> inputs;
  std::vector<Placement> outputs;
};

// The runs of one kernel object. They share their attributes and constants.
struct Trial {
  std::vector<Sample> runs;
  RunSetup setup;
};

// The streams of a trial's recipe: one for attributes and constants, one for the number of runs
// followed by the RunSetup, and then one for the sizes of each run.
enum Stream : size_t { kSettings, kSetup, kFirstSizes };

// Follows `recipe`, and extends it with draws from `random`, if that is not null. Draws that the
// trial does not use are removed.
Trial MakeTrial(const KernelInfo& kernel, Recipe& recipe, Random* random);

// One thread, and dense separate tensors in the layouts that the kernel asks for.
RunSetup PlainSetup(const KernelInfo& kernel, const Sample& sample);

// "X float32[2,3], W float32[3] constant"
// If `brief`, without the offsets of sequences.
std::string DescribeInputs(const KernelInfo& kernel, const Sample& sample, bool brief = false);
std::string DescribeAttributes(const Sample& sample);
// Describes the whole trial in indented lines, for the report of a failure.
std::string Describe(const KernelInfo& kernel, const Trial& trial);

}  // namespace lite::check
