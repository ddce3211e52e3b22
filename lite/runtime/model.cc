#include "lite/runtime/model.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lite/runtime/growth.h"
#include "lite/runtime/optional_parts.h"

namespace lite {

Model::Model(Graph graph, KernelSelection options, std::map<int, std::string> preferred)
    : graph_(std::move(graph)),
      schedule_(graph_),
      options_(std::move(options)),
      preferred_(std::move(preferred)),
      choices_(graph_.nodes().size()),
      readers_(graph_.values().size()) {
  for (const Node& node : graph_.nodes()) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++readers_[id];
    }
  }
  for (const Graph::Output& output : graph_.outputs()) ++readers_[output.value];
}

void Model::Promote(int node, std::vector<Verdict>& verdicts) const {
  const KernelInfo* held =
      kKeepsOpenShapes && choices_[node].is_open ? nullptr : choices_[node].kernel;
  const auto preferred = preferred_.find(node);
  const auto found = std::ranges::find_if(verdicts, [&](const Verdict& verdict) {
    if (!verdict.rejection.empty()) return false;
    if (held != nullptr) return verdict.kernel == held;
    return preferred != preferred_.end() && verdict.kernel->FullName() == preferred->second;
  });
  if (found != verdicts.end()) std::rotate(verdicts.begin(), found, found + 1);
}

void Model::ForgetSizes() {
  const std::scoped_lock lock(mutex_);
  for (Choice& choice : choices_) {
    if (choice.outgrown_at != std::numeric_limits<double>::infinity()) choice.outgrown_at = 0;
  }
  for (const auto& [graph, submodel] : submodels_) submodel->ForgetSizes();
}

void Model::Reconsider(int node, const Operator& op) {
  Choice& choice = choices_[node];
  if (choice.outgrown_at != std::numeric_limits<double>::infinity()) {
    choice.is_open = op.Flops() >= choice.outgrown_at;
  }
}

void Model::Choose(int node, const KernelInfo& kernel) {
  Choice& choice = choices_[node];
  if (choice.kernel == &kernel) return;
  // The weights must stay if a clone still runs the old kernel, or if the new one may have to be
  // replaced. The built-in kernels that pack have no condition that turns on a size.
  const bool again = kKeepsOpenShapes && choice.is_open;
  if (again) ++changes_;
  choice.may_release =
      (choice.kernel == nullptr || again) && (kernel.builtin || kernel.conditions.empty());
  choice.kernel = &kernel;
  choice.shared.reset();
}

void Model::ReleasePacked(int node, const Operator& op, std::span<const Verdict> fitting) {
  Choice& choice = choices_[node];
  if (kKeepsOpenShapes && chooses_again_) {
    constexpr double kGrowth = 2.5;
    constexpr double kNever = std::numeric_limits<double>::infinity();
    // A clone that compiles at a smaller shape has no say.
    if (!std::exchange(choice.is_open, false) && choice.outgrown_at != kNever) return;
    choice.outgrown_at = kNever;
    if (choice.shared != nullptr && choice.may_release && choice.kernel->builtin &&
        !preferred_.contains(node) &&
        SizeBearsOnChoice(graph_, graph_.nodes()[node], op, fitting)) {
      choice.outgrown_at = kGrowth * op.Flops() + 1;
      return;
    }
  }
  if (choice.shared == nullptr || !std::exchange(choice.may_release, false)) return;
  const std::vector<ValueId>& inputs = graph_.nodes()[node].inputs;
  // A node's form in another precision may have fewer inputs than the node.
  for (size_t i = 0; i < std::min(inputs.size(), op.inputs().size()); ++i) {
    // Where the kernel got a converted copy, each clone needs the original to make its own.
    if (inputs[i] == kNoValue || graph_.constant(inputs[i]) != op.inputs()[i]) continue;
    if (choice.kernel->IsPacked(SlotAt(op.fields().inputs(), i)) && --readers_[inputs[i]] == 0) {
      graph_.value(inputs[i]).constant->ReleaseMemory();
    }
  }
}

void Model::ShareConverted(int node, Tensor& constant) {
  for (auto [at, end] = converted_.equal_range(node); at != end; ++at) {
    const Tensor& known = at->second;
    if (known.bytes() == constant.bytes() &&
        std::memcmp(known.raw_data(), constant.raw_data(), known.bytes()) == 0) {
      return constant.ShareExternalMemory(known.raw_data(), known.bytes());
    }
  }
  converted_.emplace(node, constant);
}

Tensor Model::OnDevice(const Tensor& constant, TargetType target) {
  auto [known, end] = on_devices_.equal_range(constant.raw_data());
  known = std::find_if(known, end, [&](const auto& entry) {
    const Tensor& copy = entry.second.second;
    return copy.target() == target && copy.bytes() == constant.bytes();
  });
  if (known == end)
    known = on_devices_.emplace(constant.raw_data(), std::pair(constant, constant.CopyTo(target)));
  Tensor view = constant;
  view.set_target(target);
  view.ShareExternalMemory(known->second.second.raw_data(), constant.bytes());
  return view;
}

std::shared_ptr<Model> Model::Submodel(const std::shared_ptr<const Graph>& graph) {
  LITE_ENSURE(graph != nullptr, "a subgraph is missing");
  std::shared_ptr<Model>& submodel = submodels_[graph];
  if (submodel == nullptr) {
    submodel = std::make_shared<Model>(*graph, options_);
    submodel->nested_ = true;
    submodel->chooses_again_ = chooses_again_;
  }
  return submodel;
}

}  // namespace lite
