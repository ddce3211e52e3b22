#include "tools/oarlock/timing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace lite::cli {
namespace {

class Profiler : public StepObserver {
 public:
  Profiler(FunctionRef<void(StepObserver*)> observe, int runs) : observe_(observe), runs_(runs) {
    observe_(this);
  }
  ~Profiler() override { observe_(nullptr); }

  Profile Measure(FunctionRef<void()> run) {
    for (run_ = 0; run_ < runs_; ++run_) {
      profile_.last_run.clear();
      stopwatch_ = {};
      run();
    }
    for (StepProfile& step : profile_.steps) step.median = Quantile(step.times, 0.5);
    return std::move(profile_);
  }

  bool NeedsInputsAfterStep() const override { return false; }

  void Before(const Event& event) override {
    const auto [entry, added] = indices_.try_emplace(event.step, profile_.steps.size());
    if (added) {
      profile_.steps.push_back(
          {event.name, event.node, &event.kernel, {}, 0, std::vector<double>(runs_)});
      profile_.steps.back().reference = IsPlainReference(event.kernel);
    }
    open_.push_back({entry->second, stopwatch_.Milliseconds()});
  }

  void After(const Event& event) override {
    StepCall call = open_.back();
    call.duration = stopwatch_.Milliseconds() - call.begin;
    open_.pop_back();
    profile_.last_run.push_back(call);
    StepProfile& step = profile_.steps[call.step];
    step.times[run_] += call.duration;
    if (!open_.empty()) profile_.steps[open_.back().step].times[run_] -= call.duration;
    if (run_ == 0) step.flops += event.op.Flops();
    if (step.shapes.empty()) step.shapes = Shapes(event.op);
  }

 private:
  // The first two inputs and the first output say enough about nearly every operator.
  static std::string Shapes(const Operator& op) {
    std::string text;
    for (size_t i = 0; i < std::min<size_t>(op.inputs().size(), 2); ++i) {
      if (op.inputs()[i] != nullptr) text += StrCat(op.inputs()[i]->dims(), " ");
    }
    const bool has_output = !op.outputs().empty() && op.outputs()[0] != nullptr;
    return StrCat(text, "-> ", has_output ? StrCat(op.outputs()[0]->dims()) : "");
  }

  FunctionRef<void(StepObserver*)> observe_;
  int runs_;
  int run_ = 0;
  Stopwatch stopwatch_;
  std::map<const void*, size_t> indices_;
  std::vector<StepCall> open_;  // A loop's steps run inside the loop's own.
  Profile profile_;
};

}  // namespace

bool IsPlainReference(const KernelInfo& kernel) {
  return kernel.builtin && kernel.place.target == TARGET(kHost) &&
         kernel.aliasing != Aliasing::kView && kernel.op != "io_copy";
}

double Quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   position - static_cast<double>(below));
}

Profile ProfileRuns(Predictor& predictor, int runs) {
  Profile profile = ProfileRuns([&](StepObserver* observer) { predictor.set_observer(observer); },
                                [&] { predictor.Run(); }, runs);
  for (const StepReport& report : predictor.Explain()) {
    if (!report.per_shape) continue;
    for (StepProfile& step : profile.steps) {
      if (step.node == report.node && step.name == report.name) step.reference = false;
    }
  }
  return profile;
}

Profile ProfileRuns(FunctionRef<void(StepObserver*)> observe, FunctionRef<void()> run, int runs) {
  return Profiler(observe, runs).Measure(run);
}

}  // namespace lite::cli
