// Fusions for the vector convolutions of kernels/simd/conv.cc, in the blocks of mobile networks,
// whose wide tensors cost more to move than to compute. They run at load, where those kernels will
// be used.

#include <algorithm>

#include "operators/conv.h"
#include "operators/passes/match.h"

namespace lite::passes {
namespace {

constexpr size_t kConvResidual = 3;

bool HoldsOnly(const Ints& values, int64_t wanted) {
  return std::ranges::count(values, wanted) == std::ssize(values);
}

bool HasVectorKernel(const Editor& editor, std::string_view op) {
  return std::ranges::any_of(editor.kernels().KernelsOf(op), [](const KernelInfo* kernel) {
    return kernel->place.target != TARGET(kHost);
  });
}

// Whoever has registered a convolution wants to see it used. But a tailored runtime that has this
// fusion may lack the kernels to do without it.
bool YieldsToOutsideConv([[maybe_unused]] const Editor& editor) {
#ifdef OARLOCK_TAILOR_HEADER
  return false;
#else
  return !std::ranges::all_of(editor.kernels().KernelsOf("conv"), &KernelInfo::builtin);
#endif
}

// The weights of a 2-D conv that is a plain product for each pixel.
const Tensor* PointwiseWeights(const Editor& editor, const Node& conv) {
  const Tensor* w = FloatConstant(editor, conv.inputs[1]);
  if (w == nullptr || w->rank() != 4 || w->dims().count(2) != 1) return nullptr;
  const auto param = Editor::Param<ConvParam>(conv);
  return param.group == 1 && HoldsOnly(param.attrs.strides, 1) && HoldsOnly(param.attrs.pads, 0)
             ? w
             : nullptr;
}

// Of an image whose height and width are known.
double PixelsOf(const ValueInfo& x) {
  return static_cast<double>(x.size(2).number()) * static_cast<double>(x.size(3).number());
}

// conv(x * gate, w) is conv(x, w * gate) for one image, and the weights may be far fewer.
bool GateIntoWeights(Editor& editor, const Node& node) {
  const Node* mul = editor.SoleProducer(node.inputs[0], "mul");
  const Tensor* w = mul != nullptr ? PointwiseWeights(editor, node) : nullptr;
  if (w == nullptr || LastBitsMatter(editor, node.inputs[0])) return false;
  // Such weights are packed on every run.
  constexpr double kPixelsPerFilter = 8;
  const int64_t channels = w->dims()[1];
  for (const int side : {0, 1}) {
    const ValueInfo& x = editor.facts(mul->inputs[side]);
    const ValueId gate = mul->inputs[1 - side];
    if (editor.facts(gate).shape() != DDim{1, channels, 1, 1} || x.rank() != 4 || !x.IsStatic() ||
        x.size(1) != channels || PixelsOf(x) < kPixelsPerFilter * w->dims()[0]) {
      continue;
    }
    std::vector<ValueId> inputs = node.inputs;
    inputs[0] = mul->inputs[side];
    inputs[1] = editor.Add("mul", {node.inputs[1], gate});
    editor.Rewrite(node, "conv", inputs, Attributes(node.attributes));
    return true;
  }
  return false;
}

// Whether the expanded tensor would overflow a second-level cache. Where its size is open, few
// input channels mark the early layers, whose images are large.
bool IsWorthFusing(const ValueInfo& x, const Tensor& expand_weights) {
  constexpr double kLeastFloats = 1 << 18;
  constexpr int64_t kLeastWidth = 32;
  if (!x.size(2).is_number() || !x.size(3).is_number()) return expand_weights.dims()[1] <= 48;
  return x.size(3).number() >= kLeastWidth &&
         PixelsOf(x) * expand_weights.dims()[0] >= kLeastFloats;
}

bool ExpandBeforeDepthwise(Editor& editor, const Node& node) {
  const Node* expand = editor.SoleProducer(node.inputs[0], "conv");
  const Tensor* expand_weights = expand != nullptr ? PointwiseWeights(editor, *expand) : nullptr;
  const Tensor* w = FloatConstant(editor, node.inputs[1]);
  if (expand_weights == nullptr || w == nullptr) return false;
  const int64_t channels = expand_weights->dims()[0];
  const auto depthwise = Editor::Param<ConvParam>(node);
  if (w->rank() != 4 || w->dims()[0] != channels || channels < 16 || depthwise.group != channels ||
      std::ranges::max(w->dims().Slice(2)) > 9 || !HoldsOnly(depthwise.attrs.dilations, 1) ||
      node.input(kConvResidual) != kNoValue || expand->input(kConvResidual) != kNoValue ||
      !IsWorthFusing(editor.facts(expand->inputs[0]), *expand_weights)) {
    return false;
  }
  if (!HasVectorKernel(editor, "expand_depthwise") || YieldsToOutsideConv(editor)) return false;

  Attributes attributes = node.attributes;
  attributes.Erase("group");
  for (const auto& [name, value] : expand->attributes) {
    if (name.starts_with("act")) attributes.Set("expand_" + name, value);
  }
  editor.Rewrite(
      node, "expand_depthwise",
      {expand->inputs[0], expand->inputs[1], expand->input(2), node.inputs[1], node.input(2)},
      attributes);
  return true;
}

REGISTER_LITE_PASS(gate_into_weights, kLower, GateIntoWeights).On({"conv"}).Finalize();
REGISTER_LITE_PASS(expand_before_depthwise, kLower, ExpandBeforeDepthwise).On({"conv"}).Finalize();

}  // namespace
}  // namespace lite::passes
