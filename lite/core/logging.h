#pragma once

#include <string_view>

namespace lite {

// The library's only door to glog, which it never initialises. Unless the application has,
// messages go to standard error as plain lines. A build without glog has no traces.
void LogWarning(std::string_view message);

// Traces appear with GLOG_v=1. Ask first, so that no message is built in vain.
bool TraceIsOn();
void LogTrace(std::string_view message);

}  // namespace lite
