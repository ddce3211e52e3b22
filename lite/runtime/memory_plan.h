#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lite/runtime/arena.h"
#include "lite/runtime/compiler.h"
#include "lite/runtime/device_plan.h"

namespace lite {

// Decides where the tensors and scratch of one segment lie. Lifetimes and views are worked out
// once. Offsets are worked out again when a tensor outgrows its block, which needs no heap.
class MemoryPlan {
 public:
  MemoryPlan() = default;
  explicit MemoryPlan(const CompiledSegment& code);

  // Gives the channel views their pitch at the present shapes. Returns whether any changed.
  bool SetPitches();
  // Returns the bytes of arena that the present shapes need. Room made for earlier shapes is kept
  // for as long as the whole stays within `limit`.
  int64_t Fit(int64_t limit);
  // The sizes of all blocks and escaping values at the last Fit, added up.
  int64_t demand() const { return demand_; }
  // Drops the room made for earlier shapes.
  void ResetCapacities();
  // Gives new memory to the graph outputs outside the arena, since the caller may hold the old.
  void RenewOutputs();
  // Points every tensor and kernel at its memory, unless nothing has moved.
  void Bind(std::byte* arena);

 private:
  class Builder;

  // A stretch of the arena, for a tensor or for a step's scratch.
  struct Block {
    Tensor* tensor = nullptr;
    KernelRunner* runner = nullptr;
    int64_t offset = 0;
    int64_t capacity = 0;
  };
  // The beginning or the end of a block's lifetime.
  struct Event {
    size_t block;
    bool begins;
  };
  // A tensor that lies in the memory of `parent`. Without `siblings` it covers all of that. With
  // them it is the part at `position` of a channel concat or split.
  struct View {
    Tensor* tensor;
    Tensor* parent;
    const std::vector<RuntimeValue*>* siblings;
    size_t position;
  };
  // A tensor outside the arena that has views, and its address when they were last bound.
  struct ExternalRoot {
    const Tensor* tensor;
    const void* data;
  };

  int64_t AssignOffsets();

  std::vector<Block> blocks_;
  std::vector<Event> events_;
  std::vector<View> views_;  // Parents first.
  std::vector<ExternalRoot> external_roots_;
  std::vector<RuntimeValue*> escaping_;  // Values that outlive the segment.
  std::shared_ptr<DevicePlan> devices_;  // Null if every tensor is on the CPU.
  OffsetAllocator allocator_;
  std::byte* arena_ = nullptr;
  int64_t demand_ = 0;
  bool bound_ = false;
};

}  // namespace lite
