#include "lite/platform/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <thread>

#include "lite/platform/posix/control_groups.h"

namespace lite {

int UsableCores(const std::string& root) {
#ifdef __linux__
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : static_cast<int>(std::thread::hardware_concurrency());
#else
  int64_t cores = std::thread::hardware_concurrency();
#endif
  // Threads that outrun the quota are all stopped until the period ends, so a fraction is no core.
  const auto heed = [&](const std::string& folder, bool version_1) {
    const std::string text = version_1 ? ReadSystemFile(folder + "/cpu.cfs_quota_us") +
                                             ReadSystemFile(folder + "/cpu.cfs_period_us")
                                       : ReadSystemFile(folder + "/cpu.max");
    char* rest = nullptr;
    const int64_t quota = std::strtoll(text.c_str(), &rest, 10);  // None is "max" or -1.
    const int64_t period = std::strtoll(rest, nullptr, 10);
    if (quota > 0 && period > 0) cores = std::min(cores, quota / period);
  };
  for (const char* controllers : {"cpu,cpuacct", "cpuacct,cpu", "cpu"}) {
    ForControlGroups(root, controllers, heed);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

}  // namespace lite
