#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/function_ref.h"
#include "lite/core/limits.h"
#include "lite/graph/facts.h"
#include "lite/graph/graph.h"

namespace lite {

// A graph while passes work on it. It visits the nodes in order; a pass looks back from the node
// in hand to those that feed it, and rewrites that node. Whatever then has no reader goes at once,
// constants with their memory. Every question and edit takes time in step with what it touches.
//
// Pointers to nodes and facts stay valid as long as the editor, but an edit empties the nodes and
// frees the constants that it leaves unread.
class Editor {
 public:
  // One place where a value is read. The graph's outputs are read by a node without an op.
  struct Use {
    const Node* node;
    size_t position;
  };

  Editor(Graph graph, const Limits& limits);
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor();

  // Questions. All of them take kNoValue too.

  const Facts& facts(ValueId id) const { return state(id).facts; }
  const Tensor* constant(ValueId id) const { return graph_.constant(id); }
  std::span<const Use> Uses(ValueId id) const { return state(id).uses; }
  // The node that makes a value, unless it is invalid or, where `op` is given, of another kind.
  const Node* Producer(ValueId id, std::string_view op = {}) const;
  // The same, if the value is read just once and is its node's only output: a node to merge with.
  const Node* SoleProducer(ValueId id, std::string_view op = {}) const;
  // Whether a valid node stands before the one in hand.
  bool IsEarlier(const Node& node) const;
  // Whether the value may reach an operator, such as floor, that makes much of its last bits. A
  // rewrite must then keep them.
  bool LastBitsMatter(ValueId id) const { return state(id).last_bits_matter; }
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

  // Works out LastBitsMatter for the graph as it is now, given the answer for its outputs.
  void TraceLastBits(bool of_outputs);
  // Calls `visit` on each valid node, again and again until it returns false for "no change".
  void Sweep(FunctionRef<bool(const Node&)> visit);
  Graph Finish();
  // The nodes that it has held, removed ones too.
  int64_t size() const { return std::ssize(entries_); }

 private:
  struct Entry : Node {
    std::string origin;          // The op that the model gave it.
    std::vector<size_t> places;  // For each input, the index in that value's uses.
    int sweep = 0;               // The last that is done with it.
    bool inferred = false;
    bool invalid = false;
    bool removed = false;
  };
  struct State {
    Facts facts;
    Entry* producer = nullptr;
    std::vector<Use> uses;
    bool last_bits_matter = false;
  };

  static Entry& EntryOf(const Node& node);
  const State& state(ValueId id) const { return id == kNoValue ? absent_ : states_[id]; }

  void Insert(Node node);
  void Link(Entry& entry, size_t position);
  void Unlink(Entry& entry, size_t position);
  void SetInputs(Entry& entry, std::vector<ValueId> inputs);
  bool IsRead(const Entry& entry) const;
  bool LastBitsOfOutputsMatter(const Node& node) const;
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
  int64_t symbols_ = 0;
  int sweep_ = 0;
};

}  // namespace lite
