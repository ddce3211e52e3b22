#pragma once

// Sleeping until an atomic changes. On Windows, GCC 12's std::atomic::wait can miss a notification
// and sleep for ever, so there the system is called directly.

#include <atomic>
#include <cstddef>

namespace lite::os {

#ifdef _WIN32

// It may return though nothing has changed.
void SleepOnAddress(void* address, void* old, size_t size);
void WakeAll(void* address);

template <class T>
void WaitWhile(std::atomic<T>& atomic, T old) {
  while (atomic.load() == old) SleepOnAddress(&atomic, &old, sizeof(old));
}

#else

template <class T>
[[gnu::always_inline]] inline void WaitWhile(std::atomic<T>& atomic, T old) {
  atomic.wait(old);
}

template <class T>
[[gnu::always_inline]] inline void WakeAll(std::atomic<T>* atomic) {
  atomic->notify_all();
}

#endif

}  // namespace lite::os
