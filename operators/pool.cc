#include "operators/pool.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "lite/core/op_registry.h"

namespace lite::operators {
namespace {

constexpr std::array<std::string_view, 3> kPoolKinds = {"max", "average", "lp"};

// The plain window that tiles `input` with `output` pieces, where they are all the same size.
Window TilingWindow(const DDim& input, const DDim& output, bool& uneven) {
  Window window;
  window.input = input;
  window.output = output;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    LITE_ENSURE(input[axis] >= 1 && output[axis] >= 1, "cannot pool ", input, " to ", output);
    CheckedMul(input[axis], CheckedAdd(output[axis], 1));  // Kernels form this product.
    uneven |= input[axis] % output[axis] != 0;
    window.kernel.push_back(CeilDiv(input[axis], output[axis]));
  }
  window.stride = window.kernel;
  window.dilation = DDim::Filled(input.size(), 1);
  window.pad_begin = window.pad_end = DDim::Filled(input.size(), 0);
  return window;
}

}  // namespace

void PoolParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Output("Indices", Indices).Optional().OwnType();
  f.Attr("kind", kind, kPoolKinds);
  attrs.Describe(f);
  f.Attr("global", global);
  f.Attr("adaptive", adaptive);
  f.Attr("ceil_mode", ceil_mode);
  f.Attr("may_overhang", may_overhang);
  f.Attr("count_include_pad", count_include_pad);
  f.Attr("column_major_indices", column_major_indices);
  f.Attr("p", p);
  f.Attr("paddle_edges", paddle_edges);
}

void PoolParam::InferShape(Shapes& shapes) {
  if (Indices != nullptr) Indices->set_precision(PRECISION(kInt64));
  const SymbolicShape x = shapes.Of(X);
  LITE_ENSURE(x.rank() >= 3, "the input needs a batch, a channel and at least one spatial axis");
  LITE_ENSURE(kind != Kind::kLp || p > 0, "p is ", p, ", but must be above 0");
  LITE_ENSURE(kind == Kind::kMax || Indices == nullptr, "only max pooling has indices");
  const SymbolicShape input = x.Slice(2);
  const Ints& stated = attrs.kernel_shape;
  LITE_ENSURE(global || stated.size() == input.size(), "kernel_shape ", stated, " has ",
              stated.size(), " values, but the input has ", input.size(), " spatial axes");
  const DDim sizes = global ? DDim::Filled(input.size(), 1) : DDim(stated);

  SymbolicShape dims = x.Slice(0, 2);
  if (input.IsStatic()) {
    uneven = false;
    window = global || adaptive
                 ? TilingWindow(input.numbers(), sizes, uneven)
                 : attrs.Resolve(input.numbers(), sizes, ceil_mode, may_overhang, paddle_edges);
    dims.Append(window.output);
  } else {
    dims.Append(global || adaptive ? sizes : attrs.OpenOutput(input, ceil_mode));
  }
  shapes.Set(Out, dims);
  shapes.Set(Indices, dims);
}

WindowSpan PoolParam::SpanOf(size_t axis, int64_t o) const {
  const int64_t size = window.input[axis];
  if (uneven) {
    const int64_t first = o * size / window.output[axis];
    const int64_t count = CeilDiv((o + 1) * size, window.output[axis]) - first;
    return {first, count, count};
  }
  const int64_t start = window.At(axis, o, 0);
  const auto taps_before = [&](int64_t limit) {
    if (limit <= start) return int64_t{0};
    return std::min(window.kernel[axis], CeilDiv(limit - start, window.dilation[axis]));
  };
  // The other axes of an empty input may be of any length, and must not be walked.
  const int64_t count = X->numel() > 0 ? taps_before(size) - taps_before(0) : 0;
  const int64_t end = size + (paddle_edges ? window.pad_begin : window.pad_end)[axis];
  int64_t divisor = std::max<int64_t>(count_include_pad ? taps_before(end) : count, 1);
  // Paddle divides by the distance between the window's clipped ends. That is 0 for a window that
  // just touches what counts, and negative for one further out, whose average is then 0.
  const bool touches =
      count_include_pad ? start == end : start == size || start + window.Extent(axis) == 0;
  if (paddle_edges && touches) divisor = 0;
  return {count > 0 ? window.At(axis, o, taps_before(0)) : 0, count, divisor};
}

double PoolParam::Flops() const {
  auto flops = static_cast<double>(Out->numel());
  for (const int64_t size : window.kernel) flops *= static_cast<double>(size);
  return flops;
}

REGISTER_LITE_OP(pool, PoolParam)
    .Doc("Max, average or Lp pooling: sliding, global or adaptive.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
