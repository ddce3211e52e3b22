#pragma once

// Mappings ask a program for the types and ranks of its variables. An .nb file does not know them:
// version 0 declares none, and the converter saves memory by giving many tensors of the outermost
// block one name. So they are inferred from the graph as it grows.

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "lite/core/value_info.h"
#include "lite/formats/paddle/scope.h"
#include "lite/formats/paddle/weights.h"

namespace lite::nb {

class Declarations {
 public:
  // Strikes from the program what cannot be trusted, and declares its weights.
  Declarations(paddle::Program& program, const paddle::Weights& weights);

  // Declares the inputs of an operation of the outermost block, which is about to be imported.
  void Renew(const paddle::Operation& operation, paddle::Scope& scope);

 private:
  void ForgetSharedNames();
  void DeclareImages();
  void InferNewNodes(const Graph& graph);

  paddle::Program& program_;
  std::set<std::string> shared_names_;
  std::vector<ValueInfo> infos_;  // For each value of the graph.
  size_t inferred_nodes_ = 0;
};

}  // namespace lite::nb
