#include "operators/passes/padding/score_bound.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "operators/concat.h"
#include "operators/gather.h"
#include "operators/normalize.h"

namespace lite::passes::padding {
namespace {

constexpr double kUnbounded = INFINITY;
// How many nodes the search goes back.
constexpr int kBoundDepth = 6;
constexpr int64_t kMostFeatures = 1 << 20;
// The cost of Stretch's better bound grows with the square of the columns.
constexpr int64_t kMostGramColumns = 256;

// The vectors center + gain * z, element by element, for all z up to `radius` long.
struct Ellipsoid {
  static Ellipsoid Ball(int64_t size, double radius) {
    const auto count = static_cast<size_t>(size);
    return {std::vector<float>(count, 0), std::vector<float>(count, 1), radius};
  }
  double Longest() const {
    double largest = 0;
    double squares = 0;
    for (const float g : gain)
      largest = std::isnan(g) ? kUnbounded : std::fmax(largest, std::abs(g));
    for (const double c : center) squares += c * c;
    return std::sqrt(squares) + largest * radius;
  }

  std::vector<float> center;
  std::vector<float> gain;
  double radius = kUnbounded;
};

double Length(std::span<const float> values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  return std::isnan(squares) ? kUnbounded : std::sqrt(squares);
}

// A bound on the largest singular value of a row-major matrix A: the root of the Frobenius norm of
// A^T A, which is far closer than that of A itself.
double Stretch(std::span<const float> a, int64_t columns) {
  if (columns > kMostGramColumns) return Length(a);
  const auto n = static_cast<size_t>(columns);
  std::vector<float> gram(n * n);
  for (size_t row = 0; row < a.size(); row += n) {
    for (size_t i = 0; i < n; ++i) {
      const float factor = a[row + i];
      for (size_t j = 0; j <= i; ++j) gram[i * n + j] += factor * a[row + j];
    }
  }
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < i; ++j) gram[j * n + i] = gram[i * n + j];
  }
  return std::sqrt(Length(gram));
}

class Bounds {
 public:
  Bounds(const Facts& facts, double& work_left) : facts_(facts), work_left_(work_left) {}

  double OfFeatures(ValueId id, int64_t first, int64_t count, int depth) const {
    const Node* node = facts_.Producer(id);
    if (node == nullptr || depth == 0) return Enclose(id, depth).Longest();
    const ValueId x = node->input(0);
    const int rank = facts_.of(x).rank();
    if (node->op == "matmul" || node->op == "quantized_matmul") {
      return OfProduct(*node, first, count, depth);
    }
    if (node->op == "dequantize" && SizeOf(facts_.of(x).precision) == 1) {
      const double step = facts_.Number(node->input(1)).value_or(kUnbounded);
      return 255 * std::abs(step) * std::sqrt(static_cast<double>(count));
    }
    if (const auto split = Editor::FindParam<SplitParam>(node);
        split && FromFront(split->axis, rank) == rank - 1) {
      for (size_t i = 0; node->outputs[i] != id; ++i) first += Width(node->outputs[i]);
      return OfFeatures(x, first, count, depth - 1);
    }
    return Enclose(id, depth).Longest();
  }

 private:
  void Spend(double work) const {
    work_left_ -= work;
    if (work_left_ < 0) throw NotKnown();
  }

  // It also pays for going through that many values.
  int64_t Width(ValueId id) const {
    constexpr double kWorkOfAFeature = 32;
    const int64_t width = facts_.of(id).size(-1).number();
    Spend(kWorkOfAFeature * static_cast<double>(width));
    if (width == 0 || width > kMostFeatures) throw NotKnown();
    return width;
  }

  // The `count` values of a constant, or of one that repeats a single value.
  std::optional<std::vector<float>> Values(ValueId id, int64_t count, float otherwise) const {
    std::vector<float> values(static_cast<size_t>(count), otherwise);
    if (id == kNoValue) return values;
    const Tensor* tensor = facts_.graph().constant(id);
    if (tensor == nullptr || (tensor->numel() != 1 && tensor->numel() != count))
      return std::nullopt;
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<float>(tensor->RealAt(static_cast<int64_t>(i) % tensor->numel()));
    }
    return values;
  }

  double OfProduct(const Node& node, int64_t first, int64_t count, int depth) const {
    const bool coded = node.op == "quantized_matmul";
    const MatMulParam p = AsMatMul(node);
    const bool transposed = Editor::Attr(node, "transpose_y").AsInt() != 0;
    const Tensor* w = facts_.graph().constant(node.input(coded ? 3 : 1));
    const int64_t width = Width(node.outputs[0]);
    const auto bias = Values(node.input(coded ? 6 : 2), width, 0);
    const auto steps = Values(coded ? node.input(4) : kNoValue, width, p.alpha);
    const auto zeros = Values(coded ? node.input(5) : kNoValue, width, 0);
    if (w == nullptr || w->rank() != 2 || !bias || !steps || !zeros || p.transpose_x ||
        !FusedActivation(node).IsIdentity() || node.input(coded ? 8 : 3) != kNoValue) {
      return kUnbounded;
    }
    const Ellipsoid x = Enclose(node.inputs[0], depth - 1);
    const int64_t rows = w->dims()[transposed ? 1 : 0];
    if (std::ssize(x.gain) != rows || !std::isfinite(x.radius) || first + count > width ||
        w->numel() != rows * width) {
      return kUnbounded;
    }
    Spend(static_cast<double>(rows * count * (std::min(count, kMostGramColumns) + 1)) / 2);
    std::vector<float> center(bias->begin() + first, bias->begin() + first + count);
    std::vector<float> stretched;
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = first; j < first + count; ++j) {
        const auto digit = static_cast<float>(w->RealAt(transposed ? j * rows + i : i * width + j));
        const float weight = (digit - (*zeros)[j]) * (*steps)[j];
        center[j - first] += x.center[i] * weight;
        stretched.push_back(x.gain[i] * weight);
      }
    }
    return Length(center) + x.radius * Stretch(stretched, count);
  }

  // Holds each vector along the last axis. Integers count as the reals that they stand for.
  Ellipsoid Enclose(ValueId id, int depth) const {
    const int64_t width = Width(id);
    const Node* node = facts_.Producer(id);
    const auto norm = Editor::FindParam<LayerNormParam>(node);
    if (!norm) return Ellipsoid::Ball(width, Radius(id, depth));
    const int rank = facts_.of(id).rank();
    const auto gain = Values(node->input(1), width, 1);
    const auto center = Values(node->input(2), width, 0);
    const auto is_row = [&](ValueId weights) {
      return weights == kNoValue || facts_.IsOneNumber(weights) || Width(weights) == width;
    };
    if (!gain || !center || !is_row(node->input(1)) || !is_row(node->input(2)) ||
        FromFront(norm->axis, rank) != rank - 1 || norm->epsilon < 0 || id != node->outputs[0]) {
      return {};
    }
    return {*center, *gain, std::sqrt(static_cast<double>(width))};
  }

  double Radius(ValueId id, int depth) const {
    const int64_t width = Width(id);
    if (const Tensor* table = facts_.graph().constant(id)) return LongestRow(*table, width);
    const Node* node = facts_.Producer(id);
    if (node == nullptr || depth == 0) return kUnbounded;
    const auto operand = [&](size_t position) {
      const ValueId x = node->input(position);
      return facts_.of(x).size(-1) == width ? Enclose(x, depth - 1).Longest() : kUnbounded;
    };
    const int rank = facts_.of(node->input(0)).rank();
    const bool picks_rows =
        node->op == "gather" && FromFront(Editor::Param<GatherParam>(*node).axis, rank) < rank - 1;
    if (picks_rows || node->op == "slice" || Editor::OpOf(*node).view) return operand(0);
    if (node->op == "add") return operand(0) + operand(1);
    if (const std::optional<float> factor = FactorOf(node)) return std::abs(*factor) * operand(0);
    if (node->op == "quantize" && IsDecodedAlike(*node)) return kRoundingGain * operand(0);
    if (node->op == "matmul") return OfProduct(*node, 0, width, depth);
    return kUnbounded;
  }

  // Whether all that read the integers give them the scale and zero point that they were made with.
  bool IsDecodedAlike(const Node& quantize) const {
    const auto same = [&](ValueId a, ValueId b) {
      return a == b || (facts_.Number(a) && facts_.Number(a) == facts_.Number(b));
    };
    return std::ranges::all_of(facts_.Readers(quantize.outputs[0]), [&](const Node* reader) {
      return reader->input(0) != quantize.outputs[0] || reader->op != "quantized_matmul" ||
             (same(reader->input(1), quantize.input(1)) &&
              same(reader->input(2), quantize.input(2)));
    });
  }

  double LongestRow(const Tensor& table, int64_t width) const {
    Spend(static_cast<double>(table.numel()));
    if (table.precision() != PRECISION(kFloat)) return kUnbounded;
    const std::span<const float> values = table.values<float>();
    const auto step = static_cast<size_t>(width);
    double longest = 0;
    for (size_t at = 0; at < values.size(); at += step) {
      longest = std::max(longest, Length(values.subspan(at, step)));
    }
    return longest;
  }

  // Rounding to the nearest of some steps, of which zero is one, at most doubles a number.
  static constexpr double kRoundingGain = 2;

  const Facts& facts_;
  double& work_left_;
};

}  // namespace

double LengthBound(const Facts& facts, ValueId id, int64_t first, int64_t count,
                   double& work_left) {
  try {
    const double bound = Bounds(facts, work_left).OfFeatures(id, first, count, kBoundDepth);
    return std::isnan(bound) ? kUnbounded : bound;
  } catch (const NotKnown&) {
    return kUnbounded;
  }
}

}  // namespace lite::passes::padding
