#include <gflags/gflags.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>

#include "tools/oarlock/command.h"
#include "tools/oarlock/files.h"
#include "tools/oarlock/generation.h"
#include "tools/oarlock/inputs.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/shared_flags.h"
#include "tools/oarlock/text.h"
#include "tools/oarlock/timing.h"

DEFINE_int32(warmup, 3, "Runs before the timed ones.");
DEFINE_int32(repeats, 20, "Timed runs.");
DEFINE_bool(profile, false, "Also times each node, in runs of their own.");
DEFINE_string(trace, "", "Writes one profiled run to this file, for chrome://tracing or Perfetto.");
DEFINE_int32(prompt_tokens, 128,
             "Times generation, from a prompt this long. Then --warmup=1 --repeats=3.");
DEFINE_int32(new_tokens, 64, "Times generation, of this many tokens after the first.");
DEFINE_bool(against_float32, true,
            "With --precision=half, also times float32 and gives the error.");
DEFINE_bool(json, false, "Prints one JSON object.");

namespace lite::cli {
namespace {

using Json = nlohmann::json;

// A model's names need not be valid UTF-8.
std::string JsonLine(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

double GigaFlops(double flops, double milliseconds) {
  return milliseconds > 0 ? flops / milliseconds * 1e-6 : 0;
}

Json ChromeTrace(const Profile& profile) {
  Json events = Json::array();
  for (const StepCall& call : profile.last_run) {
    const StepProfile& step = profile.steps[call.step];
    Json& event = events.emplace_back();
    event["name"] = step.name;
    event["cat"] = step.kernel->op;
    event["ph"] = "X";
    event["pid"] = event["tid"] = 1;
    event["ts"] = call.begin * 1000;
    event["dur"] = call.duration * 1000;
    event["args"]["kernel"] = step.kernel->FullName();
    event["args"]["shapes"] = step.shapes;
  }
  Json trace;
  trace["traceEvents"] = events;
  return trace;
}

Json ProfileAsJson(const Profile& profile) {
  Json nodes = Json::array();
  for (const StepProfile& step : profile.steps) {
    Json& node = nodes.emplace_back();
    node["name"] = step.name;
    node["kernel"] = step.kernel->FullName();
    node["reference"] = step.reference;
    node["shapes"] = step.shapes;
    node["median_ms"] = step.median;
    node["gflops"] = GigaFlops(step.flops, step.median);
  }
  return nodes;
}

void PrintProfile(const Profile& profile) {
  struct Sum {
    const KernelInfo* kernel = nullptr;
    int nodes = 0;
    double time = 0;
    double flops = 0;
    bool reference = false;
  };
  std::vector<Sum> sums;
  double total = 0;
  for (const StepProfile& step : profile.steps) {
    auto sum = std::ranges::find(sums, step.kernel, &Sum::kernel);
    if (sum == sums.end()) sum = sums.insert(sum, {step.kernel});
    ++sum->nodes;
    sum->time += step.median;
    sum->flops += step.flops;
    sum->reference = sum->reference || step.reference;
    total += step.median;
  }
  std::ranges::sort(sums, std::greater(), &Sum::time);
  const auto share = [&](double time) { return Fixed(total > 0 ? 100 * time / total : 0, 1); };

  Table nodes(3);
  nodes.Add({"ms", "%", "GFLOP/s", "kernel", "shapes", "node"});
  for (const StepProfile& step : profile.steps) {
    nodes.Add(
        {Fixed(step.median, 4), share(step.median), Fixed(GigaFlops(step.flops, step.median), 1),
         step.kernel->FullName() + (step.reference ? kReferenceMark : ""), step.shapes, step.name});
  }
  Table kernels(4);
  kernels.Add({"ms", "%", "GFLOP/s", "nodes", "kernel"});
  for (const Sum& sum : sums) {
    kernels.Add({Fixed(sum.time, 4), share(sum.time), Fixed(GigaFlops(sum.flops, sum.time), 1),
                 StrCat(sum.nodes),
                 sum.kernel->FullName() + (sum.reference ? kReferenceMark : "")});
  }
  Print(nodes, "\n", kernels, "\n");
}

bool IsGiven(const char* flag) { return !gflags::GetCommandLineFlagInfoOrDie(flag).is_default; }

void BenchGeneration(const Config& config) {
  constexpr int kMostTokens = 1 << 24;
  LITE_ENSURE(FLAGS_prompt_tokens >= 1 && FLAGS_prompt_tokens <= kMostTokens &&
                  FLAGS_new_tokens >= 1 && FLAGS_new_tokens <= kMostTokens,
              "--prompt_tokens and --new_tokens must be from 1 to ", kMostTokens);
  const GenerationJob job{
      FLAGS_prompt_tokens, FLAGS_new_tokens, IsGiven("warmup") ? FLAGS_warmup : 1,
      IsGiven("repeats") ? FLAGS_repeats : 3, FLAGS_profile || !FLAGS_trace.empty()};
  const GenerationTimes times = TimeGeneration(config, job);
  if (!FLAGS_trace.empty()) WriteFile(FLAGS_trace, JsonLine(ChromeTrace(times.token_profile)));
  const double prompt = Quantile(times.prompt, 0.5);
  const double token = Quantile(times.decoding, 0.5) / job.new_tokens;
  if (FLAGS_json) {
    Json result;
    result["prompt_tokens"] = job.prompt_tokens;
    result["new_tokens"] = job.new_tokens;
    result["prompt_ms"] = prompt;
    result["token_ms"] = token;
    result["prompt_tokens_per_second"] = 1000.0 * job.prompt_tokens / prompt;
    result["decode_tokens_per_second"] = 1000 / token;
    result["load_ms"] = times.load;
    result["threads"] = config.threads();
    result["repeats"] = job.repeats;
    if (FLAGS_profile) result["prompt_profile"] = ProfileAsJson(times.prompt_profile);
    if (FLAGS_profile) result["profile"] = ProfileAsJson(times.token_profile);
    return Print(JsonLine(result));
  }
  if (FLAGS_profile) {
    Print("The prompt:\n");
    PrintProfile(times.prompt_profile);
    Print("One new token:\n");
    PrintProfile(times.token_profile);
  }
  Print("threads ", config.threads(), ", runs ", job.repeats, "; load ", Fixed(times.load, 1),
        " ms\n");
  Print("prompt of ", job.prompt_tokens, " tokens: ", Fixed(1000.0 * job.prompt_tokens / prompt, 1),
        " tokens/s, ", Fixed(prompt, 1), " ms\n");
  Print("decoding ", job.new_tokens, " tokens: ", Fixed(1000 / token, 1), " tokens/s, ",
        Fixed(token, 3), " ms each\n");
}

std::vector<double> TimeRuns(Predictor& predictor) {
  for (int i = 0; i < FLAGS_warmup; ++i) predictor.Run();
  std::vector<double> times;
  for (int i = 0; i < FLAGS_repeats; ++i) {
    const Stopwatch stopwatch;
    predictor.Run();
    times.push_back(stopwatch.Milliseconds());
  }
  return times;
}

// The largest difference, as a share of the largest finite value. Infinite if the shapes differ, or
// the values that are not finite do.
double Distance(const Tensor& actual, const Tensor& expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual.dims() != expected.dims()) return kInfinity;
  double difference = 0;
  double largest = 0;
  for (int64_t i = 0; i < expected.numel(); ++i) {
    const double got = actual.RealAt(i);
    const double wanted = expected.RealAt(i);
    if (std::isfinite(got) && std::isfinite(wanted)) {
      difference = std::max(difference, std::abs(got - wanted));
      largest = std::max(largest, std::abs(wanted));
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return kInfinity;
    }
  }
  return difference == 0 ? 0 : difference / largest;
}

struct Float32Run {
  double median;
  double error;  // Of the 16-bit run, in its worst output.
};

Float32Run RunInFloat32(Predictor& half, Config config) {
  config.set_precision(Arithmetic::kFloat32);
  config.set_tuning_file({});
  Predictor exact(config);
  CopyInputs(half, exact);
  exact.Run();
  Float32Run run{Quantile(TimeRuns(exact), 0.5), 0};
  for (size_t i = 0; i < exact.outputs().size(); ++i) {
    run.error = std::max(run.error, Distance(*half.GetOutput(i), *exact.GetOutput(i)));
  }
  return run;
}

void Bench(const Arguments& arguments) {
  LITE_ENSURE(!arguments.empty(), "name a model: oarlock bench MODEL");
  LITE_ENSURE(FLAGS_warmup >= 0, "--warmup may not be negative");
  LITE_ENSURE(FLAGS_repeats >= 1, "--repeats must be at least 1");
  const Config config = MakeConfig(arguments[0]);
  if (IsGiven("prompt_tokens") || IsGiven("new_tokens")) {
    LITE_ENSURE(arguments.size() == 1 && !IsGiven("input_shape"),
                "generation makes up its own inputs; name only the model");
    return BenchGeneration(config);
  }
  const Stopwatch loading;
  Predictor predictor(config);
  double load = loading.Milliseconds();
  load += FeedSamples(predictor, config, std::span(arguments).subspan(1));

  const std::vector<double> times = TimeRuns(predictor);
  std::optional<Float32Run> float32;
  if (config.precision() == Arithmetic::kHalf && FLAGS_against_float32) {
    float32 = RunInFloat32(predictor, config);
  }
  Profile profile;
  if (FLAGS_profile || !FLAGS_trace.empty()) profile = ProfileRuns(predictor, FLAGS_repeats);
  if (!FLAGS_trace.empty()) WriteFile(FLAGS_trace, JsonLine(ChromeTrace(profile)));

  if (FLAGS_json) {
    Json result;
    result["median_ms"] = Quantile(times, 0.5);
    result["min_ms"] = Quantile(times, 0);
    result["p90_ms"] = Quantile(times, 0.9);
    result["load_ms"] = load;
    result["arena_bytes"] = predictor.workspace_bytes();
    result["threads"] = config.threads();
    result["repeats"] = FLAGS_repeats;
    result["inputs"] = DescribeInputs(predictor);
    result["precision"] = FLAGS_precision;
    if (float32) {
      result["float32_median_ms"] = float32->median;
      result["error"] = float32->error;
    }
    if (FLAGS_profile) result["profile"] = ProfileAsJson(profile);
    return Print(JsonLine(result));
  }
  if (FLAGS_profile) PrintProfile(profile);
  Print(DescribeInputs(predictor), "; threads ", config.threads(), ", runs ", FLAGS_repeats, "\n");
  Print("median ", Fixed(Quantile(times, 0.5), 3), " ms, min ", Fixed(Quantile(times, 0), 3),
        " ms, p90 ", Fixed(Quantile(times, 0.9), 3), " ms; load ", Fixed(load, 1), " ms; arena ",
        predictor.workspace_bytes(), " bytes\n");
  if (!float32) return;
  Print("float32 takes ", Fixed(float32->median, 3), " ms, so half is ",
        Fixed(float32->median / Quantile(times, 0.5), 2), "x as fast; it differs by up to ",
        Fixed(100 * float32->error, 3), "% of the largest output\n");
}

[[maybe_unused]] const bool bench_registered = RegisterCommand({
    .name = "bench",
    .usage = "MODEL [[NAME=]FILE...]",
    .summary = "Times a model, on made-up inputs where no file is given.",
    .flags = StrCat(
        "input_shape warmup repeats profile trace against_float32 prompt_tokens new_tokens json ",
        kModelFlags, " ", kInputFlags),
    .run = Bench,
});

}  // namespace
}  // namespace lite::cli
