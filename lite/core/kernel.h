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

// What a kernel may ask of whoever runs it. This base class serves a kernel that runs alone.
class KernelContext {
 public:
  virtual ~KernelContext();
  virtual Workers& workers();
  // The result of `make`, which is called for only the first of a predictor's clones.
  virtual std::shared_ptr<const void> Share(FunctionRef<std::shared_ptr<const void>()> make);
  virtual std::unique_ptr<Subprogram> Compile(const std::shared_ptr<const Graph>& graph);
  // Throws if the run was cancelled or is past its deadline. For loops without a bound.
  virtual void CheckCancelled();
  // Differs from node to node, and repeats when the config's seed does.
  virtual uint64_t seed();
};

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

  // For whoever runs the kernel.
  void Attach(const Operator& op, KernelContext& context);
  int64_t scratch_bytes() const { return scratch_bytes_; }
  void set_scratch(void* scratch) { scratch_ = scratch; }

 protected:
  template <class P>
  P& Param() const {
    return op_->param<P>();
  }

  KernelContext& context() const { return *context_; }
  Workers& workers() const { return context_->workers(); }

  // Asks for uninitialised, 64-byte aligned memory that lasts for one Run. The last request holds.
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
