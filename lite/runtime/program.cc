#include "lite/runtime/program.h"

#include <algorithm>
#include <utility>

#include "lite/core/logging.h"
#include "lite/core/tailoring.h"
#include "lite/runtime/poison.h"

namespace lite {
namespace {

// A runtime that is tailored to no decoder keeps no state in place.
constexpr bool kGenerates = OARLOCK_LISTS("api generator");

bool NeedsInputs(const StepObserver* observer) {
  return observer != nullptr && observer->NeedsInputsAfterStep();
}

}  // namespace

Program::Program(std::shared_ptr<Model> model, Environment& environment, bool fresh_outputs)
    : model_(std::move(model)),
      environment_(environment),
      values_(model_->graph().values().size()),
      results_(values_.size()),
      segments_(model_->schedule().segments.size()),
      arena_claim_(environment.budget),
      inputs_claim_(environment.budget),
      fresh_outputs_(fresh_outputs) {
  for (size_t id = 0; id < values_.size(); ++id) {
    const Value& declared = model_->graph().values()[id];
    values_[id].name = declared.name;
    values_[id].use = model_->schedule().values[id];
    values_[id].use.escapes |= fresh_outputs && values_[id].use.is_output;
    if (declared.constant != nullptr) values_[id].Borrow(*declared.constant);
    results_[id] = &values_[id];
  }
  for (size_t i = 0; i < segments_.size(); ++i) segments_[i].span = &model_->schedule().segments[i];
}

Program::~Program() = default;

Tensor& Program::input(size_t index) {
  const std::vector<ValueId>& inputs = model_->graph().inputs();
  LITE_ENSURE(index < inputs.size(), "there is no input ", index, ": the model has ",
              inputs.size());
  return values_[inputs[index]].tensor();
}

const Tensor& Program::output(size_t index) const {
  const std::vector<Graph::Output>& outputs = model_->graph().outputs();
  LITE_ENSURE(index < outputs.size(), "there is no output ", index, ": the model has ",
              outputs.size());
  return results_[outputs[index].value]->tensor();
}

Tensor Program::TakeOutput(size_t index) {
  const Tensor& tensor = output(index);
  RuntimeValue& value = *results_[model_->graph().outputs()[index].value];
  return std::exchange(value.fresh, false) ? tensor : tensor.Clone();
}

void Program::KeepInPlace(size_t output, size_t input) {
  RuntimeValue& value = values_[model_->graph().outputs()[output].value];
  value.use.escapes = true;
  value.home = &this->input(input);
}

void Program::Discard(Segment& segment) {
  for (const auto& [id, value] : segment.code.outputs) results_[id] = &values_[id];
  segment.compiled = false;
  segment.plan = {};
  segment.code = {};
}

void Program::Compile(Segment& segment) {
  Discard(segment);
  segment.code = CompileSegment(*model_, environment_, *segment.span, values_, now_);
  segment.plan = MemoryPlan(segment.code);
  segment.compiled = true;
  if (kKeepsOpenShapes) segment.model_changes = model_->changes();
  for (const auto& [id, value] : segment.code.outputs) results_[id] = value;
  if (!TraceIsOn()) return;
  for (const auto& step : segment.code.steps) {
    LogTrace(StrCat("\"", step->name(), "\" runs on ", step->info().FullName()));
  }
}

// A subgraph's inputs are copies, and count towards the memory limit. A model's are the caller's.
void Program::ClaimInputs() {
  int64_t bytes = 0;
  for (const ValueId id : model_->graph().inputs()) {
    bytes = CheckedAdd(bytes, values_[id].tensor().bytes());
  }
  inputs_claim_.Set(bytes);
}

// Brings a segment up to date with the values that it imports: shapes, kernels and memory plan.
void Program::Update(Segment& segment) {
  arena_claim_.Set(0);
  ++now_;
  bool stale = segment.updated == 0;
  for (const ValueId id : segment.span->imports) {
    RuntimeValue& value = values_[id];
    value.ObserveShape(now_);
    if (value.use.watched && value.tensor().has_data()) value.ObserveData(now_);
    stale |= std::max(value.shape_changed, value.data_changed) > segment.updated;
  }
  if (!stale) {
    for (const auto& step : segment.code.steps) step->Claim();
    arena_claim_.Set(segment.bytes);
    return;
  }

  segment.updated = 0;  // So that an error below leaves it stale.
  const auto refresh = [&](const auto& step) { return step->Refresh(now_); };
  const bool follows =
      kKeepsOpenShapes && environment_.adapts && segment.model_changes != model_->changes();
  if (!segment.compiled || follows || !std::ranges::all_of(segment.code.steps, refresh)) {
    Compile(segment);
  }
  if (segment.plan.SetPitches()) {
    for (const auto& step : segment.code.steps) step->ForceReInit();
  }
  for (const auto& step : segment.code.steps) step->ReInitIfNeeded();
  segment.bytes = segment.plan.Fit(std::min(environment_.budget.left(), arena_.ceiling()));
  arena_claim_.Set(segment.bytes);
  arena_.Expect(segment.bytes);
  segment.updated = now_;
}

void Program::Bind(Segment& segment) {
  try {
    if (fresh_outputs_) segment.plan.RenewOutputs();
    if constexpr (kGenerates) {
      for (const auto& [id, value] : segment.code.outputs) {
        const Tensor* home = value->home;
        if (home != nullptr) value->tensor().ShareExternalMemory(home->raw_data(), home->bytes());
      }
    }
    segment.plan.Bind(arena_.Get(segment.bytes));
  } catch (...) {
    // Memory ran short. Drop the room made for this shape, so that a smaller one can still run.
    // With the caller's workspace there is no need, since Fit knows its size and stays within it.
    if (!arena_.external()) segment.plan.ResetCapacities();
    segment.updated = 0;
    throw;
  }
}

int64_t Program::Demand() const {
  int64_t bytes = 0;
  for (const ValueId id : model_->graph().inputs()) bytes += values_[id].tensor().bytes();
  for (const Segment& segment : segments_) bytes += segment.plan.demand();
  return bytes;
}

void Program::ReleaseMemory() {
  for (Segment& segment : segments_) {
    Discard(segment);
    segment.updated = 0;
  }
  for (const Node& node : model_->graph().nodes()) {
    for (const ValueId id : node.outputs) {
      if (id == kNoValue) continue;
      values_[id].tensor().ReleaseMemory();
      values_[id].recycler = {};
      values_[id].fresh = false;
    }
  }
  arena_ = {};
  input_copy_ = {};
  model_->ForgetSizes();
}

void Program::SetObserver(StepObserver* observer) {
  // The memory is taken here, so that an observed run needs the heap no more than any other.
  if (NeedsInputs(observer)) input_copy_.Get(arena_.needed());
  environment_.observer = observer;
}

// Runs an in-place step so that its input survives. A plan without sharing would do that too, but
// might not fit the workspace that the caller has sized.
void Program::RunOnCopyOfInput(Step& step) {
  Tensor& input = step.overwritten()->tensor();
  const void* planned = input.raw_data();
  std::byte* copy = input_copy_.Get(arena_.needed());
  std::copy_n(static_cast<const std::byte*>(planned), input.bytes(), copy);
  input.ShareExternalMemory(copy, input.bytes());
  try {
    step.Run();
  } catch (...) {
    input.ShareExternalMemory(planned, input.bytes());
    throw;
  }
  input.ShareExternalMemory(planned, input.bytes());
}

void Program::Run() {
  if (model_->nested()) ClaimInputs();
  for (Segment& segment : segments_) {
    Update(segment);
    Bind(segment);
    ArenaPoison poison(arena_.Get(segment.bytes), segment.bytes);
    for (const auto& step : segment.code.steps) {
      environment_.CheckCancelled();
      if (step->per_shape()) continue;
      poison.SetCurrentStep(*step);
      if (NeedsInputs(environment_.observer) && step->overwritten() != nullptr) {
        RunOnCopyOfInput(*step);
      } else {
        step->Run();
      }
    }
  }
}

bool Program::CanPrepare() const {
  return std::ranges::none_of(segments_[0].span->imports, [&](ValueId id) {
    return values_[id].use.watched && !values_[id].tensor().has_data();
  });
}

void Program::Prepare() { Update(segments_[0]); }

bool Program::IsPrepared(size_t output) const {
  const ValueId id = model_->graph().outputs()[output].value;
  const auto makes = [&](const auto& step) {
    return (step->per_shape() || !step->data_dependent()) &&
           std::ranges::count(step->outputs(), &values_[id]) != 0;
  };
  return segments_.size() == 1 || std::ranges::any_of(segments_[0].code.steps, makes);
}

std::vector<StepReport> Program::Report() const {
  std::vector<StepReport> reports;
  for (const Segment& segment : segments_) {
    for (const auto& step : segment.code.steps) reports.push_back(step->Report());
  }
  return reports;
}

}  // namespace lite
