// The plan is made in two stages. The Builder runs once for each compiled segment. It finds the
// first and last step that uses each value, and turns values into views of others where a kernel
// allows it: reshapes, the parts of a channel concat or split, and outputs written in place. A view
// extends the lifetime of its root, the value that holds the memory. Every root in the arena and
// every step's scratch then becomes a block, with an event for each end of its lifetime.
//
// The second stage runs when shapes change. AssignOffsets replays the events through an offset
// allocator, and Bind points the tensors at the result. Roots on a device go to a DevicePlan.

#include "lite/runtime/memory_plan.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "lite/core/buffer.h"
#include "lite/core/tailoring.h"
#include "lite/runtime/poison.h"

namespace lite {

class MemoryPlan::Builder {
 public:
  Builder(MemoryPlan& plan, const CompiledSegment& code) : plan_(plan) {
    for (const auto& step : code.steps) {
      if (!step->per_shape()) steps_.push_back(step.get());
    }
    for (size_t time = 0; time < steps_.size(); ++time) NoteUses(time);
    // Parents must be listed before their views. A concat's parts are computed before their parent,
    // so concats are visited backwards.
    for (size_t time = steps_.size(); time-- > 0;) FindJoins(*steps_[time]);
    for (size_t time = 0; time < steps_.size(); ++time) FindViews(time);
    ListEvents();
  }

 private:
  struct Lifetime {
    bool in_arena = false;
    bool written_strided = false;
    bool read_strided = true;
    bool is_channel_view = false;
    size_t first = 0;
    size_t last = 0;               // For a graph output, one past the last step.
    RuntimeValue* root = nullptr;  // For a view, the value that holds the memory.
  };

  void NoteUses(size_t time) {
    Step& step = *steps_[time];
    const Fields& fields = step.op().fields();
    for (size_t i = 0; i < step.inputs().size(); ++i) {
      if (step.inputs()[i] == nullptr) continue;
      Lifetime& lifetime = lifetimes_[step.inputs()[i]];
      lifetime.last = std::max(lifetime.last, time);
      lifetime.read_strided &=
          !RunsOnDevice(step) && step.info().IsStrided(SlotAt(fields.inputs(), i));
    }
    for (size_t i = 0; i < step.outputs().size(); ++i) {
      RuntimeValue* value = step.outputs()[i];
      if (value == nullptr || step.data_dependent()) continue;
      if (value->use.escapes) plan_.escaping_.push_back(value);
      lifetimes_[value] = {.in_arena = !value->use.escapes,
                           .written_strided = !RunsOnDevice(step) &&
                                              step.info().IsStrided(SlotAt(fields.outputs(), i)),
                           .read_strided = !value->use.is_output,
                           .first = time,
                           .last = value->use.is_output ? steps_.size() : time};
    }
  }

  // There, a tensor may be a view of all of another, and shares memory in no other way.
  static bool IsOnDevice(const RuntimeValue* value) {
    return OARLOCK_KEEPS_DEVICES && IsDevice(value->tensor().target());
  }
  static bool RunsOnDevice(const Step& step) {
    return OARLOCK_KEEPS_DEVICES && IsDevice(step.info().place.target);
  }

  RuntimeValue* RootOf(RuntimeValue* value) {
    RuntimeValue* root = lifetimes_[value].root;
    return root != nullptr ? root : value;
  }

  bool MayBeChannelView(RuntimeValue* value) {
    if (value == nullptr) return false;
    const Lifetime& lifetime = lifetimes_[value];
    return lifetime.in_arena && lifetime.root == nullptr && lifetime.written_strided &&
           lifetime.read_strided && !IsOnDevice(value) &&
           value->tensor().layout() == DATALAYOUT(kNHWC);
  }

  void AddView(RuntimeValue* value, RuntimeValue* parent,
               const std::vector<RuntimeValue*>* siblings, size_t position) {
    RuntimeValue* root = RootOf(parent);
    Lifetime& whole = lifetimes_[root];
    Lifetime& part = lifetimes_[value];
    part.root = root;
    part.is_channel_view = siblings != nullptr;
    whole.first = std::min(whole.first, part.first);
    whole.last = std::max(whole.last, part.last);
    plan_.views_.push_back({&value->tensor(), &parent->tensor(), siblings, position});
    if (parent == root && !whole.in_arena)
      plan_.external_roots_.push_back({&root->tensor(), nullptr});
  }

  void FindJoins(const Step& step) {
    if (step.info().aliasing != Aliasing::kJoinsChannels) return;
    for (size_t i = 0; i < step.inputs().size(); ++i) {
      RuntimeValue* part = step.inputs()[i];
      if (MayBeChannelView(part)) AddView(part, step.outputs()[0], &step.inputs(), i);
    }
  }

  // Whether the step at `time` is the last to need the memory of its input at `position`, and reads
  // that memory through no other input.
  bool IsLastUse(size_t time, size_t position) {
    const std::vector<RuntimeValue*>& inputs = steps_[time]->inputs();
    RuntimeValue* root = RootOf(inputs[position]);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i != position && RootOf(inputs[i]) == root) return false;
    }
    return lifetimes_[root].in_arena && lifetimes_[root].last == time;
  }

  void FindInPlace(size_t time) {
    Step& step = *steps_[time];
    for (size_t i = 0; i < step.inputs().size(); ++i) {
      if (!step.CanAlwaysOverwrite(i)) continue;
      RuntimeValue* input = step.inputs()[i];
      RuntimeValue* output = step.outputs()[0];
      if (lifetimes_[output].in_arena && lifetimes_[output].root == nullptr &&
          !lifetimes_[input].is_channel_view && IsLastUse(time, i)) {
        step.set_overwritten(i);
        return AddView(output, input, nullptr, 0);
      }
    }
  }

  void FindViews(size_t time) {
    const Step& step = *steps_[time];
    if (step.info().aliasing == Aliasing::kView) {
      RuntimeValue* source = step.inputs()[0];
      RuntimeValue* view = step.outputs()[0];
      // An output must not change when the caller refills an input.
      if (lifetimes_[view].in_arena && lifetimes_[view].root == nullptr &&
          IsOnDevice(view) == IsOnDevice(source) &&
          (lifetimes_[RootOf(source)].in_arena || !view->use.is_output)) {
        AddView(view, source, nullptr, 0);
      }
    } else if (step.info().aliasing == Aliasing::kSplitsChannels) {
      for (size_t i = 0; i < step.outputs().size(); ++i) {
        RuntimeValue* part = step.outputs()[i];
        if (MayBeChannelView(part)) AddView(part, step.inputs()[0], &step.outputs(), i);
      }
    } else if (step.info().aliasing == Aliasing::kInPlace && !RunsOnDevice(step)) {
      FindInPlace(time);
    }
  }

  void ListEvents() {
    // Each block has two moments. Within a step, all lifetimes begin before any ends.
    std::vector<size_t> moments;
    const auto add = [&](const Block& block, size_t first, size_t last) {
      moments.push_back(2 * first);
      moments.push_back(2 * last + 1);
      plan_.blocks_.push_back(block);
    };
    for (size_t time = 0; time < steps_.size(); ++time) {
      for (RuntimeValue* value : steps_[time]->outputs()) {
        const Lifetime& lifetime = lifetimes_[value];
        if (!lifetime.in_arena || lifetime.root != nullptr) continue;
        if (IsOnDevice(value)) {
          if (plan_.devices_ == nullptr) plan_.devices_ = std::make_shared<DevicePlan>();
          plan_.devices_->Add(value->tensor(), lifetime.first, lifetime.last);
        } else {
          add({.tensor = &value->tensor()}, lifetime.first, lifetime.last);
        }
      }
      add({.runner = &steps_[time]->runner()}, time, time);
    }
    // A counting sort.
    std::vector<size_t> places(2 * steps_.size() + 3);
    for (const size_t moment : moments) ++places[moment + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    plan_.events_ = std::vector<Event>(moments.size());
    for (size_t i = 0; i < moments.size(); ++i) {
      plan_.events_[places[moments[i]]++] = {i / 2, i % 2 == 0};
    }
  }

  MemoryPlan& plan_;
  std::vector<Step*> steps_;
  std::unordered_map<RuntimeValue*, Lifetime> lifetimes_;
};

MemoryPlan::MemoryPlan(const CompiledSegment& code) {
  const Builder builder(*this, code);
  // The allocator takes its memory now, so that AssignOffsets cannot fail halfway.
  allocator_.Reset(blocks_.size());
}

bool MemoryPlan::SetPitches() {
  bool changed = false;
  for (const View& view : views_) {
    if (view.siblings == nullptr) continue;
    changed |= view.tensor->pitch() != view.parent->pitch();
    view.tensor->set_pitch(view.parent->pitch());
  }
  return changed;
}

int64_t MemoryPlan::AssignOffsets() {
  bool outgrown = false;
  if (kKeepsOpenShapes) {
    demand_ = 0;
    for (const RuntimeValue* value : escaping_) demand_ += value->tensor().bytes();
  }
  for (Block& block : blocks_) {
    const int64_t bytes =
        block.tensor != nullptr ? block.tensor->bytes() : block.runner->scratch_bytes();
    if (kKeepsOpenShapes) demand_ = CheckedAdd(demand_, bytes);
    if (bytes == 0 || bytes <= block.capacity - kArenaGap) continue;
    block.capacity =
        CheckedAdd(bytes, kArenaGap + kAlignment - 1) / int64_t{kAlignment} * int64_t{kAlignment};
    outgrown = true;
  }
  if (outgrown) {
    allocator_.Reset(blocks_.size());
    for (const Event& event : events_) {
      Block& block = blocks_[event.block];
      if (event.begins) {
        block.offset = allocator_.Take(block.capacity);
      } else {
        allocator_.Return(block.offset, block.capacity);
      }
    }
  }
  return allocator_.peak();
}

int64_t MemoryPlan::Fit(int64_t limit) {
  bound_ = false;
  if (const int64_t bytes = AssignOffsets(); bytes <= limit) return bytes;
  ResetCapacities();
  return AssignOffsets();
}

void MemoryPlan::ResetCapacities() {
  for (Block& block : blocks_) block.capacity = block.offset = 0;
  allocator_.Reset(blocks_.size());
}

void MemoryPlan::RenewOutputs() {
  for (RuntimeValue* value : escaping_) {
    if (!value->use.is_output) continue;
    value->recycler.Renew(value->tensor());
    value->fresh = true;
  }
}

void MemoryPlan::Bind(std::byte* arena) {
  if (!bound_) {
    for (RuntimeValue* value : escaping_) value->tensor().mutable_raw_data();
    if (OARLOCK_KEEPS_DEVICES && devices_ != nullptr) devices_->Bind();
  }
  bool moved = !bound_ || arena != arena_;
  for (ExternalRoot& root : external_roots_) {
    const void* data = root.tensor->raw_data();
    moved |= data != root.data;
    root.data = data;
  }
  if (!moved) return;

  for (const Block& block : blocks_) {
    if (block.tensor != nullptr) {
      block.tensor->ShareExternalMemory(arena + block.offset, block.capacity);
    } else {
      block.runner->set_scratch(arena + block.offset);
    }
  }
  // The views of one concat or split are listed together, so they share one running sum.
  const std::vector<RuntimeValue*>* siblings = nullptr;
  size_t passed = 0;
  int64_t channels = 0;
  for (const View& view : views_) {
    if (std::exchange(siblings, view.siblings) != view.siblings) channels = passed = 0;
    for (; passed < view.position; ++passed) channels += (*siblings)[passed]->tensor().dims()[1];
    const size_t offset =
        view.parent->numel() == 0 ? 0 : channels * SizeOf(view.parent->precision());
    view.tensor->ShareExternalMemory(
        static_cast<const std::byte*>(view.parent->raw_data()) + offset, view.tensor->bytes());
  }
  arena_ = arena;
  bound_ = true;
}

}  // namespace lite
