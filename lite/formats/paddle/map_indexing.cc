// Operators that write into a tensor, or that pick its elements by masks and counts.

#include <algorithm>
#include <string>

#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/term.h"

namespace lite::paddle {
namespace {

// `name` is scatter_nd or scatter_elements.
Term Scattered(Op& op, const char* name, Term x, Term indices, Term updates,
               std::string_view reduction = "none", int64_t axis = 0) {
  return x.Like(
      op.Add(name, {x, indices, updates}, {{"reduction", std::string(reduction)}, {"axis", axis}}));
}

// The part of `x` that starts at its origin and has these sizes on its first axes.
Term LeadingPart(Op& op, Term x, Term sizes) {
  return x.Like(op.Add("slice", {x, sizes * 0.0, sizes}));
}

// index_put's indices as tuples of coordinates, along a new last axis.
Term CoordinateTuples(Op& op) {
  const bool masks = op.DeclaredPrecision("indices") == PRECISION(kBool);
  std::vector<ValueId> parts = op.Inputs("indices");
  if (masks && parts.size() == 1) {
    return Term(op, parts[0], PRECISION(kInt64)).Apply("nonzero").Transpose({1, 0});
  }
  // Their sum has the shape that they broadcast to.
  Term sum(op, op.Scalar(0, PRECISION(kInt64)), PRECISION(kInt64));
  for (size_t i = 0; i < parts.size(); ++i) {
    const Term part = sum.Like(parts[i]);
    const bool is_mask = op.Declared("indices", i).precision == PRECISION(kBool);
    LITE_SUPPORTS(!is_mask || op.Declared("indices", i).dims.value_or(DDim()).size() == 1,
                  "a mask among several indices must be a vector");
    parts[i] = is_mask ? part.NonZero() : part.Cast(PRECISION(kInt64));
    sum = sum + sum.Like(parts[i]);
  }
  const Term shape = sum.Shape();
  for (ValueId& part : parts) part = sum.Like(part).Apply("expand", shape).Unsqueeze(-1);
  return sum.Like(op.Add("concat", parts, {{"axis", -1}}));
}

}  // namespace

REGISTER_PADDLE_OP(set_value, "set_value", "Input starts ends steps > Out") {
  constexpr std::string_view kSteps = "StepsTensorList steps";
  const Term x = Term::Input(op, "Input");
  const ValueId listed = op.Has("ValueTensor")
                             ? kNoValue
                             : ListedValues(op, op.DeclaredPrecision("Input"), op.IntList("shape"));
  op.Ignore("dtype shape values");
  const Term axes(op, op.IntTensor("axes"), PRECISION(kInt64));
  const Term steps = axes.Like(op.Has(kSteps) ? op.IntTensor(kSteps) : kNoValue);
  Term starts = axes.Like(op.IntTensor("StartsTensorList starts"));
  Term ends = axes.Like(op.IntTensor("EndsTensorList ends"));
  const auto backwards = [](int64_t step) { return step < 0; };
  if (!op.WrittenSince(3) &&
      (!op.IsKnown(kSteps) || std::ranges::any_of(op.IntList(kSteps), backwards))) {
    // Going backwards, Paddle 2 reads an end of -1 as lying before the first element, and moves a
    // start from there onto that element.
    const Term open = steps.Apply("less", 0.0).Apply("bit_and", ends.Apply("equal", -1.0));
    ends = open.Select(Term::Integers(op, {-kToTheEnd}), ends);
    starts = starts.Apply("max", x.Shape().Gather(axes).Apply("neg"));
  }
  op.Emit("slice_update",
          {x, listed != kNoValue ? listed : op.Input("ValueTensor"), starts, ends, axes, steps},
          {{"dropped_axes", op.IntList("decrease_axes")}, {"new_axes", op.IntList("none_axes")}});
}

REGISTER_PADDLE_OP(set_tensor, "set_value_with_tensor",
                   "Input ValueTensor starts ends steps > Out") {
  MapPaddle_set_value(op);
}

// Without `overwrite`, a row that is named becomes the sum of its updates.
REGISTER_PADDLE_OP(scatter, "scatter", "X Ids Updates > Out") {
  const Term rows = Term::Input(op, "Ids").Reshape({-1, 1});
  Term x = Term::Input(op, "X");
  Term updates = Term::Input(op, "Updates");
  if (op.DeclaredRank("Updates") < op.DeclaredRank("X")) updates = updates.Unsqueeze(0);
  updates = LeadingPart(op, updates, rows.Size(0));
  if (op.Flag("overwrite", true)) return op.Return(Scattered(op, "scatter_nd", x, rows, updates));
  x = Scattered(op, "scatter_nd", x, rows, updates.Filled(0));
  op.Return(Scattered(op, "scatter_nd", x, rows, updates, "add"));
}

REGISTER_PADDLE_OP(scatter_nd_add, "scatter_nd_add", "X Index Updates > Out") {
  op.Return(Scattered(op, "scatter_nd", Term::Input(op, "X"), Term::Input(op, "Index"),
                      Term::Input(op, "Updates"), "add"));
}

REGISTER_PADDLE_OP(put_along_axis, "put_along_axis", "Input Index Value > Result") {
  const int64_t axis = op.Int("Axis axis", 0);
  const Term index = Term::Input(op, "Index");
  const Term values = LeadingPart(op, Term::Input(op, "Value"), index.Shape());
  const auto put = [&](Term x, Term updates, std::string_view reduction) {
    return Scattered(op, "scatter_elements", x, index, updates, reduction, axis);
  };
  std::string how = op.Text("Reduce reduce", "assign");
  if (how == "assign") how = "none";
  if (how == "multiply") how = "mul";
  if (how == "amax" || how == "amin") how.erase(0, 1);
  const Term x = Term::Input(op, "Input");
  const bool with_self = op.Flag("Include_self include_self", true) || how == "none";
  // Otherwise what the updates meet is first replaced by something that does not count.
  const bool extreme = how == "max" || how == "min";
  const Term base =
      with_self ? x : put(x, extreme ? values : values.Filled(how == "mul" ? 1 : 0), "none");
  if (how != "mean") return op.Return(put(base, values, how));
  const Term sums = put(base, values, "add");
  const Term counts = put(x.Filled(with_self ? 1 : 0), values.Filled(1), "add").Apply("max", 1.0);
  const bool rounds_down =
      op.WrittenSince(3) && (SetOf(op.DeclaredPrecision("Input")) & kIntegerTypes) != 0;
  op.Return((rounds_down ? sums - sums.Apply("mod", counts) : sums) / counts);
}

REGISTER_PADDLE_OP(index_put, "index_put", "x indices value > out") {
  const Term x = Term::Input(op, "x");
  const Term tuples = CoordinateTuples(op);
  const Term sizes = x.Shape();
  const Term rest = sizes.Like(op.Add("slice", {sizes, tuples.Size(-1), op.Constant({kToTheEnd})}));
  const Term values =
      Term::Input(op, "value").Apply("expand", tuples.Shape().Slice(0, 0, -1).Concat(rest));
  op.Return(Scattered(op, "scatter_nd", x, tuples, values, op.Flag("accumulate") ? "add" : "none"));
}

REGISTER_PADDLE_OP(index_add, "index_add", "X Index AddValue > Out") {
  const int rank = op.DeclaredRank("X");
  const int axis = NormalizeAxis(op.Int("axis", 0), rank);
  const Term values = Term::Input(op, "AddValue");
  Ints along(rank, 1);
  along[axis] = -1;
  const Term index = Term::Input(op, "Index");
  const Term indices = index.Like(op.Reshape(index, along)).Apply("expand", values.Shape());
  op.Return(Scattered(op, "scatter_elements", Term::Input(op, "X"), indices, values, "add", axis));
}

REGISTER_PADDLE_OP(masked_select, "masked_select", "X Mask > Y") {
  const Term mask = Term::Input(op, "Mask");
  const Term x = Term::Input(op, "X").Apply("expand", mask.Shape());
  op.Return(x.Reshape({-1}).Gather(mask.Apply("expand", x.Shape()).Reshape({-1}).NonZero()));
}

REGISTER_PADDLE_OP(masked_fill, "pd_op.masked_fill", "X Mask Value > Out") {
  op.Emit("where", {op.Input("Mask"), op.Input("Value"), op.Input("X")});
}

REGISTER_PADDLE_OP(repeat_interleave, "repeat_interleave repeat_interleave_with_tensor_index",
                   "X RepeatsTensor > Out") {
  op.Ignore("output_size Repeats");
  const int64_t axis = op.Int("dim axis", 0);
  const Term x = Term::Input(op, "X");
  if (op.Has("RepeatsTensor")) {
    const Term counts = Term::Input(op, "RepeatsTensor").Cast(PRECISION(kInt64));
    const Term each = counts.Apply("expand", x.Size(axis));
    return op.Return(x.Gather(each.Sum(0).Range().Apply("sequence_ids", each), axis));
  }
  const int64_t repeats = op.Int("Repeats repeats", 1);
  LITE_ENSURE(repeats > 0, "repeats is ", repeats, ", but must be positive");
  const int rank = op.DeclaredRank("X");
  const int dim = NormalizeAxis(axis, rank);
  Ints times(rank + 1, 1);
  times[dim + 1] = repeats;
  const ValueId copies = op.Add("expand", {x.Unsqueeze(dim + 1), op.Constant(times)});
  op.Emit("merge_axes", {copies}, {{"start", dim}, {"stop", dim + 1}});
}

}  // namespace lite::paddle
