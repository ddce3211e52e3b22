#include "lite/platform/isolation.h"

#include <atomic>
#include <csignal>
#include <thread>

#include "lite/platform/windows/win32.h"

namespace lite::os {
namespace {

// One call of RunIsolated.
struct Isolation {
  void* state;
  FunctionRef<void(void*, const Fault&)> report;
  Handle ended{CreateEventW(nullptr, TRUE, FALSE, nullptr)};
  std::atomic<double> deadline = 0;  // In ProcessorSeconds. 0 is none.
  std::atomic<bool> faulted = false;
};

std::atomic<Isolation*> current_isolation = nullptr;

double ProcessorSeconds() {
  FILETIME created, exited, kernel, user;
  GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
  const auto seconds = [](FILETIME time) {
    return (uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime) * 1e-7;
  };
  return seconds(kernel) + seconds(user);
}

// Reports the first fault, on whichever thread it was, and never lets that thread go on.
[[noreturn]] void StopAtFault(const Fault& fault) {
  Isolation* isolation = current_isolation.exchange(nullptr);
  if (isolation != nullptr) {
    isolation->faulted = true;
    isolation->report(isolation->state, fault);
    SetEvent(isolation->ended.get());
  }
  for (;;) Sleep(INFINITE);
}

LONG WINAPI CatchFault(EXCEPTION_POINTERS* exception) {
  const EXCEPTION_RECORD& record = *exception->ExceptionRecord;
  switch (record.ExceptionCode) {
    case EXCEPTION_ACCESS_VIOLATION:
      StopAtFault(
          {false, reinterpret_cast<void*>(record.ExceptionInformation[1]), "Access violation"});
    case EXCEPTION_ILLEGAL_INSTRUCTION:
      StopAtFault({false, nullptr, "Illegal instruction"});
    case EXCEPTION_INT_DIVIDE_BY_ZERO:
    case EXCEPTION_INT_OVERFLOW:
      StopAtFault({false, nullptr, "Arithmetic exception"});
    case EXCEPTION_STACK_OVERFLOW:
      StopAtFault({false, nullptr, "Stack overflow"});
    default:
      return EXCEPTION_CONTINUE_SEARCH;
  }
}

}  // namespace

size_t GuardPageSize() {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwPageSize;
}

std::byte* ReserveGuardPages(size_t bytes) {
  return static_cast<std::byte*>(VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS));
}

bool SetAccess(std::span<std::byte> pages, bool allowed) {
  if (pages.empty()) return true;
  return allowed ? VirtualAlloc(pages.data(), pages.size(), MEM_COMMIT, PAGE_READWRITE) != nullptr
                 : VirtualFree(pages.data(), pages.size(), MEM_DECOMMIT) != 0;
}

void ReleaseGuardPages(std::span<std::byte> pages) { VirtualFree(pages.data(), 0, MEM_RELEASE); }

std::string RunIsolated(std::span<std::byte> state, FunctionRef<void(void*)> work,
                        FunctionRef<void(void*, const Fault&)> report) {
  Isolation isolation{state.data(), report};
  current_isolation = &isolation;
  void* handler = AddVectoredExceptionHandler(1, CatchFault);
  const auto on_abort = std::signal(SIGABRT, [](int) { StopAtFault({false, nullptr, "Aborted"}); });
  std::thread worker([&] {
    work(state.data());
    SetEvent(isolation.ended.get());
  });

  bool hung = false;
  while (!hung && WaitForSingleObject(isolation.ended.get(), 1000) == WAIT_TIMEOUT) {
    hung = isolation.deadline > 0 && ProcessorSeconds() > isolation.deadline;
  }
  current_isolation = nullptr;
  if (hung || isolation.faulted) {
    // It may be spinning, in wait for a thread of its own that has been stopped.
    SuspendThread(pthread_gethandle(worker.native_handle()));
    worker.detach();
  } else {
    worker.join();
  }
  if (hung) report(state.data(), {true, nullptr, {}});
  std::signal(SIGABRT, on_abort);
  RemoveVectoredExceptionHandler(handler);
  return {};
}

void SetWatchdog(int seconds) {
  if (Isolation* isolation = current_isolation) isolation->deadline = ProcessorSeconds() + seconds;
}

}  // namespace lite::os
