#include "lite/graph/pass.h"

#include <algorithm>
#include <mutex>
#include <tuple>

namespace lite {
namespace {

struct PassRegistry {
  // Never destroyed: a model may be loaded after main.
  static PassRegistry& Instance() {
    static auto* const registry = new PassRegistry;
    return *registry;
  }

  std::mutex mutex;
  std::vector<PassInfo> passes;
};

}  // namespace

PassBuilder::PassBuilder(const char* name, PassStage stage, PassFunction function, bool builtin) {
  info_.name = name;
  info_.stage = stage;
  info_.function = function;
  info_.builtin = builtin;
}

PassBuilder::~PassBuilder() = default;

PassBuilder& PassBuilder::On(std::initializer_list<const char*> ops) {
  for (const char* op : ops) info_.ops.emplace_back(op);
  return *this;
}

PassBuilder& PassBuilder::OnTrait(bool OpInfo::* trait) {
  info_.trait = trait;
  return *this;
}

PassBuilder& PassBuilder::Order(int order) {
  info_.order = order;
  return *this;
}

bool PassBuilder::Finalize() {
  PassRegistry& registry = PassRegistry::Instance();
  const std::scoped_lock lock(registry.mutex);
  const auto key = [](const PassInfo& pass) { return std::tie(pass.stage, pass.order, pass.name); };
  registry.passes.insert(std::ranges::upper_bound(registry.passes, key(info_), {}, key), info_);
  return true;
}

std::vector<PassInfo> RegisteredPasses() {
  PassRegistry& registry = PassRegistry::Instance();
  const std::scoped_lock lock(registry.mutex);
  return registry.passes;
}

}  // namespace lite
