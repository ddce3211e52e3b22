#pragma once

// The members `param_` and `ctx_` of a kernel, for bodies that are written as Paddle-Lite's are.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "lite/core/buffer.h"
#include "lite/core/cpu.h"
#include "lite/core/kernel_context.h"
#include "lite/core/operator.h"

namespace lite {

class ParamHolder {
 public:
  template <class P>
  const P& get() const {
    return op_->param<P>();
  }
  template <class P>
  P* get_mutable() const {
    return &op_->param<P>();
  }

 private:
  friend class KernelRunner;

  const Operator* op_ = nullptr;
};

// What `ctx_->As<X86Context>()` gives. It is the same on every CPU.
class CpuContext {
 public:
  CpuContext* operator->() { return this; }
  template <class Context>
  Context& As() {
    return *this;
  }

  int threads() const { return context_->workers().size(); }
  static int64_t l1_cache_size() { return ThisCpu().l1_bytes; }
  static int64_t l2_cache_size() { return ThisCpu().l2_bytes; }
  static int64_t l3_cache_size() { return ThisCpu().l3_bytes; }
  // What a kernel may take for the last-level cache. A server's is shared by many cores.
  static int64_t llc_size() { return std::min(ThisCpu().l3_bytes, int64_t{2} << 20); }
  static bool has_dot() { return (ThisCpu().features & cpu::kDotProd) != 0; }

  // The workspace has llc_size() bytes, and after them these. This kernel object keeps it. Growing
  // it allocates, and loses the values.
  bool ExtendWorkspace(size_t bytes) {
    if (workspace_ == nullptr || bytes > extra_bytes_) {
      workspace_ = AllocateAligned(CheckedAdd(llc_size(), static_cast<int64_t>(bytes)));
      extra_bytes_ = bytes;
    }
    return true;
  }
  template <class T>
  T* workspace_data() {
    ExtendWorkspace(0);
    return static_cast<T*>(workspace_.get());
  }

 private:
  friend class KernelBase;
  friend class KernelRunner;

  KernelContext* context_ = nullptr;
  std::shared_ptr<void> workspace_;
  size_t extra_bytes_ = 0;
};

using HostContext = CpuContext;
using X86Context = CpuContext;
using ARMContext = CpuContext;

}  // namespace lite
