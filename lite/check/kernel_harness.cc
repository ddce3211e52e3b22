#include "lite/check/kernel_harness.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "lite/core/buffer.h"
#include "lite/core/device.h"
#include "lite/core/registry.h"

namespace lite::check {
namespace {

bool IsPresent(const Tensor& tensor) { return tensor.precision() != PRECISION(kAny); }

bool IsChannelsLast(const Tensor& tensor) { return tensor.layout() == DATALAYOUT(kNHWC); }

// The bytes from a tensor's first element to the end of its last, with any padding between pixels.
size_t Extent(const Tensor& tensor) {
  if (!IsChannelsLast(tensor) || tensor.numel() == 0) return tensor.bytes();
  const int64_t channels = tensor.dims()[1];
  return ((tensor.numel() / channels - 1) * tensor.pitch() + channels) * SizeOf(tensor.precision());
}

std::string OperandName(const std::vector<Slot>& slots, size_t position) {
  const Slot& slot = SlotAt(slots, position);
  return StrCat(slot.name, slot.variadic ? StrCat("[", position - (slots.size() - 1), "]") : "");
}

// The first element of a row-major tensor that is still poison; -1 if there is none. In a type of
// under four bytes the poison is a valid value, so it is not looked for. An unwritten element then
// shows in the comparison, since the reference's output starts with another poison.
int64_t FindPoison(const Tensor& tensor, Poison poison) {
  const size_t size = SizeOf(tensor.precision());
  if (size < sizeof(Poison)) return -1;
  // As an int32 the reference's poison is -107942, which a sum of products may well be.
  if (poison == Poison::kReferenceOutput && tensor.precision() == PRECISION(kInt32)) return -1;
  const auto* bytes = static_cast<const std::byte*>(tensor.raw_data());
  const std::array pattern = {poison, poison};
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    if (std::memcmp(bytes + i * size, pattern.data(), size) == 0) return i;
  }
  return -1;
}

}  // namespace

KernelHarness::KernelHarness(const KernelInfo& kernel, const Sample& first, RunSetup setup,
                             Workers& workers, Poison output_poison)
    : info_(kernel),
      setup_(std::move(setup)),
      output_poison_(output_poison),
      op_(registry::GetOp(kernel.op), first.attributes),
      context_(workers),
      runner_(kernel, op_, &context_) {
  const auto add = [&](std::deque<Operand>& operands, const std::vector<Slot>& slots,
                       const Placement& placement) {
    const size_t position = operands.size();
    Operand& operand = operands.emplace_back(Operand{OperandName(slots, position),
                                                     &SlotAt(slots, position),
                                                     placement,
                                                     {},
                                                     {},
                                                     TARGET(kHost),
                                                     {}});
    if (!operand.slot->data_unused)
      operand.target = kernel.PlaceOf(*operand.slot, &operands == &outputs_).target;
    operand.tensor.set_layout(placement.layout);
    return &operand.tensor;
  };
  std::vector<const Tensor*> inputs;
  for (size_t i = 0; i < first.inputs.size(); ++i) {
    const Tensor* tensor = add(inputs_, op_.fields().inputs(), setup_.inputs[i]);
    inputs.push_back(IsPresent(first.inputs[i].tensor) ? tensor : nullptr);
  }
  std::vector<Tensor*> outputs;
  for (const Placement& placement : setup_.outputs) {
    outputs.push_back(add(outputs_, op_.fields().outputs(), placement));
    if (!op_.info().data_dependent) outputs.back()->LockPrecision();
  }
  op_.Bind(inputs, outputs);
}

std::string KernelHarness::Infer(Sample& sample) {
  MoveBackFromDevice();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Operand& input = inputs_[i];
    const Tensor& given = sample.inputs[i].tensor;
    if (!IsPresent(given) || (given.is_constant() && input.block != nullptr)) continue;
    input.block.reset();
    input.tensor.ReleaseMemory();
    input.tensor.Resize(given.dims());
    input.tensor.set_precision(given.precision());
    input.tensor.set_lod(given.lod());
    input.tensor.set_constant(given.is_constant());
    input.tensor.set_pitch(0);
    if (input.slot->shapes_output) LoadInput(sample, i);
  }
  for (Operand& output : outputs_) {
    output.block.reset();
    output.tensor.ReleaseMemory();
    output.tensor.set_pitch(0);
  }
  const std::string shapes = DescribeInputs(info_, sample);
  if (std::exchange(shapes_, shapes) != shapes) runner_.ShapesChanged();
  try {
    op_.InferShape();
    SetLayouts();
    op_.InferShape();  // A Param may keep strides.
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::string KernelHarness::Rejects(Sample& sample) {
  // Few predicates read constants, so their values are generated only if one fails without them.
  try {
    return info_.Rejects(op_, ThisCpu().features);
  } catch (const Error&) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].tensor.is_constant()) LoadInput(sample, i);
    }
    return info_.Rejects(op_, ThisCpu().features);
  }
}

// Sets `whole` to the operand whose memory others may share under the kernel's Aliasing, and
// returns those others in order. Returns none if the present shapes do not allow it.
std::vector<KernelHarness::Operand*> KernelHarness::AliasedParts(Operand*& whole) {
  if (info_.aliasing == Aliasing::kNone || inputs_.empty() || op_.info().data_dependent) return {};
  if (info_.aliasing == Aliasing::kInPlace) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      whole = &inputs_[i];
      if (whole->placement.aliased && info_.CanOverwrite(op_, i)) return {&outputs_[0]};
    }
    return {};
  }
  const bool joins = info_.aliasing == Aliasing::kJoinsChannels;
  whole = joins ? &outputs_[0] : &inputs_[0];
  if (whole->tensor.numel() == 0) return {};
  if (info_.aliasing == Aliasing::kView) {
    const Tensor& view = outputs_[0].tensor;
    const bool fits = view.bytes() == whole->tensor.bytes() && whole->placement.padding == 0 &&
                      view.layout() == whole->tensor.layout();
    return fits ? std::vector{&outputs_[0]} : std::vector<Operand*>();
  }
  std::vector<Operand*> parts;
  int64_t channels = 0;
  for (Operand& part : joins ? inputs_ : outputs_) {
    if (!IsChannelsLast(part.tensor) || !IsChannelsLast(whole->tensor)) return {};
    DDim dims = part.tensor.dims();
    channels += std::exchange(dims[1], whole->tensor.dims()[1]);
    if (dims != whole->tensor.dims()) return {};
    parts.push_back(&part);
  }
  if (channels != whole->tensor.dims()[1]) return {};
  return parts;
}

void KernelHarness::SetLayouts() {
  for (std::deque<Operand>* operands : {&inputs_, &outputs_}) {
    for (Operand& operand : *operands) {
      if (operand.placement.any_layout && operand.tensor.rank() != outputs_[0].tensor.rank()) {
        operand.tensor.set_layout(DATALAYOUT(kNCHW));
      }
    }
  }
}

void KernelHarness::SetPitches() {
  if (op_.info().data_dependent) return;
  for (std::deque<Operand>* operands : {&inputs_, &outputs_}) {
    for (Operand& operand : *operands) {
      if (operand.placement.padding != 0 && IsChannelsLast(operand.tensor)) {
        operand.tensor.set_pitch(operand.tensor.dims()[1] + operand.placement.padding);
      }
    }
  }
  Operand* whole = nullptr;
  for (Operand* part : AliasedParts(whole)) {
    if (!part->placement.aliased) continue;
    const bool all_of_it =
        info_.aliasing == Aliasing::kView || info_.aliasing == Aliasing::kInPlace;
    part->tensor.set_pitch(all_of_it ? 0 : whole->tensor.pitch());
  }
}

void KernelHarness::Allocate(Operand& operand, Poison poison) {
  if (operand.block != nullptr) return;
  const size_t bytes = Extent(operand.tensor);
  operand.block = std::make_shared<GuardedBlock>(
      operand.name, bytes, SizeOf(operand.tensor.precision()), setup_.guard_in_front, poison);
  operand.tensor.ShareExternalMemory(operand.block->data(), bytes);
}

void KernelHarness::LoadInput(Sample& sample, size_t index) {
  Operand& input = inputs_[index];
  if (!IsPresent(input.tensor) || input.slot->data_unused) return;
  if (input.tensor.is_constant() && input.block != nullptr) return;
  Allocate(input, Poison::kElsewhere);
  CopyElements(sample.Values(index), input.tensor);
}

void KernelHarness::MoveToDevice() {
  for (std::deque<Operand>* operands : {&inputs_, &outputs_}) {
    for (Operand& operand : *operands) {
      if (IsDevice(operand.target) && operand.block != nullptr)
        operand.on_device.MoveToDevice(operand.tensor, operand.target);
    }
  }
}

// Describes a write past the end of a tensor there; empty if there was none.
std::string KernelHarness::MoveBackFromDevice() {
  std::string stray;
  for (std::deque<Operand>* operands : {&inputs_, &outputs_}) {
    for (Operand& operand : *operands) {
      if (!operand.on_device.MoveBack(operand.tensor))
        stray = "wrote past the end of " + operand.name;
    }
  }
  return stray;
}

void KernelHarness::ReleasePacked() {
  if (!context_.has_shared()) return;
  for (Operand& input : inputs_) {
    if (!input.tensor.is_constant() || !info_.IsPacked(*input.slot) || !input.block ||
        IsDevice(input.target))
      continue;
    input.block->Revoke();
    input.tensor.ReleaseMemory();
  }
}

// To stand for a clone, the kernel is prepared twice: the second object finds the weights packed.
void KernelHarness::Prepare() {
  for (int objects = setup_.clone ? 2 : 1; objects > 0; --objects) {
    runner_.Prepare();
    ReleasePacked();
  }
}

void KernelHarness::Load(Sample& sample) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].tensor.is_constant()) LoadInput(sample, i);
  }
  MoveToDevice();
  if (!runner_.prepared()) Prepare();
  SetPitches();
  runner_.ReInitIfNeeded();

  Operand* whole = nullptr;
  const std::vector<Operand*> parts = AliasedParts(whole);
  size_t offset = 0;
  for (Operand* part : parts) {
    const Tensor& tensor = part->tensor;
    if (part->placement.aliased) {
      Allocate(*whole, whole == &outputs_[0] ? output_poison_ : Poison::kElsewhere);
      part->block = whole->block;
      part->tensor.ShareExternalMemory(whole->block->data() + offset, Extent(tensor));
    }
    if (IsChannelsLast(tensor)) offset += tensor.dims()[1] * SizeOf(tensor.precision());
  }
  for (size_t i = 0; i < inputs_.size(); ++i) LoadInput(sample, i);
  if (!op_.info().data_dependent) {
    for (Operand& output : outputs_) Allocate(output, output_poison_);
  }
  scratch_ = std::make_unique<GuardedBlock>("the scratch", runner_.scratch_bytes(), kAlignment,
                                            setup_.guard_in_front, Poison::kElsewhere);
  runner_.set_scratch(scratch_->data());

  scratch_->TakeSnapshot();
  for (std::deque<Operand>* operands : {&inputs_, &outputs_}) {
    for (const Operand& operand : *operands) {
      if (operand.block != nullptr) operand.block->TakeSnapshot();
    }
  }
  MoveToDevice();
  inferred_ = DescribeOutputs();
}

std::string KernelHarness::DescribeOutputs() const {
  std::string text;
  for (const Operand& output : outputs_)
    text += StrCat(" ", output.name, " ", output.tensor, " ", output.tensor.layout(), " LoD ",
                   output.tensor.lod());
  return text;
}

bool KernelHarness::Run() {
  runner_.Run();
  if (IsDevice(info_.place.target)) DeviceOf(info_.place.target).Wait();
  return runner_.has_work();
}

std::string KernelHarness::FindMemoryError() {
  if (std::string stray = MoveBackFromDevice(); !stray.empty()) return stray;
  if (!op_.info().data_dependent && DescribeOutputs() != inferred_)
    return StrCat(kChangedOutputAdvice, "\n  inferred:  ", inferred_,
                  "\n  after Run: ", DescribeOutputs());
  if (runner_.scratch_bytes() > 0) {
    std::memcpy(scratch_->InSnapshot(scratch_->data()), scratch_->data(), runner_.scratch_bytes());
  }
  for (const Operand& output : outputs_) {
    if (output.block == nullptr || output.tensor.numel() == 0) continue;
    Tensor allowed = output.tensor;
    allowed.ShareExternalMemory(output.block->InSnapshot(output.tensor.raw_data()),
                                Extent(allowed));
    CopyElements(output.tensor, allowed);
  }
  std::string stray = scratch_->StrayWrite();
  for (std::deque<Operand>* operands : {&inputs_, &outputs_}) {
    for (const Operand& operand : *operands) {
      if (stray.empty() && operand.block != nullptr) stray = operand.block->StrayWrite();
    }
  }
  if (!stray.empty()) return stray;

  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Tensor output = Output(i);
    if (const int64_t at = FindPoison(output, output_poison_); at >= 0) {
      return StrCat("left ", OutputName(i), PositionOf(at, output.dims()),
                    " unwritten, or read it before writing it; outputs start with no values, so "
                    "write every element");
    }
    if (const int64_t at = FindPoison(output, Poison::kElsewhere); at >= 0) {
      return StrCat("computed ", OutputName(i), PositionOf(at, output.dims()),
                    " from unwritten scratch, or from memory outside its inputs");
    }
  }
  return {};
}

Tensor KernelHarness::Output(size_t index) const { return ToRowMajor(outputs_[index].tensor); }

std::string KernelHarness::OutputName(size_t index) const { return outputs_[index].name; }

}  // namespace lite::check
