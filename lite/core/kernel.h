#pragma once

#include <cstdint>
#include <memory>

#include "lite/core/kernel_context.h"
#include "lite/core/operator.h"
#include "lite/core/place.h"
#include "lite/core/ported.h"

namespace lite {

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
    return *param_.get_mutable<P>();
  }

  KernelContext& context() const { return *ctx_.context_; }
  Workers& workers() const { return context().workers(); }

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
    return std::static_pointer_cast<const T>(context().Share(
        [&]() -> std::shared_ptr<const void> { return std::make_shared<T>(make()); }));
  }

  ParamHolder param_;
  CpuContext ctx_;

 private:
  friend class KernelRunner;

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
