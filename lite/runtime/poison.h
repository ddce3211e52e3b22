#pragma once

#include <cstddef>
#include <cstdint>

#include "lite/core/buffer.h"
#include "lite/core/sanitizer.h"
#include "lite/runtime/step.h"

#ifdef OARLOCK_SANITIZE
#include <sanitizer/asan_interface.h>
#endif

namespace lite {

// To AddressSanitizer an arena is one allocation, within which a kernel could stray unseen. So in
// such a build a gap follows each block, and while an ArenaPoison lives the whole arena is out of
// bounds but for the tensors and scratch of the step that was last admitted.
#ifdef OARLOCK_SANITIZE

inline constexpr int64_t kArenaGap = kAlignment;

class ArenaPoison {
 public:
  ArenaPoison(const std::byte* arena, int64_t bytes) : arena_(arena), bytes_(bytes) {
    __asan_poison_memory_region(arena_, bytes_);
  }
  ArenaPoison(const ArenaPoison&) = delete;
  ArenaPoison& operator=(const ArenaPoison&) = delete;
  ~ArenaPoison() { __asan_unpoison_memory_region(arena_, bytes_); }

  void Admit(Step& step) {
    if (admitted_ != nullptr) Mark(*admitted_, __asan_poison_memory_region);
    admitted_ = &step;
    Mark(step, __asan_unpoison_memory_region);
  }

 private:
  // Only a kernel may ask for its scratch.
  struct ScratchOf : KernelBase {
    static void* Get(const KernelBase& kernel) { return (kernel.*&ScratchOf::scratch<void>)(); }
  };

  void Mark(Step& step, void (*mark)(const volatile void*, size_t)) const {
    const auto mark_inside = [&](const void* data, int64_t bytes) {
      if (reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(arena_) < bytes_) {
        mark(data, bytes);
      }
    };
    for (const auto* cells : {&step.inputs(), &step.outputs()}) {
      for (const Cell* cell : *cells) {
        if (cell == nullptr || cell->tensor().numel() == 0 || !cell->tensor().has_data()) continue;
        const Tensor& t = cell->tensor();
        const bool strided = t.layout() == DATALAYOUT(kNHWC);
        const int64_t gaps =
            strided ? (t.numel() / t.dims()[1] - 1) * (t.pitch() - t.dims()[1]) : 0;
        mark_inside(t.raw_data(), t.bytes() + gaps * static_cast<int64_t>(SizeOf(t.precision())));
      }
    }
    mark_inside(ScratchOf::Get(step.kernel()), step.kernel().scratch_bytes());
  }

  const std::byte* arena_;
  size_t bytes_;
  Step* admitted_ = nullptr;
};

#else

inline constexpr int64_t kArenaGap = 0;

struct ArenaPoison {
  ArenaPoison(const std::byte* /*arena*/, int64_t /*bytes*/) {}
  void Admit(Step& /*step*/) {}
};

#endif

}  // namespace lite
