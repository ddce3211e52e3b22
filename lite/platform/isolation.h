#pragma once

// What lite/check needs to catch a faulty kernel. The library itself has none of this.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "lite/core/function_ref.h"

namespace lite::os {

size_t GuardPageSize();
// Pages that fault on any access. Null if the system has no room for them.
std::byte* ReserveGuardPages(size_t bytes);
// Lets some of those pages be read and written, or not. False if there is no memory for them.
bool SetAccess(std::span<std::byte> pages, bool allowed);
void ReleaseGuardPages(std::span<std::byte> pages);

struct Fault {
  bool hung = false;
  const void* address = nullptr;  // Of the access, if that was the fault.
  std::string_view name;          // Such as "Segmentation fault".
};

// Calls work(state), such that this thread goes on even if the work crashes or hangs. In that case
// report(state, fault) is called where it happened. Both may get a copy of `state`, which is copied
// back. Returns how the work ended if it neither returned nor was reported, and else nothing.
//
// The work is done by a child process. Windows cannot fork, so there it is done by a thread, which
// after a fault is stopped for good, with whatever it holds.
std::string RunIsolated(std::span<std::byte> state, FunctionRef<void(void*)> work,
                        FunctionRef<void(void*, const Fault&)> report);

// Within isolated work: it counts as hung after this much more processor time.
void SetWatchdog(int seconds);

}  // namespace lite::os
