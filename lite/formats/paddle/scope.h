#pragma once

// Paddle's variables are assigned again and again, and a block sees those of the blocks around it.
// A graph's values are made once, and a subgraph sees only its inputs. A Scope bridges the two.

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lite/formats/paddle/program.h"
#include "lite/graph/graph.h"

namespace lite::paddle {

// The graph that one block becomes, and the value that each variable has so far.
class Scope {
 public:
  explicit Scope(const Program& program);
  Scope(Scope& outer, const Block& block);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  const Program& program() const { return program_; }
  const Block& block() const { return block_; }
  Graph& graph() { return graph_; }

  // An empty declaration if no block has one.
  Variable Declared(const std::string& variable) const;
  // kNoValue for a tensor that nothing has assigned. An array begins empty.
  ValueId Find(const std::string& variable);
  // An error in place of kNoValue.
  ValueId Read(const std::string& variable);
  // A tensor without elements in place of kNoValue, for a variable that only some paths assign.
  ValueId FindOrEmpty(const std::string& variable);
  // The blocks around this one do not see it.
  void Assign(const std::string& variable, ValueId value);

  // Adds to `captures` those values of the outer graph that this one reads.
  void AddCaptures(std::set<ValueId>& captures) const;
  // Gives the graph away, with one more input for each of `captures`.
  std::shared_ptr<const Graph> Finish(const std::vector<ValueId>& outputs,
                                      const std::set<ValueId>& captures);

 private:
  ValueId FindAssigned(const std::string& variable);

  const Program& program_;
  const Block& block_;
  Scope* outer_ = nullptr;
  Graph graph_;
  std::map<std::string, ValueId> values_;
  std::map<ValueId, ValueId> from_outer_;  // What stands here for a value of the outer graph.
};

// The variables from outside an operation's blocks that those assign, at any depth.
Strings AssignedByBlocks(const Operation& operation, const Program& program);

// Called ahead of an operation's mapping.
using Preparation = std::function<void(const Operation&, Scope&)>;

// Maps the operations of the scope's block.
void ImportBlock(Scope& scope, const Preparation& prepare = {});

}  // namespace lite::paddle
