// Property-based testing of kernels. Search draws random trials, and runs each on the kernel and on
// a host reference, until enough have passed or one fails. It works in a child process, so that a
// crash or a hang is a failure like any other. The draws that made a failing trial are its recipe,
// and Shrink replays ever simpler recipes to find the smallest case that still fails.

#include "lite/check/check.h"

#include <algorithm>
#include <tuple>

#include "lite/check/allocations.h"
#include "lite/check/isolate.h"
#include "lite/check/kernel_harness.h"
#include "lite/check/shrink.h"
#include "lite/check/symbolic_shapes.h"
#include "lite/core/denormals.h"
#include "lite/core/device.h"
#include "lite/core/registry.h"

namespace lite::check {
namespace {

// A rounded operand is off by up to 2^-9 in bfloat16, the coarsest format. That error is a share of
// a sum's terms rather than of the sum, and an activation may then magnify it.
Tolerance ToleranceFor(const KernelInfo& kernel, const Sample& sample) {
  Tolerance tolerance = sample.tolerance;
  if (kernel.arithmetic == Arithmetic::kHalf) {
    constexpr double kHalfError = 1.0 / 64;
    tolerance.absolute = std::max(tolerance.absolute, kHalfError);
    tolerance.relative = std::max(tolerance.relative, kHalfError);
  }
  return tolerance;
}

// The reference is slow, so most cases are kept small, and every tenth may be large.
constexpr double kSmallFlops = 2e6;
constexpr double kLargeFlops = 1e8;
constexpr int kAttemptsPerCase = 300;
constexpr size_t kDescriptionSlack = 8;  // Characters by which a simpler case may read longer.

// The host kernels of the operator, the most trusted first.
std::vector<const KernelInfo*> References(const KernelInfo& kernel) {
  std::vector<const KernelInfo*> hosts = registry::KernelsOf(kernel.op);
  std::erase_if(hosts, [](const KernelInfo* k) { return k->place.target != TARGET(kHost); });
  std::ranges::sort(hosts, {}, [](const KernelInfo* k) {
    return std::tuple(!k->builtin, k->alias != "def", k->FullName());
  });
  return hosts;
}

Tensor Converted(const Tensor& tensor, PrecisionType precision) {
  Tensor result(precision, tensor.dims());
  result.set_lod(tensor.lod());
  result.set_constant(tensor.is_constant());
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    const auto value = static_cast<float>(tensor.RealAt(i));
    if (precision == PRECISION(kFP16)) {
      result.mutable_data<Float16>()[i] = Float16(value);
    } else {
      result.mutable_data<float>()[i] = value;
    }
  }
  return result;
}

// The host has no float16 kernels, so a float16 kernel is compared with the float reference.
Sample Widened(Sample sample) {
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    if (sample.inputs[i].tensor.precision() != PRECISION(kFP16)) continue;
    sample.inputs[i].tensor = Converted(sample.Values(i), PRECISION(kFloat));
  }
  return sample;
}

// Runs one trial of one kernel, and notes in `progress` how it goes.
class TrialRunner {
 public:
  TrialRunner(const KernelInfo& kernel, const Options& options, Progress& progress)
      : kernel_(kernel), references_(References(kernel)), options_(options), progress_(progress) {}

  void RunTrial(Recipe recipe, Random* random, double max_flops) {
    const DenormalScope keep(Denormals::kKeep);
    progress_.stage.Set("the generator ");
    progress_.description.Set({});
    progress_.recipe.Set({});
    Trial trial = MakeTrial(kernel_, recipe, random);
    if (options_.threads > 0) trial.setup.threads = options_.threads;
    RotatingWorkers workers(trial.setup.threads);
    KernelHarness harness(kernel_, trial.runs[0], trial.setup, workers);

    bool exercised = false;
    for (size_t run = 0; run < trial.runs.size() && !failed(); ++run) {
      Sample& sample = trial.runs[run];
      progress_.stage.Set(StrCat("on ", DescribeInputs(kernel_, sample), ", choosing the kernel "));
      std::string refusal = harness.Infer(sample);
      if (refusal.empty()) refusal = harness.Rejects(sample);
      if (!refusal.empty()) {
        progress_.refusal.Set(refusal);
        if (run == 0) return;
        continue;
      }
      // End the trial here. A replay has a higher limit, and would not skip this one run.
      if (harness.op().Flops() > max_flops) break;
      RestartWatchdog();
      if (run == 0) {
        progress_.recipe.Set(ToString(recipe));
        progress_.description.Set(Describe(kernel_, trial));
      }
      exercised |= CompareRun(harness, sample, run + 1);
    }
    if (exercised) ++progress_.cases;
  }

  bool failed() const { return !progress_.failure.view().empty(); }

 private:
  // The reference's outputs; none if it refuses the case.
  std::vector<Tensor> RunReference(Sample& sample) {
    for (const KernelInfo* reference : references_) {
      KernelHarness harness(*reference, sample, PlainSetup(*reference, sample), Workers::Inline(),
                            Poison::kReferenceOutput);
      if (!harness.Infer(sample).empty() || !harness.Rejects(sample).empty()) continue;
      try {
        harness.Load(sample);
        harness.Run();
      } catch (const Error& error) {  // Such as an index out of range.
        progress_.refusal.Set(error.what());
        return {};
      }
      progress_.failure.Set(harness.FindMemoryError());
      std::vector<Tensor> outputs(sample.outputs);
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = harness.Output(i);
      return outputs;
    }
    progress_.refusal.Set("no host kernel takes it, so there is no reference");
    return {};
  }

  bool Run(KernelHarness& harness, const Sample& sample) {
    const int64_t before = CountedAllocations();
    bool ran = false;
    {
      // Only the kernel can find memory for an output whose size depends on data, and what a
      // device's driver allocates is not its doing.
      const CountAllocations counting(!harness.op().info().data_dependent &&
                                      !IsDevice(kernel_.place.target));
      ran = harness.Run();
    }
    if (CountedAllocations() != before && progress_.allocating.view().empty()) {
      progress_.allocating.Set("on " + DescribeInputs(kernel_, sample));
    }
    return ran;
  }

  bool CompareRun(KernelHarness& harness, Sample& sample, size_t run) {
    progress_.stage.Set(StrCat("in run ", run, ", the host kernel "));
    std::vector<Tensor> expected = RunReference(sample);
    if (expected.empty() && kernel_.place.precision == PRECISION(kFP16)) {
      Sample widened = Widened(sample);
      expected = RunReference(widened);
    }
    if (expected.empty() || failed()) return false;
    if (kernel_.place.target == TARGET(kHost) && kernel_.place.precision != PRECISION(kFP16)) {
      progress_.stage.Set(StrCat("ahead of run ", run, ", the operator's InferShape, "));
      progress_.failure.Set(CheckSymbolicShapes(harness.op().info(), sample, expected));
      if (failed()) return false;
    }

    progress_.stage.Set(StrCat("in run ", run, ", the kernel "));
    harness.Load(sample);
    const bool ran = Run(harness, sample);
    progress_.failure.Set(harness.FindMemoryError());
    for (size_t i = 0; i < expected.size() && !failed(); ++i) {
      const Tensor actual = harness.Output(i);
      if (actual.precision() == PRECISION(kFP16) && expected[i].precision() == PRECISION(kFloat)) {
        expected[i] = Converted(expected[i], PRECISION(kFP16));
      }
      const std::string difference = Difference(actual, expected[i], ToleranceFor(kernel_, sample));
      if (difference.empty()) continue;
      progress_.stage.Set(StrCat("in run ", run, ", ", harness.OutputName(i), " "));
      progress_.failure.Set(difference);
    }
    return ran;
  }

  const KernelInfo& kernel_;
  std::vector<const KernelInfo*> references_;
  const Options& options_;
  Progress& progress_;
};

// A device's driver does not survive a fork. So the child opens the device for itself, and if this
// process has done that already, the work stays here.
Progress RunApart(const KernelInfo& kernel, FunctionRef<void(Progress&)> work) {
  if (!IsOpen(kernel.place.target)) return Isolate(work);
  Progress progress;
  try {
    work(progress);
  } catch (...) {
    progress.failure.Set(StrCat("threw: ", CaughtError().what()));
  }
  return progress;
}

void Search(const KernelInfo& kernel, const Options& options, Progress& progress) {
  TrialRunner runner(kernel, options, progress);
  Random random(options.seed);
  // A caller that asks for few cases is short of time, as under an emulator, so they are smaller
  // too.
  const double effort = std::min(1.0, static_cast<double>(options.cases) / Options().cases);
  // `attempt` restarts at each accepted case, so the search ends early if the kernel accepts none.
  for (int attempt = 0; progress.cases < options.cases && !runner.failed(); ++attempt) {
    const int before = progress.cases;
    if (attempt == kAttemptsPerCase * 20) return;
    const double usual = effort * (before % 10 == 9 ? kLargeFlops : kSmallFlops);
    runner.RunTrial({random.Below(1000), {}}, &random,
                    attempt > kAttemptsPerCase ? kLargeFlops : usual);
    if (progress.cases > before) attempt = 0;
  }
}

Progress Shrink(const KernelInfo& kernel, const Options& options, Progress failure) {
  ShrinkRecipe(ParseRecipe(failure.recipe.view()), [&](Recipe& candidate) {
    if (failure.hung) return false;
    const Progress outcome = RunApart(kernel, [&](Progress& progress) {
      TrialRunner(kernel, options, progress).RunTrial(candidate, nullptr, kLargeFlops);
    });
    // Lowering one draw can change what later ones mean, and so make the case larger. The length of
    // the description stands for its size.
    if (outcome.failure.view().empty() || outcome.recipe.view().empty() ||
        outcome.description.view().size() > failure.description.view().size() + kDescriptionSlack) {
      return false;
    }
    failure = outcome;
    candidate = ParseRecipe(outcome.recipe.view());
    return true;
  });
  return failure;
}

Result ResultOf(const Progress& progress, int cases) {
  if (!progress.failure.view().empty()) {
    return {
        Result::Status::kFailed, cases,
        StrCat(progress.stage.view(), progress.failure.view(), "\n", progress.description.view()),
        std::string(progress.recipe.view())};
  }
  if (cases > 0) {
    std::string warning;
    if (!progress.allocating.view().empty()) {
      warning =
          StrCat("its Run allocates, ", progress.allocating.view(),
                 "; call RequestScratch in ReInitWhenNeeded instead, and take a LoD by reference");
    }
    return {Result::Status::kPassed, cases, warning, {}};
  }
  return {Result::Status::kUnexercised,
          0,
          StrCat("no case exercised it. The last was refused: ", progress.refusal.view(),
                 "\nCorrect its registration, or add a generator of cases that it takes with "
                 "REGISTER_LITE_CASES.\n"),
          {}};
}

// Why this CPU cannot run the kernel; empty if it can.
std::string CannotRun(const KernelInfo& kernel) {
  if (std::ranges::count(AvailableTargets(), kernel.place.target) == 0) {
    return StrCat("needs target ", kernel.place.target);
  }
  const CpuFeatures missing = kernel.features & ~ThisCpu().features;
  return missing != 0 ? "needs " + FeatureNames(missing) : "";
}

}  // namespace

Result CheckKernel(const KernelInfo& kernel, const Options& options) {
  if (!CannotRun(kernel).empty()) return {Result::Status::kSkipped, 0, CannotRun(kernel), {}};
  const Progress progress =
      RunApart(kernel, [&](Progress& shared) { Search(kernel, options, shared); });
  const bool shrinkable = !progress.failure.view().empty() && !progress.recipe.view().empty();
  return ResultOf(shrinkable ? Shrink(kernel, options, progress) : progress, progress.cases);
}

Result Replay(const KernelInfo& kernel, std::string_view recipe, const Options& options,
              bool isolate) {
  if (!CannotRun(kernel).empty()) return {Result::Status::kSkipped, 0, CannotRun(kernel), {}};
  const Recipe parsed = ParseRecipe(recipe);
  const auto work = [&](Progress& progress) {
    TrialRunner(kernel, options, progress).RunTrial(parsed, nullptr, kLargeFlops);
  };
  Progress progress;
  if (isolate) {
    progress = RunApart(kernel, work);
  } else {
    work(progress);
  }
  return ResultOf(progress, progress.cases);
}

}  // namespace lite::check
