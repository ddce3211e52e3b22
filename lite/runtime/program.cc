#include "lite/runtime/program.h"

#include <algorithm>
#include <utility>

#include "lite/core/logging.h"
#include "lite/runtime/poison.h"

namespace lite {

Program::Program(std::shared_ptr<Model> model, Environment& environment, bool fresh_outputs)
    : model_(std::move(model)),
      environment_(environment),
      cells_(model_->graph().values().size()),
      results_(cells_.size()),
      segments_(model_->schedule().segments.size()),
      arena_claim_(environment.budget),
      inputs_claim_(environment.budget),
      fresh_outputs_(fresh_outputs) {
  for (size_t id = 0; id < cells_.size(); ++id) {
    const Value& value = model_->graph().values()[id];
    cells_[id].name = value.name;
    cells_[id].use = model_->schedule().values[id];
    cells_[id].use.escapes |= fresh_outputs && cells_[id].use.is_output;
    if (value.constant != nullptr) cells_[id].Borrow(*value.constant);
    results_[id] = &cells_[id];
  }
  for (size_t i = 0; i < segments_.size(); ++i) segments_[i].span = &model_->schedule().segments[i];
}

Program::~Program() = default;

Tensor& Program::input(size_t index) {
  const std::vector<ValueId>& inputs = model_->graph().inputs();
  LITE_ENSURE(index < inputs.size(), "there is no input ", index, ": the model has ",
              inputs.size());
  return cells_[inputs[index]].tensor();
}

const Tensor& Program::output(size_t index) const {
  const std::vector<Graph::Output>& outputs = model_->graph().outputs();
  LITE_ENSURE(index < outputs.size(), "there is no output ", index, ": the model has ",
              outputs.size());
  return results_[outputs[index].value]->tensor();
}

Tensor Program::TakeOutput(size_t index) {
  const Tensor& tensor = output(index);
  Cell& cell = *results_[model_->graph().outputs()[index].value];
  return std::exchange(cell.fresh, false) ? tensor : tensor.Clone();
}

void Program::Compile(Segment& segment) {
  for (const auto& [id, cell] : segment.code.outputs) results_[id] = &cells_[id];
  segment.compiled = false;
  segment.plan = {};
  segment.code = {};
  segment.code = CompileSegment(*model_, environment_, *segment.span, cells_, now_);
  segment.plan = MemoryPlan(segment.code);
  segment.compiled = true;
  for (const auto& [id, cell] : segment.code.outputs) results_[id] = cell;
  if (!TraceIsOn()) return;
  for (const auto& step : segment.code.steps) {
    LogTrace(StrCat("\"", step->name(), "\" runs on ", step->info().FullName()));
  }
}

// A subgraph's inputs are copies, whereas a model's are the caller's own.
void Program::ClaimInputs() {
  int64_t bytes = 0;
  for (const ValueId id : model_->graph().inputs()) {
    bytes = CheckedAdd(bytes, cells_[id].tensor().bytes());
  }
  inputs_claim_.Set(bytes);
}

void Program::Update(Segment& segment) {
  arena_claim_.Set(0);
  ++now_;
  bool stale = segment.updated == 0;
  for (const ValueId id : segment.span->imports) {
    Cell& cell = cells_[id];
    cell.ObserveShape(now_);
    if (cell.use.watched && cell.tensor().has_data()) cell.ObserveData(now_);
    stale |= std::max(cell.shape_changed, cell.data_changed) > segment.updated;
  }
  if (!stale) {
    for (const auto& step : segment.code.steps) step->Claim();
    arena_claim_.Set(segment.bytes);
    return;
  }

  segment.updated = 0;  // So that an error below leaves it stale.
  const auto refresh = [&](const auto& step) { return step->Refresh(now_); };
  if (!segment.compiled || !std::ranges::all_of(segment.code.steps, refresh)) Compile(segment);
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
    segment.plan.Bind(arena_.Get(segment.bytes));
  } catch (...) {
    // Memory ran short, so plan afresh for the next shape, which may be smaller. Fit does that by
    // itself for the caller's workspace, since it knows the size.
    if (!arena_.external()) segment.plan.Forget();
    segment.updated = 0;
    throw;
  }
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
      poison.Admit(*step);
      step->Run();
    }
  }
}

bool Program::CanPrepare() const {
  return std::ranges::none_of(segments_[0].span->imports, [&](ValueId id) {
    return cells_[id].use.watched && !cells_[id].tensor().has_data();
  });
}

void Program::Prepare() { Update(segments_[0]); }

bool Program::IsPrepared(size_t output) const {
  const ValueId id = model_->graph().outputs()[output].value;
  const auto makes = [&](const auto& step) {
    return (step->per_shape() || !step->data_dependent()) &&
           std::ranges::count(step->outputs(), &cells_[id]) != 0;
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
