#pragma once

#include <string_view>

namespace lite {

// The library's only door to glog, which it never initialises. A build without glog writes
// warnings to standard error and drops traces.
void LogWarning(std::string_view message);

// Traces appear with GLOG_v=1. Ask first, so that no message is built in vain.
bool TraceIsOn();
void LogTrace(std::string_view message);

}  // namespace lite
