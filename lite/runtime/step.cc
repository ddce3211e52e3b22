#include "lite/runtime/step.h"

#include <algorithm>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#include "lite/runtime/program.h"

namespace lite {
namespace {

std::vector<StepReport::Operand> Operands(const std::vector<Cell*>& cells,
                                          const std::vector<Slot>& slots) {
  std::vector<StepReport::Operand> operands;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] == nullptr) continue;
    const Tensor& t = cells[i]->tensor();
    operands.push_back({std::string(SlotAt(slots, i).name), cells[i]->name, t.precision(),
                        t.layout(), t.dims(), t.is_constant()});
  }
  return operands;
}

std::vector<Tensor*> TensorsOf(const std::vector<Cell*>& cells) {
  std::vector<Tensor*> tensors;
  tensors.reserve(cells.size());
  for (Cell* cell : cells) tensors.push_back(cell != nullptr ? &cell->tensor() : nullptr);
  return tensors;
}

int64_t LodBytes(const Tensor& tensor) {
  int64_t offsets = 0;
  for (const LoD::Level& level : tensor.lod()) offsets += std::ssize(level);
  return offsets * int64_t{sizeof(uint64_t)};
}

}  // namespace

Step::Step(Model& model, Environment& environment, const OpInfo& op, const Attributes& attributes,
           std::string name, int node, bool per_shape)
    : model_(model),
      environment_(environment),
      op_(op, attributes),
      name_(std::move(name)),
      node_(node),
      per_shape_(per_shape),
      claim_(environment.budget) {}

Step::~Step() = default;

Error Step::Blame(const Error& error) const {
  if (error.code() == ErrorCode::kCancelled) return error;
  return {error.code(), StrCat(op_.info().name, " \"", name_, "\": ", error.what(),
                               " (inputs: ", op_.DescribeInputs(), ")")};
}

void Step::Connect(std::vector<Cell*> inputs, std::vector<Cell*> outputs) {
  inputs_ = std::move(inputs);
  outputs_ = std::move(outputs);
  op_.Bind(TensorsOf(inputs_), TensorsOf(outputs_));
  Infer();
}

void Step::Infer() {
  try {
    op_.InferShape();
    has_work_ = data_dependent();
    int64_t outside_arena = 0;
    for (Cell* cell : outputs_) {
      if (cell == nullptr || data_dependent()) continue;
      Tensor* output = &cell->tensor();
      output->LockPrecision();
      environment_.budget.Check(output->bytes());
      const int64_t bytes = per_shape_ || cell->use.escapes ? output->bytes() : 0;
      outside_arena = CheckedAdd(outside_arena, bytes + LodBytes(*output));
      if (output->rank() > environment_.max_rank) {
        LITE_THROW(kLimit, "rank ", output->rank(), " is above the limit max_rank of ",
                   environment_.max_rank);
      }
      has_work_ |= output->numel() != 0;
    }
    output_bytes_ = outside_arena;
    Claim();
  } catch (const Error& error) {
    throw Blame(error);
  }
}

uint64_t Step::Signature() const {
  uint64_t hash = 0;
  const auto mix = [&](const Tensor* t) {
    if (t == nullptr) return;
    const int kind =
        t->rank() << 8 | static_cast<int>(t->precision()) << 2 | static_cast<int>(t->layout());
    hash = (hash ^ static_cast<uint64_t>(kind)) * 0x100000001b3;
  };
  std::ranges::for_each(op_.inputs(), mix);
  if (!data_dependent()) std::ranges::for_each(op_.outputs(), mix);
  return hash;
}

// Most kernels of an operator are rejected, for the same few reasons from node to node.
void Step::KeepVerdicts(const std::vector<Verdict>& verdicts) {
  const auto fits = [](const Verdict& verdict) { return verdict.rejection.empty(); };
  const auto rejected = std::ranges::find_if_not(verdicts, fits);
  verdicts_.assign(verdicts.begin(), rejected);
  rejections_.reserve(verdicts.end() - rejected);
  for (const Verdict& verdict : std::span(rejected, verdicts.end())) {
    rejections_.emplace_back(verdict.kernel, &model_.Intern(verdict.rejection));
  }
}

// Packed weights usually take the place of the original. Where that stays, a small file could
// otherwise ask for any number of copies.
int64_t Step::BytesPackedAgain() const {
  int64_t bytes = 0;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Cell* cell = inputs_[i];
    const Slot& slot = SlotAt(op_.fields().inputs(), i);
    if (cell == nullptr || !cell->tensor().is_constant() || slot.data_unused) continue;
    if (info().IsPacked(slot) && (cell->use.reread || model_.nested())) {
      bytes = CheckedAdd(bytes, cell->tensor().bytes());
    }
  }
  return bytes;
}

void Step::Adopt(const std::vector<Verdict>& verdicts, Tick now) {
  KeepVerdicts(verdicts);
  if (node_ >= 0) model_.Choose(node_, info());
  try {
    kernel_bytes_ = BytesPackedAgain();
    Claim();
    kernel_ = info().create();
    kernel_->Attach(op_, *this);
    kernel_->PrepareForRun();
  } catch (const Error& error) {
    throw Blame(error);
  }
  if (node_ >= 0) model_.ReleasePacked(node_, op_);
  signature_ = Signature();
  Publish(now);
}

bool Step::Refresh(Tick now) {
  bool stale = inferred_ == 0;
  needs_reinit_ |= stale;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Cell* cell = inputs_[i];
    if (cell == nullptr) continue;
    const bool reshaped = cell->shape_changed > inferred_;
    needs_reinit_ |= reshaped;
    stale |= reshaped || (cell->data_changed > inferred_ &&
                          (per_shape_ || SlotAt(op_.fields().inputs(), i).shapes_output));
  }
  if (!stale) {
    Claim();
    return true;
  }
  inferred_ = 0;  // So that an error below leaves it stale.
  Infer();
  if (Signature() != signature_ || !info().Rejects(op_, info().features).empty()) return false;
  Publish(now);
  return true;
}

// Tells later steps what has changed. A per-shape step runs here, with memory of its own.
void Step::Publish(Tick now) {
  const auto observe = [&] {
    for (Cell* cell : outputs_) {
      if (cell == nullptr) continue;
      cell->ObserveShape(now);
      needs_reinit_ |= cell->shape_changed == now;
    }
  };
  if (!data_dependent()) observe();
  if (per_shape_) {
    environment_.CheckCancelled();
    ReInitIfNeeded();
    if (kernel_->scratch_bytes() > 0) {
      output_bytes_ = CheckedAdd(output_bytes_, kernel_->scratch_bytes());
      Claim();
      scratch_.Resize({kernel_->scratch_bytes()});
      kernel_->set_scratch(scratch_.mutable_data<uint8_t>());
    }
    for (Cell* cell : outputs_) {
      if (cell == nullptr) continue;
      if (!data_dependent()) cell->tensor().mutable_raw_data();
      cell->data_changed = now;
    }
    Run();
    if (data_dependent()) observe();
  }
  inferred_ = now;
}

void Step::ReInitIfNeeded() {
  if (!needs_reinit_) return;
  try {
    if (has_work_) kernel_->ReInitWhenNeeded();
  } catch (const Error& error) {
    throw Blame(error);
  }
  needs_reinit_ = false;
}

void Step::Run() {
  if (!has_work_) return;
  StepObserver* observer = environment_.observer;
  try {
    if (observer != nullptr) observer->Before({this, name_, node_, info(), op_});
    kernel_->Run();
    ClaimOutputs();
    if (observer != nullptr) observer->After({this, name_, node_, info(), op_});
  } catch (const Error& error) {
    throw Blame(error);
  }
}

// Outputs that depend on data are sized by the kernel, after Infer has looked at them.
void Step::ClaimOutputs() {
  if (!data_dependent()) return;
  int64_t bytes = 0;
  for (const Tensor* output : op_.outputs()) {
    if (output != nullptr) bytes = CheckedAdd(bytes, output->bytes() + LodBytes(*output));
  }
  try {
    claim_.Set(CheckedAdd(bytes, kernel_bytes_));
  } catch (const Error&) {
    for (Tensor* output : op_.outputs()) {
      if (output == nullptr) continue;
      output->ReleaseMemory();
      output->Resize({0});
      output->mutable_lod()->clear();
    }
    throw;
  }
  if (per_shape_) output_bytes_ = bytes;
}

// A loop without a bound calls this on each turn, and its outputs may grow without one too.
void Step::CheckCancelled() {
  environment_.CheckCancelled();
  ClaimOutputs();
}

std::shared_ptr<const void> Step::Share(FunctionRef<std::shared_ptr<const void>()> make) {
  if (node_ < 0) return make();
  const std::scoped_lock lock(model_.mutex());
  std::shared_ptr<const void>& shared = model_.shared(node_);
  if (shared == nullptr) shared = make();
  return shared;
}

std::unique_ptr<Subprogram> Step::Compile(const std::shared_ptr<const Graph>& graph) {
  const std::scoped_lock lock(model_.mutex());
  return std::make_unique<Program>(model_.Submodel(graph), environment_);
}

uint64_t Step::seed() {
  return environment_.seed ^ std::hash<std::string_view>()(name_) ^
         static_cast<uint64_t>(node_ + 1) * 0x9e3779b97f4a7c15;
}

StepReport Step::Report() const {
  StepReport report;
  report.name = name_;
  report.op = op_.info().name;
  report.node = node_;
  if (node_ >= 0) report.fused = model_.graph().nodes()[node_].fused;
  report.kernel = &info();
  for (const Verdict& verdict : verdicts_) {
    report.candidates.push_back(verdict.kernel);
    if (verdict.kernel != &info()) {
      report.rejected.push_back({verdict.kernel, ReasonAgainst(verdict, verdicts_[0])});
    }
  }
  for (const auto& [kernel, reason] : rejections_) report.rejected.push_back({kernel, *reason});
  report.inputs = Operands(inputs_, op_.fields().inputs());
  report.outputs = Operands(outputs_, op_.fields().outputs());
  report.flops = op_.Flops();
  report.per_shape = per_shape_;
  return report;
}

}  // namespace lite
