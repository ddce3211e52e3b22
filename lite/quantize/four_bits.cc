// Rounds the weights of matrix products and tables to 4 bits, with a scale for each block.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "lite/quantize/weights.h"
#include "operators/activation.h"
#include "operators/gather.h"
#include "operators/passes/match.h"

namespace lite::quantizer {
namespace {

constexpr int64_t kFourBitBlock = 32;

float NearestFourBitStep(float weight, float scale) {
  return scale == 0 ? 0 : std::clamp(std::rint(weight / scale), -8.0F, 7.0F);
}

// The steps run from -8 to 7, so the largest weight becomes -8. The scale is rounded to 11 bits,
// which kernels store in half the space.
float FourBitScale(std::span<const float> block) {
  const float peak = std::ranges::max(block, {}, [](float w) { return std::abs(w); });
  int exponent = 0;
  const float fraction = std::frexp(peak / -8, &exponent);
  return std::ldexp(std::rint(fraction * 2048), exponent - 11);
}

bool HaveSameBytes(const Tensor& a, const Tensor& b) {
  return a.dims() == b.dims() && std::memcmp(a.raw_data(), b.raw_data(), a.bytes()) == 0;
}

// The inputs W and Scale of a low-bit operator.
struct FourBitLines {
  ValueId digits;
  ValueId scales;
};

FourBitLines AddFourBitLines(Graph& graph, const Tensor& matrix, int depth_axis) {
  const int64_t depth = matrix.dims()[depth_axis];
  const int64_t lines = matrix.dims()[1 - depth_axis];
  const int64_t blocks = CeilDiv(depth, kFourBitBlock);
  const int64_t line_bytes = CeilDiv(depth, 2);
  const DDim strides = matrix.strides();
  Tensor digits(PRECISION(kUInt8), {lines, line_bytes});
  Tensor scales(PRECISION(kFloat), {lines, blocks});
  for (int64_t first = 0; first < depth; first += kFourBitBlock) {
    std::vector<float> block(std::min(kFourBitBlock, depth - first));
    for (int64_t line = 0; line < lines; ++line) {
      const float* from = matrix.data<float>() + line * strides[1 - depth_axis];
      for (int64_t i = 0; i < std::ssize(block); ++i)
        block[i] = from[(first + i) * strides[depth_axis]];
      const float scale = FourBitScale(block);
      scales.mutable_data<float>()[line * blocks + first / kFourBitBlock] = scale;
      uint8_t* to = digits.mutable_data<uint8_t>() + line * line_bytes + first / 2;
      for (int64_t i = 0; i < std::ssize(block); ++i) {
        const int digit = static_cast<int>(NearestFourBitStep(block[i], scale)) + 8;
        to[i / 2] |= static_cast<uint8_t>(digit << (i % 2 * 4));
      }
    }
  }
  return {graph.AddConstant(digits), graph.AddConstant(scales)};
}

class FourBitRewriter {
 public:
  explicit FourBitRewriter(Graph& graph) : graph_(graph) {}

  void Append(Node node) {
    if (node.op == "matmul") RewriteProduct(node);
    if (node.op == "gather") RewriteTable(node);
    graph_.AddNode(std::move(node));
  }

 private:
  // Nothing for weights that are better left as they are.
  std::optional<FourBitLines> LinesOf(ValueId id, int depth_axis, Attributes& attributes) {
    const Tensor* found = LearnedFloats(graph_, id);
    if (found == nullptr || found->rank() != 2 || found->numel() < kLeastStored ||
        found->dims()[depth_axis] < kFourBitBlock) {
      return std::nullopt;
    }
    attributes = {{"block_size", kFourBitBlock}, {"depth", found->dims()[depth_axis]}};
    const FourBitLines lines = AddFourBitLines(graph_, *found, depth_axis);
    // A language model's table often serves, transposed, as its last layer too.
    for (const FourBitLines& earlier : made_) {
      if (HaveSameBytes(*graph_.constant(earlier.scales), *graph_.constant(lines.scales)) &&
          HaveSameBytes(*graph_.constant(earlier.digits), *graph_.constant(lines.digits))) {
        return earlier;
      }
    }
    return made_.emplace_back(lines);
  }

  // What was fused into the product stands after it again, for the passes to fuse anew.
  void RewriteProduct(Node& node) {
    const operators::MatMulParam p = passes::AsMatMul(node);
    Attributes attributes;
    const auto lines =
        p.transpose_x ? std::nullopt : LinesOf(node.inputs[1], p.transpose_y ? 1 : 0, attributes);
    if (!lines) return;
    ValueId scales = lines->scales;
    if (p.alpha != 1) scales = graph_.Add("scale", {scales}, {{"scale", p.alpha}});
    ValueId y = graph_.Add("low_bit_matmul",
                           {node.inputs[0], lines->digits, scales, kNoValue, node.input(2)},
                           attributes, node.name);
    if (node.input(3) != kNoValue) y = graph_.Add("add", {y, node.inputs[3]});
    node.op = operators::ActivationParam::OpOf(p.act);
    node.attributes = operators::ActivationParam::AttributesOf(p.act);
    node.inputs = {y};
  }

  void RewriteTable(Node& node) {
    if (Editor::Param<operators::GatherParam>(node).axis != 0) return;
    if (const auto lines = LinesOf(node.inputs[0], 1, node.attributes)) {
      node.op = "low_bit_gather";
      node.inputs = {node.inputs[1], lines->digits, lines->scales};
    }
  }

  Graph& graph_;
  std::vector<FourBitLines> made_;
};

}  // namespace

void RoundToFourBits(Graph& graph) {
  FourBitRewriter rewriter(graph);
  for (Node& node : std::exchange(graph.nodes(), {})) {
    EditSubgraphs(node, [](Graph& subgraph) { RoundToFourBits(subgraph); });
    rewriter.Append(std::move(node));
  }
}

}  // namespace lite::quantizer
