#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "lite/core/function_ref.h"
#include "lite/core/operator.h"
#include "lite/core/place.h"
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

// A KernelRunner creates a kernel and calls its three virtual methods.
class KernelBase {
 public:
  KernelBase();
  KernelBase(const KernelBase&) = delete;
  KernelBase& operator=(const KernelBase&) = delete;
  virtual ~KernelBase();

  // Called once, with the first shapes known. Only constant inputs have data: pack them here.
  virtual void PrepareForRun();
  // Called before the first Run, and again when an input's shape or LoD changed: ask for scratch.
  virtual void ReInitWhenNeeded();
  // Must not allocate. The outputs already have their shape, element type, LoD and memory. It is
  // skipped when they are all empty.
  virtual void Run() = 0;

 protected:
  template <class P>
  P& Param() const {
    return op_->param<P>();
  }

  KernelContext& context() const { return *context_; }
  Workers& workers() const { return context_->workers(); }

  // Asks for uninitialised, 64-byte aligned memory that lasts for one Run. Each call replaces the
  // size asked for before.
  void RequestScratch(int64_t bytes) { scratch_bytes_ = bytes; }
  template <class T>
  T* scratch() const {
    return static_cast<T*>(scratch_);
  }

  // Builds read-only state, such as packed weights, once for a predictor and all its clones. Call
  // it at most once, from PrepareForRun: `weights_ = Share([&] { return Pack(*param.W); });`
  template <class Make>
  auto Share(const Make& make) {
    using T = decltype(make());
    return std::static_pointer_cast<const T>(context_->Share(
        [&]() -> std::shared_ptr<const void> { return std::make_shared<T>(make()); }));
  }

 private:
  friend class KernelRunner;

  const Operator* op_ = nullptr;
  KernelContext* context_ = nullptr;
  int64_t scratch_bytes_ = 0;
  void* scratch_ = nullptr;
};

// The base of every kernel. Its place must be the one that REGISTER_LITE_KERNEL names.
template <TargetType kTarget, PrecisionType kPrecision, DataLayoutType kLayout = DATALAYOUT(kNCHW)>
class KernelLite : public KernelBase {
 public:
  static constexpr Place kPlace{kTarget, kPrecision, kLayout};
};

}  // namespace lite
