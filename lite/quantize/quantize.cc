// The graph only gets quantize and dequantize nodes here. The passes then fuse them, as they do
// those of an imported model.

#include "lite/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <new>
#include <utility>

#include "lite/graph/optimize.h"
#include "lite/quantize/calibration.h"
#include "lite/quantize/weights.h"
#include "operators/activation.h"
#include "operators/passes/match.h"
#include "operators/pool.h"

namespace lite {
namespace quantizer {
namespace {

using operators::PoolParam;
using passes::IsOneOf;

bool HasInt8Form(const Graph& graph, const Node& node) {
  const Tensor* w = IsOneOf(node.op, {"conv", "conv_transpose", "matmul"})
                        ? FiniteFloats(graph, node.input(1))
                        : nullptr;
  return w != nullptr && graph.constant(node.inputs[0]) == nullptr &&
         (node.op != "matmul" || (w->rank() == 2 && !passes::AsMatMul(node).transpose_x));
}

// A residual's add and activation become nodes again, which the passes fuse where 8 bits allow it.
void SplitResiduals(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes(), {})) {
    if (!HasInt8Form(graph, node) || node.input(3) == kNoValue) {
      graph.AddNode(std::move(node));
      continue;
    }
    const Activation act = passes::FusedActivation(node);
    const Attributes attributes = passes::WithActivation(node.attributes, {});
    const ValueId product =
        graph.Add(node.op, {node.inputs[0], node.inputs[1], node.inputs[2]}, attributes, node.name);
    graph.Add("add", {product, node.inputs[3]}, {}, node.name + "/add");
    if (!act.IsIdentity()) {
      graph.Add(operators::ActivationParam::OpOf(act), graph.nodes().back().outputs,
                operators::ActivationParam::AttributesOf(act), node.name + "/act");
    }
    graph.nodes().back().outputs = node.outputs;
  }
}

// The inputs of the 8-bit products, and of the operators that can keep those 8-bit.
std::vector<ValueId> ValuesToQuantize(const Graph& graph) {
  std::vector<bool> wanted(graph.values().size());
  std::vector<bool> activated(graph.values().size());
  std::vector<bool> near_product(graph.values().size());
  const auto carries = [](const Node& node) {
    return IsOneOf(node.op, {"add", "pool", "concat", "flatten"}) && node.outputs.size() == 1;
  };
  const auto is_activation = [](const Node& node) {
    return passes::ActivationOf(&node).has_value();
  };
  for (const Node& node : graph.nodes()) {
    const bool follows =
        (carries(node) || is_activation(node)) &&
        std::ranges::all_of(node.inputs, [&](ValueId id) { return near_product[id]; });
    if (follows || HasInt8Form(graph, node)) near_product[node.outputs[0]] = true;
  }
  Editor editor(graph, {});
  editor.Sweep([](const Node&) { return false; });  // Infers the shapes.
  // Such an add will take the convolution's sums as they are.
  const auto joins_conv = [&](const Node& node) {
    const Node* conv = editor.SoleProducer(node.inputs[0], "conv");
    return node.op == "add" && conv != nullptr && HasInt8Form(graph, *conv) &&
           passes::FusedActivation(*conv).IsIdentity() &&
           passes::HaveSameShape(editor.facts(node.inputs[0]), editor.facts(node.inputs[1]));
  };
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    const ValueId out = node->outputs.empty() ? kNoValue : node->outputs[0];
    if (HasInt8Form(graph, *node)) {
      wanted[node->inputs[0]] = true;
    } else if (out == kNoValue || !near_product[out] || !(wanted[out] || activated[out])) {
      continue;
    } else if (is_activation(*node)) {
      activated[node->inputs[0]] = true;
    } else if (joins_conv(*node)) {
      wanted[node->inputs[1]] = true;
    } else {
      for (const ValueId id : node->inputs) wanted[id] = true;
    }
  }
  std::vector<ValueId> values;
  for (ValueId id = 0; id < std::ssize(wanted); ++id) {
    if (wanted[id]) values.push_back(id);
  }
  return values;
}

class Quantizer {
 public:
  Quantizer(Graph graph, const std::vector<ValueId>& values, std::vector<Statistics> statistics)
      : graph_(std::move(graph)) {
    for (size_t i = 0; i < values.size(); ++i) statistics_[values[i]] = std::move(statistics[i]);
    ShareRanges();
    std::vector<Node> nodes = std::exchange(graph_.nodes(), {});
    std::ranges::for_each(graph_.inputs(), [&](ValueId id) { RoundOff(id); });
    for (Node& node : nodes) {
      if (HasInt8Form(graph_, node)) QuantizeWeights(node);
      if (node.op == "gather") QuantizeTable(node);
      for (ValueId& id : node.inputs) id = AsRead(id);
      graph_.AddNode(node);
      std::ranges::for_each(node.outputs, [&](ValueId id) { RoundOff(id); });
    }
  }

  const Graph& graph() const { return graph_; }
  // What the readers of a value of the float graph now get.
  ValueId AsRead(ValueId id) const {
    const auto found = rounded_.find(id);
    return found != rounded_.end() ? found->second : id;
  }

 private:
  // A value that is only passed on gets the range of where it goes, and so is rounded just once.
  void ShareRanges() {
    const Editor editor(graph_, {});
    for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node) {
      const bool passes_on =
          IsOneOf(node->op, {"concat", "flatten"}) ||
          (node->op == "pool" && Editor::Param<PoolParam>(*node).kind == PoolParam::Kind::kMax);
      if (!passes_on || !statistics_.contains(node->outputs[0])) continue;
      for (const ValueId id : node->inputs) {
        if (!statistics_.contains(id) || editor.Uses(id).size() != 1) continue;
        statistics_[id].low = statistics_[node->outputs[0]].low;
        statistics_[id].high = statistics_[node->outputs[0]].high;
      }
    }
  }

  void RoundOff(ValueId id) {
    const auto found = statistics_.find(id);
    if (found == statistics_.end()) return;
    const Statistics& range = found->second;
    const float step = std::max(range.high / 255 - range.low / 255, 1e-12F);
    const ValueId scale = graph_.AddConstant(Tensor::Scalar(step));
    const ValueId zero =
        graph_.AddConstant(Tensor::Scalar(static_cast<uint8_t>(std::lrint(-range.low / step))));
    const std::string name = graph_.value(id).name;
    const ValueId bytes = graph_.Add("quantize", {id, scale, zero}, {}, name + "/quantize");
    rounded_[id] = graph_.Add("dequantize", {bytes, scale, zero}, {}, name + "/dequantize");
  }

  void QuantizeTable(Node& gather) {
    const Tensor* table = LearnedFloats(graph_, gather.inputs[0]);
    if (table == nullptr || table->numel() < 64 * kLeastStored) return;
    gather.inputs[0] = AddDequantized(graph_, ToInt8(*table, -1), -1, gather.name);
  }

  void QuantizeWeights(Node& node) {
    const Tensor weights = *graph_.constant(node.inputs[1]);
    const int axis = passes::WeightAxisOf(node);
    Int8Weights rounded = ToInt8(weights, axis, node.op == "conv");
    if (node.op != "conv_transpose") CorrectBias(node, weights, rounded, axis);
    for (float& scale : rounded.scales.mutable_values<float>()) {
      scale *= passes::AsMatMul(node).alpha;
    }
    node.attributes.Erase("alpha");
    node.inputs[1] = AddDequantized(graph_, rounded, axis, node.name);
  }

  // Rounding the weights shifts the mean of each output, which the bias can take back.
  void CorrectBias(Node& node, const Tensor& weights, const Int8Weights& rounded, int axis) {
    const Statistics& x = statistics_.at(node.inputs[0]);
    const std::vector<double>& means = node.op == "conv" ? x.channel_means : x.column_means;
    const Tensor* given = FiniteFloats(graph_, node.input(2));
    if (means.empty() || (given == nullptr && node.input(2) != kNoValue)) return;
    const int64_t filters = weights.dims()[axis];
    const int64_t channels = weights.dims()[1 - axis];
    const int64_t taps = weights.dims().count(2);
    const int64_t per_group = filters / passes::GroupsOf(node);
    const float alpha = passes::AsMatMul(node).alpha;
    Tensor bias = given != nullptr ? given->Clone() : Tensor(PRECISION(kFloat), {filters});
    const auto* w = weights.data<float>();
    const auto* steps = rounded.steps.data<int8_t>();
    for (int64_t filter = 0; filter < filters; ++filter) {
      const double scale = rounded.scales.RealAt(filter);
      double lost = 0;
      for (int64_t k = 0; k < channels * taps; ++k) {
        const int64_t i = axis == 0 ? filter * channels * taps + k : k * filters + filter;
        lost += (w[i] - steps[i] * scale) * means[filter / per_group * channels + k / taps];
      }
      bias.mutable_data<float>()[filter] += static_cast<float>(alpha * lost);
    }
    node.inputs.resize(3);
    node.inputs[2] = graph_.AddConstant(bias);
  }

  Graph graph_;
  std::map<ValueId, Statistics> statistics_;
  std::map<ValueId, ValueId> rounded_;
};

std::vector<LayerError> MeasureErrors(const Graph& original, const Quantizer& quantizer,
                                      const CalibrationSamples& samples, const Config& config) {
  std::vector<LayerError> errors;
  std::vector<ValueId> exact;
  std::vector<ValueId> rounded;
  for (const Node& node : original.nodes()) {
    if (!HasInt8Form(original, node)) continue;
    errors.push_back({ToString(node)});
    exact.push_back(node.outputs[0]);
    rounded.push_back(quantizer.AsRead(node.outputs[0]));
  }
  const std::shared_ptr<Predictor> reference = Watch(original, exact, config);
  const std::shared_ptr<Predictor> candidate = Watch(quantizer.graph(), rounded, config);
  std::vector<double> signal(exact.size());
  std::vector<double> noise(exact.size());
  for (size_t sample = 0; sample < samples.count; ++sample) {
    RunSample(samples, sample, *reference, "comparing with float");
    for (size_t i = 0; i < reference->inputs().size(); ++i) {
      *candidate->GetInput(i) = *reference->GetInput(i);
    }
    candidate->Run();
    for (size_t i = 0; i < exact.size(); ++i) {
      const std::span<const float> a = reference->GetOutput(i)->values<float>();
      const std::span<const float> b = candidate->GetOutput(i)->values<float>();
      for (size_t j = 0; a.size() == b.size() && j < a.size(); ++j) {
        signal[i] += double{a[j]} * a[j];
        noise[i] += std::pow(double{a[j]} - b[j], 2);
      }
    }
  }
  for (size_t i = 0; i < errors.size(); ++i) {
    errors[i].error = signal[i] > 0 ? std::sqrt(noise[i] / signal[i]) : 0;
  }
  return errors;
}

QuantizedModel QuantizeModel(const Config& config, const CalibrationSamples& samples) {
  Config as_imported = config;
  as_imported.set_optimize(false);
  Graph graph = LoadGraph(as_imported);
  const PassOptions options{.limits = config.limits(), .builtin_only = true};
  Optimize(graph, options);
  ComputeInFloat32(graph, options);
  SplitResiduals(graph);
  const std::vector<ValueId> values = ValuesToQuantize(graph);
  LITE_ENSURE(!values.empty(), "the model has no float32 convolution or matrix product with ",
              "constant weights, so there is nothing to quantise");
  const Quantizer quantizer(graph, values, Calibrate(graph, values, samples, config));
  QuantizedModel model = {quantizer.graph(), MeasureErrors(graph, quantizer, samples, config)};
  Optimize(model.graph, options);
  return model;
}

}  // namespace
}  // namespace quantizer

QuantizedModel Quantize(const Config& config, const CalibrationSamples& samples) {
  LITE_ENSURE(samples.count > 0 && samples.feed, "quantising needs at least one sample input");
  try {
    return quantizer::QuantizeModel(config, samples);
  } catch (const std::bad_alloc&) {
    LITE_THROW(kLimit, "out of memory");
  }
}

}  // namespace lite
