// Cases for the operators that only move elements.

#include <algorithm>
#include <numeric>
#include <utility>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

// A shape and an axis along which to join or cut it: mostly the channels of an image.
std::pair<DDim, int64_t> ShapeAndAxis(Case& c) {
  if (c.Chance(0.6)) return {DrawImage(c, 1, c.Pick({2, 2, 1, 3})), 1};
  const int64_t rank = c.Int(1, 5);
  const DDim dims = c.Shape(rank, 12);
  return {dims, c.Axis(rank)};
}

int64_t PartSize(Case& c) {
  return c.Chance(0.1) ? 0 : c.Chance(0.3) ? c.Size(1, 9) : c.Int(1, 50);
}

REGISTER_LITE_CASES(concat, "concat") {
  auto [dims, axis] = ShapeAndAxis(c);
  for (int64_t parts = c.Int(1, 5); parts > 0; --parts) {
    dims[NormalizeAxis(axis, dims.rank())] = PartSize(c);
    c.Input(dims).Constant(c.Chance(0.05));
  }
  c.Attr("axis", axis);
  c.Exact();
}

REGISTER_LITE_CASES(split, "split") {
  auto [dims, axis] = ShapeAndAxis(c);
  Ints sizes(c.Int(1, 5));
  for (int64_t& size : sizes) size = PartSize(c);
  dims[NormalizeAxis(axis, dims.rank())] = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  c.Input(dims);
  if (c.Chance(0.7)) c.GivenInts(sizes).Constant(c.Chance(0.5));
  c.Outputs(sizes.size());
  c.Attr("axis", axis);
  c.Exact();
}

REGISTER_LITE_CASES(transpose, "transpose") {
  const int64_t rank = c.Int(0, 6);
  const bool image = rank >= 3 && rank <= 5 && c.Chance(0.4);
  c.Input(image ? DrawImage(c, DrawChannels(c), rank - 2) : c.Shape(rank, c.Pick({12, 70})));
  Ints perm(rank);
  std::iota(perm.begin(), perm.end(), 0);
  if (image && c.Chance(0.5)) {
    std::rotate(perm.begin() + 1, perm.begin() + 2, perm.end());
  } else {
    for (int64_t i = 1; i < rank; ++i) std::swap(perm[i], perm[i - c.Index(i + 1)]);
  }
  if (c.Chance(0.9)) c.Attr("perm", perm);
  c.Exact();
}

REGISTER_LITE_CASES(channel_shuffle, "channel_shuffle") {
  const int64_t groups = c.Pick({2, 2, 1, 3, 4, 8});
  int64_t left = groups * c.Int(1, 70);
  DDim dims = DrawImage(c, 1, c.Pick({2, 2, 1, 0, 3}));
  const bool even = c.Chance(0.5);
  for (int64_t parts = even ? groups : c.Int(1, 3); parts > 0; --parts) {
    dims[1] = even || parts == 1 ? left / parts : c.Int(0, left);
    left -= dims[1];
    c.Input(dims);
  }
  c.Attr("groups", groups);
  c.Exact();
}

REGISTER_LITE_CASES(layout, "layout") {
  c.Input(DrawImage(c, c.Chance(0.2) ? c.Int(1, 4) : DrawChannels(c), c.Pick({2, 2, 1, 3})));
  c.Attr("channels_last", c.Chance(0.5));
  c.Exact();
}

REGISTER_LITE_CASES(slice_update, "slice_update") {
  const DDim dims = c.Shape(c.Int(1, 4), 9);
  const int64_t axis = c.Index(dims.rank());
  const bool dropped = c.Chance(0.3);
  // The slice's own size is left to broadcasting.
  DDim value = dims.Slice(0, axis);
  if (!dropped) value.push_back(1);
  value.Append(dims.Slice(axis + 1));
  c.Input(dims);
  c.Input(DrawBroadcast(c, value));
  const int64_t start = c.Size(0, 20) - 10;
  c.GivenInts({start});
  c.GivenInts({dropped ? start + 1 : c.Size(0, 20) - 10});
  c.GivenInts({axis});
  c.GivenInts({dropped ? 1 : c.Pick({1, 2, -1, -3})});
  if (dropped) c.Attr("dropped_axes", Ints{axis});
  c.Exact();
}

}  // namespace
}  // namespace lite::check
