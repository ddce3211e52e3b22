#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lite/api/config.h"

// The flags that say how to load and run a model.
namespace lite::cli {

inline constexpr const char* kModelFlags =
    "threads precision valid_targets isa plugin disable_kernels tuning shape_range param_file "
    "optimize skip_padding "
    "map_files max_file_bytes max_memory_bytes max_nodes max_nesting max_rank";

Config MakeConfig(const std::string& model);

// For the commands that need no model.
void LoadPlugins();
std::vector<TargetType> ValidTargets();  // All of this machine, unless --valid_targets has fewer.

// The items of a flag of the form NAME:VALUE;NAME:VALUE. A name may hold colons, or be left out.
struct NamedValue {
  std::string name;
  std::string value;
};
std::vector<NamedValue> ParseNamedValues(std::string_view text);

}  // namespace lite::cli
