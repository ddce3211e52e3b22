#include <gflags/gflags.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>
#include <vector>

#include "lite/core/error.h"
#include "lite/core/version.h"
#include "lite/platform/command_process.h"
#include "tools/oarlock/command.h"
#include "tools/oarlock/text.h"

namespace lite::cli {
namespace {

std::map<std::string_view, Command>& Commands() {
  static std::map<std::string_view, Command> commands;
  return commands;
}

std::string Overview() {
  Table table;
  for (const auto& [name, command] : Commands()) {
    table.Add({StrCat("  ", name, " ", command.usage), std::string(command.summary)});
  }
  return StrCat("usage: oarlock COMMAND [ARGUMENT...] [--FLAG=VALUE...]\n\n", table,
                "\n`oarlock COMMAND --help` lists a command's flags.");
}

std::string HelpOf(const Command& command) {
  Table table;
  for (const std::string& name : Split(command.flags, ' ')) {
    gflags::CommandLineFlagInfo flag;
    if (!gflags::GetCommandLineFlagInfo(name.c_str(), &flag)) continue;
    if (flag.type == "double") flag.default_value = StrCat(std::stod(flag.default_value));
    const bool plain = flag.default_value.empty() || flag.default_value == "false";
    table.Add({StrCat("  --", name, plain ? "" : "=" + flag.default_value), flag.description});
  }
  return StrCat("usage: oarlock ", command.name, " ", command.usage, "\n\n", command.summary,
                "\n\n", table);
}

const Command& FindCommand(const std::string& name) {
  const auto found = Commands().find(name);
  LITE_ENSURE(found != Commands().end(), "there is no command \"", name, "\"\n", Overview());
  return found->second;
}

// The flags given that the command defines, or else those that its libraries do.
Arguments FlagsGiven(bool own) {
  std::vector<gflags::CommandLineFlagInfo> flags;
  gflags::GetAllFlags(&flags);
  Arguments names;
  for (const gflags::CommandLineFlagInfo& flag : flags) {
    const bool is_own = flag.filename.find("tools/oarlock/") != std::string::npos;
    if (!flag.is_default && is_own == own) names.push_back(flag.name);
  }
  return names;
}

void Dispatch(Arguments arguments) {
  bool help = !arguments.empty() && arguments[0] == "help";
  if (help) arguments.erase(arguments.begin());
  for (const std::string& flag : FlagsGiven(false)) {
    if (flag == "version") return Print("oarlock ", Version(), "\n");
    help |= flag.starts_with("help");
  }
  if (help) return Print(arguments.empty() ? Overview() + "\n" : HelpOf(FindCommand(arguments[0])));

  LITE_ENSURE(!arguments.empty(), "name a command\n", Overview());
  const Command& command = FindCommand(arguments[0]);
  const Arguments known = Split(command.flags, ' ');
  for (const std::string& flag : FlagsGiven(true)) {
    LITE_ENSURE(std::ranges::count(known, flag) != 0, command.name, " does not take --", flag,
                "; see `oarlock ", command.name, " --help`");
  }
  arguments.erase(arguments.begin());
  command.run(arguments);
}

}  // namespace

bool RegisterCommand(const Command& command) {
  return Commands().emplace(command.name, command).second;
}

}  // namespace lite::cli

int main(int argc, char** argv) {
  lite::os::ExitOnCrash(
      "oarlock: crashed. If a plugin is loaded, try `oarlock check` on it; else this is a bug.\n");
  std::vector<std::string> arguments = lite::os::CommandArguments(argc, argv);
  std::vector<char*> pointers;
  for (std::string& argument : arguments) {
    if (argument == "-h") argument = "--help";
    pointers.push_back(argument.data());
  }
  argc = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  argv = pointers.data();
  gflags::ParseCommandLineNonHelpFlags(&argc, &argv, true);
  try {
    lite::cli::Dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      LITE_THROW(kIo, "cannot write to standard output");
    }
    return 0;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "oarlock: %s\n", error.what());
    return 1;
  }
}
