// Operators that make, reshape, cut and index tensors.

#include <algorithm>
#include <charconv>
#include <string>

#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/term.h"

namespace lite::paddle {
namespace {

// str_value exists because the float attribute `value` cannot hold every integer.
ValueId FillValue(Op& op, PrecisionType precision) {
  const std::string text = op.Text("str_value");
  if (op.Has("ValueTensor") || text.empty()) {
    return op.ScalarTensor("ValueTensor value", 0, precision);
  }
  op.Ignore("value");
  const char* const end = text.data() + text.size();
  if (int64_t integer = 0; std::from_chars(text.data(), end, integer).ptr == end) {
    return op.Cast(op.graph().AddConstant(Tensor::Scalar(integer)), precision);
  }
  double real = 0;
  LITE_ENSURE(std::from_chars(text.data(), end, real).ptr == end, "str_value \"", text,
              "\" is not a number");
  return op.Scalar(real, precision);
}

void ReturnFilled(Op& op, ValueId shape, PrecisionType precision) {
  const ValueId value = FillValue(op, precision);
  const Tensor* known = op.graph().constant(value);
  if (known == nullptr) return op.Emit("expand", {value, shape});
  // PIR makes axes, factors and the like this way, and mappings need to know them.
  const Tensor* sizes = op.graph().constant(shape);
  if (sizes != nullptr && sizes->ToDims() == DDim::Filled(sizes->ToDims().size(), 1)) {
    return op.Return(op.graph().AddConstant(Converted(*known, precision, sizes->ToDims())));
  }
  op.Emit("constant_of_shape", {shape}, {{"value", *known}});
}

ValueId SizeAlong(Op& op, ValueId x, int64_t axis) {
  return op.Add("gather", {op.Add("shape", {x}), op.Constant({axis})});
}

// The ends with which the graph's slice does what Paddle's does where it steps backwards.
ValueId BackwardEnds(Op& op, ValueId starts, ValueId ends, ValueId steps) {
  const ValueId zero = op.Constant({0});
  const ValueId backwards = op.Add("less", {steps, zero});
  const auto replace = [&](ValueId condition, ValueId end, ValueId otherwise) {
    return op.Add("where", {op.Add("bit_and", {backwards, condition}), end, otherwise});
  };
  const ValueId sizes =
      op.Add("gather", {op.Add("shape", {op.Input("Input")}), op.IntTensor("axes")});
  const ValueId first = op.Add("neg", {sizes});
  // In Paddle 3, a start before the first element gives nothing.
  if (op.WrittenSince(3)) return replace(op.Add("less", {starts, first}), zero, ends);
  // Before that, only an end of -1 took in the first element.
  return replace(op.Add("equal", {ends, op.Constant({-1})}), op.Constant({-kToTheEnd}),
                 replace(op.Add("less", {ends, first}), zero, ends));
}

// x[i] is the slice from i to i + 1 without its axis. For i = -1, that end of 0 means the last.
ValueId IndexEnds(Op& op, ValueId starts, ValueId ends) {
  const Ints dropped = op.IntList("decrease_axis");
  Ints last_starts;
  for (const int64_t axis : DDim(op.IntList("axes"))) {
    last_starts.push_back(std::ranges::count(dropped, axis) > 0 ? -1 : kToTheEnd);
  }
  const ValueId is_last = op.Add("bit_and", {op.Add("equal", {starts, op.Constant(last_starts)}),
                                             op.Add("equal", {ends, op.Constant({0})})});
  return op.Add("where", {is_last, op.Constant({kToTheEnd}), ends});
}

}  // namespace

REGISTER_PADDLE_OP(assign, "assign share_data memcpy memcpy_d2h memcpy_h2d", "X > Out") {
  op.Ignore("dst_place_type");
  op.Return(op.Input("X"));
}

REGISTER_PADDLE_OP(fill, "fill_constant full full_with_tensor", "ValueTensor ShapeTensor > Out") {
  ReturnFilled(op, op.IntTensor("ShapeTensor ShapeTensorList shape"),
               op.Precision("dtype", PRECISION(kFloat)));
}

// Paddle leaves the values open. Here they are zeros.
REGISTER_PADDLE_OP(empty, "empty", "ShapeTensor > Out") { MapPaddle_fill(op); }

REGISTER_PADDLE_OP(fill_like, "fill_any_like fill_zeros_like full_like", "X ValueTensor > Out") {
  ReturnFilled(op, op.Add("shape", {op.Input("X")}),
               op.Precision("dtype", op.DeclaredPrecision("X")));
}

REGISTER_PADDLE_OP(fill_batch, "fill_constant_batch_size_like full_batch_size_like",
                   "Input > Out") {
  const Ints shape = op.IntList("shape");
  const int64_t from = op.Int("input_dim_idx", 0);
  const auto to = shape.begin() +
                  NormalizeAxis(op.Int("output_dim_idx", 0), static_cast<int>(DDim(shape).size()));
  // A ragged batch counts its sequences, not its rows.
  const ValueId size = from == 0 ? op.Add("sequence_count", {op.Input("Input")})
                                 : SizeAlong(op, op.Input("Input"), from);
  const ValueId sizes = op.Add("concat", {op.Constant(Ints(shape.begin(), to)), size,
                                          op.Constant(Ints(to + 1, shape.end()))});
  ReturnFilled(op, sizes, op.Precision("dtype", PRECISION(kFloat)));
}

REGISTER_PADDLE_OP(assign_value, "assign_value full_int_array", "Target > Out") {
  op.Ignore("Target");
  const bool flat = op.type() == "full_int_array";
  const DDim dims = flat ? DDim{std::ssize(op.IntList("value"))} : DDim(op.IntList("shape"));
  op.Return(ListedValues(op, op.Precision("dtype", PRECISION(kFloat)), dims));
}

REGISTER_PADDLE_OP(range, "range arange", "Start End Step > Out") {
  const PrecisionType precision = op.Precision("dtype", op.DeclaredPrecision("Start"));
  op.Emit("range", {op.ScalarTensor("Start", 0, precision), op.ScalarTensor("End", 0, precision),
                    op.ScalarTensor("Step", 1, precision)});
}

// Each half is counted from its own end, so that both ends are met exactly.
REGISTER_PADDLE_OP(linspace, "linspace", "Start Stop Num > Out") {
  const PrecisionType precision = op.Precision("dtype", PRECISION(kFloat));
  const auto number = [&](std::string_view slot, PrecisionType type) {
    return Term(op, op.ScalarTensor(slot, 0, type), type).Cast(PRECISION(kFP64));
  };
  const Term start = number("Start", precision);
  const Term stop = number("Stop", precision);
  const Term count = number("Num", PRECISION(kInt64));
  const Term last = count - 1.0;
  const Term step = (stop - start) / last.Apply("max", 1.0);
  const Term i = count.Range();
  const Term early = i.Apply("less", (count / 2.0).Apply("floor").Apply("max", 1.0));
  op.Return(early.Select(start + step * i, stop - step * (last - i)).Cast(precision));
}

REGISTER_PADDLE_OP(eye, "eye", "num_rows num_columns > Out") {
  const auto size = [&](std::string_view name) {
    return Term(op, op.ScalarTensor(name, -1, PRECISION(kInt64)), PRECISION(kInt64));
  };
  const Term rows = size("num_rows");
  const Term columns = size("num_columns").Apply("less", 0.0).Select(rows, size("num_columns"));
  const Term diagonal = rows.Range().Unsqueeze(1).Apply("equal", columns.Range());
  op.Return(diagonal.Cast(op.Precision("dtype", PRECISION(kFloat))));
}

REGISTER_PADDLE_OP(one_hot, "one_hot_v2 pd_op.one_hot", "X depth_tensor > Out") {
  op.Ignore("allow_out_of_range");
  const ValueId values = op.Cast(op.Constant({0, 1}), op.Precision("dtype", PRECISION(kFloat)));
  op.Emit("one_hot", {op.Input("X"), op.IntTensor("depth_tensor depth"), values});
}

REGISTER_PADDLE_OP(shape, "shape shape64", "Input > Out") {
  const ValueId shape = op.Add("shape", {op.Input("Input")});
  op.Return(op.type() == "shape" ? op.Cast(shape, PRECISION(kInt32)) : shape);
}

REGISTER_PADDLE_OP(size, "size numel", "Input > Out") {
  op.ReturnReduced(op.Add("size", {op.Input("Input")}));
}

REGISTER_PADDLE_OP(reshape, "reshape reshape2 legacy_reshape", "X Shape > Out") {
  op.Emit("reshape", {op.Input("X"), op.IntTensor("ShapeTensor Shape shape")});
}

REGISTER_PADDLE_OP(flatten, "flatten flatten2", "X > Out") {
  op.Emit("flatten", {op.Input("X")}, {{"axis", op.Int("axis", 1)}});
}

REGISTER_PADDLE_OP(merge_axes, "flatten_contiguous_range pd_op.flatten", "X > Out") {
  op.Emit("merge_axes", {op.Input("X")},
          {{"start", op.Int("start_axis", 1)}, {"stop", op.Int("stop_axis", 1)}});
}

REGISTER_PADDLE_OP(squeeze, "squeeze squeeze2", "X axes > Out") {
  const bool all = op.IsKnown("axes") && op.IntList("axes").empty();
  const ValueId out = op.Add("squeeze", {op.Input("X"), all ? kNoValue : op.IntTensor("axes")},
                             {{"lenient", true}});
  // The declared shape drops axes of unknown size too, so a [1] there says little.
  if (op.WrittenSince(2, 5)) return op.Return(out);
  op.ReturnReduced(out);
}

// Paddle inserts the axes one after another.
REGISTER_PADDLE_OP(unsqueeze, "unsqueeze unsqueeze2", "X axes > Out") {
  ValueId x = op.Input("X");
  for (const int64_t axis : DDim(op.IntList("AxesTensorList AxesTensor axes"))) {
    x = op.Add("unsqueeze", {x, op.Constant({axis})});
  }
  op.Return(x);
}

REGISTER_PADDLE_OP(transpose, "transpose transpose2", "X > Out") {
  op.Ignore("data_format");
  op.Emit("transpose", {op.Input("X")}, {{"perm", op.IntList("axis perm")}});
}

REGISTER_PADDLE_OP(concat, "concat", "X AxisTensor > Out") {
  op.Emit("concat", op.Inputs("X"), {{"axis", op.Int("AxisTensor axis", 0)}});
}

REGISTER_PADDLE_OP(stack, "stack", "X > Y") {
  const int64_t axis = op.Int("axis", 0);
  std::vector<ValueId> parts = op.Inputs("X");
  for (ValueId& part : parts) part = op.Add("unsqueeze", {part, op.Constant({axis})});
  op.Emit("concat", parts, {{"axis", axis}});
}

REGISTER_PADDLE_OP(split, "split", "X SectionsTensorList AxisTensor > Out") {
  constexpr std::string_view kSections = "SectionsTensorList sections";
  op.Ignore("num");
  const ValueId sizes = op.Has(kSections) ? op.IntTensor(kSections) : kNoValue;
  op.Output("Out", op.AddMulti("split", {op.Input("X"), sizes}, op.OutputCount("Out"),
                               {{"axis", op.Int("AxisTensor axis", 0)}}));
}

REGISTER_PADDLE_OP(split_evenly, "split_with_num", "X AxisTensor > Out") { MapPaddle_split(op); }

REGISTER_PADDLE_OP(unstack, "unstack unbind", "X > Out") {
  op.Ignore("num");
  const std::string_view slot = op.OutputCount("Y") > 0 ? "Y" : "Out";
  const int64_t axis = op.Int("axis", 0);
  std::vector<ValueId> parts =
      op.AddMulti("split", {op.Input("X")}, op.OutputCount(slot), {{"axis", axis}});
  for (ValueId& part : parts) part = op.Add("squeeze", {part, op.Constant({axis})});
  op.Output(slot, parts);
}

REGISTER_PADDLE_OP(slice, "slice strided_slice", "Input starts ends strides > Out") {
  constexpr std::string_view kSteps = "StridesTensor StridesTensorList strides";
  constexpr std::string_view kEnds = "EndsTensor EndsTensorList ends";
  op.Ignore("infer_flags");
  const ValueId steps = op.Has(kSteps) ? op.IntTensor(kSteps) : kNoValue;
  const ValueId starts = op.IntTensor("StartsTensor StartsTensorList starts");
  ValueId ends = op.IntTensor(kEnds);
  if (!op.IsKnown(kSteps) ||
      std::ranges::any_of(op.IntList(kSteps), [](int64_t step) { return step < 0; })) {
    ends = BackwardEnds(op, starts, ends, steps);
  }
  if (op.Has("decrease_axis") &&
      (!op.IsKnown(kEnds) || std::ranges::count(op.IntList(kEnds), 0) > 0)) {
    ends = IndexEnds(op, starts, ends);
  }
  const ValueId part =
      op.Add("slice", {op.Input("Input"), starts, ends, op.IntTensor("axes"), steps});
  if (!op.Has("decrease_axis")) return op.Return(part);
  if (op.type() == "strided_slice" && !op.is_pir() &&
      std::ssize(op.IntList("decrease_axis")) == op.DeclaredRank("Input")) {
    return op.Return(op.Reshape(part, {1}));  // This one never gives rank 0.
  }
  op.ReturnReduced(op.Add("squeeze", {part, op.IntTensor("decrease_axis")}));
}

// A size of -1 reaches to the end.
REGISTER_PADDLE_OP(crop, "crop_tensor pd_op.crop", "X Shape Offsets > Out") {
  constexpr std::string_view kOffsets = "OffsetsTensor Offsets offsets";
  const Term sizes(op, op.IntTensor("ShapeTensor Shape shape"), PRECISION(kInt64));
  const Term starts = op.Has(kOffsets) ? sizes.Like(op.IntTensor(kOffsets)) : sizes * 0.0;
  const Term ends =
      sizes.Apply("less", 0.0).Select(Term::Integers(op, {kToTheEnd}), starts + sizes);
  op.Emit("slice", {op.Input("X"), starts, ends});
}

REGISTER_PADDLE_OP(flip, "flip reverse", "X axis > Out") {
  const Ints axes = op.IntList("axis");
  const ValueId backwards = op.Constant(Ints(axes.size(), -1));
  op.Emit("slice", {op.Input("X"), backwards, op.Constant(Ints(axes.size(), -kToTheEnd)),
                    op.Constant(axes), backwards});
}

REGISTER_PADDLE_OP(roll, "roll", "X ShiftsTensor > Out") {
  const DDim given = op.IntList("axis");
  const ValueId shifts = op.Add("neg", {op.IntTensor("ShiftsTensor shifts")});
  ValueId x = given.empty() ? op.Reshape(op.Input("X"), {-1}) : op.Input("X");
  const DDim axes = given.empty() ? DDim{0} : given;
  for (int i = 0; i < axes.rank(); ++i) {
    const ValueId axis = op.Constant({axes[i]});
    const ValueId cut = op.Add("mod", {op.Slice(shifts, 0, i, i + 1), SizeAlong(op, x, axes[i])});
    x = op.Add("concat",
               {op.Add("slice", {x, cut, op.Constant({kToTheEnd}), axis}),
                op.Add("slice", {x, op.Constant({0}), cut, axis})},
               {{"axis", axes[i]}});
  }
  op.Return(given.empty() ? op.Add("reshape", {x, op.Add("shape", {op.Input("X")})}) : x);
}

// A size of -1 keeps the input's, as broadcasting against 1 does.
REGISTER_PADDLE_OP(expand, "expand_v2 pd_op.expand", "X Shape > Out") {
  op.Emit("expand",
          {op.Input("X"), op.Add("abs", {op.IntTensor("Shape expand_shapes_tensor shape")})});
}

REGISTER_PADDLE_OP(expand_as, "expand_as_v2 pd_op.expand_as", "X Y > Out") {
  const ValueId declared = op.IntTensor("target_shape");
  op.Emit("expand", {op.Input("X"), op.Has("Y") ? op.Add("shape", {op.Input("Y")}) : declared});
}

REGISTER_PADDLE_OP(tile, "tile expand", "X RepeatTimes > Out") {
  op.Emit("tile", {op.Input("X"), op.IntTensor("RepeatTimes repeat_times_tensor repeat_times "
                                               "ExpandTimes expand_times_tensor expand_times")});
}

REGISTER_PADDLE_OP(meshgrid, "meshgrid", "X > Out") {
  std::vector<ValueId> lines = op.Inputs("X");
  LITE_SUPPORTS(lines.size() <= kMaxRank, "more than ", kMaxRank, " inputs are not supported");
  std::vector<ValueId> sizes;
  for (size_t i = 0; i < lines.size(); ++i) {
    sizes.push_back(op.Reshape(op.Add("size", {lines[i]}), {1}));
    Ints along(lines.size(), 1);
    along[i] = -1;
    lines[i] = op.Reshape(lines[i], along);
  }
  const ValueId shape = op.Add("concat", sizes);
  for (ValueId& line : lines) line = op.Add("expand", {line, shape});
  op.Output("Out", lines);
}

// A column of indices counts as a vector.
REGISTER_PADDLE_OP(gather, "gather index_select", "X Index Axis > Out") {
  op.Ignore("overwrite");
  const bool column = op.Declared("Index").dims.value_or(DDim()).size() == 2;
  op.Emit("gather",
          {op.Input("X"), column ? op.Reshape(op.Input("Index"), {-1}) : op.Input("Index")},
          {{"axis", op.Int("Axis axis dim", 0)}});
}

REGISTER_PADDLE_OP(gather_nd, "gather_nd", "X Index > Out") {
  op.Emit("gather_nd", {op.Input("X"), op.Input("Index")});
}

REGISTER_PADDLE_OP(take_along_axis, "take_along_axis index_sample", "Input Index > Result") {
  const ValueId out = op.Add("gather_elements", {op.Input("Input X"), op.Input("Index")},
                             {{"axis", op.Int("Axis axis", 1)}});
  op.Return(out);
  op.Output("Out", {out});
}

REGISTER_PADDLE_OP(nonzero, "where_index nonzero", "Condition > Out") {
  op.Emit("transpose", {op.Add("nonzero", {op.Input("Condition")})});
}

REGISTER_PADDLE_OP(triangle, "tril_triu tril triu", "X > Out") {
  op.Emit("trilu", {op.Input("X"), op.ScalarTensor("diagonal", 0, PRECISION(kInt64))},
          {{"upper", !op.Flag("lower", op.type() == "tril")}});
}

}  // namespace lite::paddle
