#pragma once

#include <functional>
#include <set>
#include <string>

#include "lite/core/kernel_selection.h"
#include "lite/core/limits.h"
#include "lite/graph/graph.h"
#include "lite/graph/pass.h"

namespace lite {

// What the passes used, which a tailored runtime must keep to do the same.
struct PassLog {
  std::set<std::string> passes;      // Those that changed the graph.
  std::set<std::string> ops;         // Of every node that they saw.
  std::set<std::string> folded_ops;  // Of the nodes that they changed whose inputs were constant.
};

struct PassOptions {
  Limits limits = {};
  // The stages to run. By default, those whose result holds on every machine.
  PassStage first = PassStage::kSimplify;
  PassStage last = PassStage::kFinish;
  bool builtin_only = false;
  const KernelSelection* kernels = nullptr;  // The stage kLower needs it.
  std::function<void()> poll = {};  // Called before each node. If it throws, the graph is lost.
  PassLog* log = nullptr;
};

// Runs the registered passes over a valid graph and its subgraphs. The result holds for every input
// that the graph's declared shapes allow.
void Optimize(Graph& graph, const PassOptions& options = {});

}  // namespace lite
