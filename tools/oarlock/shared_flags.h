#pragma once

#include <gflags/gflags.h>

// The flags that several files read. The file that defines one includes this header too, since
// Clang refuses a declaration that follows the definition, as it could in a unity build.
DECLARE_int32(threads);
DECLARE_string(valid_targets);
DECLARE_string(isa);
DECLARE_string(precision);
DECLARE_string(plugin);
DECLARE_uint64(seed);
DECLARE_int32(repeats);
DECLARE_string(param_file);
DECLARE_string(optimize_out);
DECLARE_string(weights);
