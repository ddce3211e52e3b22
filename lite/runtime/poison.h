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

// AddressSanitizer sees the arena as one allocation, and would miss a kernel that runs from one
// tensor into the next. So in a sanitized build a gap follows each block, and an ArenaPoison marks
// the whole arena as out of bounds, except for the tensors and scratch of the current step.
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

  void SetCurrentStep(Step& step) {
    if (current_ != nullptr) Mark(*current_, __asan_poison_memory_region);
    current_ = &step;
    Mark(step, __asan_unpoison_memory_region);
  }

 private:
  void Mark(Step& step, void (*mark)(const volatile void*, size_t)) const {
    const auto mark_inside = [&](const void* data, int64_t bytes) {
      if (reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(arena_) < bytes_) {
        mark(data, bytes);
      }
    };
    for (const auto* values : {&step.inputs(), &step.outputs()}) {
      for (const RuntimeValue* value : *values) {
        if (value == nullptr || value->tensor().numel() == 0 || !value->tensor().has_data() ||
            IsDevice(value->tensor().target()))
          continue;
        const Tensor& t = value->tensor();
        const bool strided = t.layout() == DATALAYOUT(kNHWC);
        const int64_t gaps =
            strided ? (t.numel() / t.dims()[1] - 1) * (t.pitch() - t.dims()[1]) : 0;
        mark_inside(t.raw_data(), t.bytes() + gaps * static_cast<int64_t>(SizeOf(t.precision())));
      }
    }
    mark_inside(step.runner().scratch(), step.runner().scratch_bytes());
  }

  const std::byte* arena_;
  size_t bytes_;
  Step* current_ = nullptr;
};

#else

inline constexpr int64_t kArenaGap = 0;

struct ArenaPoison {
  ArenaPoison(const std::byte* /*arena*/, int64_t /*bytes*/) {}
  void SetCurrentStep(Step& /*step*/) {}
};

#endif

}  // namespace lite
