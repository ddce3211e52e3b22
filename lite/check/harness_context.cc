#include "lite/check/harness_context.h"

#include <algorithm>
#include <exception>
#include <thread>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/check/allocations.h"

namespace lite::check {
namespace {

class PredictorSubprogram final : public Subprogram {
 public:
  explicit PredictorSubprogram(const Config& config) : predictor_(config) {}
  Tensor& input(size_t index) override { return *predictor_.GetInput(index); }
  void Run() override { predictor_.Run(); }
  const Tensor& output(size_t index) const override { return *predictor_.GetOutput(index); }

 private:
  Predictor predictor_;
};

}  // namespace

void RotatingWorkers::For(int64_t count, FunctionRef<void(int64_t, int)> task) {
  const CountAllocations own(false);
  std::vector<std::exception_ptr> errors(size_);
  const auto work = [&](int turn) {
    const CountAllocations of_tasks(own.was_on());
    try {
      // The last worker gets the first task, so that too small a scratch shows even with one task.
      for (int64_t index = turn; index < count; index += size_) task(index, size_ - 1 - turn);
    } catch (...) {
      errors[turn] = std::current_exception();
    }
  };
  std::vector<std::thread> threads;
  for (int turn = 1; turn < std::min<int64_t>(size_, count); ++turn)
    threads.emplace_back(work, turn);
  work(0);
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

std::shared_ptr<const void> HarnessContext::Share(FunctionRef<std::shared_ptr<const void>()> make) {
  if (shared_ == nullptr) shared_ = make();
  return shared_;
}

std::unique_ptr<Subprogram> HarnessContext::Compile(const std::shared_ptr<const Graph>& graph) {
  Config config;
  config.set_graph(*graph);
  config.set_valid_places({{TARGET(kHost)}});
  return std::make_unique<PredictorSubprogram>(config);
}

}  // namespace lite::check
