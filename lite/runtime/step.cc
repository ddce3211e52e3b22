#include "lite/runtime/step.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#include "lite/core/device.h"
#include "lite/runtime/program.h"

namespace lite {
namespace {

std::vector<StepReport::Operand> Operands(const std::vector<RuntimeValue*>& values,
                                          const std::vector<Slot>& slots,
                                          const RuntimeValue* overwritten) {
  std::vector<StepReport::Operand> operands;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == nullptr) continue;
    const Tensor& t = values[i]->tensor();
    operands.push_back({std::string(SlotAt(slots, i).name), values[i]->name, t.precision(),
                        t.layout(), t.dims(), t.is_constant(), values[i] == overwritten,
                        t.target()});
  }
  return operands;
}

std::vector<Tensor*> TensorsOf(const std::vector<RuntimeValue*>& values) {
  std::vector<Tensor*> tensors;
  tensors.reserve(values.size());
  for (RuntimeValue* value : values)
    tensors.push_back(value != nullptr ? &value->tensor() : nullptr);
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

// In a catch block, after a call of the kernel.
void Step::BlameKernel() const {
  const Error error = CaughtError();
  if (info().builtin || error.code() == ErrorCode::kCancelled) throw Blame(error);
  throw Blame(error.In(StrCat("kernel ", info().FullName(), " in ", info().file,
                              " failed (mend it, or have it decline such a node with When)")));
}

void Step::Connect(std::vector<RuntimeValue*> inputs, std::vector<RuntimeValue*> outputs) {
  inputs_ = std::move(inputs);
  outputs_ = std::move(outputs);
  op_.Bind(TensorsOf(inputs_), TensorsOf(outputs_));
  Infer();
}

void Step::Infer() {
  try {
    op_.InferShape();
    int64_t outside_arena = 0;
    for (RuntimeValue* value : outputs_) {
      if (value == nullptr || data_dependent()) continue;
      Tensor* output = &value->tensor();
      output->LockPrecision();
      environment_.budget.Check(output->bytes());
      const int64_t bytes = per_shape_ || value->use.escapes ? output->bytes() : 0;
      outside_arena = CheckedAdd(outside_arena, bytes + LodBytes(*output));
      if (output->rank() > environment_.max_rank) {
        LITE_THROW(kLimit, "rank ", output->rank(), " is above the limit max_rank of ",
                   environment_.max_rank);
      }
    }
    output_bytes_ = outside_arena;
    Claim();
  } catch (const Error& error) {
    throw Blame(error);
  }
}

// Keeps the verdicts for Report. Most are rejections with the same few texts, which are interned.
void Step::KeepVerdicts(const std::vector<Verdict>& verdicts) {
  const auto fits = [](const Verdict& verdict) { return verdict.rejection.empty(); };
  const auto rejected = std::ranges::find_if_not(verdicts, fits);
  verdicts_.assign(verdicts.begin(), rejected);
  rejections_.reserve(verdicts.end() - rejected);
  for (const Verdict& verdict : std::span(rejected, verdicts.end())) {
    rejections_.emplace_back(verdict.kernel, &model_.Intern(verdict.rejection));
  }
}

// Packed weights usually replace the originals, and cost no more memory. If an original has to
// stay, each packed copy counts towards the limit, or a small file could ask for any number of
// copies.
int64_t Step::BytesPackedButNotFreed() const {
  int64_t bytes = 0;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const RuntimeValue* value = inputs_[i];
    const Slot& slot = SlotAt(op_.fields().inputs(), i);
    if (value == nullptr || !value->tensor().is_constant() || slot.data_unused) continue;
    if (info().IsPacked(slot) && (value->use.shared_constant || model_.nested())) {
      bytes = CheckedAdd(bytes, value->tensor().bytes());
    }
  }
  return bytes;
}

void Step::Adopt(const std::vector<Verdict>& verdicts, Revision now) {
  KeepVerdicts(verdicts);
  if (node_ >= 0) model_.Choose(node_, info());
  try {
    kernel_bytes_ = BytesPackedButNotFreed();
    Claim();
    runner_.emplace(info(), op_, static_cast<KernelContext*>(this)).Prepare();
  } catch (...) {
    BlameKernel();
  }
  if (node_ >= 0) model_.ReleasePacked(node_, op_, verdicts_);
  if (kKeepsOpenShapes && node_ >= 0) outgrown_at_ = model_.OutgrownAt(node_);
  PublishChanges(now);
}

bool Step::Refresh(Revision now) {
  bool stale = inferred_ == 0;
  if (stale) runner_->ShapesChanged();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const RuntimeValue* value = inputs_[i];
    if (value == nullptr) continue;
    const bool reshaped = value->shape_changed > inferred_;
    if (reshaped) runner_->ShapesChanged();
    stale |= reshaped || (value->data_changed > inferred_ &&
                          (per_shape_ || SlotAt(op_.fields().inputs(), i).shapes_output));
  }
  if (!stale) {
    Claim();
    return true;
  }
  inferred_ = 0;  // So that an error below leaves it stale.
  Infer();
  if (!runner_->Fits()) return false;
  if (kKeepsOpenShapes && environment_.adapts && std::isfinite(outgrown_at_) &&
      op_.Flops() >= outgrown_at_)
    return false;
  if (overwritten_ >= 0 && !info().CanOverwrite(op_, overwritten_)) return false;
  PublishChanges(now);
  return true;
}

// Marks the outputs that have changed, for later steps to see. A per-shape step also runs here. The
// arena is not planned yet, so its outputs and scratch have memory of their own.
void Step::PublishChanges(Revision now) {
  const auto observe = [&] {
    for (RuntimeValue* value : outputs_) {
      if (value == nullptr) continue;
      value->ObserveShape(now);
      if (value->shape_changed == now) runner_->ShapesChanged();
    }
  };
  if (!data_dependent()) observe();
  if (per_shape_) {
    environment_.CheckCancelled();
    ReInitIfNeeded();
    output_bytes_ = CheckedAdd(output_bytes_, runner_->scratch_bytes());
    Claim();
    runner_->AllocateMemory();
    for (RuntimeValue* value : outputs_) {
      if (value != nullptr) value->data_changed = now;
    }
    Run();
    if (data_dependent()) observe();
  }
  inferred_ = now;
}

void Step::ReInitIfNeeded() {
  try {
    runner_->ReInitIfNeeded();
  } catch (...) {
    BlameKernel();
  }
}

void Step::Run() {
  if (!runner_->has_work()) return;
  StepObserver* observer = environment_.observer;
  try {
    if (observer != nullptr) observer->Before({this, name_, node_, info(), op_});
    runner_->Run();
    if (!info().builtin && !data_dependent()) CheckOutputsAreAsInferred();
    ClaimOutputs();
    if (observer == nullptr) return;
    if (OARLOCK_KEEPS_DEVICES && IsDevice(info().place.target))
      DeviceOf(info().place.target).Wait();
    observer->After({this, name_, node_, info(), op_});
  } catch (...) {
    BlameKernel();
  }
}

// The later steps have been planned for what was inferred.
void Step::CheckOutputsAreAsInferred() const {
  for (const RuntimeValue* value : outputs_) {
    LITE_ENSURE(value == nullptr || value->HasObservedShape(), "Run ", kChangedOutputAdvice);
  }
}

// The graph's sizes for an input, with -1 for those that may change; null if it has none.
const DDim* Step::DeclaredDims(size_t position) const {
  const Tensor& tensor = inputs_[position]->tensor();
  if (tensor.is_constant()) return &tensor.dims();
  if (node_ < 0) return nullptr;
  const Node& node = model_.graph().nodes()[node_];
  if (node.op != op_.info().name) return nullptr;  // Another operator has other slots.
  const std::optional<DDim>& dims = model_.graph().value(node.inputs[position]).dims;
  return dims && dims->rank() == tensor.rank() ? &*dims : nullptr;
}

// An input has the output's shape now, but broadcasting against another Overwritable input could
// stretch it in a later run. That takes an axis on which this input may be 1 while the other is
// not. The graph's sizes rule that out if they fix this one's above 1, or the other's at 1.
bool Step::CanAlwaysOverwrite(size_t position) const {
  if (!info().CanOverwrite(op_, position)) return false;
  const auto size_from_end = [](const DDim* dims, int axis) {
    return dims != nullptr ? (*dims)[dims->size() - axis] : -1;
  };
  const DDim* own = DeclaredDims(position);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (i == position || !inputs_[i] || !SlotAt(op_.fields().inputs(), i).overwritable) continue;
    const DDim* other = DeclaredDims(i);
    const int rank = std::min(op_.inputs()[i]->rank(), op_.inputs()[position]->rank());
    for (int axis = 1; axis <= rank; ++axis) {
      if (size_from_end(own, axis) <= 1 && size_from_end(other, axis) != 1) return false;
    }
  }
  return true;
}

// The kernel sizes outputs that depend on data, so they can be counted only once it has run.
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

// An unbounded loop calls this on each iteration. Its outputs may keep growing, so count them too.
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
  report.inputs = Operands(inputs_, op_.fields().inputs(), overwritten());
  report.outputs = Operands(outputs_, op_.fields().outputs(), nullptr);
  report.flops = op_.Flops();
  report.per_shape = per_shape_;
  return report;
}

}  // namespace lite
