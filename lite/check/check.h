#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/kernel_info.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

// Compares kernels with the host reference on generated cases. The kernels run in child processes,
// so call this while no other thread of the program is at work.
namespace lite::check {

struct Options {
  int cases = 100;  // Fewer are also smaller.
  uint64_t seed = 0;
  int threads = 0;  // 0 varies them from case to case.
};

struct Result {
  enum class Status : uint8_t {
    kPassed,
    kFailed,
    kUnexercised,  // No case was found that both the kernel and a reference take.
    kSkipped,      // This CPU cannot run it.
  };

  Status status = Status::kPassed;
  int cases = 0;
  // Why it did not pass; for a failure, with the smallest case found. If it passed: empty, or a
  // warning that its Run allocates.
  std::string report;
  std::string recipe;  // Identifies the failing case, for Replay.
};

// A host kernel is its own reference: that still finds stray accesses, unwritten outputs, and
// results that depend on threads or on an earlier run.
Result CheckKernel(const KernelInfo& kernel, const Options& options = {});

// Runs one case. Without `isolate` it runs in this process, where a debugger sees the fault.
Result Replay(const KernelInfo& kernel, std::string_view recipe, const Options& options = {},
              bool isolate = true);

// One case, timed with every kernel that takes it.
struct Timing {
  struct Entry {
    const KernelInfo* kernel = nullptr;
    double seconds = 0;  // The best of several runs.
  };
  std::string description;
  double flops = 0;
  std::vector<Entry> entries;
};

// Times kernels of one operator side by side, on the largest cases of each. They run in this
// process, so check them first.
std::vector<Timing> TimeKernels(const std::vector<const KernelInfo*>& kernels,
                                const Options& options = {});

}  // namespace lite::check

LITE_EXPORT_END
