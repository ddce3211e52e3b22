// Tells subgraphs what is known outside them, and inlines the branch that is always taken.

#include <algorithm>
#include <memory>

#include "operators/control_flow.h"
#include "operators/passes/match.h"

namespace lite::passes {
namespace {

bool InlineBranch(Editor& editor, const Node& node) {
  const Tensor* condition = editor.constant(node.inputs[0]);
  if (condition == nullptr || condition->numel() != 1 ||
      condition->precision() != PRECISION(kBool)) {
    return false;
  }
  const auto param = Editor::Param<IfParam>(node);
  const std::shared_ptr<const Graph> branch =
      condition->IntAt(0) != 0 ? param.then_branch : param.else_branch;
  if (branch == nullptr) return false;
  if (branch->inputs().size() != node.inputs.size() - 1 ||
      branch->outputs().size() != node.outputs.size()) {
    return false;
  }
  std::vector<ValueId> outer(branch->values().size(), kNoValue);
  for (size_t i = 0; i < branch->inputs().size(); ++i) {
    outer[branch->inputs()[i]] = node.inputs[i + 1];
  }
  const auto translate = [&](ValueId id) {
    if (id == kNoValue) return kNoValue;
    if (outer[id] == kNoValue) outer[id] = editor.AddConstant(*branch->constant(id));
    return outer[id];
  };
  for (const Node& inner : branch->nodes()) {
    Node copy = inner;
    std::ranges::transform(copy.inputs, copy.inputs.begin(), translate);
    const std::vector<ValueId> outputs = editor.AddCopy(std::move(copy));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] != kNoValue) outer[inner.outputs[i]] = outputs[i];
    }
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (editor.Uses(node.outputs[i]).empty()) continue;
    editor.Replace(node.outputs[i], translate(branch->outputs()[i].value));
  }
  return true;
}

// Makes a subgraph's input a constant, or declares what is known of it. Returns whether it is news.
bool Inform(const Editor& editor, ValueId outside, Value& input) {
  if (const Tensor* constant = editor.constant(outside)) {
    input.constant = std::make_shared<Tensor>(*constant);
  }
  const ValueInfo& facts = editor.facts(outside);
  const bool news = input.constant != nullptr || (facts.dims && !input.dims) ||
                    (facts.precision != PRECISION(kAny) && input.precision == PRECISION(kAny));
  if (facts.precision != PRECISION(kAny)) input.precision = facts.precision;
  if (facts.dims) input.dims = facts.DeclaredDims();
  return news;
}

// The node's last inputs are the same on every turn, and are the subgraphs' last inputs too.
bool InformSubgraphs(Editor& editor, const Node& node) {
  const int64_t leading = node.op == "if" ? 1 : node.op == "loop" ? 2 : 0;
  const auto loop = Editor::FindParam<LoopParam>(&node);
  const auto scan = Editor::FindParam<ScanParam>(&node);
  const int64_t states = loop ? loop->states : scan ? scan->states : 0;
  const int64_t scanned = scan ? scan->scanned : 0;
  const int64_t first = leading + states + scanned;
  const int64_t shift = node.op == "if" ? 1 : 0;  // A branch does not get the condition.
  if (states < 0 || scanned < 0 || first >= std::ssize(node.inputs)) return false;

  bool news = false;
  Attributes attributes = node.attributes;
  for (const auto& [name, value] : node.attributes) {
    if (value.kind() != Attribute::Kind::kGraph || name == "empty_stacks") continue;
    auto graph = std::make_shared<Graph>(*value.AsGraph());
    if (std::ssize(graph->inputs()) + shift != std::ssize(node.inputs)) return false;
    for (int64_t i = first; i < std::ssize(node.inputs); ++i) {
      news |= Inform(editor, node.inputs[i], graph->value(graph->inputs()[i - shift]));
    }
    std::erase_if(graph->inputs(), [&](ValueId id) { return graph->constant(id) != nullptr; });
    attributes.Set(name, std::shared_ptr<const Graph>(std::move(graph)));
  }
  if (!news) return false;
  std::vector<ValueId> inputs;
  for (int64_t i = 0; i < std::ssize(node.inputs); ++i) {
    if (i < first || editor.constant(node.inputs[i]) == nullptr) inputs.push_back(node.inputs[i]);
  }
  editor.Rewrite(node, node.op, inputs, attributes);
  return true;
}

}  // namespace

REGISTER_LITE_PASS(inline_branch, kSimplify, InlineBranch).On({"if"}).Finalize();
REGISTER_LITE_PASS(inform_subgraphs, kFinish, InformSubgraphs)
    .On({"if", "loop", "scan"})
    .Finalize();

}  // namespace lite::passes
