#include "tools/oarlock/generation.h"

#include <algorithm>
#include <random>
#include <vector>

#include "lite/api/generator.h"

namespace lite::cli {

#ifdef OARLOCK_WITHOUT_GENERATOR

GenerationTimes TimeGeneration(const Config& /*config*/, const GenerationJob& /*job*/) {
  LITE_THROW(kUnsupported,
             "this runtime cannot generate; add a decoder to `tools/build.sh --tailor=`");
}

#else

GenerationTimes TimeGeneration(const Config& config, const GenerationJob& job) {
  GenerationTimes times;
  const Stopwatch loading;
  Generator generator(config);
  times.load = loading.Milliseconds();
  for (const TensorInfo& info : generator.inputs()) {
    if (info.name == "input_ids" || info.name == "attention_mask") continue;  // From the prompt.
    LITE_ENSURE(info.dims, "input \"", info.name, "\" declares no shape to make one up from");
    DDim dims = info.dims.value_or(DDim());
    std::ranges::replace(dims, -1, 1);
    *generator.GetInputByName(info.name) = Tensor(info.precision, dims);
  }
  std::vector<int64_t> prompt(job.prompt_tokens);
  std::minstd_rand random;  // NOLINT(cert-msc*): the same prompt every time.
  const auto kinds = static_cast<uint64_t>(std::max<int64_t>(generator.vocabulary_size(), 1));
  for (int64_t& token : prompt) token = static_cast<int64_t>(random() % kinds);

  // The prompt gives the first token, and each step after it one more.
  const GenerateOptions options{.max_new_tokens = CheckedAdd(job.new_tokens, 1),
                                .stop_tokens = std::vector<int64_t>()};
  const auto read_prompt = [&] {
    generator.Start(prompt, options);
    generator.Next();
  };
  for (int run = -job.warmup; run < job.repeats; ++run) {
    const Stopwatch stopwatch;
    read_prompt();
    const double first = stopwatch.Milliseconds();
    while (generator.Next()) {
    }
    if (run < 0) continue;
    times.prompt.push_back(first);
    times.decoding.push_back(stopwatch.Milliseconds() - first);
  }
  if (job.profile) {
    const auto observe = [&](StepObserver* observer) { generator.set_observer(observer); };
    times.prompt_profile = ProfileRuns(observe, read_prompt, 1);
    times.token_profile = ProfileRuns(observe, [&] { generator.Next(); }, job.new_tokens);
  }
  return times;
}

#endif

}  // namespace lite::cli
