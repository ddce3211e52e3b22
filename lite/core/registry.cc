#include "lite/core/registry.h"

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

#include "lite/core/names.h"
#include "lite/core/tailoring.h"

namespace lite::registry {
namespace {

struct Entry {
  OpInfo op;
  std::unique_ptr<Operator> defaults;
  std::vector<const KernelInfo*> kernels;
};

class Registry {
 public:
  void Add(const OpInfo& op) {
    const auto [entry, added] = entries_.try_emplace(op.name);
    if (added) {
      entry->second.op = op;
    } else {
      AddFault(StrCat("operator ", op.name, " is registered in both ", entry->second.op.file,
                      " and ", op.file, "; rename one"));
    }
  }

  void Add(const KernelInfo& kernel) { pending_.push_back(&kernels_.emplace_back(kernel)); }

  // Kernels wait until they are looked up, because their operator may be registered after them.
  void Settle() {
    // Each stays pending until it is dealt with, since memory may run out on the way.
    for (; !pending_.empty(); pending_.pop_front()) {
      const KernelInfo* kernel = pending_.front();
      try {
        Accept(*kernel);
      } catch (const Error& error) {
        AddFault(StrCat("kernel ", kernel->FullName(), " in ", kernel->file, ": ", error.what()));
      }
    }
  }

  Entry* Find(std::string_view name) {
    const auto entry = entries_.find(name);
    return entry == entries_.end() ? nullptr : &entry->second;
  }

  static const Fields& FieldsOf(Entry& entry) {
    if (entry.defaults == nullptr) entry.defaults = std::make_unique<Operator>(entry.op);
    return entry.defaults->fields();
  }

  void AddFault(std::string_view fault) { faults_ += StrCat("\n", fault); }
  std::string TakeFaults() { return std::exchange(faults_, {}); }
  const std::map<std::string_view, Entry>& entries() const { return entries_; }

 private:
  static void CheckSlots(const KernelInfo& kernel, const Fields& fields) {
    std::vector<std::string_view> names;
    for (const Slot& slot : fields.inputs()) names.push_back(slot.name);
    for (const Slot& slot : fields.outputs()) names.push_back(slot.name);
    const auto inputs = std::span(names).first(fields.inputs().size());
    const auto outputs = std::span(names).last(fields.outputs().size());
    for (const KernelInfo::Binding& binding : kernel.bindings) {
      IndexOfName(binding.output ? outputs : inputs, binding.slot,
                  binding.output ? "output slot" : "input slot");
    }
    for (const std::string_view slot : kernel.strided) IndexOfName(names, slot, "slot");
    for (const std::string_view slot : kernel.packed) IndexOfName(inputs, slot, "input slot");
  }

  static void CheckTargets(const KernelInfo& kernel, const OpInfo& op) {
    const TargetType own = kernel.place.target;
    for (const KernelInfo::Binding& binding : kernel.bindings) {
      LITE_ENSURE(!IsDevice(binding.place.target) || binding.place.target == own, "bind ",
                  binding.slot, " to the kernel's own target, or to kHost");
    }
    if (!IsDevice(own)) return;
    LITE_ENSURE(
        std::ranges::count(AvailableTargets(), own) != 0,
        "its target has no device; add REGISTER_LITE_TARGET, or load the plugin that has it first");
    LITE_ENSURE(!op.data_dependent, "the shapes of ", op.name,
                " depend on data, so register it for kHost");
  }

  void Accept(const KernelInfo& kernel) {
    Entry* entry = Find(kernel.op);
    LITE_ENSURE(entry != nullptr, "there is no operator ", kernel.op,
                "; use a name that `oarlock kernels` lists, or add it with REGISTER_LITE_OP");
    CheckSlots(kernel, FieldsOf(*entry));
    if constexpr (OARLOCK_KEEPS_DEVICES) CheckTargets(kernel, entry->op);
    const auto key = [](const KernelInfo* k) {
      return std::tuple(k->place.target, k->place.precision, k->place.layout, k->alias);
    };
    const auto next = std::ranges::lower_bound(entry->kernels, key(&kernel), {}, key);
    LITE_ENSURE(next == entry->kernels.end() || key(*next) != key(&kernel),
                "it is already registered in ", (*next)->file, "; give it another alias");
    entry->kernels.insert(next, &kernel);
  }

  std::map<std::string_view, Entry> entries_;
  std::list<KernelInfo> kernels_;
  std::list<const KernelInfo*> pending_;
  std::string faults_;
};

// The one registry, held under its lock for as long as this lives.
class Locked {
 public:
  Registry* operator->() const { return &state_->registry; }

 private:
  struct State {
    std::mutex mutex;
    Registry registry;
  };
  // Never destroyed: a predictor may outlive main.
  static State* Instance() {
    static auto* const state = new State;
    return state;
  }

  State* state_ = Instance();
  std::scoped_lock<std::mutex> lock_{state_->mutex};
};

}  // namespace

void Add(const OpInfo& op) { Locked()->Add(op); }

void Add(const KernelInfo& kernel) { Locked()->Add(kernel); }

void AddFault(std::string_view fault) { Locked()->AddFault(fault); }

void Validate() {
  const Locked registry;
  registry->Settle();
  const std::string faults = registry->TakeFaults();
  LITE_ENSURE(faults.empty(), "faulty registration:", faults);
}

const OpInfo* FindOp(std::string_view name) {
  const Entry* entry = Locked()->Find(name);
  return entry != nullptr ? &entry->op : nullptr;
}

const OpInfo& GetOp(std::string_view name) {
  const OpInfo* op = FindOp(name);
  LITE_SUPPORTS(op != nullptr, "this build has no operator \"", name, "\"");
  return *op;
}

std::vector<const OpInfo*> Ops() {
  const Locked registry;
  std::vector<const OpInfo*> ops;
  for (const auto& [name, entry] : registry->entries()) ops.push_back(&entry.op);
  return ops;
}

const Fields& FieldsOf(const OpInfo& op) {
  const Locked registry;
  return Registry::FieldsOf(*registry->Find(op.name));
}

std::vector<const KernelInfo*> KernelsOf(std::string_view op) {
  const Locked registry;
  registry->Settle();
  const Entry* entry = registry->Find(op);
  return entry != nullptr ? entry->kernels : std::vector<const KernelInfo*>{};
}

}  // namespace lite::registry
