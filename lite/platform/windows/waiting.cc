#include "lite/platform/waiting.h"

#include "lite/platform/windows/win32.h"

namespace lite::os {

void SleepOnAddress(void* address, void* old, size_t size) {
  WaitOnAddress(address, old, size, INFINITE);
}

void WakeAll(void* address) { WakeByAddressAll(address); }

}  // namespace lite::os
