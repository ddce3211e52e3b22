#include "lite/api/python/runners.h"

#include <algorithm>
#include <utility>

namespace lite::python {

Runners::Runners(std::shared_ptr<Predictor> first) : first_(std::make_shared<Runner>()) {
  first_->predictor = std::move(first);
  all_.push_back(first_);
}

void Runners::WithAny(FunctionRef<void(Predictor&)> work) {
  constexpr uint64_t kMostIdleRuns = 256;
  std::unique_lock lock(mutex_);
  const auto free = std::ranges::find(all_, false, &Runner::busy);
  const std::shared_ptr<Runner> runner = free != all_.end() ? *free : std::make_shared<Runner>();
  runner->last_run = ++runs_;
  if (runner->predictor == nullptr) {
    const uint64_t cancels = cancels_;
    lock.unlock();
    runner->predictor = first().CloneSharingThreads();
    lock.lock();
    all_.push_back(runner);
    if (cancels_ != cancels) LITE_THROW(kCancelled, "the run was cancelled");
  }
  DropClonesIdleFor(kMostIdleRuns);
  Use(*runner, std::move(lock), work);
}

void Runners::WithFirst(FunctionRef<void(Predictor&)> work) {
  std::unique_lock lock(mutex_);
  LITE_ENSURE(!first_->busy || first_->user != std::this_thread::get_id(),
              "a signal's handler cannot look into the session whose run it has interrupted");
  freed_.wait(lock, [&] { return !first_->busy; });
  Use(*first_, std::move(lock), work);
}

// Does the work without the lock, with the runner marked busy.
void Runners::Use(Runner& runner, std::unique_lock<std::mutex> lock,
                  FunctionRef<void(Predictor&)> work) {
  runner.busy = true;
  runner.user = std::this_thread::get_id();
  lock.unlock();
  const auto set_free = [this](Runner* used) {
    const std::scoped_lock again(mutex_);
    used->busy = false;
    freed_.notify_all();
  };
  const std::unique_ptr<Runner, decltype(set_free)> freeing(&runner, set_free);
  work(*runner.predictor);
}

void Runners::Cancel() {
  const std::scoped_lock lock(mutex_);
  ++cancels_;
  for (const auto& runner : all_) runner->predictor->Cancel();
}

void Runners::ShrinkMemory() {
  std::unique_lock lock(mutex_);
  DropClonesIdleFor(0);
  if (!first_->busy) Use(*first_, std::move(lock), [](Predictor& first) { first.ShrinkMemory(); });
}

void Runners::DropClonesIdleFor(uint64_t runs) {
  std::erase_if(all_, [&](const std::shared_ptr<Runner>& runner) {
    return runner != first_ && !runner->busy && runs_ - runner->last_run >= runs;
  });
}

}  // namespace lite::python
