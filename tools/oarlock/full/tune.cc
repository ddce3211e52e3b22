// `oarlock tune` times kernels inside the whole model, where they meet the caches as a real run
// leaves them. First, each alternative kernel is profiled on all the nodes that it can run, in
// turns with the runtime's own choices. Then the nodes where it won are switched to it, and stay so
// only if the whole model is no slower.

#include <gflags/gflags.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "lite/api/tuning.h"
#include "tools/oarlock/command.h"
#include "tools/oarlock/files.h"
#include "tools/oarlock/inputs.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/shared_flags.h"
#include "tools/oarlock/text.h"
#include "tools/oarlock/timing.h"

DEFINE_string(tuning_out, "", "The file to write, for --tuning and Config::set_tuning_file.");

namespace lite::cli {
namespace {

// A smaller gain may be noise, so the runtime's own choice stays.
constexpr double kWorthwhileRatio = 0.97;
constexpr int kTurns = 4;

// Milliseconds, by node index.
using NodeTimes = std::map<int, double>;

struct Winner {
  const KernelInfo* kernel = nullptr;
  double ratio = kWorthwhileRatio;  // Its time over that of the runtime's choice.
};

class Tuner {
 public:
  Tuner(const Config& config, std::span<const std::string> files)
      : config_(config), first_(config) {
    FeedSamples(first_, config, files);
    for (const StepReport& step : first_.Explain()) {
      if (step.per_shape || !IsOwnNode(step.node, step.name)) continue;
      picked_[step.node] = step.kernel;
      // A reference kernel can take seconds where a built-in vector kernel takes milliseconds.
      const bool has_vector = std::ranges::any_of(step.candidates, [](const KernelInfo* kernel) {
        return kernel->builtin && kernel->place.target != TARGET(kHost);
      });
      for (const KernelInfo* kernel : step.candidates) {
        const bool reference = kernel->builtin && kernel->place.target == TARGET(kHost);
        if (kernel != step.kernel && !(reference && has_vector))
          rivals_[kernel].push_back(step.node);
      }
    }
  }

  // A node's own time leaves out the conversions that its kernel causes, and what it does to the
  // caches. So each kernel's wins are kept only if the whole model is no slower for them.
  KernelChoices Choose() {
    const std::map<int, Winner> winners = RaceNodes();
    KernelChoices choices;
    std::unique_ptr<Predictor> best = Load(choices);
    for (const auto& [kernel, nodes] : rivals_) {
      KernelChoices more = choices;
      for (const int node : nodes) {
        if (winners.at(node).kernel == kernel) more[node] = kernel->FullName();
      }
      if (more.size() == choices.size()) continue;
      std::unique_ptr<Predictor> challenger = Load(more);
      const auto [kept, changed] = RaceModels(*best, *challenger);
      if (changed > kept) continue;
      choices = more;
      best = std::move(challenger);
    }

    Table table(1);
    table.Add({"time", "node", "kernel", "in place of"});
    for (const auto& [node, kernel] : choices) {
      table.Add({Fixed(winners.at(node).ratio, 2) + "x", graph().nodes()[node].name, kernel,
                 picked_[node]->FullName()});
    }
    if (!choices.empty()) Print(table, "\n");
    const auto [before, after] = RaceModels(first_, *best);
    Print(choices.size(), " of ", picked_.size(), " nodes changed; median ", Fixed(before, 3),
          " ms before, ", Fixed(after, 3), " ms after\n");
    // Unchanged nodes are saved too, since a changed neighbour could alter the runtime's choice.
    for (const StepReport& step : best->Explain()) {
      if (picked_.contains(step.node) && IsOwnNode(step.node, step.name)) {
        choices[step.node] = step.kernel->FullName();
      }
    }
    return choices;
  }

  const Graph& graph() const { return first_.graph(); }

 private:
  // Whether a step belongs to the main graph. A subgraph's steps have indices into that subgraph.
  bool IsOwnNode(int node, const std::string& name) const {
    return node >= 0 && node < std::ssize(graph().nodes()) && graph().nodes()[node].name == name;
  }

  std::unique_ptr<Predictor> Load(const KernelChoices& choices) {
    Config config = config_;
    for (const auto& [node, kernel] : choices) config.prefer_kernel(node, kernel);
    auto predictor = std::make_unique<Predictor>(config);
    CopyInputs(first_, *predictor);
    predictor->Run();
    return predictor;
  }

  // Profiles some more runs, and keeps each node's lowest median in `times`.
  void TimeNodes(Predictor& predictor, NodeTimes& times) const {
    for (const StepProfile& step : ProfileRuns(predictor, CeilDiv(FLAGS_repeats, kTurns)).steps) {
      if (!IsOwnNode(step.node, step.name)) continue;
      double& best = times.try_emplace(step.node, step.median).first->second;
      best = std::min(best, step.median);
    }
  }

  // Tries each kernel on all its nodes at once, in turns with the runtime's choices.
  std::map<int, Winner> RaceNodes() {
    std::map<int, Winner> winners;
    for (const auto& [kernel, nodes] : rivals_) {
      KernelChoices choices;
      for (const int node : nodes) choices[node] = kernel->FullName();
      const std::unique_ptr<Predictor> rival = Load(choices);
      NodeTimes usual;
      NodeTimes tried;
      for (int turn = 0; turn < kTurns; ++turn) {
        TimeNodes(first_, usual);
        TimeNodes(*rival, tried);
      }
      for (const int node : nodes) {
        Winner& winner = winners[node];
        if (tried[node] < winner.ratio * usual[node]) winner = {kernel, tried[node] / usual[node]};
      }
    }
    return winners;
  }

  // Runs the two predictors alternately, and returns the median milliseconds of each.
  static std::pair<double, double> RaceModels(Predictor& a, Predictor& b) {
    std::array<std::vector<double>, 2> times;
    for (int run = 0; run < 2 * FLAGS_repeats; ++run) {
      Predictor& predictor = run % 2 == 0 ? a : b;
      predictor.Run();  // Brings its weights back into the caches.
      const Stopwatch stopwatch;
      predictor.Run();
      times[run % 2].push_back(stopwatch.Milliseconds());
    }
    return {Quantile(times[0], 0.5), Quantile(times[1], 0.5)};
  }

  const Config& config_;
  Predictor first_;
  std::map<int, const KernelInfo*> picked_;
  std::map<const KernelInfo*, std::vector<int>> rivals_;  // The nodes that each could run.
};

void Tune(const Arguments& arguments) {
  LITE_ENSURE(!arguments.empty() && !FLAGS_tuning_out.empty(),
              "name a model and a file to write: oarlock tune MODEL --tuning_out=FILE");
  LITE_ENSURE(FLAGS_repeats >= 1, "--repeats must be at least 1");
  const Config config = MakeConfig(arguments[0]);
  Tuner tuner(config, std::span(arguments).subspan(1));
  CheckWritable(FLAGS_tuning_out);
  WriteFile(FLAGS_tuning_out, SerializeTuning(tuner.graph(), tuner.Choose(), config.precision()));
}

[[maybe_unused]] const bool tune_registered = RegisterCommand({
    .name = "tune",
    .usage = "MODEL --tuning_out=FILE",
    .summary = "Times each node's candidate kernels on this machine, and saves the fastest.",
    .flags = StrCat("tuning_out input_shape repeats ", kModelFlags, " ", kInputFlags),
    .run = Tune,
});

}  // namespace
}  // namespace lite::cli
