// What can be said of operators' outputs when some sizes are open. An operator's own InferShape
// needs them all, and has the last word when they are known.

#include <algorithm>
#include <bit>
#include <map>

#include "lite/graph/infer.h"

namespace lite {
namespace {

void KeepsType(const Inference& /*c*/) {}

void KeepsShape(const Inference& c) { c.out.dims = c.in(0).dims; }

void KeepsRank(const Inference& c) {
  if (c.in(0).dims) c.out.dims = c.Unknowns(c.in(0).rank());
}

void TestsElements(const Inference& c) { c.out = {PRECISION(kBool), c.in(0).dims, {}}; }

void CastRule(const Inference& c) {
  KeepsShape(c);
  c.out.precision =
      c.has(1) ? c.in(1).precision : ParsePrecision(Editor::Attr(c.node, "to").AsString());
  const auto fits = [](int64_t element) { return element <= INT32_MAX; };
  const DDim elements = c.in(0).elements.value_or(DDim());
  if (c.out.precision == PRECISION(kInt64) ||
      (c.out.precision == PRECISION(kInt32) && std::ranges::all_of(elements, fits))) {
    c.out.elements = c.in(0).elements;
  }
}

std::optional<DDim> Broadcast(const Inference& c, const std::optional<DDim>& a,
                              const std::optional<DDim>& b) {
  if (!a || !b) return std::nullopt;
  DDim dims = a->size() >= b->size() ? *a : *b;
  const DDim& shorter = a->size() >= b->size() ? *b : *a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = dims[dims.size() - shorter.size() + i];
    const int64_t other = shorter[i];
    if (other == 1 || other == size) continue;
    LITE_ENSURE(size == 1 || size < 0 || other < 0, "shapes do not broadcast");
    if (size == 1 || other >= 0) {
      size = other;
    } else if (size < 0) {
      size = c.Unknown(Facts::IsPositive(size) && Facts::IsPositive(other));
    }
  }
  return dims;
}

void BinaryRule(const Inference& c) {
  if (c.out.precision == PRECISION(kAny) && c.node.op != "pow") c.out.precision = c.in(1).precision;
  if (!c.in(0).dims || !c.in(1).dims) return;
  DDim longer = c.in(0).shape();
  DDim shorter = c.in(1).shape();
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  if (const int64_t axis = c.Int("axis"); axis != -1 && shorter.size() != longer.size()) {
    if (axis < 0 || axis > longer.rank() - shorter.rank()) return;
    while (axis + shorter.rank() < longer.rank()) shorter.push_back(1);
  }
  c.out.dims = Broadcast(c, longer, shorter);
}

void CompareRule(const Inference& c) {
  BinaryRule(c);
  c.out.precision = PRECISION(kBool);
}

void WhereRule(const Inference& c) {
  c.out.precision = c.in(1).precision;
  c.out.dims = Broadcast(c, c.in(0).dims, Broadcast(c, c.in(1).dims, c.in(2).dims));
}

// The sizes in a vector, with new symbols where only its length is known.
std::optional<DDim> SizesIn(const Inference& c, size_t position) {
  const Facts& list = c.in(position);
  if (list.elements && std::ranges::count(*list.elements, -1) == 0) return list.elements;
  if (list.rank() != 1 || list.size(0) < 0) return std::nullopt;
  return c.Unknowns(list.size(0));
}

void ExpandRule(const Inference& c) { c.out.dims = Broadcast(c, c.in(0).dims, SizesIn(c, 1)); }

void ConstantOfShapeRule(const Inference& c) {
  c.out = {Editor::Attr(c.node, "value").AsTensor().precision(), SizesIn(c, 0), {}};
}

void RangeRule(const Inference& c) { c.out.dims = c.Unknowns(1); }

// Of conv, conv_transpose and pool, whose samples are independent.
void SlideWindow(const Inference& c, int rank, int64_t channels) {
  if (rank < 3) return;
  DDim dims = {c.in(0).dims ? c.in(0).size(0) : c.Unknown(), channels};
  const bool never_empty = c.node.op != "conv_transpose" && !c.node.attributes.Find("auto_pad");
  while (dims.rank() < rank) dims.push_back(c.Unknown(never_empty));
  if (DryRun run(c.editor, c.node); !c.has(3) && run.InferShape(true)) {
    const int64_t batch = dims[0];
    dims = run.op().outputs()[0]->dims();
    dims[0] = batch;
  }
  c.out.dims = c.has(3) ? Broadcast(c, dims, c.in(3).dims) : dims;
}

void ConvRule(const Inference& c) {
  const Facts& w = c.in(1);
  c.out.precision = w.precision;
  if (!w.IsStatic() || w.rank() < 3) return;
  SlideWindow(c, w.rank(), c.node.op == "conv" ? w.size(0) : CheckedMul(w.size(1), c.Int("group")));
  LITE_ENSURE(c.Int("group") > 0 && w.size(0) % c.Int("group") == 0, "groups do not fit");
}

void PoolRule(const Inference& c) {
  SlideWindow(c, c.in(0).rank(), c.in(0).size(1));
  if (c.out.dims && c.Int("global") != 0) std::fill(c.out.dims->begin() + 2, c.out.dims->end(), 1);
}

void MatMulRule(const Inference& c) {
  const Facts& x = c.in(0);
  const Facts& y = c.in(1);
  if (c.out.precision == PRECISION(kAny)) c.out.precision = y.precision;
  if (x.rank() < 1 || y.rank() < 1) return;
  const auto batch = [](const Facts& f) { return f.shape().Slice(0, std::max(f.rank() - 2, 0)); };
  DDim dims = Broadcast(c, batch(x), batch(y)).value_or(DDim());
  if (x.rank() > 1) dims.push_back(x.size(c.Int("transpose_x") != 0 ? -1 : -2));
  if (y.rank() > 1) dims.push_back(y.size(c.Int("transpose_y") != 0 ? -2 : -1));
  c.out.dims = c.has(3) ? Broadcast(c, dims, c.in(3).dims) : dims;
}

// The size that, times those of `part`, gives as many elements as `whole` has.
int64_t Quotient(const Inference& c, DDim whole, const DDim& part) {
  int64_t divisor = 1;
  for (const int64_t size : part) {
    if (size >= 0) {
      divisor = CheckedMul(divisor, size);
      continue;
    }
    int64_t* same = std::ranges::find(whole, size);
    if (same == whole.end()) return c.Unknown();
    *same = 1;
  }
  int64_t dividend = 1;
  DDim open;
  for (const int64_t size : whole) {
    if (size < 0) open.push_back(size);
    if (size >= 0) dividend = CheckedMul(dividend, size);
  }
  if (divisor == 0 || dividend % divisor != 0) return c.Unknown();
  if (open.empty()) return dividend / divisor;
  return open.size() == 1 && dividend == divisor ? open[0] : c.Unknown();
}

void ReshapeRule(const Inference& c) {
  const Facts& x = c.in(0);
  c.out.elements = x.elements;
  const std::optional<DDim>& target = c.in(1).elements;
  if (!target) {
    c.out.dims = SizesIn(c, 1);
    return;
  }
  DDim dims = *target;
  int open = -1;
  for (int axis = 0; axis < dims.rank(); ++axis) {
    int64_t& size = dims[axis];
    if (size == -1) {
      LITE_ENSURE(open == -1, "two sizes are left open");
      open = axis;
      size = 1;
    } else if (c.Int("allowzero") == 0 && !Facts::IsPositive(size) && size != x.size(axis)) {
      // A zero copies X's size, and a symbol may turn out to be zero.
      size = size == 0 && x.size(axis) != -1 ? x.size(axis) : c.Unknown();
    }
  }
  if (open != -1) dims[open] = x.dims ? Quotient(c, *x.dims, dims) : c.Unknown();
  c.out.dims = dims;
}

void FlattenRule(const Inference& c) {
  const Facts& x = c.in(0);
  c.out.dims = c.Unknowns(2);
  if (!x.dims) return;
  const int64_t axis = c.Int("axis") < 0 ? c.Int("axis") + x.rank() : c.Int("axis");
  if (axis < 0 || axis > x.rank()) return;
  c.out.dims = {Quotient(c, x.dims->Slice(0, axis), {}), Quotient(c, x.dims->Slice(axis), {})};
}

void MergeAxesRule(const Inference& c) {
  const DDim x = c.in(0).shape();
  if (x.empty()) return;
  const int start = NormalizeAxis(c.Int("start"), x.rank());
  const int stop = NormalizeAxis(c.Int("stop"), x.rank());
  LITE_ENSURE(start <= stop, "the axes are out of order");
  DDim dims = x.Slice(0, start);
  dims.push_back(Quotient(c, x.Slice(start, stop + 1), {}));
  dims.Append(x.Slice(stop + 1));
  c.out.dims = dims;
}

uint32_t AxisBits(std::span<const int64_t> axes, int rank) {
  uint32_t bits = 0;
  for (const int64_t axis : axes) bits |= 1U << NormalizeAxis(axis, rank);
  return bits;
}

DDim DropAxes(const DDim& dims, uint32_t axes, bool keep_as_one) {
  DDim rest;
  for (int axis = 0; axis < dims.rank(); ++axis) {
    const bool dropped = (axes >> axis & 1) != 0;
    if (!dropped || keep_as_one) rest.push_back(dropped ? 1 : dims[axis]);
  }
  return rest;
}

void SqueezeRule(const Inference& c) {
  const Facts& x = c.in(0);
  const std::optional<DDim> axes = c.List(1);
  c.out.elements = x.elements;
  if (!x.dims || !axes || axes->empty()) return;
  const auto is_one = [&](int64_t axis) { return x.size(axis) == 1; };
  if (c.Int("lenient") != 0 && !std::ranges::all_of(*axes, is_one)) return;
  c.out.dims = DropAxes(*x.dims, AxisBits(*axes, x.rank()), false);
}

void UnsqueezeRule(const Inference& c) {
  const Facts& x = c.in(0);
  const std::optional<DDim> axes = c.List(1);
  c.out.elements = x.elements;
  if (!x.dims || !axes) return;
  const int rank = x.rank() + axes->rank();
  const uint32_t added = AxisBits(*axes, rank);
  LITE_ENSURE(std::popcount(added) == axes->rank(), "an axis is repeated");
  DDim dims;
  for (int axis = 0, next = 0; axis < rank; ++axis) {
    dims.push_back((added >> axis & 1) != 0 ? 1 : x.size(next++));
  }
  c.out.dims = dims;
}

void TransposeRule(const Inference& c) {
  const Facts& x = c.in(0);
  const Ints perm = c.node.attributes.GetInts("perm");
  if (perm.empty()) {
    c.out.dims = x.dims;
    if (c.out.dims) std::ranges::reverse(*c.out.dims);
    return;
  }
  DDim dims = c.Unknowns(std::ssize(perm));
  LITE_ENSURE(std::popcount(AxisBits(perm, dims.rank())) == dims.rank() &&
                  (!x.dims || x.rank() == dims.rank()),
              "perm does not fit");
  for (int axis = 0; x.dims && axis < dims.rank(); ++axis) dims[axis] = x.size(perm[axis]);
  c.out.dims = dims;
}

void ConcatRule(const Inference& c) {
  if (!c.in(0).dims) return;
  DDim dims = c.in(0).shape();
  const int along = NormalizeAxis(c.Int("axis"), dims.rank());
  std::optional<DDim> elements = c.in(0).elements;
  for (size_t i = 1; i < c.node.inputs.size(); ++i) {
    const Facts& x = c.in(i);
    if (x.rank() != dims.rank()) return;
    for (int axis = 0; axis < dims.rank(); ++axis) {
      int64_t& size = dims[axis];
      if (axis != along) {
        size = std::max(size, x.size(axis));  // They are equal: take a number or the oldest symbol.
      } else {
        size = size >= 0 && x.size(axis) >= 0 ? CheckedAdd(size, x.size(axis)) : c.Unknown();
      }
    }
    if (elements && x.elements && elements->size() + x.elements->size() <= kMaxRank) {
      elements->Append(*x.elements);
    } else {
      elements.reset();
    }
  }
  c.out.dims = dims;
  c.out.elements = elements;
}

void SplitRule(const Inference& c) {
  const Facts& x = c.in(0);
  const DDim sizes = c.List(1).value_or(DDim());
  const int64_t parts = std::ssize(c.outputs);
  for (int64_t i = 0; i < parts; ++i) {
    Facts& out = c.outputs[i] = {x.precision, x.dims, {}};
    if (!out.dims) continue;
    int64_t& size = (*out.dims)[NormalizeAxis(c.Int("axis"), x.rank())];
    if (sizes.rank() == parts && sizes[i] >= 0) {
      size = sizes[i];
    } else {
      size = !c.has(1) && size >= 0 && size % parts == 0 ? size / parts : c.Unknown();
    }
  }
}

void SliceRule(const Inference& c) {
  const Facts& x = c.in(0);
  const std::optional<DDim> axes = c.List(3);
  const int64_t count = c.in(1).rank() == 1 ? c.in(1).size(0) : -1;
  KeepsRank(c);
  if (!x.dims || count < 0 || count > x.rank() || (c.has(3) && (!axes || axes->rank() != count))) {
    return;
  }
  const DDim starts = c.List(1).value_or(DDim());
  const DDim ends = c.List(2).value_or(DDim());
  const bool plain = starts.rank() == count && ends.rank() == count &&
                     (!c.has(4) || c.List(4) == DDim::Filled(count, 1));
  DDim dims = *x.dims;
  for (int64_t i = 0; i < count; ++i) {
    int64_t& size = dims[NormalizeAxis(axes ? (*axes)[i] : i, x.rank())];
    if (!plain || size < 0) {
      size = c.Unknown();
      continue;
    }
    const auto clamp = [&](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
    };
    const int64_t start = clamp(starts[i]);
    const int64_t end = std::max(start, clamp(ends[i]));
    if (x.elements) c.out.elements = x.elements->Slice(start, end);
    size = end - start;
  }
  c.out.dims = dims;
}

void GatherRule(const Inference& c) {
  const Facts& x = c.in(0);
  if (!x.dims || !c.in(1).dims) return;
  const int axis = NormalizeAxis(c.Int("axis"), x.rank());
  DDim dims = x.dims->Slice(0, axis);
  dims.Append(c.in(1).shape());
  dims.Append(x.dims->Slice(axis + 1));
  c.out.dims = dims;
  std::optional<DDim> picked = c.List(1);
  if (!x.elements || !picked) return;
  for (int64_t& index : *picked) index = (*x.elements)[NormalizeAxis(index, x.elements->rank())];
  c.out.elements = picked;
}

void GatherElementsRule(const Inference& c) { c.out.dims = c.in(1).dims; }

void ShapeOfRule(const Inference& c) {
  const Facts& x = c.in(0);
  c.out = {PRECISION(kInt64), c.Unknowns(1), {}};
  if (!x.dims) return;
  const auto clamp = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + x.rank() : at, 0, x.rank());
  };
  const int64_t start = clamp(c.Int("start"));
  const DDim sizes = x.dims->Slice(start, std::max(start, clamp(c.Int("end"))));
  c.out = {PRECISION(kInt64), DDim{sizes.rank()}, sizes};
}

void SizeRule(const Inference& c) {
  c.out = {PRECISION(kInt64), DDim(), {}};
  if (c.in(0).dims) c.out.elements = DDim{Quotient(c, c.in(0).shape(), {})};
}

void ReduceRule(const Inference& c) {
  const Facts& x = c.in(0);
  if (c.has(1)) return;
  const Ints axes = c.node.attributes.GetInts("axes");
  const bool all = axes.empty() && c.Int("noop_with_empty_axes") == 0;
  if (!x.dims && (!all || c.Int("keep_dims") != 0)) return;
  c.out.dims = DropAxes(x.shape(), all ? ~0U : AxisBits(axes, x.rank()), c.Int("keep_dims") != 0);
}

void PadRule(const Inference& c) {
  const Facts& x = c.in(0);
  const Tensor* amounts = c.editor.constant(c.node.input(1));
  KeepsRank(c);
  if (!c.out.dims || c.has(3) || amounts == nullptr || amounts->numel() != 2 * x.rank()) return;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t added = CheckedAdd(amounts->IntAt(axis), amounts->IntAt(axis + x.rank()));
    if (added == 0 || (x.size(axis) >= 0 && added > 0)) {
      (*c.out.dims)[axis] = CheckedAdd(x.size(axis), added);
    }
  }
}

void ResizeRule(const Inference& c) {
  const Facts& x = c.in(0);
  KeepsRank(c);
  if (!c.out.dims ||
      c.node.attributes.GetString("coordinate_transformation_mode") == "tf_crop_and_resize") {
    return;
  }
  const Ints axes = c.node.attributes.GetInts("axes");
  const Tensor* scales = c.editor.constant(c.node.input(2));
  const DDim sizes = c.in(3).elements.value_or(DDim());
  const bool stretches =
      c.node.attributes.GetString("keep_aspect_ratio_policy", "stretch") == "stretch";
  for (int axis = 0; axis < x.rank(); ++axis) {
    int64_t& size = (*c.out.dims)[axis];
    if (!axes.empty()) {
      if ((AxisBits(axes, x.rank()) >> axis & 1) == 0) size = x.size(axis);
    } else if (scales != nullptr && scales->numel() == x.rank()) {
      if (scales->RealAt(axis) == 1) size = x.size(axis);
    } else if (stretches && sizes.rank() == x.rank() && sizes[axis] != -1) {
      size = sizes[axis];
    }
  }
}

void QuantizeRule(const Inference& c) {
  KeepsShape(c);
  const bool inverse = c.node.op == "dequantize";
  const size_t like = inverse ? 1 : 2;
  const PrecisionType usual = inverse ? PRECISION(kFloat) : PRECISION(kUInt8);
  const Attribute* type = c.node.attributes.Find("type");
  c.out.precision = type != nullptr ? ParsePrecision(type->AsString())
                    : c.has(like)   ? c.in(like).precision
                                    : usual;
}

struct Family {
  ShapeRule rule;
  std::string_view ops;
};

constexpr Family kFamilies[] = {
    {KeepsShape,
     "scale relu clamp leaky_relu hard_sigmoid hard_swish sigmoid swish tanh gelu gelu_tanh abs "
     "neg sign bit_not ceil floor round reciprocal sqrt exp log erf sin cos tan asin acos atan "
     "sinh cosh asinh acosh atanh softplus softsign mish elu celu thresholded_relu shrink identity "
     "clip trilu softmax log_softmax hardmax batch_norm layer_norm rms_norm group_norm lrn "
     "channel_affine cum_sum cum_prod scatter_elements scatter_nd reverse_sequence"},
    {KeepsRank, "depth_to_space space_to_depth center_crop_pad top_k channel_shuffle"},
    {KeepsType, "tile gather_nd attention"},
    {TestsElements, "is_nan is_inf"},
    {CastRule, "cast"},
    {BinaryRule,
     "add sub mul div max min prelu mod fmod pow bit_and bit_or bit_xor shift_left shift_right"},
    {CompareRule, "equal less less_equal greater greater_equal"},
    {WhereRule, "where"},
    {ExpandRule, "expand"},
    {ConstantOfShapeRule, "constant_of_shape"},
    {RangeRule, "range"},
    {ConvRule, "conv conv_transpose"},
    {PoolRule, "pool"},
    {MatMulRule, "matmul"},
    {ReshapeRule, "reshape"},
    {FlattenRule, "flatten"},
    {MergeAxesRule, "merge_axes"},
    {SqueezeRule, "squeeze"},
    {UnsqueezeRule, "unsqueeze"},
    {TransposeRule, "transpose"},
    {ConcatRule, "concat"},
    {SplitRule, "split"},
    {SliceRule, "slice"},
    {GatherRule, "gather"},
    {GatherElementsRule, "gather_elements"},
    {ShapeOfRule, "shape"},
    {SizeRule, "size"},
    {ReduceRule,
     "reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_l1 reduce_l2 "
     "reduce_sum_square reduce_log_sum reduce_log_sum_exp"},
    {PadRule, "pad"},
    {ResizeRule, "resize"},
    {QuantizeRule, "quantize dequantize"},
};

}  // namespace

ShapeRule FindShapeRule(std::string_view op) {
  static const auto* const rules = [] {
    auto* by_op = new std::map<std::string_view, ShapeRule>;  // A model may be loaded after main.
    for (const auto& [rule, ops] : kFamilies) {
      for (size_t start = 0; start < ops.size();) {
        const size_t end = std::min(ops.find(' ', start), ops.size());
        by_op->emplace(ops.substr(start, end - start), rule);
        start = end + 1;
      }
    }
    return by_op;
  }();
  const auto found = rules->find(op);
  return found == rules->end() ? nullptr : found->second;
}

}  // namespace lite
