#include "lite/core/logging.h"

#include <cstdio>

#ifdef OARLOCK_WITH_GLOG
#include <glog/logging.h>
#endif

namespace lite {
namespace {

void WriteLine(std::string_view message) {
  std::fprintf(stderr, "oarlock: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace

#ifdef OARLOCK_WITH_GLOG

void LogWarning(std::string_view message) {
  if (!google::IsGoogleLoggingInitialized()) return WriteLine(message);
  LOG(WARNING) << message;
}

bool TraceIsOn() { return VLOG_IS_ON(1); }

void LogTrace(std::string_view message) {
  if (TraceIsOn() && !google::IsGoogleLoggingInitialized()) return WriteLine(message);
  VLOG(1) << message;
}

#else

void LogWarning(std::string_view message) { WriteLine(message); }
bool TraceIsOn() { return false; }
void LogTrace(std::string_view /*message*/) {}

#endif

}  // namespace lite
