#pragma once

// One kernel driven by hand, as a test does:
//
//   auto kernel = std::move(KernelRegistry::Global().Create("softmax", TARGET(kHost)).front());
//   kernel->SetParam(param);
//   kernel->Launch();

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "lite/core/kernel_runner.h"

namespace lite {

// A kernel with an operator of its own, and a KernelRunner that takes it through its life.
class StandaloneKernel {
 public:
  // Without a context, it runs on the calling thread.
  explicit StandaloneKernel(const KernelInfo& info, KernelContext* context = nullptr);

  // A Param with no tensors, whose attributes have the operator's defaults.
  template <class P>
  P DefaultParam() const {
    return Operator(registry::GetOp(info_.op)).param<P>();
  }

  // Takes the tensors and the attributes of `param`. The tensors must outlive the last Launch. Call
  // it again after changing an attribute or a constant tensor: the kernel then starts afresh.
  template <class P>
  void SetParam(const P& param) {
    SetParam(&param, typeid(P), sizeof(P));
  }

  // Gives the outputs their shape, LoD and memory, and runs the kernel: see KernelRunner::Launch.
  void Launch();

  const KernelInfo& info() const { return info_; }
  std::string name() const { return info_.FullName(); }
  std::string_view alias() const { return info_.alias; }
  TargetType target() const { return info_.place.target; }
  PrecisionType precision() const { return info_.place.precision; }
  DataLayoutType layout() const { return info_.place.layout; }

 private:
  void SetParam(const void* param, const std::type_info& type, size_t size);

  const KernelInfo& info_;
  KernelContext* context_;
  std::unique_ptr<Operator> op_;
  std::optional<KernelRunner> runner_;
};

class KernelRegistry {
 public:
  using Kernels = std::vector<std::unique_ptr<StandaloneKernel>>;

  static const KernelRegistry& Global();

  // The operator's kernels that this machine can run: one's own first, and the built-in host ones
  // last. An unknown operator, or a faulty registration, is an error.
  Kernels Create(std::string_view op) const;
  // Those that work at this place, where kAny matches all.
  Kernels Create(std::string_view op, TargetType target, PrecisionType precision = PRECISION(kAny),
                 DataLayoutType layout = DATALAYOUT(kAny)) const;
};

}  // namespace lite
