#include "lite/platform/fork.h"

#include <pthread.h>

namespace lite {

uint32_t ForkGeneration() {
  static uint32_t generation = 0;  // Changes only while the process has one thread.
  [[maybe_unused]] static const int kWatching =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation;
}

}  // namespace lite
