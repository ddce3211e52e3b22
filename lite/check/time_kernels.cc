#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <set>

#include "lite/check/check.h"
#include "lite/check/kernel_harness.h"
#include "lite/runtime/thread_pool.h"

namespace lite::check {
namespace {

constexpr int kCasesConsidered = 1500;
constexpr size_t kCasesPerKernel = 2;
constexpr double kMaxFlops = 1e8;
constexpr int kRounds = 7;
constexpr double kSecondsPerRound = 0.004;

Sample FirstRun(const KernelInfo& kernel, uint64_t seed) {
  Random random(seed);
  Recipe recipe{0, {{0}}};  // A first draw of 0 picks the kernel's usual element type.
  return MakeTrial(kernel, recipe, &random).runs[0];
}

// The seeds of the cases with the most work among those that the kernel takes.
std::vector<uint64_t> LargestCases(const KernelInfo& kernel, uint64_t first_seed) {
  std::vector<std::pair<double, uint64_t>> cases;
  for (uint64_t seed = first_seed; seed != first_seed + kCasesConsidered; ++seed) {
    Sample sample = FirstRun(kernel, seed);
    KernelHarness harness(kernel, sample, PlainSetup(kernel, sample), Workers::Inline());
    if (harness.Infer(sample).empty() && harness.Rejects(sample).empty() &&
        harness.op().Flops() <= kMaxFlops) {
      cases.emplace_back(-harness.op().Flops(), seed);
    }
  }
  std::ranges::sort(cases);
  std::vector<uint64_t> seeds(std::min(cases.size(), kCasesPerKernel));
  for (size_t i = 0; i < seeds.size(); ++i) seeds[i] = cases[i].second;
  return seeds;
}

double SecondsPerRun(KernelHarness& harness) {
  using Clock = std::chrono::steady_clock;
  for (int runs = 1;; runs *= 4) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < runs; ++i) harness.Run();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    if (seconds >= kSecondsPerRound / 4) return seconds / runs;
  }
}

Timing TimeCase(const std::vector<const KernelInfo*>& kernels, Sample& sample, ThreadPool& pool) {
  Timing timing;
  timing.description =
      StrCat(DescribeInputs(*kernels[0], sample, true), " ", DescribeAttributes(sample));
  std::deque<KernelHarness> harnesses;
  for (const KernelInfo* kernel : kernels) {
    RunSetup setup = PlainSetup(*kernel, sample);
    setup.guard_in_front = true;  // This aligns the tensors, as the runtime does.
    KernelHarness& harness = harnesses.emplace_back(*kernel, sample, setup, pool);
    if (!harness.Infer(sample).empty() || !harness.Rejects(sample).empty()) {
      harnesses.pop_back();
      continue;
    }
    harness.Load(sample);
    timing.flops = harness.op().Flops();
    timing.entries.push_back({kernel, HUGE_VAL});
  }
  const ThreadPool::Awake awake(pool);
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < harnesses.size(); ++i) {
      double& best = timing.entries[i].seconds;
      if (round == 0 || best < kSecondsPerRound * 10)
        best = std::min(best, SecondsPerRun(harnesses[i]));
    }
  }
  std::ranges::sort(timing.entries, {}, &Timing::Entry::seconds);
  return timing;
}

}  // namespace

std::vector<Timing> TimeKernels(const std::vector<const KernelInfo*>& kernels,
                                const Options& options) {
  ThreadPool pool(std::max(options.threads, 1));
  std::vector<Timing> timings;
  std::set<std::string> seen;
  for (const KernelInfo* kernel : kernels) {
    // The reference is timed on the other kernels' cases, so it needs its own only if it is alone.
    if (kernel->builtin && kernel->place.target == TARGET(kHost) && kernels.size() > 1) continue;
    for (const uint64_t seed : LargestCases(*kernel, options.seed)) {
      Sample sample = FirstRun(*kernel, seed);
      if (!seen.insert(DescribeInputs(*kernel, sample) + DescribeAttributes(sample)).second)
        continue;
      timings.push_back(TimeCase(kernels, sample, pool));
    }
  }
  return timings;
}

}  // namespace lite::check
