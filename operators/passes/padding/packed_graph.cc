#include "operators/passes/padding/packed_graph.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "operators/reshape.h"

namespace lite::passes::padding {

PackedGraph::PackedGraph(const Facts& facts, ValueId entry)
    : facts_(facts),
      graph_(facts.graph()),
      entry_(entry),
      places_(graph_.AddValue("places")),
      attended_(facts.graph().values().size()) {
  graph_.nodes().clear();
}

Tokens* PackedGraph::Find(ValueId id) {
  const auto found = tokens_.find(id);
  return found != tokens_.end() ? &found->second : nullptr;
}

TokenLayout PackedGraph::Batch(const DDim& features) const {
  return BatchLayout(facts_.of(entry_).size(0), facts_.of(entry_).size(1), features);
}

bool PackedGraph::IsBatch(const Tokens& tokens) const {
  const std::optional<DDim> features = FeatureSizes(tokens.layout);
  return features && tokens.layout == Batch(*features);
}

ValueId PackedGraph::AddValueLike(ValueId id) {
  return graph_.AddValue(StrCat(graph_.value(id).name, ":packed", graph_.values().size()));
}

ValueId PackedGraph::Add(std::string_view op, const std::vector<ValueId>& inputs,
                         ValueId named_after) {
  const ValueId out = AddValueLike(named_after);
  Keep({std::string(op), StrCat(graph_.value(named_after).name, "/", op), inputs, {out}, {}, {}});
  return out;
}

ValueId PackedGraph::AddInts(const Ints& values) {
  return graph_.AddConstant(Tensor::From<int64_t>({std::ssize(values)}, values));
}

Tokens PackedGraph::Pack(ValueId padded, const DDim& features) {
  return {Batch(features), Add("pack_tokens", {padded, places_, entry_}, padded), features, padded,
          true};
}

ValueId PackedGraph::Shaped(Tokens& tokens, const DDim& row) {
  if (tokens.row != row) {
    Ints dims = row.Vectorize();
    dims.insert(dims.begin(), 0);
    tokens.packed = Add("reshape", {tokens.packed, AddInts(dims)}, tokens.source);
    tokens.row = row;
  }
  return tokens.packed;
}

void PackedGraph::AddUnpack(ValueId id, ValueId padding, ValueId out) {
  LITE_SUPPORTS(IsAttended(id), "\"", facts_.graph().value(id).name,
                "\" is needed padded, and does not come from the attention");
  Tokens tokens = *Find(id);
  std::vector inputs = {Shaped(tokens, FeatureSizes(tokens.layout).value_or(DDim())), places_,
                        entry_, padding};
  Keep({"unpack_tokens", graph_.value(id).name + "/unpack_tokens", inputs, {out}, {}, {}});
}

void PackedGraph::Unpack(ValueId id) {
  if (unpacked_.insert(id).second) AddUnpack(id, kNoValue, id);
}

void PackedGraph::UnpackOutput(size_t index) {
  if (padding_ == kNoValue) padding_ = graph_.AddValue("padding");
  const ValueId id = graph_.outputs()[index].value;
  const ValueId out = graph_.outputs()[index].value = graph_.AddValue();
  graph_.value(out) = graph_.value(id);
  graph_.value(id).name += ":unpacked";
  AddUnpack(id, padding_, out);
}

void PackedGraph::StartAttending(const Node& attention, ValueId mask) {
  attended_[attention.outputs[0]] = true;
  for (const Node& node : facts_.graph().nodes()) {
    bool attended = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      attended |= IsAttended(node.inputs[i]) && !InputSlot(node, i).data_unused;
    }
    for (const ValueId id : node.outputs) {
      if (attended && id != kNoValue) attended_[id] = true;
    }
  }
  const ValueId sizes = Add("concat", {AddInts({1, 1, 1, 1}), Add("shape", {mask}, mask)}, mask);
  const ValueId mask_rows = Add("gather", {sizes, AddInts({-4})}, mask);
  const ValueId rows = SizeOf(entry_, 0);
  const ValueId is_one = Add("equal", {rows, AddInts({1})}, entry_);
  attended_rows_ = Add("where", {is_one, mask_rows, rows}, entry_);
}

ValueId PackedGraph::SizeOf(ValueId id, int64_t axis) {
  if (axis == 0 && IsAttended(id)) return attended_rows_;
  ValueId& size = entry_sizes_[axis];
  if (size == kNoValue)
    size = Add("gather", {Add("shape", {entry_}, entry_), AddInts({axis})}, entry_);
  return size;
}

ValueId PackedGraph::EntryLike(ValueId id) {
  if (!IsAttended(id)) return entry_;
  return Add("expand", {entry_, Add("concat", {attended_rows_, AddInts({1, 1})}, id)}, id);
}

// Sizes that are read off packed values with the same rows need no check.
bool PackedGraph::ComesFromOwnSizes(const Node& reshape) const {
  const std::vector<bool> sources = facts_.SourcesOf(reshape.inputs[1]);
  const auto is_foreign = [&](const Node& node) {
    if (node.outputs.empty() || node.outputs[0] == kNoValue || !sources[node.outputs[0]])
      return false;
    if (node.op != "shape")
      return !IsOneOf(node.op, {"concat", "gather", "slice"}) && !Editor::OpOf(node).view;
    return !tokens_.contains(node.inputs[0]) ||
           IsAttended(node.inputs[0]) != IsAttended(reshape.inputs[0]);
  };
  return std::ranges::none_of(facts_.graph().nodes(), is_foreign);
}

void PackedGraph::CheckSizes(const Node& reshape) {
  const ValueId x = reshape.inputs[0];
  ValueId sizes = reshape.input(1);
  if (sizes == kNoValue || !checked_.emplace(sizes, IsAttended(x)).second ||
      ComesFromOwnSizes(reshape))
    return;
  if (facts_.of(sizes).precision != PRECISION(kInt64))
    sizes = graph_.Add("cast", {sizes}, {{"to", "int64"}});
  const SymbolicShape dims = facts_.of(reshape.outputs[0]).shape();
  for (int i = 0; i < dims.rank(); ++i) {
    for (const int axis : {0, 1}) {
      if (dims[i].is_number() || dims[i] != facts_.of(entry_).size(axis)) continue;
      asked_sizes_.push_back(Add("gather", {sizes, AddInts({i})}, reshape.inputs[1]));
      expected_sizes_.push_back(SizeOf(x, axis));
    }
  }
}

void PackedGraph::KeepShape(const Node& shape, const TokenLayout& layout) {
  const ValueId out = shape.outputs[0];
  std::vector<ValueId> sizes;
  for (const Axis& axis : layout) {
    ValueId size = kNoValue;
    for (const Factor& factor : axis) {
      const int64_t entry_axis = factor.kind == Factor::Kind::kBatch ? 0 : 1;
      const ValueId own = factor.size.is_number() ? AddInts({factor.size.number()})
                                                  : SizeOf(shape.inputs[0], entry_axis);
      size = size == kNoValue ? own : Add("mul", {size, own}, out);
    }
    sizes.push_back(size == kNoValue ? AddInts({1}) : size);
  }
  const auto axes = Editor::Param<ShapeParam>(shape);
  Keep({"slice",
        shape.name,
        {Add("concat", sizes, out), AddInts({axes.start}), AddInts({axes.end})},
        {out},
        {},
        {}});
}

ValueId PackedGraph::Lengthened(ValueId mask) {
  const auto [known, is_new] = lengthened_.try_emplace(mask);
  if (!is_new) return known->second;
  const auto size = [&](ValueId id, int64_t axis) {
    return Add("gather", {Add("shape", {id}, mask), AddInts({axis})}, mask);
  };
  const ValueId missing = Add("sub", {size(entry_, 1), size(mask, -1)}, mask);
  const ValueId pads = Add("concat", {AddInts({0}), missing}, mask);
  const bool selects = facts_.of(mask).precision == PRECISION(kBool);
  const ValueId hidden =
      graph_.AddConstant(selects ? Tensor::Scalar(false) : Tensor::Scalar<float>(-INFINITY));
  return known->second = Add("pad", {mask, pads, hidden, AddInts({-1})}, mask);
}

Graph PackedGraph::Finish(std::vector<ValueId> marks_and_masks, const Attributes& attributes,
                          const Limits& limits) {
  std::vector<ValueId> inputs = std::move(marks_and_masks);
  const auto joined = [&](const std::vector<ValueId>& sizes) {
    return sizes.empty() ? kNoValue : Add("concat", sizes, entry_);
  };
  inputs.insert(inputs.begin() + 1, {joined(asked_sizes_), joined(expected_sizes_)});
  inputs.insert(inputs.begin(), entry_);
  std::vector<bool> needed(graph_.values().size());
  const auto need = [&](const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (id != kNoValue) needed[id] = true;
    }
  };
  const auto is_needed = [&](const Node& node) {
    return std::ranges::any_of(node.outputs,
                               [&](ValueId id) { return id != kNoValue && needed[id]; });
  };
  need(inputs);
  const std::vector<Node> nodes = std::exchange(graph_.nodes(), {});
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (is_needed(*node)) need(node->inputs);
  }
  LITE_SUPPORTS(!needed[places_], "a mask is computed from the layers' results");

  std::ranges::copy_if(nodes, std::back_inserter(graph_.nodes()), is_needed);
  Keep({"find_tokens",
        graph_.value(entry_).name + "/find_tokens",
        inputs,
        {places_, padding_},
        attributes,
        {}});
  std::ranges::remove_copy_if(nodes, std::back_inserter(graph_.nodes()), is_needed);

  Editor editor(std::move(graph_), limits);
  editor.Sweep([](const Node&) { return false; });  // Finds the values' shapes again.
  return editor.Finish();
}

}  // namespace lite::passes::padding
