#pragma once

#include <string>
#include <string_view>
#include <vector>

// The subcommands of `oarlock`. Each registers itself, so a build has those whose files it links.
namespace lite::cli {

// What follows the subcommand's name, without the flags.
using Arguments = std::vector<std::string>;

struct Command {
  std::string_view name;
  std::string_view usage;
  std::string_view summary;
  // The flags that it reads, separated by spaces. Any other is refused.
  std::string flags;
  // Reports failure by throwing.
  void (*run)(const Arguments& arguments) = nullptr;
};

bool RegisterCommand(const Command& command);

}  // namespace lite::cli
