#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "lite/core/attribute.h"
#include "lite/core/function_ref.h"
#include "lite/core/tensor.h"
#include "lite/core/workers.h"

namespace lite {

// A graph that a kernel runs, such as the body of a loop. Inputs and outputs are row-major.
class Subprogram {
 public:
  virtual ~Subprogram();
  virtual Tensor& input(size_t index) = 0;
  virtual void Run() = 0;
  virtual const Tensor& output(size_t index) const = 0;  // Valid until the next Run.
};

// The services that a kernel gets from its caller. This base class is the context of a kernel that
// runs outside a predictor: one thread, no clones and no subgraphs.
class KernelContext {
 public:
  virtual ~KernelContext();
  virtual Workers& workers();
  // Returns the result of `make`. A predictor and its clones call it once, and share the result.
  virtual std::shared_ptr<const void> Share(FunctionRef<std::shared_ptr<const void>()> make);
  virtual std::unique_ptr<Subprogram> Compile(const std::shared_ptr<const Graph>& graph);
  // Throws if the run was cancelled or is past its deadline. For loops without a bound.
  virtual void CheckCancelled();
  // A seed for random numbers. It differs between nodes, and is fixed by the config's seed.
  virtual uint64_t seed();
};

}  // namespace lite
