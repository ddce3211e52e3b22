#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "operators/passes/padding/mask_input.h"
#include "operators/passes/padding/packed_graph.h"

namespace lite::passes::padding {

// Of the mask among an attention's inputs.
inline constexpr size_t kMaskPosition = 3;

// Turns a model's attentions into sequence_attention, and knows what find_tokens needs of them.
class PackedAttentions {
 public:
  PackedAttentions(const Facts& facts, const MaskInput& mask, PackedGraph& packed)
      : facts_(facts), mask_(mask), packed_(packed) {}

  // An attention that cannot be packed is an Error.
  void Add(const Node& node);

  bool empty() const { return attentions_.empty(); }
  const std::set<ValueId>& masks() const { return masks_; }
  // The attributes of find_tokens that hold for all of them.
  double Margin();
  float MaskedScore() const;
  // Whether each is seen to hide a key whose mark is 0.
  bool HideZeros() const;
  // Whether several layers have a mask of their own with a row for each query. The padded graph
  // holds one of those at a time, but find_tokens reads them all at once.
  bool HoldMoreMasks() const;
  // Whether `id` is computed from no inputs but those that the entry's shape, and with `attended`
  // the first mask's, comes from. Another input could broadcast a batch or length of 1 to more.
  bool HasKnownInputs(ValueId id, bool attended) const;

 private:
  // One operand of an attention, as a row of heads for each token.
  struct Heads {
    ValueId source = kNoValue;
    int64_t count = 0;
    int64_t size = 0;
  };

  struct PackedAttention {
    const Node* node;
    Heads q;
    Heads k;
    double scale;
  };

  // The arithmetic that bounding all scores may take: a few seconds, and twice what BERT-large
  // needs.
  static constexpr double kBoundWork = 4e9;

  TokenLayout HeadLayout(int64_t count, int64_t size, size_t rank) const;
  Heads HeadsOf(const Node& node, size_t position, int64_t heads, const Ints& perm, bool swapped);
  bool KeepsRows(const Node& attention) const;
  std::optional<double> BiasOfPadding(const Node& attention) const;
  double HeadBound(const Heads& heads, int64_t head);
  double MarginOf(const PackedAttention& attention);

  const Facts& facts_;
  const MaskInput& mask_;
  PackedGraph& packed_;
  std::vector<PackedAttention> attentions_;
  std::set<ValueId> masks_;
  double work_left_ = kBoundWork;
};

}  // namespace lite::passes::padding
