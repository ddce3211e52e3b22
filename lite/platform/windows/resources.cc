// The memory, cores and caches of memory.h, cores.h and processor.h, and fork.h's constant.

#include <algorithm>
#include <bit>
#include <thread>
#include <vector>

#include "lite/platform/cores.h"
#include "lite/platform/fork.h"
#include "lite/platform/memory.h"
#include "lite/platform/processor.h"
#include "lite/platform/system_calls.h"
#include "lite/platform/windows/win32.h"

namespace lite {

std::shared_ptr<void> AllocatePages(size_t bytes) { return ReservePages(bytes); }

std::shared_ptr<void> ReservePages(size_t bytes) {
  std::byte* data = os::MapPages(bytes, -1);
  if (data == nullptr) return nullptr;
  return {data, [bytes](std::byte* block) { os::UnmapPages({block, bytes}, false); }};
}

int64_t ControlGroupMemory(const std::string& /*root*/) { return INT64_MAX; }

int64_t UsableMemory() {
  static const int64_t kBytes = [] {
    MEMORYSTATUSEX machine{};
    machine.dwLength = sizeof(machine);
    uint64_t least = GlobalMemoryStatusEx(&machine) ? machine.ullTotalPhys : INT64_MAX;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
    if (QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof(job),
                                  nullptr)) {
      const DWORD limits = job.BasicLimitInformation.LimitFlags;
      if (limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY) least = std::min(least, job.ProcessMemoryLimit);
      if (limits & JOB_OBJECT_LIMIT_JOB_MEMORY) least = std::min(least, job.JobMemoryLimit);
    }
    return static_cast<int64_t>(least);
  }();
  return kBytes;
}

// The mask is empty if the process has threads in several groups of 64 processors.
int UsableCores(const std::string& /*root*/) {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  if (allowed != 0) return std::popcount(allowed);
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

uint32_t ForkGeneration() { return 0; }

int64_t os::CacheBytes(int level, int64_t otherwise) {
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(
      bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  if (!GetLogicalProcessorInformation(parts.data(), &bytes)) return otherwise;
  for (const auto& part : parts) {
    if (part.Relationship == RelationCache && part.Cache.Level == level &&
        part.Cache.Type != CacheInstruction && part.Cache.Size > 0) {
      return part.Cache.Size;
    }
  }
  return otherwise;
}

}  // namespace lite
