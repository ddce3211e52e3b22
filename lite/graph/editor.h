#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/function_ref.h"
#include "lite/core/kernel_selection.h"
#include "lite/core/limits.h"
#include "lite/core/operator.h"
#include "lite/core/value_info.h"
#include "lite/graph/graph.h"

namespace lite {

// What a node makes of the last bits of one of its inputs.
enum class LastBits : uint8_t {
  kIgnored,    // The node's own rounding differs from one kernel to the next.
  kPassedOn,   // They matter if those of an output do.
  kMagnified,  // An output may jump when they change.
};

// A graph while passes work on it. It visits the nodes in order; a pass looks back from the node
// in hand to those that feed it, and rewrites that node. Whatever then has no reader goes at once,
// constants with their memory. Every question and edit takes time in step with what it touches.
//
// Pointers to nodes and ValueInfos stay valid as long as the editor, but an edit empties the nodes
// and frees the constants that it leaves unread.
class Editor {
 public:
  // One place where a value is read. The graph's outputs are read by a node without an op.
  struct Use {
    const Node* node;
    size_t position;
  };

  using LastBitsRule = LastBits (*)(const Editor& editor, const Node& node, size_t position);

  Editor(Graph graph, const Limits& limits, const KernelSelection* kernels = nullptr);
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor();

  // Questions. All of them take kNoValue too.

  const ValueInfo& facts(ValueId id) const { return state(id).info; }
  const Tensor* constant(ValueId id) const { return graph_.constant(id); }
  std::span<const Use> Uses(ValueId id) const { return state(id).uses; }
  // The node that makes a value, unless it is invalid or, where `op` is given, of another kind.
  const Node* Producer(ValueId id, std::string_view op = {}) const;
  // The same, if the value is read just once and is its node's only output: a node to merge with.
  const Node* SoleProducer(ValueId id, std::string_view op = {}) const;
  // Whether a valid node stands before the one in hand.
  bool IsEarlier(const Node& node) const;
  // Whether the value may reach a node that magnifies its last bits. The first question of a sweep
  // follows `rule` back through the whole graph. Passes ask through operators/passes/last_bits.h.
  bool LastBitsMatter(ValueId id, LastBitsRule rule) const;
  // The kernels that may run the graph. Only the stage kLower has them.
  const KernelSelection& kernels() const;

  // A node's operator, with its traits. The reader of the graph's outputs has none of them.
  static const OpInfo& OpOf(const Node& node);
  // A node's attributes, defaults included, as its operator's Param. No tensor is bound, and no
  // shape inferred. A Param of another type is an error.
  template <class P>
  static P Param(const Node& node) {
    return Operator(OpOf(node), node.attributes).param<P>();
  }
  // The same, or nothing if there is no node or its operator has another Param.
  template <class P>
  static std::optional<P> FindParam(const Node* node) {
    if (node == nullptr || *OpOf(*node).param_type != typeid(P)) return std::nullopt;
    return Param<P>(*node);
  }
  // A node's attribute, or its operator's default.
  static Attribute Attr(const Node& node, std::string_view name);

  // Edits. New nodes stand just before the one in hand, and are visited next.

  ValueId AddConstant(const Tensor& tensor);
  ValueId Add(std::string_view op, std::vector<ValueId> inputs, const Attributes& attributes = {});
  // Adds a node like `node` with new outputs, and returns those.
  std::vector<ValueId> AddCopy(Node node);
  // Has `node` compute the same outputs another way. The nodes that this leaves unread are recorded
  // as fused into it.
  void Rewrite(const Node& node, std::string_view op, std::vector<ValueId> inputs,
               const Attributes& attributes = {});
  // The same, but `node` takes the operator and the name of `producer`, its SoleProducer.
  void Merge(const Node& node, const Node& producer, std::vector<ValueId> inputs,
             const Attributes& attributes);
  // Has all that read `from` read `to`, which must be made no later.
  void Replace(ValueId from, ValueId to);
  // Takes `bytes` for new constants out of the limit max_memory_bytes, if they are left.
  bool Afford(int64_t bytes);

  // For whoever runs the passes.

  // A subgraph's outputs may be rounded outside it, or on its next turn.
  void KeepLastBitsOfOutputs() { outputs_keep_bits_ = true; }
  // Calls `visit` on each valid node, again and again until it returns false for "no change".
  void Sweep(FunctionRef<bool(const Node&)> visit);
  Graph Finish();
  // The nodes that it has held, removed ones too.
  int64_t size() const { return std::ssize(entries_); }

 private:
  struct Entry : Node {
    std::string origin;          // The op that the model gave it.
    std::vector<size_t> places;  // For each input, its index among that value's uses.
    int sweep = 0;               // The latest sweep that has finished with this node.
    bool inferred = false;
    bool invalid = false;
    bool removed = false;
  };
  struct State {
    ValueInfo info;
    Entry* producer = nullptr;
    std::vector<Use> uses;
    mutable bool last_bits_matter = false;
  };

  static Entry& EntryOf(const Node& node);
  const State& state(ValueId id) const { return id == kNoValue ? absent_ : states_[id]; }

  void Insert(Node node);
  void Link(Entry& entry, size_t position);
  void Unlink(Entry& entry, size_t position);
  void SetInputs(Entry& entry, std::vector<ValueId> inputs);
  bool IsRead(const Entry& entry) const;
  bool LastBitsOfOutputsMatter(const Node& node) const;
  void TraceLastBits(LastBitsRule rule) const;
  void Collect(std::vector<ValueId> suspects, Entry* heir);
  void Infer(Entry& entry);

  Graph graph_;  // Its values, inputs and output names; the nodes are in entries_.
  std::list<Entry> entries_;
  std::list<Entry>::iterator cursor_;
  Entry sink_;  // Reads the graph's outputs.
  std::deque<State> states_;
  State absent_;
  std::vector<Value> output_hints_;
  int64_t bytes_left_;
  const KernelSelection* kernels_;
  int sweep_ = 0;
  mutable int traced_sweep_ = -1;
  bool outputs_keep_bits_ = false;
};

}  // namespace lite
