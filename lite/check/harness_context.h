#pragma once

#include <memory>

#include "lite/core/kernel.h"

namespace lite::check {

// Threads that take tasks in a fixed rotation, so that every worker index is used however the
// machine schedules them.
class RotatingWorkers final : public Workers {
 public:
  explicit RotatingWorkers(int size) : size_(size) {}
  int size() const override { return size_; }
  void For(int64_t count, FunctionRef<void(int64_t, int)> task) override;

 private:
  int size_;
};

// The context of a kernel under test. Every kernel object that uses it gets the same shared state.
class HarnessContext final : public KernelContext {
 public:
  explicit HarnessContext(Workers& workers) : workers_(workers) {}
  Workers& workers() override { return workers_; }
  std::shared_ptr<const void> Share(FunctionRef<std::shared_ptr<const void>()> make) override;
  std::unique_ptr<Subprogram> Compile(const std::shared_ptr<const Graph>& graph) override;

  bool has_shared() const { return shared_ != nullptr; }

 private:
  Workers& workers_;
  std::shared_ptr<const void> shared_;
};

}  // namespace lite::check
