// Anchor boxes, and the coding of boxes against them. Anchors depend on shapes alone, so the nodes
// that make them run once for each input shape.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/term.h"

namespace lite::paddle {
namespace {

// The boxes that stand at each pixel, as a list of x1, y1, x2, y2 from the pixel's centre.
class AnchorShapes {
 public:
  void Add(double width, double height) {
    constexpr size_t kMostAnchors = 4096;
    LITE_SUPPORTS(numbers_.size() < kMostAnchors * 4, "more than ", kMostAnchors,
                  " anchors at each pixel are not supported");
    for (const double side : {-width, -height, width, height}) numbers_.push_back(side / 2);
  }
  // A box with the area of a square of this side, and this ratio of width to height.
  void AddWithRatio(double side, double ratio) {
    Add(side * std::sqrt(ratio), side / std::sqrt(ratio));
  }

  // [anchors, 4]
  Term AsTerm(Term like) const {
    LITE_ENSURE(!numbers_.empty(), "the attributes give no anchor");
    return like.Vector(numbers_).Reshape({-1, 4});
  }

 private:
  std::vector<double> numbers_;
};

// The width, height, width and height of an image, to go with the four numbers of a box.
Term ImageExtent(Op& op, std::string_view slot) {
  const Term sizes = Term::Input(op, slot).Shape();
  return sizes.Gather(Term::Integers(op, {3, 2, 3, 2})).Cast(PRECISION(kFloat));
}

// [H, W, 1, 4]: the x, y, x and y of each pixel of the feature map.
Term PixelPositions(Op& op) {
  const Term input = Term::Input(op, "Input");
  const Term x = input.Size(3).Range().Cast(PRECISION(kFloat)).Reshape({1, -1, 1, 1});
  const Term y = input.Size(2).Range().Cast(PRECISION(kFloat)).Reshape({-1, 1, 1, 1});
  return x * x.Vector({1, 0, 1, 0}) + y * y.Vector({0, 1, 0, 1});
}

// How far apart the feature map's pixels lie in the image.
Term PixelSteps(Op& op, Term image) {
  const double x = op.Real("step_w", 0), y = op.Real("step_h", 0);
  return x == 0 || y == 0 ? image / ImageExtent(op, "Input") : image.Vector({x, y, x, y});
}

void ReturnAnchors(Op& op, Term boxes) {
  const std::vector<double> variances = op.RealList("variances");
  LITE_ENSURE(variances.size() == 4, "variances has ", variances.size(), " values, but needs 4");
  if (op.Flag("clip")) boxes = boxes.Apply("max", 0.0).Apply("min", 1.0);
  if (op.Flag("flatten_to_2d")) boxes = boxes.Reshape({-1, 4});
  op.Return(boxes);
  op.Output("Variances", {boxes.Vector(variances).Apply("expand", boxes.Shape())});
}

// 1 and then each new one of aspect_ratios, followed by its inverse if `flip` is set.
std::vector<double> DistinctRatios(Op& op) {
  constexpr size_t kMostRatios = 4096;
  const bool flip = op.Flag("flip", true);
  std::vector<double> ratios = {1};
  for (const double ratio : op.RealList("aspect_ratios")) {
    LITE_SUPPORTS(ratios.size() < kMostRatios, "there are too many aspect_ratios");
    const auto same = [ratio](double other) { return std::abs(ratio - other) < 1e-6; };
    if (std::ranges::any_of(ratios, same)) continue;
    ratios.push_back(ratio);
    if (flip) ratios.push_back(1 / ratio);
  }
  return ratios;
}

// The first or the second pair of each box's four numbers.
Term FirstPair(Term boxes) { return boxes.Slice(-1, 0, 2); }
Term SecondPair(Term boxes) { return boxes.Slice(-1, 2, 4); }

}  // namespace

REGISTER_PADDLE_OP(prior_box, "prior_box", "Input Image > Boxes Variances") {
  const std::vector<double> least = op.RealList("min_sizes");
  const std::vector<double> most = op.RealList("max_sizes");
  LITE_ENSURE(most.empty() || most.size() == least.size(),
              "max_sizes must be empty or as long as min_sizes");
  const std::vector<double> ratios = DistinctRatios(op);
  // The larger square comes after the smaller one, or after all ratios.
  const size_t before_larger = op.Flag("min_max_aspect_ratios_order") ? 0 : ratios.size() - 1;
  AnchorShapes shapes;
  for (size_t i = 0; i < least.size(); ++i) {
    for (size_t r = 0; r < ratios.size(); ++r) {
      shapes.AddWithRatio(least[i], ratios[r]);
      if (r == before_larger && !most.empty())
        shapes.AddWithRatio(std::sqrt(least[i] * most[i]), 1);
    }
  }
  const Term image = ImageExtent(op, "Image");
  const Term centres = (PixelPositions(op) + op.Real("offset", 0.5)) * PixelSteps(op, image);
  ReturnAnchors(op, (centres + shapes.AsTerm(image)) / image);
}

// Each size stands density * density times in a pixel, a whole number of the image's pixels apart.
REGISTER_PADDLE_OP(density_prior_box, "density_prior_box", "Input Image > Boxes Variances") {
  const std::vector<double> sizes = op.RealList("fixed_sizes");
  const std::vector<double> ratios = op.RealList("fixed_ratios");
  const Ints densities = op.IntList("densities");
  LITE_ENSURE(densities.size() == sizes.size(), "densities must be as long as fixed_sizes");
  AnchorShapes shapes;
  std::vector<double> density_of, places;  // For each anchor. A place counts those distances.
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t density = densities[i];
    LITE_ENSURE(density > 0, "densities must be positive");
    for (const double ratio : ratios) {
      for (int64_t place = 0; place < CheckedMul(density, density); ++place) {
        shapes.AddWithRatio(sizes[i], ratio);
        density_of.push_back(static_cast<double>(density));
        const int64_t x = place % density, y = place / density;
        for (const int64_t at : {x, y, x, y}) places.push_back(static_cast<double>(at) + 0.5);
      }
    }
  }
  const Term image = ImageExtent(op, "Image");
  const Term around = shapes.AsTerm(image);
  const Term steps = PixelSteps(op, image);
  const Term cell = (FirstPair(steps).Sum(0) * 0.5).Apply("floor");
  const Term distance = (cell / image.Vector(density_of).Reshape({-1, 1})).Apply("floor");
  const Term shifts = distance * image.Vector(places).Reshape({-1, 4}) - cell * 0.5;
  const Term centres = (PixelPositions(op) + op.Real("offset", 0.5)) * steps;
  const Term boxes = (centres + (shifts + around)) / image;
  ReturnAnchors(op,
                FirstPair(boxes).Apply("max", 0.0).Concat(SecondPair(boxes).Apply("min", 1.0), -1));
}

REGISTER_PADDLE_OP(anchor_generator, "anchor_generator", "Input > Anchors Variances") {
  const std::vector<double> stride = op.RealList("stride");
  LITE_ENSURE(stride.size() == 2, "stride must hold a width and a height");
  const double x = stride[0], y = stride[1];
  const std::vector<double> sizes = op.RealList("anchor_sizes");
  AnchorShapes shapes;
  for (const double ratio : op.RealList("aspect_ratios")) {
    // In float32, where a product may just reach a half.
    const float width = std::round(std::sqrt(static_cast<float>(x * y / ratio)));
    const float height = std::round(width * static_cast<float>(ratio));
    for (const double size : sizes) shapes.Add(size / x * width - 1, size / y * height - 1);
  }
  const Term pixels = PixelPositions(op);
  const Term steps = pixels.Vector({x, y, x, y});
  const Term centres = pixels * steps + (steps - 1.0) * op.Real("offset", 0.5);
  ReturnAnchors(op, centres + shapes.AsTerm(pixels));
}

// A code is the shift of a box's centre and the logarithm of its growth, by the prior's own size.
REGISTER_PADDLE_OP(box_coder, "box_coder", "PriorBox PriorBoxVar TargetBox > OutputBox") {
  const std::string type = op.Text("code_type", "encode_center_size");
  const bool decodes = type == "decode_center_size";
  LITE_ENSURE(decodes || type == "encode_center_size", "code_type is \"", type,
              "\", but must be encode_center_size or decode_center_size");
  const double edge = op.Flag("box_normalized", true) ? 0 : 1;
  const bool by_row = op.Int("axis", 0) == 1 && decodes;
  const auto per_prior = [&](std::string_view slot) {
    const Term given = Term::Input(op, slot);
    return by_row ? given.Unsqueeze(1) : given;
  };
  const Term prior = per_prior("PriorBox");
  const Term side = SecondPair(prior) - FirstPair(prior) + edge;
  const Term centre = FirstPair(prior) + side * 0.5;
  std::vector<double> listed = op.RealList("variance");
  if (listed.empty()) listed.assign(4, 1);
  const Term variance = op.Has("PriorBoxVar") ? per_prior("PriorBoxVar") : prior.Vector(listed);
  if (decodes) {
    Term code = Term::Input(op, "TargetBox") * variance;
    // A gather drops the codes' LoD, so that the result has that of the priors.
    if (by_row) code = code.Gather(code.Size(0).Range());
    const Term middle = FirstPair(code) * side + centre;
    const Term half = SecondPair(code).Apply("exp") * (side * 0.5);
    return op.Return((middle - half).Concat(middle + half - edge, -1));
  }
  const Term target = Term::Input(op, "TargetBox").Unsqueeze(1);
  const Term low = FirstPair(target), high = SecondPair(target);
  const Term shift = ((low + high) * 0.5 - centre) / side;
  const Term growth = ((high - low + edge) / side).Apply("abs").Apply("log");
  op.Return(shift.Concat(growth, -1) / variance);
}

}  // namespace lite::paddle
