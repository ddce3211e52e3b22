#include "lite/check/isolate.h"

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "lite/check/guarded_block.h"
#include "lite/core/error.h"

namespace lite::check {
namespace {

constexpr int kWatchdogSeconds = 60;

struct Shared {
  Progress progress;
  bool finished = false;
};

Shared* child_state = nullptr;

// The handler allocates, which is unsafe if the fault struck inside malloc. Then it faults again or
// the alarm ends it, and the parent reports the signal without the address.
void ReportSignal(int signal, siginfo_t* info, void* /*context*/) {
  static std::atomic_flag reporting;
  alarm(10);
  while (reporting.test_and_set()) pause();
  Progress& progress = child_state->progress;
  progress.hung = signal == SIGPROF;
  const std::string where = GuardedBlock::Locate(info->si_addr);
  if (progress.hung) {
    progress.failure.Set(StrCat("did not finish in ", kWatchdogSeconds, " seconds"));
  } else if ((signal == SIGSEGV || signal == SIGBUS) && !where.empty()) {
    progress.failure.Set("read or wrote " + where);
  } else {
    progress.failure.Set(StrCat("crashed: ", std::string_view(strsignal(signal))));
  }
  _exit(1);
}

[[noreturn]] void RunChild(Shared& shared, FunctionRef<void(Progress&)> work) {
  child_state = &shared;
  struct sigaction action = {};
  action.sa_sigaction = ReportSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF}) {
    sigaction(signal, &action, nullptr);
  }
  RestartWatchdog();
  try {
    work(shared.progress);
  } catch (const std::exception& error) {
    shared.progress.failure.Set(StrCat("threw: ", error.what()));
  } catch (...) {
    shared.progress.failure.Set("threw something that is no std::exception");
  }
  shared.finished = true;
  std::fflush(nullptr);
  _exit(0);
}

}  // namespace

void SharedText::Set(std::string_view text) { size_ = text.copy(text_.data(), text_.size()); }

Progress Isolate(FunctionRef<void(Progress&)> work) {
  void* memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    LITE_THROW(kLimit, "cannot map memory: ", std::string_view(std::strerror(errno)));
  const std::unique_ptr<Shared, void (*)(Shared*)> shared(
      new (memory) Shared, [](Shared* mapped) { munmap(mapped, sizeof(Shared)); });

  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0)
    LITE_THROW(kLimit, "cannot start a process: ", std::string_view(std::strerror(errno)));
  if (child == 0) RunChild(*shared, work);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }

  Progress& progress = shared->progress;
  if (progress.failure.view().empty() && (!shared->finished || status != 0)) {
    progress.failure.Set(WIFSIGNALED(status)
                             ? StrCat("crashed: ", std::string_view(strsignal(WTERMSIG(status))))
                             : StrCat("ended the process with status ", WEXITSTATUS(status)));
  }
  return progress;
}

void RestartWatchdog() {
  if (child_state == nullptr) return;
  const itimerval timer = {.it_interval = {}, .it_value = {kWatchdogSeconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace lite::check
