#include "lite/core/version.h"

namespace lite {

std::string_view Version() { return OARLOCK_VERSION; }

}  // namespace lite
