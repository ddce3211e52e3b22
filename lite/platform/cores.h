#pragma once

#include <string>

namespace lite {

// How many threads this process can keep running: the cores of its affinity mask, or the whole
// cores of its control group's CPU quota if those are fewer. At least 1. `root` holds /proc and
// /sys.
int UsableCores(const std::string& root = "");

}  // namespace lite
