#include "lite/formats/paddle_lite/declarations.h"

#include <algorithm>

#include "lite/core/registry.h"
#include "lite/graph/infer.h"

namespace lite::nb {
namespace {

constexpr int64_t kFirstWithRankZero = 2005000;  // Paddle 2.5.

bool IsInput(const std::string& variable, const paddle::Program& program) {
  return std::ranges::any_of(program.inputs,
                             [&](const auto& input) { return input.second.variable == variable; });
}

// These types are those of the converter's kernels. Here such a tensor is float32.
void ForgetNarrowTypes(paddle::Block& block) {
  for (auto& [name, variable] : block.variables) {
    if (variable.precision == PRECISION(kInt8) || variable.precision == PRECISION(kFP16)) {
      variable.precision = PRECISION(kAny);
    }
  }
}

}  // namespace

Declarations::Declarations(paddle::Program& program, const paddle::Weights& weights)
    : program_(program) {
  ForgetNarrowTypes(program);
  for (auto& [number, block] : program.sub_blocks) ForgetNarrowTypes(block);
  ForgetSharedNames();
  for (const auto& [name, tensor] : weights) {
    program.variables[name] = {tensor.precision(), tensor.dims(), true};
  }
  DeclareImages();
}

void Declarations::ForgetSharedNames() {
  std::set<std::string> assigned;
  std::set<std::string> carried;  // The converter leaves alone what control flow touches.
  for (const paddle::Operation& operation : program_.operations) {
    for (const paddle::Argument& output : operation.outputs) {
      for (const std::string& name : output.variables) {
        if (!assigned.insert(name).second) shared_names_.insert(name);
        if (!operation.blocks.empty()) carried.insert(name);
      }
    }
  }
  for (auto& [name, variable] : program_.variables) {
    if (variable.is_array || carried.contains(name)) shared_names_.erase(name);
    if (shared_names_.contains(name) && !IsInput(name, program_)) variable = {};
  }
}

// Version 0 says nothing of the inputs either, but what a convolution reads is an image.
void Declarations::DeclareImages() {
  std::set<std::string> convolved;
  for (const paddle::Operation& operation : program_.operations) {
    if (operation.type != "conv2d") continue;
    for (const paddle::Argument& input : operation.inputs) {
      if (input.name == "Input") convolved.insert(input.variables.begin(), input.variables.end());
    }
  }
  for (const auto& [column, port] : program_.inputs) {
    paddle::Variable& variable = program_.variables[port.variable];
    if (!variable.dims && convolved.contains(port.variable)) {
      variable = {PRECISION(kFloat), DDim::Filled(4, -1)};
    }
  }
}

void Declarations::InferNewNodes(const Graph& graph) {
  while (infos_.size() < graph.values().size()) {
    const Value& value = graph.values()[infos_.size()];
    infos_.push_back(value.constant ? ValueInfo::Of(*value.constant)
                                    : ValueInfo::Declared(value.precision, value.dims));
  }
  while (inferred_nodes_ < graph.nodes().size()) {
    const Node& node = graph.nodes()[inferred_nodes_++];
    std::vector<DryRun::Input> inputs(node.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (id != kNoValue) inputs[i] = {graph.constant(id), &infos_[id]};
    }
    try {
      DryRun run(registry::GetOp(node.op), node.attributes, inputs,
                 std::vector<bool>(node.outputs.size(), true));
      run.InferShape();
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i] != kNoValue) infos_[node.outputs[i]] = run.output(i);
      }
    } catch (const Error&) {
      continue;  // It is reported later, with more to say.
    }
  }
}

void Declarations::Renew(const paddle::Operation& operation, paddle::Scope& scope) {
  Graph& graph = scope.graph();
  const auto renew = [&](const std::string& name) {
    paddle::Variable& variable = program_.variables[name];
    const ValueId value = variable.is_array ? kNoValue : scope.Find(name);
    if (value == kNoValue) return;
    InferNewNodes(graph);
    const ValueInfo& info = infos_[value];
    if (shared_names_.contains(name)) variable = {};
    if (info.precision != PRECISION(kAny)) variable.precision = info.precision;
    if (info.dims) variable.dims = info.DeclaredDims();
    // A mapping knows from an output's declaration when one number has the older shape [1].
    if (info.rank() == 0 && program_.version < kFirstWithRankZero) {
      const ValueId shape = graph.AddConstant(Tensor::From({1}, Ints{1}));
      scope.Assign(name, graph.Add("reshape", {value, shape}, {}, name));
      variable.dims = DDim{1};
    }
  };
  for (const paddle::Argument& output : operation.outputs) {
    for (const std::string& name : output.variables) {
      if (shared_names_.contains(name)) program_.variables[name] = {};
    }
  }
  for (const paddle::Argument& input : operation.inputs) {
    std::ranges::for_each(input.variables, renew);
  }
}

}  // namespace lite::nb
