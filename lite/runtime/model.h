#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "lite/graph/graph.h"
#include "lite/runtime/picker.h"
#include "lite/runtime/schedule.h"

namespace lite {

// What a predictor and its clones share: the graph, the kernels picked, and their packed weights.
class Model {
 public:
  Model(Graph graph, KernelSelection options, std::map<int, std::string> preferred = {});

  const Graph& graph() const { return graph_; }
  const Schedule& schedule() const { return schedule_; }
  const KernelSelection& options() const { return options_; }
  // Whether it is a subgraph of another.
  bool nested() const { return nested_; }

  // With open shapes, a node whose best kernel depends on the size keeps its weights, and chooses
  // again when its work has grown a few times. Call it before anything is compiled.
  void AllowChoosingAgain() { chooses_again_ = true; }

  // Counts the times that a node has changed its kernel so. The clones then follow, and with the
  // last of them the old packed weights go.
  uint32_t changes() const { return changes_.load(std::memory_order_relaxed); }

  // Has those nodes choose again at whatever size they are next compiled for.
  void ForgetSizes();

  // Hold this to call anything below.
  std::recursive_mutex& mutex() { return mutex_; }

  // Lets go of the node's choice if it was made for much less work than `op` has.
  void Reconsider(int node, const Operator& op);
  // The work, in Flops, from which a step of the node should be compiled again.
  double OutgrownAt(int node) const { return choices_[node].outgrown_at; }
  void Choose(int node, const KernelInfo& kernel);
  // What the chosen kernel has built for all clones, if anything.
  std::shared_ptr<const void>& shared(int node) { return choices_[node].shared; }
  // Moves the kernel that the node has already, or was asked to have, to the front of `verdicts`.
  void Promote(int node, std::vector<Verdict>& verdicts) const;
  // Frees the constants that the node's kernel has packed, unless others still read them or
  // another of the `fitting` kernels may yet need them.
  void ReleasePacked(int node, const Operator& op, std::span<const Verdict> fitting);
  // Has a constant that was converted for the node use the memory of a clone's, if that is equal.
  void ShareConverted(int node, Tensor& constant);
  // A constant in the memory of a device, to which it is copied once for all clones.
  Tensor OnDevice(const Tensor& constant, TargetType target);
  std::shared_ptr<Model> Submodel(const std::shared_ptr<const Graph>& graph);
  // A copy of the text that lasts as long as the model, and is the same for equal texts.
  const std::string& Intern(const std::string& text) { return *texts_.insert(text).first; }

 private:
  // A node keeps its kernel for as long as that can run it, since its weights may be gone.
  struct Choice {
    const KernelInfo* kernel = nullptr;
    std::shared_ptr<const void> shared;
    bool may_release = true;
    bool is_open = false;  // It is being made again.
    double outgrown_at = std::numeric_limits<double>::infinity();
  };

  Graph graph_;
  Schedule schedule_;
  KernelSelection options_;
  std::map<int, std::string> preferred_;
  bool nested_ = false;
  bool chooses_again_ = false;
  std::atomic<uint32_t> changes_{0};
  std::recursive_mutex mutex_;
  std::set<std::string> texts_;
  std::vector<Choice> choices_;
  std::vector<int64_t> readers_;
  std::multimap<int, Tensor> converted_;
  // By the address of the original, which stays with its copy so that nothing else gets that.
  std::multimap<const void*, std::pair<Tensor, Tensor>> on_devices_;
  std::map<std::shared_ptr<const Graph>, std::shared_ptr<Model>> submodels_;
};

}  // namespace lite
