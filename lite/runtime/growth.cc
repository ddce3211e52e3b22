#include "lite/runtime/growth.h"

#include <algorithm>
#include <vector>

namespace lite {
namespace {

// With each open size brought within `least` and `most`.
bool LosesAt(int64_t least, int64_t most, const Graph& graph, const Node& node, const Operator& op,
             std::span<const Verdict> fitting) {
  constexpr double kClearGain = 1.1;
  const Tensor* first = op.inputs().empty() ? nullptr : op.inputs()[0];
  if (fitting.size() < 2 || first == nullptr || first->is_constant() || node.op != op.info().name) {
    return false;
  }
  // Of a tensor that the graph says nothing about, only the channels are taken to be fixed.
  const std::optional<DDim>& declared = graph.value(node.inputs[0]).dims;
  const bool is_declared = declared && declared->rank() == first->rank();
  DDim dims = first->dims();
  for (int axis = 0; axis < dims.rank(); ++axis) {
    const bool is_channels = axis == 1 && dims.rank() > 2 && first->layout() == DATALAYOUT(kNHWC);
    const bool open = is_declared ? (*declared)[axis] == -1 : axis != 1;
    if (open && !is_channels) dims[axis] = std::clamp(dims[axis], least, most);
  }
  if (dims == first->dims()) return false;

  try {
    Tensor resized;
    resized.set_precision(first->precision());
    resized.Resize(dims);
    // What else follows the input's size, such as a residual, bears little on the cost.
    std::vector<const Tensor*> inputs(op.inputs().begin(), op.inputs().end());
    for (size_t i = 1; i < inputs.size(); ++i) {
      const bool optional = SlotAt(op.fields().inputs(), i).optional;
      if (optional && inputs[i] != nullptr && inputs[i]->rank() > 1 && !inputs[i]->is_constant()) {
        inputs[i] = nullptr;
      }
    }
    inputs[0] = &resized;
    std::vector<Tensor> results(op.outputs().size());
    std::vector<Tensor*> outputs;
    outputs.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      outputs.push_back(op.outputs()[i] != nullptr ? &results[i] : nullptr);
    }
    Operator other_size(op.info(), node.attributes);
    other_size.Bind(inputs, outputs);
    other_size.InferShape();
    const double cost = fitting[0].kernel->Cost(other_size);
    return std::ranges::any_of(fitting.subspan(1), [&](const Verdict& other) {
      return other.place_rank == fitting[0].place_rank && !other.other_form &&
             other.kernel->Cost(other_size) * kClearGain < cost;
    });
  } catch (const Error&) {
    return false;  // Those sizes are not free after all.
  }
}

}  // namespace

bool SizeBearsOnChoice(const Graph& graph, const Node& node, const Operator& op,
                       std::span<const Verdict> fitting) {
  return LosesAt(96, INT64_MAX, graph, node, op, fitting) ||
         LosesAt(0, 4, graph, node, op, fitting);
}

}  // namespace lite
