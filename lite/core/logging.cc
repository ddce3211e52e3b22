#include "lite/core/logging.h"

#ifdef OARLOCK_WITH_GLOG
#include <glog/logging.h>
#else
#include <cstdio>
#endif

namespace lite {

#ifdef OARLOCK_WITH_GLOG

void LogWarning(std::string_view message) { LOG(WARNING) << message; }
bool TraceIsOn() { return VLOG_IS_ON(1); }
void LogTrace(std::string_view message) { VLOG(1) << message; }

#else

void LogWarning(std::string_view message) {
  std::fprintf(stderr, "oarlock: %.*s\n", static_cast<int>(message.size()), message.data());
}
bool TraceIsOn() { return false; }
void LogTrace(std::string_view /*message*/) {}

#endif

}  // namespace lite
