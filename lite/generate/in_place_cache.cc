// Exports hand the cache from step to step as present = concat(past, new), or through cache_append.
// Where only attention reads the present, the two can be one tensor with room to spare: the step
// writes its new rows, and attention is told how many there are. Nodes that ask for the shape of
// the past or the present get inputs that have that shape and no data.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "lite/core/registry.h"
#include "lite/generate/rewrites.h"
#include "operators/attention.h"
#include "operators/concat.h"

namespace lite::generate {
namespace {

constexpr size_t kAttentionLength = 6;  // The position of that input.

struct Reader {
  Node* node;
  size_t position;
};

// A state that may be appended to in place.
struct Chain {
  State* state;
  Node* append;
  std::vector<Reader> past_shape = {};  // The nodes that read only the shape.
  std::vector<Reader> present_shape = {};
  std::vector<Reader> attention = {};
};

class CacheRewriter {
 public:
  explicit CacheRewriter(DecoderGraph& decoder)
      : decoder_(decoder),
        graph_(decoder.graph),
        readers_(graph_.values().size()),
        producers_(graph_.values().size()) {
    for (Node& node : graph_.nodes()) {
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] != kNoValue) readers_[node.inputs[i]].push_back({&node, i});
      }
      for (const ValueId id : node.outputs) {
        if (id != kNoValue) producers_[id] = &node;
      }
    }
  }

  void Run(bool half) {
    std::vector<Chain> chains;
    for (State& state : decoder_.states) {
      if (std::optional<Chain> chain = ChainOf(state)) chains.push_back(std::move(*chain));
    }
    while (DropUnpaired(chains)) {
    }
    if (chains.empty()) return;
    start_ = AddInput("position", PRECISION(kInt64), {1}, Role::kStart);
    end_ = AddInput("length", PRECISION(kInt64), {1}, Role::kEnd);
    for (const Chain& chain : chains) Rewrite(chain, half);
  }

 private:
  // Lowering puts casts round a graph in 16 bits.
  ValueId BeforeCast(ValueId id) const {
    const Node* cast = id == kNoValue ? nullptr : producers_[id];
    const bool widens = cast != nullptr && cast->op == "cast" && cast->inputs.size() == 1 &&
                        (operators::MayCache(TypeOf(id), TypeOf(cast->inputs[0])) ||
                         operators::MayCache(TypeOf(cast->inputs[0]), TypeOf(id)));
    return widens ? cast->inputs[0] : id;
  }

  PrecisionType TypeOf(ValueId id) const { return graph_.value(id).precision; }

  static bool ReadsOnlyShape(const Reader& reader) {
    const auto& slots = registry::FieldsOf(registry::GetOp(reader.node->op)).inputs();
    return SlotAt(slots, reader.position).data_unused;
  }

  // Whether the reader is an attention whose keys or values are the rows of each head.
  static bool AttendsToRows(const Reader& reader, bool has_length) {
    if (reader.node->op != "attention" || (reader.position != 1 && reader.position != 2))
      return false;
    const auto p = Editor::Param<operators::AttentionParam>(*reader.node);
    const Ints& perm = reader.position == 1 ? p.k_perm : p.v_perm;
    const size_t axis = reader.position == 1 && p.transposed_k ? 3 : 2;
    return (perm.empty() ? axis == 2 : perm.size() == 4 && perm[axis] == 2) &&
           (reader.node->input(kAttentionLength) != kNoValue) == has_length;
  }

  std::optional<Chain> ChainOf(State& state) const {
    const ValueId past = graph_.inputs()[state.past];
    const ValueId present = graph_.outputs()[state.present].value;
    Node* append = producers_[BeforeCast(present)];
    if (append == nullptr || state.empty_dims.rank() != 4 || state.empty_dims[2] != 0 ||
        std::ranges::count(graph_.outputs(), present, &Graph::Output::value) != 1) {
      return std::nullopt;
    }
    const auto concat = Editor::FindParam<operators::ConcatParam>(append);
    const bool appends =
        concat ? append->inputs.size() == 2 && (concat->axis == 2 || concat->axis == -2)
               : append->op == "cache_append";
    const size_t past_position = concat ? 0 : 1;
    const ValueId read = append->input(past_position);
    if (!appends || BeforeCast(read) != past) return std::nullopt;

    Chain chain{&state, append};
    for (const ValueId id : std::set{past, read}) {
      for (const Reader& reader : readers_[id]) {
        if (ReadsOnlyShape(reader)) {
          chain.past_shape.push_back(reader);
        } else if (reader.node != producers_[read] &&
                   (reader.node != append || reader.position != past_position)) {
          return std::nullopt;
        }
      }
    }
    for (const ValueId id : std::set{present, append->outputs[0]}) {
      for (const Reader& reader : readers_[id]) {
        if (ReadsOnlyShape(reader)) {
          chain.present_shape.push_back(reader);
        } else if (id == append->outputs[0] && AttendsToRows(reader, !concat)) {
          chain.attention.push_back(reader);
        } else if (reader.node != producers_[present]) {
          return std::nullopt;
        }
      }
    }
    return chain;
  }

  // An attention needs both its keys and its values in place, or neither.
  static bool DropUnpaired(std::vector<Chain>& chains) {
    std::map<const Node*, int> operands;
    for (const Chain& chain : chains) {
      for (const Reader& reader : chain.attention) ++operands[reader.node];
    }
    const auto is_alone = [&](const Reader& reader) { return operands[reader.node] != 2; };
    return std::erase_if(chains, [&](const Chain& chain) {
             return std::ranges::any_of(chain.attention, is_alone);
           }) != 0;
  }

  ValueId AddInput(std::string_view name, PrecisionType type, const DDim& dims, Role role) {
    decoder_.roles.push_back(role);
    return graph_.AddInput(name, type, dims);
  }

  void Rewrite(const Chain& chain, bool half) {
    State& state = *chain.state;
    Node& append = *chain.append;
    const ValueId past = graph_.inputs()[state.past];
    const ValueId present = append.outputs[0];
    const std::string name = graph_.value(past).name;
    DDim dims = state.empty_dims;
    dims[2] = -1;
    for (const Reader& reader : chain.past_shape) reader.node->inputs[reader.position] = past;
    if (!chain.present_shape.empty()) {
      state.present_shape = graph_.inputs().size();
      const ValueId shape = AddInput(name + " after the step", state.type, dims, Role::kState);
      for (const Reader& reader : chain.present_shape) reader.node->inputs[reader.position] = shape;
    }

    if (half && state.type == PRECISION(kFloat)) state.type = PRECISION(kBF16);
    state.cache = graph_.inputs().size();
    const ValueId cache = AddInput(name + " in place", state.type, dims, Role::kState);
    graph_.outputs()[state.present].value = present;
    graph_.value(present).dims.reset();
    if (append.op == "cache_append") {
      append.inputs[1] = cache;
      return;
    }
    append.op = "cache_append";
    append.inputs = {append.inputs[1], cache, start_, end_};
    append.attributes = {{"exact", true}};
    for (const Reader& reader : chain.attention) {
      std::vector<ValueId>& inputs = reader.node->inputs;
      inputs.resize(std::max(inputs.size(), kAttentionLength + 1), kNoValue);
      inputs[kAttentionLength] = end_;
    }
  }

  DecoderGraph& decoder_;
  Graph& graph_;
  std::vector<std::vector<Reader>> readers_;
  std::vector<Node*> producers_;
  ValueId start_ = kNoValue;
  ValueId end_ = kNoValue;
};

}  // namespace

void AppendInPlace(DecoderGraph& decoder, bool half) { CacheRewriter(decoder).Run(half); }

}  // namespace lite::generate
