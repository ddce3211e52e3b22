#include "lite/core/deferred.h"

#include <mutex>
#include <utility>

#include "lite/core/buffer.h"

namespace lite {
namespace {

// The deleter of an owner, by which the owner leads back to the work that is left.
struct Deferral {
  struct State {
    std::shared_ptr<void> memory;
    std::function<void(void*)> fill;
    std::mutex mutex;
  };

  void operator()(const void* /*data*/) { state.reset(); }

  std::shared_ptr<State> state;
};

}  // namespace

std::weak_ptr<const void> Defer(Tensor& tensor, std::function<void(void*)> fill) {
  // The pages of a large block take no room until they are written.
  auto state = std::make_shared<Deferral::State>();
  state->memory = AllocateAligned(tensor.bytes());
  state->fill = std::move(fill);
  const void* data = state->memory.get();
  const std::shared_ptr<const void> owner(data, Deferral{std::move(state)});
  tensor.ShareExternalMemory(data, tensor.bytes(), owner);
  return owner;
}

void FillDeferred(const std::shared_ptr<const void>& owner) {
  const auto* deferral = std::get_deleter<Deferral>(owner);
  if (deferral == nullptr) return;
  Deferral::State& state = *deferral->state;
  const std::lock_guard lock(state.mutex);
  if (!state.fill) return;
  state.fill(state.memory.get());
  state.fill = nullptr;
}

}  // namespace lite
