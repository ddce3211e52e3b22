#include "lite/formats/paddle_lite/rewriter.h"

#include <algorithm>
#include <utility>

#include "lite/formats/paddle/words.h"

namespace lite::nb {
namespace {

paddle::Argument TakeFrom(std::vector<paddle::Argument>& arguments, std::string_view name) {
  const auto found = std::ranges::find(arguments, name, &paddle::Argument::name);
  return found == arguments.end() ? paddle::Argument() : std::exchange(*found, {});
}

bool MoveArgument(std::vector<paddle::Argument>& from, std::string_view old_name,
                  std::vector<paddle::Argument>& to, std::string_view name) {
  to.push_back(TakeFrom(from, old_name));
  to.back().name = name;
  return !to.back().empty();
}

}  // namespace

bool IsOneOf(std::string_view word, std::string_view words) {
  return std::ranges::count(paddle::Words(words), word) > 0;
}

void SetNumber(paddle::Operation& operation, std::string_view name, double number) {
  paddle::Argument& attribute = operation.attributes.emplace_back();
  attribute.name = name;
  attribute.numbers = paddle::NumberList({}, {number});
}

void SetVariable(std::vector<paddle::Argument>& slots, std::string_view name,
                 const std::string& variable) {
  paddle::Argument& slot = slots.emplace_back();
  slot.name = name;
  slot.variables.push_back(variable);
}

paddle::Argument Rewriter::Take(std::string_view name) {
  return TakeFrom(operation_.attributes, name);
}

double Rewriter::TakeNumber(std::string_view name, double otherwise) {
  const paddle::Argument attribute = Take(name);
  return attribute.numbers ? attribute.numbers->RealAt(0) : otherwise;
}

void Rewriter::Drop(std::string_view names) {
  for (const std::string_view name : paddle::Words(names)) Take(name);
}

const Tensor* Rewriter::FindWeight(const std::string& variable) const {
  const auto found = weights_.find(variable);
  return found == weights_.end() ? nullptr : &found->second;
}

void Rewriter::SetWeight(const std::string& variable, const Tensor& tensor) {
  weights_[variable] = tensor;
  program_.variables[variable] = {tensor.precision(), tensor.dims(), true};
}

std::string Rewriter::NewName(const std::string& stem) {
  for (size_t number = program_.variables.size();; ++number) {
    std::string name = StrCat(stem, "#", number);
    if (!block_.variables.contains(name) && program_.variables.try_emplace(name).second)
      return name;
  }
}

std::string Rewriter::NewVariableLike(const std::string& other) {
  std::string name = NewName(other);
  // In the outermost block a name may serve many tensors, and so there all is inferred.
  if (&block_ == &program_) return name;
  paddle::Block& owner = block_.variables.contains(other) ? block_ : program_;
  block_.variables[name].dims = owner.variables[other].dims;
  return name;
}

paddle::Operation& Rewriter::Before(std::string_view type, std::string& variable,
                                    std::string_view slot) {
  paddle::Operation& step = block_.operations.emplace_back();
  step.type = type;
  SetVariable(step.inputs, "X", variable);
  variable = NewVariableLike(variable);
  SetVariable(step.outputs, slot, variable);
  return step;
}

void Rewriter::Then(std::string_view type) { steps_.emplace_back().type = type; }

bool Rewriter::MoveAttribute(std::string_view fused_name, std::string_view name) {
  return MoveArgument(operation_.attributes, fused_name, steps_.back().attributes, name);
}

bool Rewriter::MoveInput(std::string_view fused_name, std::string_view name) {
  return MoveArgument(operation_.inputs, fused_name, steps_.back().inputs, name);
}

void Rewriter::Finish() {
  block_.operations.push_back(std::move(operation_));
  for (paddle::Operation& step : steps_) {
    std::vector<paddle::Argument>& outputs = block_.operations.back().outputs;
    const auto result = std::ranges::find_if(outputs, [](const paddle::Argument& output) {
      return IsOneOf(output.name, "Out Output Y") && output.variables.size() == 1;
    });
    LITE_ENSURE(result != outputs.end(), "it has no output");
    std::string& variable = result->variables[0];
    SetVariable(step.outputs, "Out", variable);
    variable = NewVariableLike(variable);
    SetVariable(step.inputs, "X", variable);
    block_.operations.push_back(std::move(step));
  }
}

}  // namespace lite::nb
