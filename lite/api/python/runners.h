#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/core/function_ref.h"

namespace lite::python {

// The predictors behind one Python session. A run takes the first that is free, or else a new
// clone, so that no thread waits for another. They share the session's weights and its number of
// threads.
class Runners {
 public:
  explicit Runners(std::shared_ptr<Predictor> first);

  // Only for what a predictor allows while another thread runs it.
  Predictor& first() const { return *first_->predictor; }

  void WithAny(FunctionRef<void(Predictor&)> work);
  // Waits until the first is free.
  void WithFirst(FunctionRef<void(Predictor&)> work);
  void Cancel();
  // Drops the clones that are free, and shrinks the first if it is.
  void ShrinkMemory();

 private:
  struct Runner {
    std::shared_ptr<Predictor> predictor;
    bool busy = false;
    std::thread::id user;
    uint64_t last_run = 0;
  };

  void Use(Runner& runner, std::unique_lock<std::mutex> lock, FunctionRef<void(Predictor&)> work);
  void DropClonesIdleFor(uint64_t runs);

  std::shared_ptr<Runner> first_;
  std::mutex mutex_;  // Guards what follows, and the state of each runner.
  std::condition_variable freed_;
  std::vector<std::shared_ptr<Runner>> all_;
  uint64_t runs_ = 0;
  uint64_t cancels_ = 0;
};

}  // namespace lite::python
