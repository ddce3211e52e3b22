#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace lite {

// Pages straight from the system, which go back to it when they are dropped. Null if it has none.
std::shared_ptr<void> AllocatePages(size_t bytes);

// The same, but small pages that take no room until they are written.
std::shared_ptr<void> ReservePages(size_t bytes);

// The bytes that this process can have before it is ended: the machine's memory, or the limit of
// its control group, or on Windows of its job, if that is less. It is looked up once.
int64_t UsableMemory();

// The least memory limit of the process's control group and of those above it, in version 1 or 2.
// INT64_MAX if there is none. `root` is the folder that holds /proc and /sys.
int64_t ControlGroupMemory(const std::string& root = "");

}  // namespace lite
