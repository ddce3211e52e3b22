#include "lite/runtime/thread_pool.h"

#include <chrono>
#include <limits>
#include <memory>
#include <system_error>
#include <utility>

#include "lite/core/error.h"
#include "lite/platform/fork.h"
#include "lite/platform/waiting.h"

namespace lite {
namespace {

constexpr uint64_t kEndMask = std::numeric_limits<uint32_t>::max();

// Waking a thread takes about this long, so one that is needed again at once stays up.
constexpr std::chrono::microseconds kLinger{100};

// Waits a moment. Now and then it yields, in case the awaited thread has no core of its own.
void Pause(uint32_t& spins) {
  if (++spins % 1024 == 0) std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
  asm volatile("yield");
#endif
}

}  // namespace

bool ThreadPool::Lane::IsEmpty() const {
  const uint64_t seen = range.load(std::memory_order_relaxed);
  return seen >> 32 == (seen & kEndMask);
}

int64_t ThreadPool::Lane::Take(bool thief) {
  uint64_t seen = range.load(std::memory_order_relaxed);
  while (seen >> 32 != (seen & kEndMask)) {
    const uint64_t rest = thief ? seen - 1 : seen + (uint64_t{1} << 32);
    if (range.compare_exchange_weak(seen, rest, std::memory_order_acquire)) {
      return static_cast<int64_t>(thief ? rest & kEndMask : seen >> 32);
    }
  }
  return -1;
}

int64_t ThreadPool::Lane::TakeAll() {
  const uint64_t seen = range.exchange(0, std::memory_order_relaxed);
  return static_cast<int64_t>((seen & kEndMask) - (seen >> 32));
}

ThreadPool::ThreadPool(int threads) : lanes_(threads) { Start(); }

void ThreadPool::Start() {
  const int threads = size();
  threads_.reserve(threads - 1);
  generation_ = ForkGeneration();
  state_.store(kIdle);
  try {
    for (int worker = 1; worker < threads; ++worker) {
      threads_.emplace_back([this, worker] { Serve(worker); });
    }
  } catch (const std::exception& error) {
    Stop();
    LITE_THROW(kLimit, "cannot start ", threads, " threads: ", error.what());
  }
}

ThreadPool::~ThreadPool() { Stop(); }

void ThreadPool::Stop() {
  SetState(kStopping);
  for (std::thread& thread : threads_) {
    if (generation_ == ForkGeneration()) {
      thread.join();
    } else {
      // The thread is the parent's. Its handle can be neither joined nor detached, only forgotten.
      std::construct_at(&thread);
    }
  }
  threads_.clear();
}

void ThreadPool::Wake() {
  if (generation_ != ForkGeneration()) {
    Stop();
    Start();
  }
  if (kKeepsServing && runs_ != nullptr) ++*runs_;
  SetState(kAwake);
}

void ThreadPool::SetState(State state) {
  if (threads_.empty()) return;
  state_.store(state);
  if (state != kIdle) os::WakeAll(&state_);
}

void ThreadPool::For(int64_t count, FunctionRef<void(int64_t, int)> task) {
  if (threads_.empty() || count <= 1 || std::cmp_greater(count, kEndMask)) {
    for (int64_t index = 0; index < count; ++index) {
      interrupt_.CheckAndPoll();
      task(index, 0);
    }
    return;
  }
  task_ = &task;
  denormals_ = ThreadDenormals();
  unfinished_.store(count, std::memory_order_relaxed);
  const auto share = [&](int worker) { return static_cast<uint64_t>(count * worker / size()); };
  for (int worker = size(); worker-- > 0;) {
    lanes_[worker].range.store(share(worker) << 32 | share(worker + 1), std::memory_order_release);
  }
  Drain(0);
  for (uint32_t spins = 0; unfinished_.load(std::memory_order_acquire) != 0;) Pause(spins);
  if (failed_.load(std::memory_order_relaxed)) {
    failed_.store(false, std::memory_order_relaxed);
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void ThreadPool::Drain(int worker) {
  int64_t finished = 0;
  for (int i = 0; i < size(); ++i) {
    Lane& lane = lanes_[(worker + i) % size()];
    for (int64_t index = 0; !GivesWay(worker) && (index = lane.Take(i != 0)) >= 0; ++finished) {
      try {
        worker == 0 ? interrupt_.CheckAndPoll() : interrupt_.Check();
        const DenormalScope like_the_caller(denormals_);
        (*task_)(index, worker);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
        // The job has failed, and the rest of it is dropped.
        for (Lane& rest : lanes_) finished += rest.TakeAll();
      }
    }
  }
  if (finished != 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

// The others then take its share.
bool ThreadPool::GivesWay(int worker) const {
  return kKeepsServing && runs_ != nullptr && worker != 0 &&
         (worker + 1) * runs_->load(std::memory_order_relaxed) > size();
}

void ThreadPool::Serve(int worker) {
  uint32_t spins = 0;
  for (State state = kIdle; state != kStopping; state = state_.load()) {
    if (state == kAwake && GivesWay(worker)) {
      std::this_thread::sleep_for(5 * kLinger);
      continue;
    }
    if (state == kAwake) {
      lanes_[worker].IsEmpty() ? Pause(spins) : Drain(worker);
      continue;
    }
    const auto until = std::chrono::steady_clock::now() + kLinger;
    while (state_.load() == kIdle && std::chrono::steady_clock::now() < until) Pause(spins);
    os::WaitWhile(state_, kIdle);
  }
}

}  // namespace lite
