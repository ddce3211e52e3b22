#pragma once

// What it takes to replace one operation of Paddle-Lite's by a chain of Paddle's.

#include <string>
#include <string_view>
#include <vector>

#include "lite/formats/paddle/program.h"
#include "lite/formats/paddle/weights.h"

namespace lite::nb {

// `words` has spaces between them.
bool IsOneOf(std::string_view word, std::string_view words);
void SetNumber(paddle::Operation& operation, std::string_view name, double number);
void SetVariable(std::vector<paddle::Argument>& slots, std::string_view name,
                 const std::string& variable);

// An attribute that a step of the chain accounts for is taken off the operation. So the importer
// still refuses any that nobody read.
class Rewriter {
 public:
  Rewriter(paddle::Operation& operation, paddle::Block& block, paddle::Program& program,
           paddle::Weights& weights)
      : operation_(operation), block_(block), program_(program), weights_(weights) {}

  paddle::Operation& operation() { return operation_; }
  const std::string& type() const { return operation_.type; }

  // An empty one if there is none.
  paddle::Argument Take(std::string_view name);
  double TakeNumber(std::string_view name, double otherwise);
  bool TakeFlag(std::string_view name) { return TakeNumber(name, 0) != 0; }
  void Drop(std::string_view names);

  // Null if the variable is no weight.
  const Tensor* FindWeight(const std::string& variable) const;
  void SetWeight(const std::string& variable, const Tensor& tensor);
  // A name that nothing else has.
  std::string NewName(const std::string& stem);

  // Adds a step ahead of the operation, from `variable` as X to the output `slot`, and changes
  // `variable` to the name of that. The reference lasts until the next step.
  paddle::Operation& Before(std::string_view type, std::string& variable, std::string_view slot);
  // Adds a step behind the others, which reads their result as X.
  void Then(std::string_view type);
  // These hand an attribute or input of the operation to the last such step, under a new name.
  // False if there is none.
  bool MoveAttribute(std::string_view fused_name, std::string_view name);
  bool MoveInput(std::string_view fused_name, std::string_view name);

  // Appends the operation and the steps behind it to the block.
  void Finish();

 private:
  std::string NewVariableLike(const std::string& other);

  paddle::Operation& operation_;
  paddle::Block& block_;
  paddle::Program& program_;
  paddle::Weights& weights_;
  std::vector<paddle::Operation> steps_;
};

}  // namespace lite::nb
