#pragma once

#include <optional>
#include <vector>

#include "lite/graph/graph.h"
#include "operators/arguments.h"
#include "operators/passes/match.h"

namespace lite::passes::padding {

// Who makes and reads each value of a graph, and its shape.
//
// The shapes make two guesses that the Editor's do not: sizes of different inputs with one name are
// equal, and so are two open sizes that are broadcast together. Exported encoders rely on both.
// Neither is a proof, so whatever rests on them has to be checked in each run.
class Facts {
 public:
  explicit Facts(const Graph& graph);

  const Graph& graph() const { return graph_; }
  const ValueInfo& of(ValueId id) const { return id == kNoValue ? absent_ : infos_[id]; }
  const Node* Producer(ValueId id) const { return id == kNoValue ? nullptr : producers_[id]; }
  const std::vector<const Node*>& Readers(ValueId id) const { return readers_[id]; }
  bool IsOneNumber(ValueId id) const { return of(id).IsStatic() && of(id).shape().count() == 1; }
  // The value of a constant with one element.
  std::optional<double> Number(ValueId id) const;
  // The elements of a short integer constant; `otherwise` if the value is absent.
  std::optional<Ints> Integers(ValueId id, const std::optional<Ints>& otherwise = {}) const;
  // Whether its elements are computed from those of an input, and not just from shapes.
  bool DependsOnInputs(ValueId id) const { return from_inputs_[id]; }
  // For each value, whether the elements of `id` are computed from its elements.
  std::vector<bool> SourcesOf(ValueId id) const;

 private:
  void Infer(const Node& node);
  void InferWithoutSymbols(const Node& node);
  void NameBroadcastSizes(const Node& node);

  const Graph& graph_;
  std::vector<ValueInfo> infos_;
  std::vector<const Node*> producers_;
  std::vector<std::vector<const Node*>> readers_;
  std::vector<bool> from_inputs_;
  ValueInfo absent_;
};

const Slot& InputSlot(const Node& node, size_t position);

// An axis counted from the front, or -1 if there is no such axis.
inline int FromFront(int64_t axis, int rank) {
  return axis < -rank || axis >= rank ? -1 : static_cast<int>(axis < 0 ? axis + rank : axis);
}

// The axes of a shape or a layout, as a transpose by `perm` leaves them. None leaves them alone.
template <class Axes>
Axes Transposed(const Axes& axes, const Ints& perm) {
  if (perm.empty()) return axes;
  const auto rank = static_cast<int>(axes.size());
  LITE_ENSURE(perm.size() == axes.size(), "perm ", perm, " does not fit ", rank, " axes");
  const DDim from = DistinctAxes(perm, rank);
  Axes result = axes;
  for (size_t i = 0; i < from.size(); ++i) result[i] = axes[from[i]];
  return result;
}

}  // namespace lite::passes::padding
