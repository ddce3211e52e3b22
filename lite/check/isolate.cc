#include "lite/check/isolate.h"

#include <span>

#include "lite/check/guarded_block.h"
#include "lite/core/error.h"
#include "lite/platform/isolation.h"

namespace lite::check {
namespace {

constexpr int kWatchdogSeconds = 60;

void ReportFault(Progress& progress, const os::Fault& fault) {
  progress.hung = fault.hung;
  const std::string where = GuardedBlock::Locate(fault.address);
  if (fault.hung) {
    progress.failure.Set(StrCat("did not finish in ", kWatchdogSeconds, " seconds"));
  } else if (!where.empty()) {
    progress.failure.Set("read or wrote " + where);
  } else {
    progress.failure.Set(StrCat("crashed: ", fault.name));
  }
}

void RunCatching(FunctionRef<void(Progress&)> work, Progress& progress) {
  RestartWatchdog();
  try {
    work(progress);
  } catch (const std::exception& error) {
    progress.failure.Set(StrCat("threw: ", error.what()));
  } catch (...) {
    progress.failure.Set("threw something that is no std::exception");
  }
}

}  // namespace

void SharedText::Set(std::string_view text) { size_ = text.copy(text_.data(), text_.size()); }

Progress Isolate(FunctionRef<void(Progress&)> work) {
  Progress progress;
  const std::string ending = os::RunIsolated(
      std::as_writable_bytes(std::span(&progress, 1)),
      [&](void* state) { RunCatching(work, *static_cast<Progress*>(state)); },
      [](void* state, const os::Fault& fault) {
        ReportFault(*static_cast<Progress*>(state), fault);
      });
  if (progress.failure.view().empty()) progress.failure.Set(ending);
  return progress;
}

void RestartWatchdog() { os::SetWatchdog(kWatchdogSeconds); }

}  // namespace lite::check
