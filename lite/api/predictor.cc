#include "lite/api/predictor.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "lite/api/guard.h"
#include "lite/api/load.h"
#include "lite/api/ragged.h"
#include "lite/api/signature.h"
#include "lite/api/tuning.h"
#include "lite/core/names.h"
#include "lite/core/stop.h"
#include "lite/graph/padding.h"
#include "lite/runtime/program.h"

namespace lite {
namespace {

constexpr int kMaxThreads = 1024;

uint64_t FreshSeed() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

// How an input's rows form sequences while the predictor prepares for a range.
enum class Sequences : uint8_t { kNone, kOne, kOnePerRow };

// Packed layers have shapes that depend on the mask, so they cannot be prepared ahead of a run.
PaddingPolicy PaddingPolicyOf(const Config& config, const Graph& graph) {
  if (config.skip_padding()) return PaddingPolicy::kSkip;
  const bool fixed = std::ranges::all_of(graph.inputs(), [&](ValueId id) {
    const std::optional<DDim>& dims = graph.value(id).dims;
    return dims && std::ranges::count(*dims, -1) == 0;
  });
  const bool plans_ahead = fixed || !config.shape_ranges().empty() || config.external_workspace();
  return plans_ahead ? PaddingPolicy::kCompute : PaddingPolicy::kSkipUnseen;
}

}  // namespace

struct Predictor::Impl {
  // What a clone is made from, besides the model.
  struct Settings {
    std::shared_ptr<const Signature> signature;
    int threads;
    Limits limits;
    std::chrono::nanoseconds load_timeout;
    std::optional<uint64_t> seed;
    bool external_workspace;
    bool fresh_outputs;
    bool adapts;  // To the sizes of its inputs, since it has planned for none.
  };

  Impl(std::shared_ptr<Model> model, const Settings& settings, const Deadline& loading)
      : settings(settings),
        loading(loading),
        signature(*settings.signature),
        environment(settings.threads, settings.limits, settings.seed.value_or(FreshSeed())),
        program(std::move(model), environment, settings.fresh_outputs),
        outputs(signature.outputs.size()) {
    if (kKeepsServing) CountRunsIn(std::make_shared<std::atomic<int>>());
    environment.adapts = settings.adapts;
    if (settings.external_workspace) program.arena().UseExternal({});
    bool all_known = true;
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      program.input(i).set_precision(signature.inputs[i].precision);
      all_known &= signature.ranges[i] && signature.inputs[i].precision != PRECISION(kAny);
    }
    ResizeInputs(&ShapeRange::opt, Sequences::kNone);
    if (all_known && program.CanPrepare()) PrepareAhead();
  }

  void CountRunsIn(const std::shared_ptr<std::atomic<int>>& count) {
    runs = count;
    environment.pool.CountRunsIn(count.get());
  }

  void ShrinkMemory() {
    InvalidateOutputs();
    program.ReleaseMemory();
    largest_demand = small_runs = 0;
  }

  // Gives back the room for a large input once many runs in a row have needed under half of it.
  void ShrinkIfIdle() {
    constexpr int64_t kLeastWorthwhile = 8 << 20;
    constexpr int64_t kPatience = 256;
    const int64_t demand = program.Demand();
    largest_demand = std::max(largest_demand, demand);
    small_runs = demand < largest_demand / 2 ? small_runs + 1 : 0;
    if (small_runs > kPatience && largest_demand >= kLeastWorthwhile) ShrinkMemory();
  }

  void ResizeInputs(DDim ShapeRange::* which, Sequences sequences) {
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const std::optional<ShapeRange>& range = signature.ranges[i];
      if (!range) continue;
      Tensor& input = program.input(i);
      input.Resize((*range).*which);
      environment.budget.Check(input.bytes());
      input.mutable_lod()->clear();
      if (sequences == Sequences::kNone || input.rank() == 0) continue;
      const int64_t rows = input.dims()[0];
      environment.budget.Check(rows * int64_t{sizeof(uint64_t)});
      LoD::Level& offsets = input.mutable_lod()->AddLevel();
      offsets.resize(sequences == Sequences::kOne ? 2 : rows + 1);
      std::iota(offsets.begin(), offsets.end(), 0);
      offsets.back() = rows;
    }
  }

  // The outputs keep their shapes, but no longer point into memory that may move.
  void InvalidateOutputs() {
    for (Tensor& output : outputs) output.ReleaseMemory();
  }

  void PublishOutputs() {
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = program.output(i);
  }

  void Prepare(const Deadline& deadline) {
    environment.StartRun(deadline);
    InvalidateOutputs();
    program.Prepare();
    PublishOutputs();
    InvalidateOutputs();
  }

  void PrepareAt(DDim ShapeRange::* which, const char* name, Sequences sequences) {
    try {
      ResizeInputs(which, sequences);
      Prepare(loading);
    } catch (const Error& error) {
      throw signature.has_stated_ranges ? error.In(StrCat("at the ", name, " shapes")) : error;
    }
    for (size_t i = 0; i < outputs.size(); ++i) output_ranges[i].*which = outputs[i].dims();
  }

  void PrepareRanges(Sequences sequences) {
    output_ranges.resize(outputs.size());
    PrepareAt(&ShapeRange::opt, "opt", sequences);
    // Twice, since a kernel that does not fit the largest shape is replaced, and the plan with it.
    for (int round = 0; round < (signature.has_stated_ranges ? 2 : 1); ++round) {
      PrepareAt(&ShapeRange::min, "min", sequences);
      // Some kernels need the most for the longest sequence, and others for the most sequences.
      if (sequences != Sequences::kNone) PrepareAt(&ShapeRange::max, "max", Sequences::kOne);
      PrepareAt(&ShapeRange::max, "max", sequences);
    }
    if (signature.has_stated_ranges) {
      for (size_t i = 0; i < signature.inputs.size(); ++i) {
        Tensor& input = program.input(i);
        std::memset(input.mutable_raw_data(), 0, input.bytes());
      }
      if (!settings.external_workspace) program.arena().Get(program.arena().needed());
    }
    ResizeInputs(&ShapeRange::opt, Sequences::kNone);
  }

  // A model does not say which inputs need a LoD, so failing without one proves nothing yet.
  void PrepareAhead() {
    try {
      PrepareRanges(Sequences::kNone);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
      if (signature.has_stated_ranges) {
        PrepareRanges(Sequences::kOnePerRow);
      } else {
        output_ranges.clear();  // The first Run reports it, if it is real.
      }
    }
  }

  void CheckInputs() {
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      signature.CheckInput(i, program.input(i));
      program.input(i).set_constant(false);  // It may have been assigned from a constant.
    }
  }

  // Where the inputs are sequences, does `work` on their padded batch and returns true.
  bool OnSequences(FunctionRef<void(const RaggedBatch&)> work) {
    if (!OARLOCK_KEEPS_PADDING || signature.padding.mask_input < 0) return false;
    const auto input = [&](size_t index) -> Tensor& { return program.input(index); };
    if (!RaggedBatch::IsGiven(signature, input)) return false;
    InvalidateOutputs();
    work(RaggedBatch(signature, signature.padding.mask_input, input,
                     settings.limits.max_memory_bytes));
    return true;
  }

  void Run() {
    const auto run_padded = [&](const RaggedBatch& batch) {
      RunAsGiven();
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (signature.padding.output_has_tokens[i]) outputs[i] = batch.Unpad(outputs[i]);
      }
    };
    ran_on_sequences = OnSequences(run_padded);
    if (!ran_on_sequences) RunAsGiven();
  }

  void RunAsGiven() {
    InvalidateOutputs();
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const Tensor& input = program.input(i);
      const std::string& name = signature.inputs[i].name;
      LITE_ENSURE(input.has_data(), "input \"", name, "\" has no data for ", input,
                  ": Resize it, then fill mutable_data");
      LITE_ENSURE(input.numel() == 0 || !program.arena().Contains(input.raw_data()), "input \"",
                  name,
                  "\" lies in the workspace, which the run overwrites: feed an output back with "
                  "CopyFrom");
    }
    CheckInputs();
    if (kKeepsOpenShapes && environment.adapts) ShrinkIfIdle();
    const ThreadPool::Awake awake(environment.pool);
    environment.StartRun({"the run", timeout});
    const auto check = [&] { environment.CheckCancelled(); };
    std::optional<StopScope> stoppable;
    if (kKeepsServing) stoppable.emplace(check);
    program.Run();
    PublishOutputs();
  }

  Settings settings;
  Deadline loading;
  std::chrono::nanoseconds timeout{0};
  const Signature& signature;
  std::shared_ptr<std::atomic<int>> runs;  // Under way, in all that share threads with this one.
  Environment environment;
  Program program;
  // The program's own tensors come and go with the conversions, and a caller may keep a pointer.
  std::vector<Tensor> outputs;
  std::vector<ShapeRange> output_ranges;
  bool ran_on_sequences = false;
  int64_t largest_demand = 0;
  int64_t small_runs = 0;
};

Predictor::Predictor(const Config& config) {
  Guarded([&] {
    LITE_ENSURE(config.threads() >= 1 && config.threads() <= kMaxThreads, "threads is ",
                config.threads(), ", but must be from 1 to ", kMaxThreads);
    const Deadline loading("loading", config.load_timeout());
    const KernelSelection kernels = KernelSelectionOf(config);
    UseLoweredGraph(config, kernels, [&](Graph graph) {
      PaddingReport padding;
      if (OARLOCK_KEEPS_PADDING && config.optimize()) {
        padding = LeaveOutPadding(graph, PaddingPolicyOf(config, graph), config.limits());
      }
      std::map<int, std::string> preferred = config.preferred_kernels();
      if (!config.tuning_file().empty()) {
        preferred.merge(ReadTuning(config.tuning_file(), graph, config.precision()));
      }
      auto model = std::make_shared<Model>(std::move(graph), kernels, preferred);
      const auto signature = std::make_shared<Signature>(model->graph(), config.shape_ranges());
      if (OARLOCK_KEEPS_PADDING) signature->padding = std::move(padding);
      const bool adapts = kKeepsOpenShapes && !config.external_workspace() &&
                          !std::ranges::all_of(signature->ranges,
                                               [](const auto& range) { return range.has_value(); });
      if (adapts) model->AllowChoosingAgain();
      const Impl::Settings settings{signature,
                                    config.threads(),
                                    config.limits(),
                                    config.load_timeout(),
                                    config.seed(),
                                    config.external_workspace(),
                                    config.fresh_outputs(),
                                    adapts};
      impl_ = std::make_unique<Impl>(std::move(model), settings, loading);
    });
  });
}

Predictor::Predictor(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Predictor::~Predictor() = default;

std::shared_ptr<Predictor> CreatePredictor(const Config& config) {
  return Guarded([&] { return std::make_shared<Predictor>(config); });
}

std::shared_ptr<Predictor> Predictor::Clone() const {
  return Guarded([&] {
    const Deadline loading("cloning", impl_->settings.load_timeout);
    auto impl = std::make_unique<Impl>(impl_->program.model(), impl_->settings, loading);
    return std::shared_ptr<Predictor>(new Predictor(std::move(impl)));
  });
}

#ifndef OARLOCK_TAILOR_HEADER
std::shared_ptr<Predictor> Predictor::CloneSharingThreads() const {
  std::shared_ptr<Predictor> clone = Clone();
  clone->impl_->CountRunsIn(impl_->runs);
  return clone;
}

void Predictor::Run(FunctionRef<void()> poll) {
  const auto stop_polling = [](Interrupt* interrupt) { interrupt->set_poll(nullptr); };
  const std::unique_ptr<Interrupt, decltype(stop_polling)> polling(
      &impl_->environment.pool.interrupt());
  polling->set_poll(&poll);
  Run();
}
#endif

void Predictor::ShrinkMemory() {
  if (kKeepsOpenShapes && impl_->environment.adapts) impl_->ShrinkMemory();
}

const std::vector<TensorInfo>& Predictor::inputs() const { return impl_->signature.inputs; }
const std::vector<TensorInfo>& Predictor::outputs() const { return impl_->signature.outputs; }
std::vector<std::string> Predictor::GetInputNames() const { return NamesOf(inputs()); }
std::vector<std::string> Predictor::GetOutputNames() const { return NamesOf(outputs()); }

Tensor* Predictor::GetInput(size_t index) { return &impl_->program.input(index); }

Tensor* Predictor::GetInputByName(std::string_view name) {
  return GetInput(IndexOf(inputs(), name, "input"));
}

const Tensor* Predictor::GetOutput(size_t index) const {
  impl_->program.output(index);  // Checks the index.
  return &impl_->outputs[index];
}

const Tensor* Predictor::GetOutputByName(std::string_view name) const {
  return GetOutput(IndexOf(outputs(), name, "output"));
}

Tensor Predictor::TakeOutput(size_t index) {
  LITE_ENSURE(GetOutput(index)->has_data(), "there are no outputs until a Run succeeds");
  return Guarded([&] {
    const bool is_unpadded = OARLOCK_KEEPS_PADDING && impl_->ran_on_sequences;
    return is_unpadded ? GetOutput(index)->Clone() : impl_->program.TakeOutput(index);
  });
}

void Predictor::Run() {
  Guarded([&] { impl_->Run(); });
}

void Predictor::Prepare() {
  const auto prepare = [&] {
    impl_->CheckInputs();
    LITE_ENSURE(impl_->program.CanPrepare(), "a shape depends on an input's values: fill it first");
    impl_->Prepare({"preparing", impl_->timeout});
  };
  Guarded([&] {
    if (!impl_->OnSequences([&](const RaggedBatch& /*batch*/) { prepare(); })) prepare();
  });
}

void Predictor::Cancel() { impl_->environment.pool.interrupt().Cancel(); }

void Predictor::set_timeout(std::chrono::nanoseconds timeout) { impl_->timeout = timeout; }

ShapeRange Predictor::GetOutputRange(size_t index) const {
  GetOutput(index);
  LITE_ENSURE(!impl_->output_ranges.empty(),
              "output ranges need a fixed shape or a range for every input, and shapes that do "
              "not depend on the inputs' values");
  LITE_ENSURE(impl_->program.IsPrepared(index), "the shape of output \"", outputs()[index].name,
              "\" depends on data");
  return impl_->output_ranges[index];
}

int64_t Predictor::workspace_bytes() const { return impl_->program.arena().needed(); }

void Predictor::SetWorkspace(std::span<std::byte> memory) {
  impl_->program.arena().UseExternal(memory);
  impl_->environment.adapts = false;  // Another kernel might need more than there is.
  impl_->InvalidateOutputs();
}

const Graph& Predictor::graph() const { return impl_->program.model()->graph(); }

std::vector<StepReport> Predictor::Explain() const {
  return Guarded([&] { return impl_->program.Report(); });
}

const PaddingReport& Predictor::padding() const { return impl_->signature.padding; }

void Predictor::set_observer(StepObserver* observer) {
  Guarded([&] { impl_->program.SetObserver(observer); });
}

}  // namespace lite
