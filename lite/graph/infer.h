#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lite/core/operator.h"
#include "lite/graph/editor.h"

namespace lite {

Facts FactsOf(const Tensor& constant);

// The facts of each output of a node, from those of its inputs. `symbols` counts the symbols given
// out. A node that is seen to fail is an error.
std::vector<Facts> InferFacts(const Editor& editor, const Node& node, int64_t& symbols);

// A node's operator, bound to its constants and to tensors without data for its other inputs.
class DryRun {
 public:
  DryRun(const Editor& editor, const Node& node);
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun();

  // Infers the outputs' shapes, unless that needs a size, type or value which is not known. With
  // `any_batch`, the first input is taken to hold one sample.
  bool InferShape(bool any_batch = false);

  const Operator& op() const { return op_; }

 private:
  const Editor& editor_;
  const Node& node_;
  Operator op_;
  std::vector<Tensor> tensors_;  // The inputs, then the outputs.
};

// A node and the facts of its outputs, as a shape rule sees them.
struct Inference {
  const Facts& in(size_t position) const { return editor.facts(node.input(position)); }
  bool has(size_t position) const { return node.input(position) != kNoValue; }
  int64_t Int(const char* attribute) const { return Editor::Attr(node, attribute).AsInt(); }
  // The values of a constant input of at most kMaxRank integers.
  std::optional<DDim> List(size_t position) const;
  int64_t Unknown(bool positive = false) const { return Facts::NewSymbol(symbols, positive); }
  DDim Unknowns(int64_t rank) const;

  const Editor& editor;
  const Node& node;
  int64_t& symbols;
  std::vector<Facts>& outputs;
  Facts& out;  // The first, which starts with the first input's element type.
};

// Works out what it can of an operator's outputs when sizes are open.
using ShapeRule = void (*)(const Inference&);

// Null for an operator that has none.
ShapeRule FindShapeRule(std::string_view op);

}  // namespace lite
