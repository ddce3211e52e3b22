#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>
#include <vector>

#include "lite/core/buffer.h"
#include "lite/core/denormals.h"
#include "lite/core/workers.h"
#include "lite/runtime/interrupt.h"
#include "lite/runtime/optional_parts.h"

namespace lite {

// The threads of one predictor. The caller is worker 0. Each worker starts on its own contiguous
// share of a job, so that from one operator to the next it meets the data that is in its cache,
// and then takes from the far end of the others' shares.
class ThreadPool final : public Workers {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool() override;

  int size() const override { return static_cast<int>(lanes_.size()); }
  void For(int64_t count, FunctionRef<void(int64_t, int)> task) override;
  // For checks it before each task, so that a long kernel can be stopped.
  Interrupt& interrupt() { return interrupt_; }

  // Pools that count their runs in one place keep about one pool's threads busy between them.
  void CountRunsIn(std::atomic<int>* runs) { runs_ = runs; }

  // While this lives, workers spin between jobs. Without one they sleep, and the caller does all.
  class Awake {
   public:
    explicit Awake(ThreadPool& pool) : pool_(pool) { pool_.Wake(); }
    Awake(const Awake&) = delete;
    Awake& operator=(const Awake&) = delete;
    ~Awake() {
      if (kKeepsServing && pool_.runs_ != nullptr) --*pool_.runs_;
      pool_.SetState(kIdle);
    }

   private:
    ThreadPool& pool_;
  };

 private:
  enum State : int { kIdle, kAwake, kStopping };  // NOLINT(*-enum-size): a futex is an int.

  // The tasks [next, end) of one worker's share, as next << 32 | end.
  struct alignas(kAlignment) Lane {
    bool IsEmpty() const;
    // Takes the first task, or for a thief the last. Negative if there is none.
    int64_t Take(bool thief);
    // Returns how many there were.
    int64_t TakeAll();

    std::atomic<uint64_t> range{0};
  };

  void SetState(State state);
  void Start();
  // In a forked child, which has none of the workers, it first starts new ones.
  void Wake();
  void Stop();
  void Serve(int worker);
  void Drain(int worker);
  bool GivesWay(int worker) const;

  std::vector<Lane> lanes_;
  std::vector<std::thread> threads_;
  uint32_t generation_ = 0;  // The ForkGeneration in which the threads were started.
  std::atomic<int>* runs_ = nullptr;
  Interrupt interrupt_;
  alignas(kAlignment) std::atomic<State> state_{kIdle};
  alignas(kAlignment) std::atomic<int64_t> unfinished_{0};
  // Read only by a thread that holds a task, so only while For waits for it.
  const FunctionRef<void(int64_t, int)>* task_ = nullptr;
  Denormals denormals_ = Denormals::kKeep;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

}  // namespace lite
