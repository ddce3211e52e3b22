#include "lite/platform/command_process.h"

#include <csignal>
#include <cstdlib>
#include <span>

#include "lite/platform/windows/win32.h"

namespace lite::os {
namespace {

std::string_view crash_message;

[[noreturn]] void ReportCrash() {
  DWORD written = 0;
  ::WriteFile(GetStdHandle(STD_ERROR_HANDLE), crash_message.data(),
              static_cast<DWORD>(crash_message.size()), &written, nullptr);
  TerminateProcess(GetCurrentProcess(), 1);
  std::_Exit(1);
}

}  // namespace

std::vector<std::string> CommandArguments(int /*argc*/, char** /*argv*/) {
  static const UINT kConsolePage = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(kConsolePage); });

  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (const wchar_t* word : std::span(words, count)) arguments.push_back(ToUtf8(word));
  LocalFree(words);
  return arguments;
}

void ExitOnCrash(std::string_view message) {
  crash_message = message;
  std::signal(SIGABRT, [](int) { ReportCrash(); });
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) -> LONG { ReportCrash(); });
}

}  // namespace lite::os
