#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/attribute.h"
#include "lite/core/function_ref.h"
#include "lite/core/limits.h"
#include "lite/core/tensor.h"

namespace lite {

// An index into Graph::values().
using ValueId = int32_t;
// An optional input or output that is left out.
inline constexpr ValueId kNoValue = -1;

// A tensor in a graph: an input, a constant, or the output of one node.
struct Value {
  std::string name;
  // What is known ahead of a run: declared for inputs, where each run checks it; a hint for
  // outputs; and else exact, where a pass has worked it out.
  PrecisionType precision = PRECISION(kAny);
  std::optional<DDim> dims;  // -1 for a size that is not fixed.
  Strings dim_names;         // An input's or output's symbolic sizes, if it has any.
  std::shared_ptr<Tensor> constant;
};

struct Node {
  std::string op;
  std::string name;
  std::vector<ValueId> inputs;  // By position, in the order of the operator's slots.
  std::vector<ValueId> outputs;
  Attributes attributes;
  Strings fused;  // The nodes that passes merged into this one, each as `op "name"`.

  ValueId input(size_t position) const {
    return position < inputs.size() ? inputs[position] : kNoValue;
  }
};

// conv "stem/conv1"
std::string ToString(const Node& node);

// Gives the node a copy of each of its subgraphs, as `edit` leaves it.
void EditSubgraphs(Node& node, FunctionRef<void(Graph&)> edit);

// A network, in which every node stands after those that it reads from. Importers, tests and users
// all build it the same way:
//
//   Graph graph;
//   ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1, 3, -1, -1});
//   ValueId y = graph.Add("conv", {x, graph.AddConstant(w)}, {{"strides", Ints{2, 2}}});
//   graph.AddOutput("y", graph.Add("relu", {y}));
//
// A subgraph sees only its own inputs: what it needs from outside is passed in by its node.
class Graph {
 public:
  struct Output {
    std::string name;
    ValueId value = kNoValue;
  };

  Graph();
  Graph(const Graph& other);  // Shares the constants' memory.
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  // kAny and no dims accept every type and shape.
  ValueId AddInput(std::string_view name, PrecisionType precision = PRECISION(kAny),
                   const std::optional<DDim>& dims = {});
  ValueId AddConstant(const Tensor& tensor, std::string_view name = {});
  // A value for AddNode to produce.
  ValueId AddValue(std::string_view name = {});
  void AddOutput(std::string_view name, ValueId value);

  // Appends a node with one new output, and returns that.
  ValueId Add(std::string_view op, const std::vector<ValueId>& inputs,
              const Attributes& attributes = {}, std::string_view name = {});
  // Appends a node with `count` new outputs.
  std::vector<ValueId> AddMulti(std::string_view op, const std::vector<ValueId>& inputs,
                                size_t count, const Attributes& attributes = {},
                                std::string_view name = {});
  void AddNode(Node node);

  // An error unless every value is defined once and before its use, every node fits its operator's
  // slots and attributes, and the limits hold. Operators that this build lacks are listed at once.
  void Validate(const Limits& limits = {}) const;

  const Value& value(ValueId id) const { return values_[id]; }
  Value& value(ValueId id) { return values_[id]; }
  // Null for a value that is absent or not constant.
  const Tensor* constant(ValueId id) const {
    return id == kNoValue ? nullptr : values_[id].constant.get();
  }

  const std::vector<Value>& values() const { return values_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<ValueId>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  std::vector<Node>& nodes() { return nodes_; }
  std::vector<ValueId>& inputs() { return inputs_; }
  std::vector<Output>& outputs() { return outputs_; }

 private:
  std::vector<Value> values_;
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<Output> outputs_;
};

}  // namespace lite
