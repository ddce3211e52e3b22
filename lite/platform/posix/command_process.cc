#include "lite/platform/command_process.h"

#include <unistd.h>

#include <array>
#include <csignal>

namespace lite::os {
namespace {

std::string_view crash_message;

void ReportCrash(int /*signal*/) {
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, crash_message.data(), crash_message.size());
  _exit(1);
}

}  // namespace

std::vector<std::string> CommandArguments(int argc, char** argv) { return {argv, argv + argc}; }

// A sanitizer's handlers say more than this one, so they stay.
void ExitOnCrash(std::string_view message) {
  crash_message = message;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  static std::array<char, 1 << 16> stack;
  stack_t alternate = {};
  sigaltstack(nullptr, &alternate);
  if ((alternate.ss_flags & SS_DISABLE) != 0) {
    alternate.ss_sp = stack.data();
    alternate.ss_size = stack.size();
    alternate.ss_flags = 0;
    sigaltstack(&alternate, nullptr);
  }
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = ReportCrash;
    action.sa_flags = SA_ONSTACK;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace lite::os
