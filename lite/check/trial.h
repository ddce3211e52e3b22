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
  bool follows = false;  // Has that layout only if it has the rank of the first output.
  int64_t gap = 0;       // Elements between the pixels of a strided view.
  bool aliased = false;  // Shares memory as the kernel's Aliasing allows.
};

// The freedoms that the runtime has in running a kernel.
struct Staging {
  int threads = 1;
  bool guard_in_front = false;  // Tensors begin at a guard page, rather than end at one.
  bool clone = false;           // Another object of the kernel packed the weights.
  std::vector<Placement> inputs;
  std::vector<Placement> outputs;
};

// The runs of one kernel object. They share their attributes and constants.
struct Trial {
  std::vector<Sample> runs;
  Staging staging;
};

// The streams of a trial's recipe. Each run has one for its sizes, and the staging begins with the
// number of runs.
enum Stream : size_t { kSettings, kStaging, kFirstSizes };

// Follows `recipe`, and extends it with draws from `random`, if that is not null. Draws that the
// trial does not use are removed.
Trial MakeTrial(const KernelInfo& kernel, Recipe& recipe, Random* random);

// Each slot in the layout that the kernel asks for, and nothing out of the ordinary.
Staging PlainStaging(const KernelInfo& kernel, const Sample& sample);

// "X float32[2,3], W float32[3] constant"
// If `brief`, without the offsets of sequences.
std::string DescribeInputs(const KernelInfo& kernel, const Sample& sample, bool brief = false);
std::string DescribeAttributes(const Sample& sample);
// Lines for a person, each indented.
std::string Describe(const KernelInfo& kernel, const Trial& trial);

}  // namespace lite::check
