#pragma once

#include <array>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "operators/passes/padding/facts.h"
#include "operators/passes/padding/token_layout.h"

namespace lite::passes::padding {

// A padded tensor of the model, as the packed graph holds it.
struct Tokens {
  TokenLayout layout;
  ValueId packed = kNoValue;  // [tokens, row...]
  DDim row;
  ValueId source = kNoValue;  // The model's value that this one is a reshape or transpose of.
  bool has_padded = false;    // Whether the packed graph computes the padded tensor as well.
};

// The graph that is being built in place of the model's. It has all of the model's values, under
// the same ids, and adds the packed ones.
class PackedGraph {
 public:
  // `entry`, which is [batch, length, features], is where packing starts.
  PackedGraph(const Facts& facts, ValueId entry);

  // Null for a value that is not packed.
  Tokens* Find(ValueId id);
  bool IsOnlyPacked(ValueId id) const { return tokens_.contains(id) && !tokens_.at(id).has_padded; }
  void Set(ValueId id, Tokens tokens) { tokens_[id] = std::move(tokens); }
  // Whether the value is [batch, length, features...].
  bool IsBatch(const Tokens& tokens) const;
  TokenLayout Batch(const DDim& features) const;

  void Keep(Node node) { graph_.AddNode(std::move(node)); }
  ValueId AddValueLike(ValueId id);
  ValueId Add(std::string_view op, const std::vector<ValueId>& inputs, ValueId named_after);
  ValueId AddInts(const Ints& values);

  // Packs a tensor [batch or 1, length or 1, features...].
  Tokens Pack(ValueId padded, const DDim& features);
  // The packed tensor as [tokens, row...].
  ValueId Shaped(Tokens& tokens, const DDim& row);
  // Gives the model's value its padded tensor again, for readers that are blind to the padding.
  void Unpack(ValueId id);
  // The same for an output of the model, with zeros at all padding.
  void UnpackOutput(size_t index);
  // Has a `shape` node's output computed from the entry's shape.
  void KeepShape(const Node& shape, const TokenLayout& layout);
  // Has each run check that a reshape which is dropped asks for the batch and the length wherever
  // the facts say so.
  void CheckSizes(const Node& reshape);

  // An entry with one row is broadcast over the rows of the first attention's mask. So the values
  // that follow from that attention may have more rows than the others.
  void StartAttending(const Node& attention, ValueId mask);
  bool IsAttended(ValueId id) const { return id != kNoValue && attended_[id]; }
  // A tensor with the entry's type and features, and the rows of the value `id`.
  ValueId EntryLike(ValueId id);

  // An attention's mask, with hidden keys after its own up to the entry's length.
  ValueId Lengthened(ValueId mask);

  // The last inputs of a node that works through Places.
  ValueId places() const { return places_; }
  ValueId entry() const { return entry_; }

  // Adds find_tokens ahead of all that it does not depend on, and drops what nothing reads.
  Graph Finish(std::vector<ValueId> marks_and_masks, const Attributes& attributes,
               const Limits& limits);

 private:
  void AddUnpack(ValueId id, ValueId padding, ValueId out);
  // The batch (axis 0) or the length (axis 1) of a packed value, as a vector with one element.
  ValueId SizeOf(ValueId id, int64_t axis);
  bool ComesFromOwnSizes(const Node& reshape) const;

  const Facts& facts_;
  Graph graph_;
  ValueId entry_;
  ValueId places_;
  ValueId padding_ = kNoValue;
  std::map<ValueId, Tokens> tokens_;
  std::set<ValueId> unpacked_;
  std::map<ValueId, ValueId> lengthened_;
  std::vector<bool> attended_;
  std::array<ValueId, 2> entry_sizes_ = {kNoValue, kNoValue};
  ValueId attended_rows_ = kNoValue;
  std::set<std::pair<ValueId, bool>> checked_;  // A reshape's sizes, and whether it is attended.
  std::vector<ValueId> asked_sizes_;
  std::vector<ValueId> expected_sizes_;
};

}  // namespace lite::passes::padding
