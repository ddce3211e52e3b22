#include <gflags/gflags.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <exception>
#include <map>
#include <span>

#include "lite/core/error.h"
#include "lite/core/version.h"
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

void ReportFault(int /*signal*/) {
  constexpr std::string_view kMessage =
      "oarlock: crashed. If a plugin is loaded, try `oarlock check` on it; else this is a bug.\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

// The command never ends by a signal of its own making. A sanitizer's handlers say more than this
// one, so they stay.
void HandleSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  static std::array<char, 1 << 16> stack;
  stack_t alternate = {};
  sigaltstack(nullptr, &alternate);
  if ((alternate.ss_flags & SS_DISABLE) != 0) {
    alternate = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
    sigaltstack(&alternate, nullptr);
  }
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = ReportFault;
    action.sa_flags = SA_ONSTACK;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

bool RegisterCommand(const Command& command) {
  return Commands().emplace(command.name, command).second;
}

}  // namespace lite::cli

int main(int argc, char** argv) {
  lite::cli::HandleSignals();
  static std::string help = "--help";
  for (char*& argument : std::span(argv, argc)) {
    if (std::string_view(argument) == "-h") argument = help.data();
  }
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
