#include "lite/core/stop.h"

#include <utility>

namespace lite {
namespace {

thread_local const FunctionRef<void()>* stop_check = nullptr;

}  // namespace

void StopIfAsked() {
  if (stop_check != nullptr) (*stop_check)();
}

StopScope::StopScope(FunctionRef<void()> check)
    : check_(check), outer_(std::exchange(stop_check, &check_)) {}

StopScope::~StopScope() { stop_check = outer_; }

}  // namespace lite
