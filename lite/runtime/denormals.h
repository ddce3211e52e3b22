#pragma once

#include <cstdint>

namespace lite {

// Flushes denormal numbers to zero on this thread while it lives, then gives the old mode back.
// Arithmetic on them can be tens of times slower.
class DenormalFlusher {
 public:
  DenormalFlusher() : saved_(Read()) { Write(saved_ | kFlushBits); }
  DenormalFlusher(const DenormalFlusher&) = delete;
  DenormalFlusher& operator=(const DenormalFlusher&) = delete;
  ~DenormalFlusher() { Write(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr uintptr_t kFlushBits = 0x8040;  // MXCSR's FTZ and DAZ.
  static uintptr_t Read() { return __builtin_ia32_stmxcsr(); }
  static void Write(uintptr_t mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__) || defined(__arm__)
#ifdef __aarch64__
#define LITE_READ_FP_MODE "mrs %0, fpcr"
#define LITE_WRITE_FP_MODE "msr fpcr, %0"
#else
#define LITE_READ_FP_MODE "vmrs %0, fpscr"
#define LITE_WRITE_FP_MODE "vmsr fpscr, %0"
#endif
  static constexpr uintptr_t kFlushBits = 1 << 24;  // FZ.
  static uintptr_t Read() {
    uintptr_t mode = 0;
    asm volatile(LITE_READ_FP_MODE : "=r"(mode));
    return mode;
  }
  static void Write(uintptr_t mode) { asm volatile(LITE_WRITE_FP_MODE : : "r"(mode)); }
#else
  static constexpr uintptr_t kFlushBits = 0;
  static uintptr_t Read() { return 0; }
  static void Write(uintptr_t /*mode*/) {}
#endif

  uintptr_t saved_;
};

}  // namespace lite
