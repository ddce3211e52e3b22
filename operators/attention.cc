#include "operators/attention.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

constexpr std::string_view kAttentionStages[] = {"product", "capped", "masked", "softmax"};

// An operand as [batch..., rows, columns].
struct MatrixStack {
  int64_t rows() const { return dims[dims.size() - 2]; }
  int64_t columns() const { return dims.back(); }
  DDim batch() const { return dims.Slice(0, dims.size() - 2); }

  DDim dims;
  DDim strides;
};

// What `values` become when their tensor is transposed by `perm`.
DDim TransposedAxes(const DDim& values, const Ints& perm) {
  if (perm.empty()) return values;
  DDim result;
  uint32_t seen = 0;
  for (const int64_t axis : perm) {
    const int from = NormalizeAxis(axis, values.rank());
    seen |= 1U << from;
    result.push_back(values[from]);
  }
  LITE_ENSURE(perm.size() == values.size() && seen + 1 == 1U << values.size(), "perm ", perm,
              " is not an order of ", values.size(), " axes");
  return result;
}

MatrixStack StackOf(const Tensor& tensor, const char* slot, int64_t heads, const Ints& perm) {
  ExpectMinRank(&tensor, slot, 2);
  const DDim& d = tensor.dims();
  MatrixStack stack{d, RowMajorStrides(d)};
  if (heads > 0 && d.rank() == 3) {
    LITE_ENSURE(d[2] % heads == 0, "cannot divide the ", d[2], " features of ", slot, " into ",
                heads, " heads");
    stack = {{d[0], heads, d[1], d[2] / heads}, {stack.strides[0], d[2] / heads, d[2], 1}};
  }
  return {TransposedAxes(stack.dims, perm), TransposedAxes(stack.strides, perm)};
}

MatrixStack HeadsOf(const Tensor& x, int64_t heads) {
  const MatrixStack stack = StackOf(x, "X", heads, {});
  LITE_ENSURE(stack.dims.rank() == 4, "X needs rank 4, or rank 3 and a number of heads");
  return stack;
}

// How many of Q's heads share each head of `operand`, where that is more than broadcasting.
int64_t HeadGroup(const DDim& q_batch, const DDim& operand) {
  const bool grouped = !q_batch.empty() && !operand.empty() && operand.back() > 1 &&
                       q_batch.back() > 0 && q_batch.back() % operand.back() == 0;
  return grouped ? q_batch.back() / operand.back() : 1;
}

AttentionParam::View ViewOf(const MatrixStack& stack, const DDim& batch, int64_t group = 1) {
  const size_t rank = stack.dims.size() - 2;
  DDim strides = DDim::Filled(batch.size() - rank, 0);
  for (size_t a = 0; a < rank; ++a) strides.push_back(stack.dims[a] == 1 ? 0 : stack.strides[a]);
  return {strides, group, stack.strides[rank], stack.strides[rank + 1]};
}

MatrixStack MaskStack(const Tensor& mask) {
  DDim dims = DDim::Filled(std::max(0, 2 - mask.rank()), 1);
  dims.Append(mask.dims());
  return {dims, RowMajorStrides(dims)};
}

void RepeatSoleRow(MatrixStack& stack, int64_t rows) {
  if (stack.rows() != 1 || rows == 1) return;
  stack.dims[stack.dims.size() - 2] = rows;
  stack.strides[stack.dims.size() - 2] = 0;
}

// Gives Out its shape, and returns it as a stack of `dims`.
MatrixStack ShapeAttentionOutput(Tensor& out, const DDim& dims, bool packed, const Ints& perm) {
  if (packed) {
    LITE_ENSURE(dims.rank() == 4 && perm.empty(), "a result of ", dims, " cannot be packed");
    out.Resize({dims[0], dims[2], CheckedMul(dims[1], dims[3])});
    return StackOf(out, "Out", dims[1], perm);
  }
  out.Resize(TransposedAxes(dims, perm));
  const DDim strides = RowMajorStrides(out.dims());
  MatrixStack stack{dims, strides};
  for (size_t a = 0; a < perm.size(); ++a) {
    stack.strides[NormalizeAxis(perm[a], dims.rank())] = strides[a];
  }
  return stack;
}

void InferAttentionRank(const AttentionParam& p, Shapes& shapes) {
  if (p.heads > 0 && shapes.Of(p.Q).rank() == 3) return shapes.SetRank(p.Out, 3);
  int rank = 0;
  for (const Tensor* input : {p.Q, p.K, p.V, p.Mask}) {
    if (input != nullptr) rank = std::max(rank, shapes.Of(input).rank());
  }
  if (rank > 3 || (p.heads <= 0 && p.kv_heads <= 0)) shapes.SetRank(p.Out, rank);
}

void KeepFirstRows(MatrixStack& stack, int64_t rows) {
  LITE_ENSURE(rows >= 0 && rows <= stack.rows(), "Length is ", rows, ", but there are ",
              stack.rows(), " keys or values");
  stack.dims[stack.dims.size() - 2] = rows;
}

}  // namespace

void AttentionParam::Describe(Fields& f) {
  f.Input("Q", Q);
  f.Input("K", K).OwnType();
  f.Input("V", V).OwnType();
  f.Input("Mask", Mask).Optional().OwnType();
  f.Input("KeyCounts", KeyCounts).Optional().OwnType();
  f.Input("Past", Past).Optional().DataUnused();
  f.Input("Length", Length).Optional().ShapesOutput();
  f.Input("Starts", Starts).Optional().OwnType();
  f.Input("Sinks", Sinks).Optional();
  f.Output("Out", Out);
  f.Output("Scores", Scores).Optional();
  f.Attr("scale", scale);
  f.Attr("scale_by_size", scale_by_size);
  f.Attr("heads", heads);
  f.Attr("kv_heads", kv_heads);
  f.Attr("q_perm", q_perm);
  f.Attr("k_perm", k_perm);
  f.Attr("v_perm", v_perm);
  f.Attr("out_perm", out_perm);
  f.Attr("transposed_k", transposed_k);
  f.Attr("causal", causal);
  f.Attr("short_mask", short_mask);
  f.Attr("nan_to_zero", nan_to_zero);
  f.Attr("softcap", softcap);
  f.Attr("scores_stage", scores_stage, kAttentionStages);
  f.Attr("left_window", left_window);
  f.Attr("right_window", right_window);
  f.Attr("hidden_to_zero", hidden_to_zero);
  f.Attr("last_query_sees_all", last_query_sees_all);
  f.Attr("masked_score", masked_score);
}

void AttentionParam::InferShape(Shapes& shapes) {
  if (!shapes.concrete()) return InferAttentionRank(*this, shapes);
  LITE_ENSURE(K->precision() == V->precision() && MayCache(Q->precision(), K->precision()),
              "queries of ", Q->precision(), " do not go with keys of ", K->precision(),
              " and values of ", V->precision());
  const int64_t shared_heads = kv_heads > 0 ? kv_heads : heads;
  MatrixStack qs = StackOf(*Q, "Q", heads, q_perm);
  MatrixStack vs = StackOf(*V, "V", shared_heads, v_perm);
  MatrixStack ks = StackOf(*K, "K", shared_heads, k_perm);
  if (transposed_k) {
    std::swap(ks.dims.back(), ks.dims[ks.dims.size() - 2]);
    std::swap(ks.strides.back(), ks.strides[ks.dims.size() - 2]);
  }
  if (Length != nullptr) {
    KeepFirstRows(ks, OnlyInt(*Length, "Length"));
    KeepFirstRows(vs, ks.rows());
  }
  if (Mask != nullptr && !short_mask) {
    // As in a sum of scores and mask, one query or key serves all of the mask's rows or columns.
    const MatrixStack ms = MaskStack(*Mask);
    RepeatSoleRow(qs, ms.rows());
    if (ms.columns() == vs.rows()) RepeatSoleRow(ks, ms.columns());
  }
  queries = qs.rows();
  keys = ks.rows();
  size = qs.columns();
  value_size = vs.columns();
  LITE_ENSURE(ks.columns() == size, "queries have size ", size, ", but keys ", ks.columns());
  LITE_ENSURE(vs.rows() == keys, "there are ", keys, " keys, but ", vs.rows(), " values");
  factor = scale_by_size && size > 0 ? scale / std::sqrt(static_cast<double>(size)) : scale;

  batch = qs.batch();
  const auto join = [&](DDim operand) {
    const int64_t group = HeadGroup(qs.batch(), operand);
    if (group > 1) operand.back() *= group;
    batch = BroadcastDims(batch, operand);
    return group;
  };
  const int64_t k_group = join(ks.batch());
  const int64_t v_group = join(vs.batch());
  mask_keys = keys;
  mask = {};
  if (Mask != nullptr) {
    const MatrixStack ms = MaskStack(*Mask);
    batch = BroadcastDims(batch, ms.batch());
    mask = ViewOf(ms, batch);
    if (ms.rows() == 1) mask.row_stride = 0;
    if (ms.columns() == 1) mask.column_stride = 0;
    if (short_mask) mask_keys = std::min(keys, ms.columns());
    LITE_ENSURE((ms.rows() == 1 || ms.rows() == queries) &&
                    (ms.columns() == 1 || ms.columns() == mask_keys),
                "Mask has shape ", Mask->dims(), ", which does not fit ", queries, " queries and ",
                keys, " keys");
  }
  ExpectIntegers(KeyCounts, "KeyCounts");
  ExpectCount(KeyCounts, "KeyCounts", batch.count(0, 1));
  ExpectIntegers(Starts, "Starts");
  ExpectCount(Starts, "Starts", batch.count(0, 1));
  ExpectCount(Sinks, "Sinks", batch.empty() ? 1 : batch.back());
  ExpectMinRank(Past, "Past", 2);
  q = ViewOf(qs, batch);
  k = ViewOf(ks, batch, k_group);
  v = ViewOf(vs, batch, v_group);

  DDim dims = batch;
  dims.push_back(queries);
  dims.push_back(keys);
  ResizeIfWanted(Scores, dims);
  dims.back() = value_size;
  out = ViewOf(ShapeAttentionOutput(*Out, dims, heads > 0 && Q->rank() == 3, out_perm), batch);
}

double AttentionParam::Flops() const {
  return static_cast<double>(batch.production()) * static_cast<double>(queries) *
         static_cast<double>(keys) *
         (2 * static_cast<double>(size) + 2 * static_cast<double>(value_size));
}

int64_t AttentionParam::Offset(const View& view, int64_t index) const {
  int64_t offset = 0;
  int64_t group = view.group;
  for (size_t axis = batch.size(); axis-- > 0; group = 1) {
    offset += index % batch[axis] / group * view.batch_strides[axis];
    index /= batch[axis];
  }
  return offset;
}

AttentionParam::Band AttentionParam::BandOf(int64_t index) const {
  const auto entry_of = [&](const Tensor* list) {
    return std::clamp<int64_t>(list->IntAt(index / batch.count(1)), 0, keys);
  };
  const int64_t count = KeyCounts != nullptr ? entry_of(KeyCounts) : keys;
  int64_t position = KeyCounts != nullptr ? count - queries : 0;
  if (Past != nullptr) position = std::min(keys, Past->dims()[Past->rank() - 2]);
  if (Starts != nullptr) position = entry_of(Starts);
  // No key is this far from any query.
  const auto reach = [&](int64_t window) {
    return window < 0 ? keys + queries : std::min(window, keys + queries);
  };
  const int64_t right = !causal ? right_window : last_query_sees_all && queries == 1 ? -1 : 0;
  return {position - reach(left_window), position + reach(right) + 1, std::min(mask_keys, count)};
}

bool AttentionParam::LastQueryLeavesBand() const {
  if (!causal || !last_query_sees_all || queries == 1) return false;
  const int64_t past = Past != nullptr ? Past->dims()[Past->rank() - 2] : 0;
  return Starts != nullptr || past + queries < keys;
}

AttentionParam::KeyRange AttentionParam::KeysInView(int64_t index, int64_t query) const {
  const Band band = BandOf(index);
  const bool sees_all = causal && last_query_sees_all && query == queries - 1;
  const int64_t end = sees_all ? band.keys : std::clamp<int64_t>(query + band.end, 0, band.keys);
  return {std::clamp<int64_t>(query + band.begin, 0, end), end};
}

bool AttentionParam::ZeroesNanSoftmax(int64_t index, int64_t query) const {
  if (nan_to_zero || !hidden_to_zero) return nan_to_zero;
  const KeyRange visible = KeysInView(index, query);
  if (Mask == nullptr) return visible.begin == visible.end;
  const double hides = Mask->precision() == PRECISION(kBool) ? 0 : -INFINITY;
  const int64_t row = Offset(mask, index) + query * mask.row_stride;
  for (int64_t key = visible.begin; key < visible.end; ++key) {
    if (Mask->RealAt(row + key * mask.column_stride) != hides) return false;
  }
  return true;
}

void SplitHeadsParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
  f.Attr("heads", heads);
}

void SplitHeadsParam::InferShape() {
  const MatrixStack stack = HeadsOf(*X, heads);
  strides = stack.strides;
  Out->Resize(stack.dims);
}

void QkvBiasParam::Describe(Fields& f) {
  f.Input("Q", X[0]);
  f.Input("K", X[1]);
  f.Input("V", X[2]);
  f.Input("Bias", Bias);
  f.Output("OutQ", Out[0]);
  f.Output("OutK", Out[1]);
  f.Output("OutV", Out[2]);
}

void QkvBiasParam::InferShape(Shapes& shapes) const {
  for (size_t i = 0; i < X.size(); ++i) shapes.SetLike(Out[i], X[i]);
  if (!shapes.concrete()) return;
  ExpectRank(X[0], "Q", 3);
  ExpectRank(X[1], "K", X[2]->rank());
  int64_t features = 0;
  for (const Tensor* x : X) {
    LITE_ENSURE(x->rank() == 3 || x->rank() == 4, "K and V need rank 3 or 4");
    LITE_ENSURE(x->precision() == Bias->precision(), "Q, K, V and Bias need one element type");
    features += x->dims().back() * (x->rank() == 4 ? x->dims()[1] : 1);
  }
  ExpectDims(Bias, "Bias", {features});
}

void LinearAttentionParam::Describe(Fields& f) {
  f.Input("Q", Q);
  f.Input("K", K);
  f.Input("V", V);
  f.Input("State", State).Optional().OwnType();
  f.Input("Decay", Decay).Optional();
  f.Input("Beta", Beta).Optional();
  f.Output("Out", Out);
  f.Output("NextState", NextState).Optional().OwnType();
  f.Output("StepStates", StepStates).Optional().OwnType();
  f.Attr("heads", heads);
  f.Attr("kv_heads", kv_heads);
  f.Attr("scale", scale);
  f.Attr("value_heads", value_heads);
}

void LinearAttentionParam::InferShape() {
  LITE_ENSURE(kv_heads > 0 && heads > 0 && heads % kv_heads == 0, "heads (", heads,
              ") must be a positive multiple of kv_heads (", kv_heads, ")");
  LITE_ENSURE(
      value_heads == 0 || (value_heads > 0 && value_heads % heads == 0 && heads == kv_heads),
      "value_heads (", value_heads, ") needs as many heads as kv_heads, and must be a ",
      "multiple of them");
  states = std::max(value_heads, kv_heads);
  for (const Tensor* input : {Q, K, V, Decay, Beta}) ExpectRank(input, "each input but State", 3);
  const int64_t batch = Q->dims()[0];
  const int64_t steps = Q->dims()[1];
  size = StackOf(*Q, "Q", heads, {}).columns();
  value_size = StackOf(*V, "V", states, {}).columns();
  ExpectDims(K, "K", {batch, steps, kv_heads * size});
  ExpectDims(V, "V", {batch, steps, states * value_size});
  if (Decay != nullptr) {
    ExpectDims(Decay, "Decay",
               {batch, steps, Decay->dims()[2] == states ? states : CheckedMul(states, size)});
  }
  if (Beta != nullptr) ExpectDims(Beta, "Beta", {batch, steps, Beta->dims()[2] == 1 ? 1 : states});
  const DDim state_dims{batch, states, size, value_size};
  ExpectDims(State, "State", state_dims);
  ResizeIfWanted(NextState, state_dims);
  ResizeIfWanted(StepStates, {batch, steps, states, size, value_size});
  for (Tensor* output : {NextState, StepStates}) {
    if (State != nullptr && output != nullptr) output->set_precision(State->precision());
  }
  Out->Resize({batch, steps, CheckedMul(std::max(heads, states), value_size)});
}

void RotaryEmbeddingParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Cos", Cos);
  f.Input("Sin", Sin);
  f.Input("Positions", Positions).Optional().OwnType();
  f.Input("Length", Length).Optional().OwnType();
  f.Output("Out", Out);
  f.Attr("heads", heads);
  f.Attr("rotated", rotated);
  f.Attr("interleaved", interleaved);
}

void RotaryEmbeddingParam::InferShape(Shapes& shapes) {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  const bool tables = Positions != nullptr;
  ExpectRank(Cos, "Cos", tables ? 2 : 3);
  ExpectDims(Sin, "Sin", Cos->dims());
  const int64_t width = Cos->dims().back();
  const bool counts_heads = tables && heads == 0 && X->rank() == 3 && width > 0;
  const MatrixStack stack = HeadsOf(*X, counts_heads ? X->dims()[2] / (2 * width) : heads);
  dims = stack.dims;
  strides = stack.strides;
  const int64_t turned = rotated != 0 ? rotated : tables ? 2 * width : dims[3];
  LITE_ENSURE(turned >= 0 && turned <= dims[3] && turned % 2 == 0, "cannot rotate ", turned,
              " of the ", dims[3], " values of a head in pairs");
  pairs = turned / 2;
  if (!tables) return ExpectDims(Cos, "Cos", {Cos->dims()[0] == 1 ? 1 : dims[0], dims[2], pairs});
  LITE_ENSURE(width >= pairs, "Cos has ", width, " angles for each position, but needs ", pairs);
  ExpectIntegers(Positions, "Positions");
  ExpectIntegers(Length, "Length");
  ExpectCount(Length, "Length", 1);
  if (Positions->rank() > 1) return ExpectDims(Positions, "Positions", {dims[0], dims[2]});
  if (Positions->numel() != 1) ExpectCount(Positions, "Positions", dims[0]);
}

int64_t RotaryEmbeddingParam::AnglesAt(int64_t entry, int64_t token) const {
  if (Positions == nullptr) return (entry % Cos->dims()[0] * dims[2] + token) * pairs;
  const bool from_first = Length != nullptr && Length->IntAt(0) == dims[2];
  const bool each = Positions->rank() > 1 && !from_first;
  const int64_t given = Positions->IntAt(each         ? entry * dims[2] + token
                                         : from_first ? 0
                                                      : entry % Positions->numel());
  const int64_t position = each ? given : CheckedAdd(given, token);
  LITE_ENSURE(position >= 0 && position < Cos->dims()[0], "position ", position,
              " is outside the model's context of ", Cos->dims()[0], " tokens");
  return position * Cos->dims()[1];
}

REGISTER_LITE_OP(attention, AttentionParam)
    .Doc("Scaled dot-product attention, with masks, grouped heads and operands in any axis order.")
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(split_heads, SplitHeadsParam)
    .Doc("Gives each attention head its own matrix.")
    .Finalize();
REGISTER_LITE_OP(qkv_bias, QkvBiasParam)
    .Doc("Adds the parts of one bias to queries, keys and values.")
    .Finalize();
REGISTER_LITE_OP(linear_attention, LinearAttentionParam)
    .Doc("Attention through a recurrent state, with optional decay and the delta rule.")
    .Finalize();
REGISTER_LITE_OP(rotary_embedding, RotaryEmbeddingParam)
    .Doc("Rotates pairs of each head's values by their position's angles.")
    .Finalize();

}  // namespace lite::operators
