// Loops and branches. PIR's blocks take and give values by position; those of the older format
// assign the variables around them, as PIR's in-place operators do too. Either way, what a block
// changes becomes an output of the graph's `if`, or a state of its `loop`.

#include <memory>
#include <set>

#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/scope.h"

namespace lite::paddle {
namespace {

const Block& BlockOf(Op& op, size_t index, size_t count) {
  const Ints& blocks = op.Blocks();
  LITE_ENSURE(blocks.size() == count, "has ", blocks.size(), " blocks, but needs ", count);
  return op.scope().program().sub_blocks.at(blocks[index]);
}

// The values of the block's results and then of `assigned`, once its operations have run.
std::vector<ValueId> ValuesAtEnd(Scope& scope, const Strings& assigned) {
  ImportBlock(scope);
  std::vector<ValueId> values;
  for (const std::string& variable : scope.block().results) values.push_back(scope.Read(variable));
  for (const std::string& variable : assigned) values.push_back(scope.FindOrEmpty(variable));
  return values;
}

// Adds a node whose outputs are PIR's `results` and then the new values of `assigned`.
void EmitBlocks(Op& op, std::string_view type, const std::vector<ValueId>& inputs,
                const Attributes& attributes, size_t results, const Strings& assigned) {
  if (results + assigned.size() == 0) return;
  std::vector<ValueId> outputs = op.AddMulti(type, inputs, results + assigned.size(), attributes);
  for (size_t i = 0; i < assigned.size(); ++i) op.scope().Assign(assigned[i], outputs[results + i]);
  outputs.resize(results);
  if (op.is_pir()) op.Output("Out", outputs);
}

void EmitBranches(Op& op, ValueId condition, const Block& then_block, const Block& else_block) {
  const size_t results = op.is_pir() ? op.OutputCount("Out") : 0;
  LITE_ENSURE(then_block.results.size() == results && else_block.results.size() == results,
              "its branches give ", then_block.results.size(), " and ", else_block.results.size(),
              " values, but it has ", results, " results");
  const Strings assigned = AssignedByBlocks(op.operation(), op.scope().program());
  Scope then_scope(op.scope(), then_block);
  Scope else_scope(op.scope(), else_block);
  const std::vector<ValueId> then_values = ValuesAtEnd(then_scope, assigned);
  const std::vector<ValueId> else_values = ValuesAtEnd(else_scope, assigned);
  std::set<ValueId> captures;
  then_scope.AddCaptures(captures);
  else_scope.AddCaptures(captures);
  std::vector<ValueId> inputs = {condition};
  inputs.insert(inputs.end(), captures.begin(), captures.end());
  EmitBlocks(op, "if", inputs,
             {{"then_branch", then_scope.Finish(then_values, captures)},
              {"else_branch", else_scope.Finish(else_values, captures)}},
             results, assigned);
}

// A graph that gives one of its two inputs.
std::shared_ptr<const Graph> Picker(size_t position) {
  auto graph = std::make_shared<Graph>();
  graph->AddInput("chosen");
  graph->AddInput("otherwise");
  graph->AddOutput("picked", graph->inputs()[position]);
  return graph;
}

// Compares Mask with each of `count` positions. Unlike `where`, it takes tensors of any two shapes.
class Selector {
 public:
  Selector(Op& op, size_t count) : op_(op) {
    constexpr size_t kMostChoices = 1024;
    LITE_SUPPORTS(count <= kMostChoices, "more than ", kMostChoices, " choices are not supported");
    Ints positions;
    while (positions.size() < count) positions.push_back(std::ssize(positions));
    // The gather refuses a mask that is too large.
    mask_ = op.Add("gather", {op.Constant(positions), op.IntTensor("Mask")});
  }

  ValueId Pick(size_t position, ValueId chosen, ValueId otherwise) {
    const ValueId is_chosen =
        op_.Add("equal", {mask_, op_.Constant({static_cast<int64_t>(position)})});
    return op_.Add("if", {is_chosen, chosen, otherwise}, branches_);
  }

 private:
  Op& op_;
  ValueId mask_;
  const Attributes branches_ = {{"then_branch", Picker(0)}, {"else_branch", Picker(1)}};
};

}  // namespace

REGISTER_PADDLE_OP(branch, "pd_op.if", "Cond > Out") {
  EmitBranches(op, op.Input("Cond"), BlockOf(op, 0, 2), BlockOf(op, 1, 2));
}

// Without a scalar condition, the block runs if none of its inputs is empty.
REGISTER_PADDLE_OP(conditional_block, "conditional_block conditional_block_infer", "Cond > Out") {
  op.Ignore("Cond Input skip_eager_deletion_vars");
  ValueId condition = op.Scalar(1, PRECISION(kBool));
  if (op.Flag("is_scalar_condition")) {
    condition = op.Input("Cond");
  } else if (op.Has("Input")) {
    for (const ValueId input : op.Inputs("Input")) {
      const ValueId has_elements = op.Cast(op.Add("size", {input}), PRECISION(kBool));
      condition = op.Add("bit_and", {condition, has_elements});
    }
  }
  EmitBranches(op, condition, BlockOf(op, 0, 1), Block());
}

// PIR's body takes X, and gives the next condition and the next X. The older one assigns Condition.
REGISTER_PADDLE_OP(loop, "while", "Condition X > Out") {
  op.Ignore("X skip_eager_deletion_vars");
  const Block& block = BlockOf(op, 0, 1);
  std::vector<ValueId> inputs = {kNoValue, op.Input("Condition")};
  if (op.is_pir() && op.Has("X")) {
    for (const ValueId initial : op.TensorsOrArrays("X")) inputs.push_back(initial);
  }
  const size_t passed = inputs.size() - 2;
  LITE_ENSURE(
      block.parameters.size() == passed && block.results.size() == (op.is_pir() ? passed + 1 : 0),
      "has ", passed, " loop variables, but its body takes ", block.parameters.size(),
      " values and gives ", block.results.size());
  const Strings assigned = AssignedByBlocks(op.operation(), op.scope().program());
  for (const std::string& variable : assigned) inputs.push_back(op.scope().FindOrEmpty(variable));

  Scope body(op.scope(), block);
  body.graph().AddInput("iteration");
  body.graph().AddInput("condition");
  for (const Strings* states : {&block.parameters, &assigned}) {
    for (const std::string& state : *states) body.Assign(state, body.graph().AddInput(state));
  }
  std::vector<ValueId> outputs = ValuesAtEnd(body, assigned);
  if (!op.is_pir()) outputs.insert(outputs.begin(), body.Read(op.Variables("Condition")[0]));
  std::set<ValueId> captures;
  body.AddCaptures(captures);
  inputs.insert(inputs.end(), captures.begin(), captures.end());
  EmitBlocks(op, "loop", inputs,
             {{"body", body.Finish(outputs, captures)}, {"states", passed + assigned.size()}},
             passed, assigned);
}

REGISTER_PADDLE_OP(select_input, "select_input", "Mask X > Out") {
  const Strings choices = op.Variables("X");
  Selector selector(op, choices.size());
  ValueId result = op.scope().FindOrEmpty(choices[0]);
  for (size_t i = 1; i < choices.size(); ++i) {
    result = selector.Pick(i, op.scope().FindOrEmpty(choices[i]), result);
  }
  op.Return(result);
}

// The outputs that Mask does not pick stay as they were.
REGISTER_PADDLE_OP(select_output, "select_output", "Mask X > Out") {
  const Strings targets = op.Variables("Out");
  const ValueId x = op.TensorsOrArrays("X")[0];
  Selector selector(op, targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    op.scope().Assign(targets[i], selector.Pick(i, x, op.scope().FindOrEmpty(targets[i])));
  }
}

// How PIR assigns to a variable from outside a block.
REGISTER_PADDLE_OP(assign_out, "pd_op.assign_out", "X Target > Out") {
  op.Ignore("Target");
  op.Return(op.Input("X"));
}

REGISTER_PADDLE_OP(is_empty, "is_empty", "X > Out") {
  const ValueId size = op.Add("size", {op.Input("X")});
  op.ReturnReduced(op.Add("equal", {size, op.Scalar(0, PRECISION(kInt64))}));
}

}  // namespace lite::paddle
