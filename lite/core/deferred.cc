#include "lite/core/deferred.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "lite/platform/memory.h"

namespace lite {
namespace {

// The deleter of an owner, by which the owner leads back to the work that is left.
struct Deferral {
  struct State {
    std::shared_ptr<void> memory;
    Filler fill;
    size_t size = 0;
    size_t filled = 0;
    std::mutex mutex;
  };

  void operator()(const void* /*data*/) { state.reset(); }

  std::shared_ptr<State> state;
};

}  // namespace

std::weak_ptr<const void> Defer(Tensor& tensor, Filler fill) {
  auto state = std::make_shared<Deferral::State>();
  state->memory = ReservePages(tensor.bytes());
  if (state->memory == nullptr) LITE_THROW(kLimit, "out of memory: no room for ", tensor);
  state->size = tensor.bytes();
  state->fill = std::move(fill);
  const void* data = state->memory.get();
  const std::shared_ptr<const void> owner(data, Deferral{std::move(state)});
  tensor.ShareExternalMemory(data, tensor.bytes(), owner);
  return owner;
}

void FillDeferred(const std::shared_ptr<const void>& owner, size_t bytes) {
  const auto* deferral = std::get_deleter<Deferral>(owner);
  if (deferral == nullptr) return;
  Deferral::State& state = *deferral->state;
  const std::lock_guard lock(state.mutex);
  const std::span all(static_cast<std::byte*>(state.memory.get()), std::min(bytes, state.size));
  if (all.size() <= state.filled) return;
  state.fill(state.filled, all.subspan(state.filled));
  state.filled = all.size();
  if (state.filled == state.size) state.fill = nullptr;  // And with it, what it read from.
}

}  // namespace lite
