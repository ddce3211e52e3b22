// Rounds the weights of matrix products and tables to 4 bits, with a scale for each block.

#include <algorithm>
#include <cmath>
#include <map>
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

// To 11 bits, which kernels store in half the space.
float ShortenedScale(double scale) {
  int exponent = 0;
  const double fraction = std::frexp(scale, &exponent);
  return static_cast<float>(std::ldexp(std::rint(fraction * 2048), exponent - 11));
}

// The steps run from -8 to 7, so the largest weight is put near -8. Of a few such scales, each
// fitted to its steps by least squares, this is the one that leaves the least error.
float BestFourBitScale(std::span<const float> block) {
  const float peak = std::ranges::max(block, {}, [](float w) { return std::abs(w); });
  double best_scale = 0;
  double best_fit = 0;
  for (const float peak_steps : {8.0F, 7.0F, 7.5F, 8.5F}) {
    double products = 0;
    double squares = 0;
    for (const float w : block) {
      const double step = NearestFourBitStep(w, -peak / peak_steps);
      products += step * w;
      squares += step * step;
    }
    if (products * products <= best_fit * squares) continue;
    best_scale = products / squares;
    best_fit = products * best_scale;
  }
  return ShortenedScale(best_scale);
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
      const float scale = BestFourBitScale(block);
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
    const Tensor* found = FiniteFloats(graph_, id);
    if (found == nullptr || found->rank() != 2 || found->numel() < kLeastStored ||
        found->dims()[depth_axis] < kFourBitBlock) {
      return std::nullopt;
    }
    attributes = {{"block_size", kFourBitBlock}, {"depth", found->dims()[depth_axis]}};
    const std::pair key(id, depth_axis);
    if (!made_.contains(key)) made_[key] = AddFourBitLines(graph_, *found, depth_axis);
    return made_[key];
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
  std::map<std::pair<ValueId, int>, FourBitLines> made_;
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
