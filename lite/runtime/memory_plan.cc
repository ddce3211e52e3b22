#include "lite/runtime/memory_plan.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "lite/core/buffer.h"
#include "lite/runtime/poison.h"

namespace lite {

class MemoryPlan::Builder {
 public:
  Builder(MemoryPlan& plan, const Code& code) : plan_(plan) {
    for (const auto& step : code.steps) {
      if (!step->per_shape()) steps_.push_back(step.get());
    }
    for (size_t time = 0; time < steps_.size(); ++time) NoteUses(time);
    // A concat's parts come before it, and every other view after its parent.
    for (size_t time = steps_.size(); time-- > 0;) FindJoins(*steps_[time]);
    for (Step* step : steps_) FindViews(*step);
    ListEvents();
  }

 private:
  struct Life {
    bool in_arena = false;
    bool written_strided = false;
    bool read_strided = true;
    size_t first = 0;
    size_t last = 0;
    Cell* root = nullptr;  // Of a view.
  };

  void NoteUses(size_t time) {
    Step& step = *steps_[time];
    const Fields& fields = step.op().fields();
    for (size_t i = 0; i < step.inputs().size(); ++i) {
      if (step.inputs()[i] == nullptr) continue;
      Life& life = lives_[step.inputs()[i]];
      life.last = std::max(life.last, time);  // A graph output lives to the end.
      life.read_strided &= step.info().IsStrided(SlotAt(fields.inputs(), i));
    }
    for (size_t i = 0; i < step.outputs().size(); ++i) {
      Cell* cell = step.outputs()[i];
      if (cell == nullptr || step.data_dependent()) continue;
      if (cell->use.escapes) plan_.owners_.push_back(cell);
      lives_[cell] = {.in_arena = !cell->use.escapes,
                      .written_strided = step.info().IsStrided(SlotAt(fields.outputs(), i)),
                      .read_strided = !cell->use.is_output,
                      .first = time,
                      .last = cell->use.is_output ? steps_.size() - 1 : time};
    }
  }

  Cell* RootOf(Cell* cell) {
    Cell* root = lives_[cell].root;
    return root != nullptr ? root : cell;
  }

  bool MayBeChannels(Cell* cell) {
    if (cell == nullptr) return false;
    const Life& life = lives_[cell];
    return life.in_arena && life.root == nullptr && life.written_strided && life.read_strided &&
           cell->tensor().layout() == DATALAYOUT(kNHWC);
  }

  void AddView(Cell* cell, Cell* parent, const std::vector<Cell*>* siblings, size_t position) {
    Cell* root = RootOf(parent);
    Life& whole = lives_[root];
    Life& part = lives_[cell];
    part.root = root;
    whole.first = std::min(whole.first, part.first);
    whole.last = std::max(whole.last, part.last);
    plan_.views_.push_back({&cell->tensor(), &parent->tensor(), siblings, position});
    if (parent == root && !whole.in_arena) plan_.anchors_.push_back({&root->tensor(), nullptr});
  }

  void FindJoins(const Step& step) {
    if (step.info().aliasing != Aliasing::kJoinsChannels) return;
    for (size_t i = 0; i < step.inputs().size(); ++i) {
      Cell* part = step.inputs()[i];
      if (MayBeChannels(part)) AddView(part, step.outputs()[0], &step.inputs(), i);
    }
  }

  void FindViews(const Step& step) {
    if (step.info().aliasing == Aliasing::kView) {
      Cell* source = step.inputs()[0];
      Cell* view = step.outputs()[0];
      // An output must not change when the caller refills an input.
      if (lives_[view].in_arena && lives_[view].root == nullptr &&
          (lives_[RootOf(source)].in_arena || !view->use.is_output)) {
        AddView(view, source, nullptr, 0);
      }
    } else if (step.info().aliasing == Aliasing::kSplitsChannels) {
      for (size_t i = 0; i < step.outputs().size(); ++i) {
        Cell* part = step.outputs()[i];
        if (MayBeChannels(part)) AddView(part, step.inputs()[0], &step.outputs(), i);
      }
    }
  }

  void ListEvents() {
    // Two for each block. At one step, all lives begin before any ends.
    std::vector<size_t> moments;
    const auto add = [&](const Block& block, size_t first, size_t last) {
      moments.push_back(2 * first);
      moments.push_back(2 * last + 1);
      plan_.blocks_.push_back(block);
    };
    for (size_t time = 0; time < steps_.size(); ++time) {
      for (Cell* cell : steps_[time]->outputs()) {
        const Life& life = lives_[cell];
        if (life.in_arena && life.root == nullptr) {
          add({.tensor = &cell->tensor()}, life.first, life.last);
        }
      }
      add({.kernel = &steps_[time]->kernel()}, time, time);
    }
    // A counting sort.
    std::vector<size_t> places(2 * steps_.size() + 1);
    for (const size_t moment : moments) ++places[moment + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    plan_.events_ = std::vector<Event>(moments.size());
    for (size_t i = 0; i < moments.size(); ++i) {
      plan_.events_[places[moments[i]]++] = {i / 2, i % 2 == 0};
    }
  }

  MemoryPlan& plan_;
  std::vector<Step*> steps_;
  std::unordered_map<Cell*, Life> lives_;
};

MemoryPlan::MemoryPlan(const Code& code) {
  const Builder builder(*this, code);
  allocator_.Reset(blocks_.size());  // Takes its memory now, so that Place cannot fail halfway.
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

int64_t MemoryPlan::Place() {
  bool outgrown = false;
  for (Block& block : blocks_) {
    const int64_t bytes =
        block.tensor != nullptr ? block.tensor->bytes() : block.kernel->scratch_bytes();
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
  if (const int64_t bytes = Place(); bytes <= limit) return bytes;
  Forget();
  return Place();
}

void MemoryPlan::Forget() {
  for (Block& block : blocks_) block.capacity = block.offset = 0;
  allocator_.Reset(blocks_.size());
}

void MemoryPlan::RenewOutputs() {
  for (Cell* owner : owners_) {
    if (!owner->use.is_output) continue;
    owner->recycler.Renew(owner->tensor());
    owner->fresh = true;
  }
}

void MemoryPlan::Bind(std::byte* arena) {
  if (!bound_) {
    for (Cell* owner : owners_) owner->tensor().mutable_raw_data();
  }
  bool moved = !bound_ || arena != arena_;
  for (Anchor& anchor : anchors_) {
    const void* data = anchor.tensor->raw_data();
    moved |= data != anchor.data;
    anchor.data = data;
  }
  if (!moved) return;

  for (const Block& block : blocks_) {
    if (block.tensor != nullptr) {
      block.tensor->ShareExternalMemory(arena + block.offset, block.capacity);
    } else {
      block.kernel->set_scratch(arena + block.offset);
    }
  }
  // The views of one concat or split are listed together, so they share one running sum.
  const std::vector<Cell*>* siblings = nullptr;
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
