#include "lite/platform/isolation.h"

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "lite/core/error.h"

namespace lite::os {
namespace {

// The memory that a child shares with its parent.
struct Child {
  std::byte* state;
  bool* accounted_for;  // The work has returned, or its fault has been reported.
  FunctionRef<void(void*, const Fault&)> report;
};

const Child* this_child = nullptr;

// The report allocates, which is unsafe if the fault struck inside malloc. Then it faults again or
// the alarm ends it, and the parent names the signal without the address.
void ReportSignal(int signal, siginfo_t* info, void* /*context*/) {
  static std::atomic_flag reporting;
  alarm(10);
  while (reporting.test_and_set()) pause();
  const bool of_access = signal == SIGSEGV || signal == SIGBUS;
  this_child->report(this_child->state,
                     {signal == SIGPROF, of_access ? info->si_addr : nullptr, strsignal(signal)});
  *this_child->accounted_for = true;
  _exit(0);
}

[[noreturn]] void RunChild(const Child& child, FunctionRef<void(void*)> work) {
  this_child = &child;
  struct sigaction action = {};
  action.sa_sigaction = ReportSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF}) {
    sigaction(signal, &action, nullptr);
  }
  work(child.state);
  *child.accounted_for = true;
  std::fflush(nullptr);
  _exit(0);
}

}  // namespace

size_t GuardPageSize() { return sysconf(_SC_PAGESIZE); }

std::byte* ReserveGuardPages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED ? static_cast<std::byte*>(pages) : nullptr;
}

// qemu-arm refuses an empty range.
bool SetAccess(std::span<std::byte> pages, bool allowed) {
  return pages.empty() ||
         mprotect(pages.data(), pages.size(), allowed ? PROT_READ | PROT_WRITE : PROT_NONE) == 0;
}

void ReleaseGuardPages(std::span<std::byte> pages) { munmap(pages.data(), pages.size()); }

std::string RunIsolated(std::span<std::byte> state, FunctionRef<void(void*)> work,
                        FunctionRef<void(void*, const Fault&)> report) {
  const size_t size = state.size() + sizeof(bool);
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    LITE_THROW(kLimit, "cannot map memory: ", std::string_view(std::strerror(errno)));
  }
  const auto unmap = [size](std::byte* mapped) { munmap(mapped, size); };
  const std::unique_ptr<std::byte, decltype(unmap)> shared(static_cast<std::byte*>(memory), unmap);
  std::ranges::copy(state, shared.get());
  const Child child{shared.get(), new (shared.get() + state.size()) bool(false), report};

  std::fflush(nullptr);
  const pid_t process = fork();
  if (process < 0) {
    LITE_THROW(kLimit, "cannot start a process: ", std::string_view(std::strerror(errno)));
  }
  if (process == 0) RunChild(child, work);
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  std::copy_n(shared.get(), state.size(), state.begin());
  if (*child.accounted_for && status == 0) return {};
  return WIFSIGNALED(status) ? StrCat("crashed: ", std::string_view(strsignal(WTERMSIG(status))))
                             : StrCat("ended the process with status ", WEXITSTATUS(status));
}

void SetWatchdog(int seconds) {
  if (this_child == nullptr) return;
  const itimerval timer = {.it_interval = {}, .it_value = {seconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace lite::os
