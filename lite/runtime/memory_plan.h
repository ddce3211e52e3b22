#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lite/runtime/arena.h"
#include "lite/runtime/compiler.h"

namespace lite {

// Where the tensors and scratch of one segment lie. Lifetimes and views are worked out once, and
// offsets only when something outgrows its place, without the heap.
class MemoryPlan {
 public:
  MemoryPlan() = default;
  explicit MemoryPlan(const Code& code);

  // Gives the channel views their pitch at the present shapes. True if any changed.
  bool SetPitches();
  // Returns the bytes of arena that the present shapes need. Room made for earlier shapes is kept
  // for as long as the whole stays within `limit`.
  int64_t Fit(int64_t limit);
  // Drops the room made for earlier shapes.
  void Forget();
  // Gives the graph's outputs among the owners new memory, and leaves the old to whoever took it.
  void RenewOutputs();
  // Points every tensor and kernel at its memory, unless nothing has moved.
  void Bind(std::byte* arena);

 private:
  class Builder;

  // A stretch of the arena, for a tensor or for a step's scratch.
  struct Block {
    Tensor* tensor = nullptr;
    KernelBase* kernel = nullptr;
    int64_t offset = 0;
    int64_t capacity = 0;
  };
  struct Event {
    size_t block;
    bool begins;
  };
  // A tensor inside another: all of it, or its channels after those of the `siblings` before it.
  struct View {
    Tensor* tensor;
    Tensor* parent;
    const std::vector<Cell*>* siblings;
    size_t position;
  };
  // A tensor outside the arena that has views, and where its memory last was.
  struct Anchor {
    const Tensor* tensor;
    const void* data;
  };

  int64_t Place();

  std::vector<Block> blocks_;
  std::vector<Event> events_;
  std::vector<View> views_;  // Parents first.
  std::vector<Anchor> anchors_;
  std::vector<Cell*> owners_;  // Those that outlive the segment, in memory of their own.
  OffsetAllocator allocator_;
  std::byte* arena_ = nullptr;
  bool bound_ = false;
};

}  // namespace lite
