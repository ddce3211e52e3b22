// Cases for the operators that reshape, slice, index and fill.

#include <algorithm>
#include <memory>

#include "lite/graph/graph.h"
#include "operators/cases/common.h"

namespace lite::check {
namespace {

// Adds X, of a rank from `least_rank` to 4, and returns its shape.
DDim AddData(Case& c, int64_t least_rank = 1) {
  const DDim dims = c.Shape(c.Int(least_rank, 4), 12);
  c.Input(dims);
  c.Exact();
  return dims;
}

void AddIndices(Case& c, const DDim& dims, int64_t bound) {
  c.Input(dims).Type(c.Pick({PRECISION(kInt64), PRECISION(kInt32)})).Range(-bound, bound - 1);
}

Ints DrawSizes(Case& c, size_t count, int64_t least, int64_t most) {
  Ints sizes(count);
  for (int64_t& size : sizes) size = c.Size(least, most);
  return sizes;
}

REGISTER_LITE_CASES(identity, "identity nonzero bit_cast") { AddData(c, 0); }

REGISTER_LITE_CASES(reshape, "reshape") {
  Ints shape = AddData(c, 0).Vectorize();
  if (c.Chance(0.7)) std::ranges::reverse(shape);
  if (c.Chance(0.5)) shape.resize(shape.size() / 2);
  shape.push_back(-1);
  c.GivenInts(shape);
}

REGISTER_LITE_CASES(flatten, "flatten") { c.Attr("axis", c.Axis(AddData(c).rank())); }

REGISTER_LITE_CASES(axis_range, "merge_axes shape size") {
  c.Attr("start", c.Axis(AddData(c).rank()));
}

REGISTER_LITE_CASES(squeeze, "squeeze") {
  const int64_t rank = c.Int(1, 5);
  DDim dims = c.Shape(rank, 12);
  const int64_t axis = c.Index(rank);
  dims[axis] = 1;
  c.Input(dims);
  c.GivenInts({axis});
}

REGISTER_LITE_CASES(unsqueeze, "unsqueeze") { c.GivenInts({c.Axis(AddData(c, 0).rank() + 1)}); }

REGISTER_LITE_CASES(slice, "slice") {
  const DDim dims = AddData(c);
  Ints axes, starts, ends, steps;
  for (int64_t axis = 0; axis < dims.rank(); ++axis) {
    if (!c.Chance(0.6)) continue;
    axes.push_back(axis);
    steps.push_back(c.Pick({1, 1, 2, 3, -1, -2}));
    const int64_t low = c.Size(0, dims[axis] / 2);
    const int64_t high = c.Size(low, dims[axis] + 1);
    starts.push_back(steps.back() > 0 ? low : high);
    ends.push_back(steps.back() > 0 ? high : low - dims[axis] - 1);
  }
  for (const Ints& list : {starts, ends, axes, steps}) c.GivenInts(list);
}

REGISTER_LITE_CASES(expand, "expand") {
  const DDim dims = c.Shape(c.Int(0, 5), 20);
  c.Input(DrawBroadcast(c, dims));
  c.GivenInts(dims.Vectorize());
  c.Exact();
}

REGISTER_LITE_CASES(tile, "tile") { c.GivenInts(DrawSizes(c, AddData(c).size(), 1, 3)); }

REGISTER_LITE_CASES(pad, "pad center_crop_pad") {
  const DDim dims = AddData(c);
  c.GivenInts(c.op() == "pad" ? DrawSizes(c, 2 * dims.size(), c.Chance(0.2) ? -1 : 0, 3)
                              : DrawSizes(c, dims.size(), 1, 12));
  if (c.Chance(0.5)) c.Input({});
  c.Attr("mode", c.Pick({"constant", "reflect", "edge", "wrap"}));
}

REGISTER_LITE_CASES(blocks, "depth_to_space space_to_depth") {
  const int64_t block = c.Int(1, 4);
  DDim dims = DrawImage(c, c.Int(1, 12), 2);
  for (const size_t axis : {2, 3}) dims[c.op() == "depth_to_space" ? 1 : axis] *= block;
  c.Input(dims);
  c.Attr("blocksize", block);
  c.Attr("mode", c.Pick({"DCR", "CRD"}));
  c.Exact();
}

REGISTER_LITE_CASES(trilu, "trilu") {
  AddData(c, 2);
  if (c.Chance(0.7)) c.Given(Tensor::Scalar(c.Size(-5, 5)));
  c.Attr("upper", c.Chance(0.5));
}

REGISTER_LITE_CASES(gather, "gather") {
  const DDim dims = AddData(c);
  const int64_t axis = c.Axis(dims.rank());
  AddIndices(c, c.Shape(c.Int(0, 2), 6), dims[NormalizeAxis(axis, dims.rank())]);
  c.Attr("axis", axis);
}

// Repeated indices are likely, and only a reduction says what they give.
void AddUpdates(Case& c, const DDim& dims, bool distinct) {
  c.Input(dims);
  c.Attr("reduction", distinct ? "none" : c.Pick({"add", "max", "min", "mul"}));
  c.Tolerance(1e-4);
}

REGISTER_LITE_CASES(elements, "gather_elements scatter_elements") {
  DDim dims = AddData(c);
  const int64_t axis = c.Index(dims.rank());
  const int64_t bound = dims[axis];
  const bool single = c.Chance(0.3);
  dims[axis] = single ? 1 : c.Size(0, 9);
  AddIndices(c, dims, bound);
  c.Attr("axis", axis);
  if (c.op() == "scatter_elements") AddUpdates(c, dims, single);
}

REGISTER_LITE_CASES(tuples, "gather_nd scatter_nd") {
  const DDim dims = AddData(c);
  const int64_t length = c.Int(1, dims.rank());
  const bool single = c.Chance(0.3);
  DDim updates = {single ? 1 : c.Size(0, 9)};
  AddIndices(c, {updates[0], length}, std::ranges::min(dims.Slice(0, length)));
  updates.Append(dims.Slice(length));
  if (c.op() == "scatter_nd") AddUpdates(c, updates, single);
}

REGISTER_LITE_CASES(cache_update, "cache_update") {
  DDim dims = AddData(c, 3);
  const int64_t capacity = dims[dims.size() - 2];
  const int64_t steps = dims[dims.size() - 2] = c.Size(0, capacity);
  const bool circular = c.Chance(0.5);
  c.Input(dims);
  c.Input({dims[0]}).Type(PRECISION(kInt64)).Range(0, circular ? 30 : capacity - steps);
  c.Attr("circular", circular);
}

REGISTER_LITE_CASES(reverse_sequence, "reverse_sequence") {
  const DDim dims = AddData(c, 2);
  const int64_t time = c.Index(2);
  c.Input({dims[1 - time]}).Type(PRECISION(kInt64)).Range(0, dims[time]);
  c.Attr("time_axis", time);
  c.Attr("batch_axis", 1 - time);
}

REGISTER_LITE_CASES(unique, "unique") {
  const int64_t rank = c.Int(1, 3);
  c.Input(c.Shape(rank, 6)).Range(0, 2);
  c.Attr("axis", c.Axis(rank));
  c.Attr("sorted", c.Chance(0.5));
  c.Outputs(c.Int(1, 4));
}

REGISTER_LITE_CASES(constant_of_shape, "constant_of_shape") {
  c.GivenInts(c.Shape(c.Int(0, 4)).Vectorize());
  c.Attr("value", c.precision() == PRECISION(kFloat) ? Tensor::Scalar(c.Real(-2, 2))
                                                     : Tensor(c.precision(), {}));
}

REGISTER_LITE_CASES(range, "range") {
  c.Input({}).Range(0, 10);
  c.Input({}).Range(0, 100);
  c.Input({}).Range(1, 3);
}

REGISTER_LITE_CASES(one_hot, "one_hot") {
  const int64_t rank = c.Int(0, 3);
  const int64_t depth = c.Size(1, 20);
  AddIndices(c, c.Shape(rank, 8), depth + 1);
  c.Given(Tensor::Scalar(depth));
  c.Input({2});
  c.Attr("axis", c.Axis(rank + 1));
}

REGISTER_LITE_CASES(new_list, "list_of list_split") {
  const DDim dims = AddData(c);
  if (c.op() == "list_of") {
    c.Input(c.Shape(c.Int(0, 3), 6));
  } else {
    c.Attr("axis", c.Axis(dims.rank()));
  }
}

REGISTER_LITE_CASES(
    list,
    "list_at list_concat list_erase list_gather list_insert list_length list_set list_sizes") {
  const int64_t count = c.Size(1, 4);
  const int64_t length = c.Size(0, 9);
  Ints packed;  // For each item: its type, its rank, its size and its values.
  for (int64_t item = 0; item < count; ++item) {
    packed.insert(packed.end(), {static_cast<int64_t>(PRECISION(kInt64)), 1, length});
    for (int64_t i = 0; i < length; ++i) packed.push_back(10 * item + i);
  }
  c.GivenInts(packed);
  if (c.op() == "list_insert" || c.op() == "list_set")
    c.Input({c.Size(0, 9)}).Type(PRECISION(kInt64));
  if (c.op() == "list_concat") {
    c.Attr("stacked", c.Chance(0.5));
  } else if (c.op() != "list_length" && c.op() != "list_sizes") {
    c.Given(Tensor::Scalar(c.Size(-count, count - 1)));
  }
}

// A body whose last two inputs are added. It gives its other inputs but the first, and the sum
// twice.
std::shared_ptr<const Graph> AddingBody(int inputs) {
  auto graph = std::make_shared<Graph>();
  for (int i = 0; i < inputs; ++i) graph->AddInput(StrCat("input_", i));
  const std::vector<ValueId> given = graph->inputs();
  for (int i = 1; i < inputs - 2; ++i) graph->AddOutput(StrCat("passed_", i), given[i]);
  const ValueId sum = graph->Add("add", {given[inputs - 2], given[inputs - 1]});
  graph->AddOutput("state", sum);
  graph->AddOutput("item", sum);
  return graph;
}

REGISTER_LITE_CASES(control_flow, "if loop scan") {
  const DDim dims = c.Shape(c.Int(0, 3), 8);
  DDim second = dims;
  if (c.op() == "if") {
    c.Input({}).Type(PRECISION(kBool));
    c.Attr("then_branch", AddingBody(2));
    c.Attr("else_branch", AddingBody(2));
  } else if (c.op() == "loop") {
    c.Given(Tensor::Scalar(c.Size(1, 4)));
    c.Absent();
    c.Attr("body", AddingBody(4));
    c.Attr("states", 1);
  } else {
    second = {c.Size(1, 4)};
    second.Append(dims);
    c.Attr("body", AddingBody(2));
    c.Attr("states", 1);
  }
  c.Input(dims);
  c.Input(second);
  c.Outputs(2);
}

REGISTER_LITE_CASES(lists, "list_erase list_at list_concat") {
  const int64_t length = c.Size(1, 4);
  Ints packed;
  for (int64_t i = 0; i < length; ++i) {  // Each is int64[1]: its type, rank, size and element.
    packed.insert(packed.end(), {static_cast<int64_t>(PRECISION(kInt64)), 1, 1, i});
  }
  c.GivenInts(packed);
  if (c.op() != "list_concat") AddIndices(c, {}, length);
}

}  // namespace
}  // namespace lite::check
