// Tensor arrays, which become the graph's lists. "array.NAME" is the mapping of an operator that
// takes tensors too, for when it reads an array.

#include <limits>

#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/scope.h"

namespace lite::paddle {
namespace {

constexpr std::string_view kArrayStarts = "StartsTensor StartsTensorList starts";
constexpr std::string_view kArrayEnds = "EndsTensor EndsTensorList ends";

// 0, 1, ... for each item.
ValueId PositionsIn(Op& op, ValueId array) {
  return op.Add("range", {op.Scalar(0, PRECISION(kInt64)), op.Add("list_length", {array}),
                          op.Scalar(1, PRECISION(kInt64))});
}

// array[start:end:step]. Where a step of 1 is implied, -1:0 stands for the last item.
ValueId SliceOfArray(Op& op, ValueId array) {
  constexpr std::string_view kSteps = "StridesTensor StridesTensorList strides";
  const ValueId start = op.IntTensor(kArrayStarts);
  const ValueId step = op.Has(kSteps) ? op.IntTensor(kSteps) : kNoValue;
  ValueId end = op.IntTensor(kArrayEnds);
  if (step == kNoValue) {
    const ValueId is_last = op.Add("bit_and", {op.Add("equal", {start, op.Constant({-1})}),
                                               op.Add("equal", {end, op.Constant({0})})});
    end = op.Add("where", {is_last, op.Constant({std::numeric_limits<int64_t>::max()}), end});
  } else if (!op.WrittenSince(3)) {
    // Going backwards, an end of -1 lies before the first item.
    const ValueId is_first = op.Add("bit_and", {op.Add("less", {step, op.Constant({0})}),
                                                op.Add("equal", {end, op.Constant({-1})})});
    end = op.Add("where", {is_first, op.Constant({-std::numeric_limits<int64_t>::max()}), end});
  }
  const ValueId positions =
      op.Add("slice", {PositionsIn(op, array), start, end, op.Constant({0}), step});
  return op.Add("list_gather", {array, positions});
}

}  // namespace

REGISTER_PADDLE_OP(create_array, "pd_op.create_array", "> Out") {
  op.Ignore("dtype");
  op.Emit("list_of", {});
}

REGISTER_PADDLE_OP(assign_array, "array.assign pd_op.assign_array", "X > Out") {
  op.Return(op.Array("X"));
}

REGISTER_PADDLE_OP(array_write, "write_to_array pd_op.array_write", "Array X I > Out") {
  const ValueId array = op.is_pir() ? op.Array("Array") : op.scope().Read(op.Variables("Out")[0]);
  op.Emit("list_set", {array, op.Input("X"), op.Input("I")});
}

REGISTER_PADDLE_OP(array_read, "read_from_array pd_op.array_read", "X I > Out") {
  op.Emit("list_at", {op.Array("X"), op.Input("I")});
}

REGISTER_PADDLE_OP(array_length, "lod_array_length pd_op.array_length", "X > Out") {
  op.Return(op.Reshape(op.Add("list_length", {op.Array("X")}), {1}));
}

REGISTER_PADDLE_OP(array_pop, "pd_op.array_pop", "X > Rest Out") {
  const ValueId array = op.Array("X");
  const ValueId position = op.ScalarTensor("index", -1, PRECISION(kInt64));
  op.Output("Out", {op.Add("list_at", {array, position})});
  op.Emit("list_erase", {array, position});
}

REGISTER_PADDLE_OP(array_to_tensor, "tensor_array_to_tensor pd_op.array_to_tensor",
                   "X > Out OutIndex") {
  const ValueId array = op.Array("X");
  const int64_t axis = op.Int("axis", 0);
  op.Emit("list_concat", {array}, {{"axis", axis}, {"stacked", op.Flag("use_stack")}});
  op.Output("OutIndex",
            {op.Cast(op.Add("list_sizes", {array}, {{"axis", axis}}), PRECISION(kInt32))});
}

// It is the declaration of Out that tells array[i] from array[i:j].
REGISTER_PADDLE_OP(slice_array,
                   "array.slice array.strided_slice pd_op.slice_array pd_op.slice_array_dense",
                   "Input starts ends strides > Out") {
  op.Ignore("infer_flags decrease_axis");
  LITE_ENSURE(!op.Has("axes") || op.IntList("axes") == Ints{0}, "an array has only axis 0");
  const ValueId array = op.Array("Input");
  if (op.Declared("Out").is_array) return op.Return(SliceOfArray(op, array));
  op.Ignore(kArrayEnds);
  op.Emit("list_at", {array, op.IntTensor(kArrayStarts)});
}

REGISTER_PADDLE_OP(reverse_array, "array.reverse", "X axis > Out") {
  LITE_ENSURE(op.IntList("axis") == Ints{0}, "an array has only axis 0");
  const ValueId array = op.Array("X");
  // -1, -2, ... count from the end.
  op.Emit("list_gather", {array, op.Add("sub", {op.Constant({-1}), PositionsIn(op, array)})});
}

}  // namespace lite::paddle
