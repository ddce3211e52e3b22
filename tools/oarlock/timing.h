#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/core/function_ref.h"
#include "lite/runtime/report.h"

namespace lite::cli {

class Stopwatch {
 public:
  double Milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Interpolates between the two nearest of the samples, of which there must be some.
double Quantile(std::vector<double> samples, double fraction);

// Whether a kernel is a plain reference that does work: a built-in host kernel, but for views and
// copies to a device. `explain` and the profile mark the steps that run one in every run.
bool IsPlainReference(const KernelInfo& kernel);
inline constexpr const char* kReferenceMark = " (plain reference)";

// One kernel of one node, over all the profiled runs.
struct StepProfile {
  std::string name;
  int node = -1;
  const KernelInfo* kernel = nullptr;
  std::string shapes;
  double flops = 0;           // In one run of the model, as are the times.
  std::vector<double> times;  // Milliseconds, without the steps of its subgraphs.
  double median = 0;
  bool reference = false;
};

// One call of a kernel.
struct StepCall {
  size_t step = 0;
  double begin = 0;  // Milliseconds from the start of its run.
  double duration = 0;
};

struct Profile {
  std::vector<StepProfile> steps;  // In the order in which they first ran.
  std::vector<StepCall> last_run;
};

Profile ProfileRuns(Predictor& predictor, int runs);
// The same for whatever `run` does, to which `observe` attaches an observer.
Profile ProfileRuns(FunctionRef<void(StepObserver*)> observe, FunctionRef<void()> run, int runs);

}  // namespace lite::cli
