#include "lite/check/check.h"

#include <gflags/gflags.h>

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "lite/core/registry.h"
#include "tools/oarlock/command.h"
#include "tools/oarlock/full/op_names.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/shared_flags.h"
#include "tools/oarlock/text.h"

DEFINE_string(kernel, "", "Checks only the kernels whose full name holds this text.");
DEFINE_int32(cases, 100, "Cases for each kernel.");
DEFINE_string(replay, "", "Runs only this case, as a failure printed it.");
DEFINE_bool(in_process, false, "With --replay, starts no child process: for a debugger.");
DEFINE_bool(bench, false, "Then times the kernels of each operator side by side.");

namespace lite::cli {
namespace {

using Status = check::Result::Status;

constexpr int kMaxCheckThreads = 64;

std::string ShellWord(const std::string& text) {
  std::string quoted;
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  const bool plain = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._,-+").find(c) != std::string_view::npos;
  });
  return plain ? text : StrCat("'", quoted, "'");
}

std::string ReplayCommand(const KernelInfo& kernel, const std::string& recipe, int threads) {
  return StrCat("oarlock check ", kernel.op, " --kernel=", kernel.FullName(), " --replay=", recipe,
                FLAGS_plugin.empty() ? "" : " --plugin=" + ShellWord(FLAGS_plugin),
                threads > 0 ? StrCat(" --threads=", threads) : "");
}

std::vector<const KernelInfo*> SelectKernels(const Arguments& arguments) {
  const std::vector<const OpInfo*> ops = OpsNamed(arguments);
  const std::vector<TargetType> targets = ValidTargets();
  std::vector<const KernelInfo*> kernels;
  for (const OpInfo* op : ops) {
    for (const KernelInfo* kernel : registry::KernelsOf(op->name)) {
      if (std::ranges::count(targets, kernel->place.target) == 0) continue;
      if (kernel->FullName() == FLAGS_kernel) return {kernel};
      if (kernel->FullName().find(FLAGS_kernel) != std::string::npos) kernels.push_back(kernel);
    }
  }
  LITE_ENSURE(!kernels.empty(), "no kernel fits the arguments; `oarlock kernels` lists them");
  return kernels;
}

check::Options OptionsOfFlags() {
  LITE_ENSURE(FLAGS_cases >= 1, "--cases must be at least 1");
  LITE_ENSURE(FLAGS_threads >= 1 && FLAGS_threads <= kMaxCheckThreads,
              "--threads must be from 1 to ", kMaxCheckThreads);
  LITE_ENSURE(!FLAGS_in_process || !FLAGS_replay.empty(), "--in_process needs --replay");
  const bool threads_given = !gflags::GetCommandLineFlagInfoOrDie("threads").is_default;
  return {FLAGS_cases, FLAGS_seed, threads_given ? FLAGS_threads : 0};
}

check::Result Examine(const KernelInfo& kernel, const check::Options& options) {
  const CpuFeatures missing = kernel.features & ~FeaturesUpTo(FLAGS_isa);
  if (missing != 0) return {Status::kSkipped, 0, "needs " + FeatureNames(missing), {}};
  if (FLAGS_replay.empty()) return check::CheckKernel(kernel, options);
  return check::Replay(kernel, FLAGS_replay, options, !FLAGS_in_process);
}

// `kernels` stand in the order of their operators.
void PrintTimings(const std::vector<const KernelInfo*>& kernels, const check::Options& options) {
  for (auto first = kernels.begin(); first != kernels.end();) {
    const auto last = std::find_if(first, kernels.end(),
                                   [&](const KernelInfo* k) { return k->op != (*first)->op; });
    for (const check::Timing& timing : check::TimeKernels({first, last}, options)) {
      Table table(3);
      table.Add({"us", "GFLOP/s", "of the best", "kernel"});
      for (const auto& [kernel, seconds] : timing.entries) {
        table.Add({Fixed(seconds * 1e6, 2), Fixed(timing.flops / seconds * 1e-9, 1),
                   Fixed(seconds / timing.entries[0].seconds, 2) + "x", kernel->FullName()});
      }
      Print("\n", (*first)->op, ": ", timing.description, "\n", table);
    }
    first = last;
  }
}

void Check(const Arguments& arguments) {
  const check::Options options = OptionsOfFlags();
  LoadPlugins();
  const std::vector<const KernelInfo*> kernels = SelectKernels(arguments);
  std::vector<const KernelInfo*> passed;
  std::string faults;
  int failed = 0;
  int unexercised = 0;
  for (const KernelInfo* kernel : kernels) {
    const check::Result result = Examine(*kernel, options);
    const std::string name = kernel->FullName();
    if (result.status == Status::kPassed) {
      passed.push_back(kernel);
      Print("PASS      ", name, " (cases: ", result.cases, ")\n");
      if (!result.report.empty()) Print("WARNING   ", name, ": ", result.report, "\n");
    } else if (result.status == Status::kSkipped) {
      Print("SKIP      ", name, " (", result.report, ")\n");
    } else {
      ++(result.status == Status::kFailed ? failed : unexercised);
      Print(result.status == Status::kFailed ? "FAIL      " : "UNTESTED  ", name, "\n");
      faults += StrCat("\n", name, ": ", result.report);
      if (!result.recipe.empty()) {
        faults +=
            StrCat("  replay:     ", ReplayCommand(*kernel, result.recipe, options.threads), "\n");
      }
    }
    std::fflush(stdout);
  }
  Print(passed.size(), " passed, ", failed, " failed, ", unexercised, " untested, ",
        kernels.size() - passed.size() - failed - unexercised, " skipped\n");
  if (FLAGS_bench) PrintTimings(passed, options);
  LITE_ENSURE(faults.empty(), "kernels that did not pass:\n", faults);
}

[[maybe_unused]] const bool check_registered = RegisterCommand({
    .name = "check",
    .usage = "[OP...]",
    .summary = "Compares kernels with the host reference on generated cases.",
    .flags = "plugin kernel cases seed replay in_process bench threads valid_targets isa",
    .run = Check,
});

}  // namespace
}  // namespace lite::cli
