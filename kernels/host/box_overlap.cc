#include "kernels/host/box_overlap.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace lite::kernels::host {
namespace {

struct Corner {
  double x;
  double y;
};

// Twice the area of a triangle, which is negative if its corners go clockwise.
double Turn(Corner a, Corner b, Corner c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

class Polygon {
 public:
  Polygon() = default;
  Polygon(const float* numbers, int64_t count) {
    for (int64_t i = 0; i < count; i += 2) Add({numbers[i], numbers[i + 1]});
  }

  double SignedArea() const {
    double twice = 0;
    for (int i = 2; i < size_; ++i) twice += Turn(corners_[0], corners_[i - 1], corners_[i]);
    return twice / 2;
  }

  // A polygon is the sum of the triangles that fan out from its first corner, if those that turn
  // the other way count as negative. So this holds for concave ones too.
  double SharedArea(const Polygon& other) const {
    double area = 0;
    for (int i = 2; i < size_; ++i) {
      const Corner a = corners_[0], b = corners_[i - 1], c = corners_[i];
      const double turn = Turn(a, b, c);
      if (turn == 0) continue;
      const double side = turn > 0 ? 1 : -1;
      area += side * other.Cut(a, b, side).Cut(b, c, side).Cut(c, a, side).SignedArea();
    }
    return std::abs(area);
  }

 private:
  void Add(Corner corner) { corners_[size_++] = corner; }

  // The part on one side of the line through a and b.
  Polygon Cut(Corner a, Corner b, double side) const {
    Polygon part;
    for (int i = 0; i < size_; ++i) {
      const Corner from = corners_[i], to = corners_[(i + 1) % size_];
      const double here = side * Turn(a, b, from), there = side * Turn(a, b, to);
      if (here >= 0) part.Add(from);
      if ((here >= 0) == (there >= 0)) continue;
      const double share = here / (here - there);
      part.Add({from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)});
    }
    return part;
  }

  // Each of three cuts may add half as many again to the 16 corners.
  std::array<Corner, 54> corners_;
  int size_ = 0;
};

float PolygonOverlap(const Polygon& a, const Polygon& b) {
  const double shared = a.SharedArea(b);
  const double first = std::abs(a.SignedArea()), second = std::abs(b.SignedArea());
  if (shared == 0 || first == 0 || second == 0) return 0;
  return static_cast<float>(shared / (first + second - shared));
}

}  // namespace

float BoxOverlap(const float* a, const float* b, int64_t numbers, bool normalized) {
  if (numbers != 4) return PolygonOverlap(Polygon(a, numbers), Polygon(b, numbers));
  if (b[0] > a[2] || b[2] < a[0] || b[1] > a[3] || b[3] < a[1]) return 0;
  const float edge = normalized ? 0 : 1;
  const auto area = [edge](const float* box) {
    if (box[2] < box[0] || box[3] < box[1]) return 0.0F;
    return (box[2] - box[0] + edge) * (box[3] - box[1] + edge);
  };
  const float shared = (std::min(a[2], b[2]) - std::max(a[0], b[0]) + edge) *
                       (std::min(a[3], b[3]) - std::max(a[1], b[1]) + edge);
  return shared / (area(a) + area(b) - shared);
}

}  // namespace lite::kernels::host
