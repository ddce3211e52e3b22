#include "lite/core/denormals.h"

namespace lite {
namespace {

#if defined(__x86_64__)
constexpr uintptr_t kFlushBits = 0x8040;  // MXCSR's FTZ and DAZ.
uintptr_t ReadControl() { return __builtin_ia32_stmxcsr(); }
void WriteControl(uintptr_t control) { __builtin_ia32_ldmxcsr(control); }
#elif defined(__aarch64__) || defined(__arm__)
#ifdef __aarch64__
#define LITE_READ_FP_CONTROL "mrs %0, fpcr"
#define LITE_WRITE_FP_CONTROL "msr fpcr, %0"
#else
#define LITE_READ_FP_CONTROL "vmrs %0, fpscr"
#define LITE_WRITE_FP_CONTROL "vmsr fpscr, %0"
#endif
constexpr uintptr_t kFlushBits = 1 << 24;  // FZ.
uintptr_t ReadControl() {
  uintptr_t control = 0;
  asm volatile(LITE_READ_FP_CONTROL : "=r"(control));
  return control;
}
void WriteControl(uintptr_t control) { asm volatile(LITE_WRITE_FP_CONTROL : : "r"(control)); }
#else
constexpr uintptr_t kFlushBits = 0;
uintptr_t ReadControl() { return 0; }
void WriteControl(uintptr_t /*control*/) {}
#endif

// Returns the old bits. A write stalls the CPU, so one that would change nothing is left out.
uintptr_t ExchangeFlushBits(uintptr_t bits) {
  const uintptr_t control = ReadControl();
  if ((control & kFlushBits) != bits) WriteControl((control & ~kFlushBits) | bits);
  return control & kFlushBits;
}

}  // namespace

Denormals ThreadDenormals() {
  return (ReadControl() & kFlushBits) != 0 ? Denormals::kFlush : Denormals::kKeep;
}

DenormalScope::DenormalScope(Denormals mode)
    : saved_(ExchangeFlushBits(mode == Denormals::kFlush ? kFlushBits : 0)) {}

DenormalScope::~DenormalScope() { ExchangeFlushBits(saved_); }

}  // namespace lite
