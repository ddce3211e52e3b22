#pragma once

#include <cstdint>

#include "lite/core/cpu.h"

#pragma GCC visibility push(hidden)
namespace lite::os {

// Fills in the name and the features.
void IdentifyCpu(CpuInfo& info);

// The size of the data cache of a level from 1 to 3, or `otherwise` if the system does not say.
int64_t CacheBytes(int level, int64_t otherwise);

}  // namespace lite::os
#pragma GCC visibility pop
