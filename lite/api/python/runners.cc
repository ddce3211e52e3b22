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
  runner->busy = true;
  runner->last_run = ++runs_;
  if (runner->predictor == nullptr) {
    lock.unlock();
    runner->predictor = first().CloneSharingThreads();
    lock.lock();
    all_.push_back(runner);
  }
  DropClonesIdleFor(kMostIdleRuns);
  lock.unlock();
  Use(runner, work);
}

void Runners::WithFirst(FunctionRef<void(Predictor&)> work) {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return !first_->busy; });
  first_->busy = true;
  lock.unlock();
  Use(first_, work);
}

// Does the work on a runner that has been marked busy, and frees it whatever happens.
void Runners::Use(const std::shared_ptr<Runner>& runner, FunctionRef<void(Predictor&)> work) {
  const auto set_free = [this](Runner* used) {
    const std::scoped_lock lock(mutex_);
    used->busy = false;
    freed_.notify_all();
  };
  const std::unique_ptr<Runner, decltype(set_free)> freeing(runner.get(), set_free);
  work(*runner->predictor);
}

void Runners::Cancel() {
  const std::scoped_lock lock(mutex_);
  for (const auto& runner : all_) runner->predictor->Cancel();
}

void Runners::ShrinkMemory() {
  const std::scoped_lock lock(mutex_);
  if (!first_->busy) first().ShrinkMemory();
  DropClonesIdleFor(0);
}

void Runners::DropClonesIdleFor(uint64_t runs) {
  std::erase_if(all_, [&](const std::shared_ptr<Runner>& runner) {
    return runner != first_ && !runner->busy && runs_ - runner->last_run >= runs;
  });
}

}  // namespace lite::python
