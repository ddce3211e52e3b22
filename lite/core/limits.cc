#include "lite/core/limits.h"

#include <algorithm>

#include "lite/platform/memory.h"

namespace lite {

int64_t DefaultMemoryLimit() { return std::min(int64_t{16} << 30, UsableMemory() / 8 * 7); }

}  // namespace lite
