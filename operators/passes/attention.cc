// Finds attention where it is spelt with matmul and softmax, and takes in the masks, transposes and
// factors around it.

#include <algorithm>
#include <array>

#include "operators/attention.h"
#include "operators/concat.h"
#include "operators/gather.h"
#include "operators/passes/match.h"
#include "operators/reshape.h"
#include "operators/softmax.h"

namespace lite::passes {
namespace {

// A matmul of two stacks of matrices, with nothing fused into it and X as it lies.
bool IsBareProduct(const Editor& editor, const Node* node) {
  return node != nullptr && node->op == "matmul" && node->inputs.size() == 2 &&
         FusedActivation(*node).IsIdentity() && !AsMatMul(*node).transpose_x &&
         editor.facts(node->inputs[0]).rank() >= 2 && editor.facts(node->inputs[1]).rank() >= 2;
}

// The matmul that makes `id`, perhaps through a factor, by which `scale` is then multiplied.
const Node* ScaledProduct(const Editor& editor, ValueId id, double& scale) {
  const Node* node = editor.SoleProducer(id);
  const std::optional<float> factor = FactorOf(node);
  if (factor) node = editor.SoleProducer(node->inputs[0]);
  if (!IsBareProduct(editor, node)) return nullptr;
  scale *= double{factor.value_or(1)} * AsMatMul(*node).alpha;
  return node;
}

// The softmax in where(is_nan(softmax), 0, softmax).
const Node* GuardedSoftmax(const Editor& editor, ValueId id) {
  const Node* where = editor.SoleProducer(id, "where");
  if (where == nullptr) return nullptr;
  const Node* test = editor.SoleProducer(where->inputs[0], "is_nan");
  const ValueId weights = where->inputs[2];
  const bool guards = test != nullptr && test->inputs[0] == weights &&
                      editor.Uses(weights).size() == 2 &&
                      ScalarBeside(editor, where->inputs[1], weights) == 0;
  return guards ? editor.Producer(weights, "softmax") : nullptr;
}

bool IsSeenToWiden(const ValueInfo& mask, const ValueInfo& scores) {
  for (int axis = -mask.rank(); axis < 0; ++axis) {
    if (mask.size(axis) != 1 && scores.size(axis) == 1) return true;
  }
  return mask.rank() > scores.rank();
}

// Adding a number this low to a score gives that number, just as putting it in its place does.
constexpr float kSwallowsScores = -1e30F;

// A where that puts a constant in the place of some scores.
struct Fill {
  ValueId condition = kNoValue;
  ValueId constant = kNoValue;
  float score = 0;
  bool where_true = false;
};

// What a softmax reads: the product, plus at most two terms, or plus at most one and then filled.
struct Scores {
  const Node* product = nullptr;
  double scale = 1;
  std::vector<ValueId> terms;
  std::optional<Fill> fill;
};

std::optional<Scores> SummedScores(const Editor& editor, ValueId id, int most_terms) {
  Scores bare;
  bare.product = ScaledProduct(editor, id, bare.scale);
  if (bare.product != nullptr) return bare;
  const Node* add = editor.SoleProducer(id, "add");
  if (most_terms == 0 || add == nullptr || !AlignsLastAxes(editor, *add)) return std::nullopt;
  for (size_t position = 0; position < 2; ++position) {
    std::optional<Scores> scores = SummedScores(editor, add->inputs[position], most_terms - 1);
    if (!scores) continue;
    scores->terms.push_back(add->inputs[1 - position]);
    return scores;
  }
  return std::nullopt;
}

std::optional<Scores> ScoresOf(const Editor& editor, ValueId id) {
  const Node* where = editor.SoleProducer(id, "where");
  if (where == nullptr) return SummedScores(editor, id, 2);
  for (const size_t position : {1, 2}) {
    const ValueId kept = where->inputs[3 - position];
    const std::optional<float> score = ScalarBeside(editor, where->inputs[position], kept);
    if (!score) continue;
    std::optional<Scores> scores = SummedScores(editor, kept, *score <= kSwallowsScores ? 1 : 0);
    if (scores) scores->fill = {where->inputs[0], where->inputs[position], *score, position == 1};
    return scores;
  }
  return std::nullopt;
}

// The layers of a model mostly have one mask, which is then made once.
ValueId AddOnce(Editor& editor, std::string_view op, const std::vector<ValueId>& inputs) {
  constexpr size_t kMaxReaders = 256;
  const auto same = [&](ValueId a, ValueId b) {  // Each layer may have its own copy of a number.
    const Tensor* x = FloatConstant(editor, a);
    const Tensor* y = FloatConstant(editor, b);
    return a == b || (x != nullptr && y != nullptr && x->numel() == 1 && x->dims() == y->dims() &&
                      x->RealAt(0) == y->RealAt(0));
  };
  const std::span<const Editor::Use> uses = editor.Uses(inputs[0]);
  for (const Editor::Use& use : uses.first(std::min(uses.size(), kMaxReaders))) {
    const Node& twin = *use.node;
    if (twin.op == op && std::ranges::equal(twin.inputs, inputs, same) && twin.attributes.empty() &&
        editor.IsEarlier(twin)) {
      return twin.outputs[0];
    }
  }
  return editor.Add(op, inputs);
}

// The one Mask that does to the product what the graph does.
ValueId AddMask(Editor& editor, const Scores& scores, Attributes& attributes) {
  const std::vector<ValueId>& terms = scores.terms;
  if (!scores.fill) {
    return terms.empty() ? kNoValue : terms.size() == 1 ? terms[0] : AddOnce(editor, "add", terms);
  }
  const auto [condition, constant, score, where_true] = *scores.fill;
  if (!terms.empty()) {
    return AddOnce(editor, "where",
                   {condition, where_true ? constant : terms[0], where_true ? terms[0] : constant});
  }
  attributes.Set("masked_score", score);
  return where_true ? AddOnce(editor, "bit_not", {condition}) : condition;
}

// A mask that is expanded to the shape of the scores is a second reader of them. where broadcasts.
bool ExpandedCondition(Editor& editor, const Node& node) {
  const Node* expand = editor.Producer(node.inputs[0], "expand");
  const Node* shape = expand != nullptr ? editor.Producer(expand->inputs[1], "shape") : nullptr;
  if (shape == nullptr ||
      (shape->inputs[0] != node.inputs[1] && shape->inputs[0] != node.inputs[2]))
    return false;
  const auto axes = Editor::Param<ShapeParam>(*shape);
  if (axes.start != 0 || axes.end < int64_t{kMaxRank}) return false;
  editor.Rewrite(node, "where", {expand->inputs[0], node.inputs[1], node.inputs[2]});
  return true;
}

bool FuseAttention(Editor& editor, const Node& node, bool plain_mask) {
  if (!IsBareProduct(editor, &node) || AsMatMul(node).alpha != 1 || AsMatMul(node).transpose_y ||
      !MayBeFloat(editor, node.outputs[0])) {
    return false;
  }
  const Node* guarded = GuardedSoftmax(editor, node.inputs[0]);
  const Node* softmax = guarded ? guarded : editor.SoleProducer(node.inputs[0], "softmax");
  if (softmax == nullptr) return false;
  const int64_t axis = Editor::Param<SoftmaxParam>(*softmax).axis;
  if (axis != -1 && axis != editor.facts(node.inputs[0]).rank() - 1) return false;

  const std::optional<Scores> scores = plain_mask ? SummedScores(editor, softmax->inputs[0], 1)
                                                  : ScoresOf(editor, softmax->inputs[0]);
  if (!scores || !IsMildFactor(scores->scale)) return false;
  const Node& product = *scores->product;
  const auto widens = [&](ValueId mask) {
    return IsSeenToWiden(editor.facts(mask), editor.facts(product.outputs[0]));
  };
  const auto fits = [&](ValueId term) { return MayBeFloat(editor, term) && !widens(term); };
  if (!std::ranges::all_of(scores->terms, fits) ||
      (scores->fill && widens(scores->fill->condition))) {
    return false;
  }
  Attributes attributes{{"scale", scores->scale},
                        {"transposed_k", !AsMatMul(product).transpose_y},
                        {"nan_to_zero", guarded != nullptr}};
  const ValueId mask = AddMask(editor, *scores, attributes);
  editor.Rewrite(node, "attention", {product.inputs[0], product.inputs[1], node.inputs[1], mask},
                 attributes);
  return true;
}

bool SpeltAttention(Editor& editor, const Node& node) { return FuseAttention(editor, node, true); }

// A pass of its own, since the graphs that tuning files of version 1 describe are made without it.
bool SpeltBiasedAttention(Editor& editor, const Node& node) {
  return FuseAttention(editor, node, false);
}

// One of an attention's perms with a transpose before or after it, if the two fit together.
std::optional<Ints> JoinPerms(const Editor& editor, const Node& transpose,
                              const AttentionParam& attention, const Ints& own, bool before) {
  const Ints perm = PermOf(editor, transpose);
  const auto in_range = [&](int64_t axis) { return axis >= 0 && axis < std::ssize(perm); };
  if (perm.empty() || attention.heads != 0 || !std::ranges::all_of(own, in_range) ||
      (!own.empty() && own.size() != perm.size())) {
    return std::nullopt;
  }
  return before ? ChainPerms(perm, own) : ChainPerms(own, perm);
}

// Index `index` of the first axis of `whole`.
struct Selection {
  ValueId whole;
  int64_t index;
};

std::optional<Selection> SelectionOf(const Editor& editor, const Node& node) {
  const Ints given = IntsOf(editor, node.input(1)).value_or(Ints());
  if (given.size() != 1) return std::nullopt;
  if (node.op == "gather" && Editor::Param<GatherParam>(node).axis == 0 &&
      editor.facts(node.inputs[1]).rank() == 0) {
    return Selection{node.inputs[0], given[0]};
  }
  const Node* part = editor.Producer(node.inputs[0]);
  if (node.op != "squeeze" || given[0] != 0 || part == nullptr ||
      editor.facts(node.inputs[0]).size(0) != 1) {
    return std::nullopt;
  }
  const int64_t count = editor.facts(part->input(0)).size(0).number_or(-1);
  if (part->op == "split" && Editor::Param<SplitParam>(*part).axis == 0 &&
      count == std::ssize(part->outputs) && count <= 3 &&
      std::ranges::all_of(part->outputs,
                          [&](ValueId id) { return editor.facts(id).size(0) == 1; })) {
    return Selection{part->inputs[0],
                     std::ranges::find(part->outputs, node.inputs[0]) - part->outputs.begin()};
  }
  const Ints starts = IntsOf(editor, part->input(1)).value_or(Ints());
  if (part->op != "slice" || starts.size() != 1 || starts[0] < 0 || starts[0] >= count ||
      IntsOf(editor, part->input(3), Ints{0}) != Ints{0}) {
    return std::nullopt;
  }
  return Selection{part->inputs[0], starts[0]};
}

// Where Q, K and V come from one projection, they are picked out of its transpose. Picking them
// first leaves a transpose of each, which attention takes in.
bool PackedOperand(Editor& editor, const Node& node) {
  for (size_t position = 0; position < 3; ++position) {
    const Node* inner = editor.SoleProducer(node.inputs[position]);
    const std::optional<Selection> picked = inner ? SelectionOf(editor, *inner) : std::nullopt;
    const Node* transpose = picked ? editor.Producer(picked->whole, "transpose") : nullptr;
    Ints perm = transpose != nullptr ? PermOf(editor, *transpose) : Ints();
    if (!picked || perm.size() < 3) continue;
    const int64_t axis = perm[0];
    perm.erase(perm.begin());
    for (int64_t& other : perm) other -= other > axis ? 1 : 0;
    const ValueId index = editor.AddConstant(Tensor::Scalar(picked->index));
    const ValueId part = editor.Add("gather", {transpose->inputs[0], index}, {{"axis", axis}});
    std::vector<ValueId> inputs = node.inputs;
    inputs[position] = editor.Add("transpose", {part}, {{"perm", perm}});
    editor.Rewrite(node, "attention", inputs, node.attributes);
    return true;
  }
  return false;
}

bool AttentionOperand(Editor& editor, const Node& node) {
  constexpr std::array<const char*, 3> kPerms = {"q_perm", "k_perm", "v_perm"};
  const auto attention = Editor::Param<AttentionParam>(node);
  const std::array perms = {attention.q_perm, attention.k_perm, attention.v_perm};
  for (size_t position = 0; position < kPerms.size(); ++position) {
    const Node* inner = editor.SoleProducer(node.inputs[position]);
    if (inner == nullptr) continue;
    Attributes attributes = node.attributes;
    const double scale = double{attention.scale} * FactorOf(inner).value_or(0);
    if (position < 2 && IsMildFactor(scale)) {
      attributes.Set("scale", scale);
    } else {
      const std::optional<Ints> perm =
          inner->op == "transpose" ? JoinPerms(editor, *inner, attention, perms[position], true)
                                   : std::nullopt;
      if (!perm) continue;
      attributes.Set(kPerms[position], *perm);
    }
    std::vector<ValueId> inputs = node.inputs;
    inputs[position] = inner->inputs[0];
    editor.Rewrite(node, "attention", inputs, attributes);
    return true;
  }
  return false;
}

bool TransposeAfterAttention(Editor& editor, const Node& node) {
  const Node* attention = editor.SoleProducer(node.inputs[0], "attention");
  if (attention == nullptr) return false;
  const auto param = Editor::Param<AttentionParam>(*attention);
  const std::optional<Ints> perm = JoinPerms(editor, node, param, param.out_perm, false);
  if (!perm) return false;
  Attributes attributes = attention->attributes;
  attributes.Set("out_perm", *perm);
  editor.Merge(node, *attention, attention->inputs, attributes);
  return true;
}

// As plain sums, the biases join the projections, and cached keys and values are not copied.
bool SplitQkvBias(Editor& editor, const Node& node) {
  Ints ends;
  for (size_t i = 0; i < 3; ++i) {
    const ValueInfo& x = editor.facts(node.inputs[i]);
    const int rank = editor.facts(node.inputs[i == 0 ? 0 : 1]).rank();
    const int64_t features = (x.size(-1) * (rank == 4 ? x.size(1) : 1)).number_or(-1);
    if (x.rank() != rank || (rank != 3 && (rank != 4 || i == 0)) || features < 0) return false;
    ends.push_back(CheckedAdd(i == 0 ? 0 : ends.back(), features));
  }
  const ValueId bias = node.inputs[3];
  if (editor.facts(bias).shape() != SymbolicShape{ends.back()}) return false;
  const std::vector<ValueId> inputs = node.inputs;
  for (size_t i = 0; i < 3; ++i) {
    if (editor.Uses(node.outputs[i]).empty()) continue;
    ValueId sum = inputs[i];
    if (editor.facts(sum).rank() == 3) {
      const ValueId part = editor.Add(
          "slice", {bias, AddInts(editor, {i == 0 ? 0 : ends[i - 1]}), AddInts(editor, {ends[i]})});
      sum = editor.Add("add", {sum, part});
    }
    editor.Replace(node.outputs[i], sum);
  }
  return true;
}

}  // namespace

REGISTER_LITE_PASS(split_qkv_bias, kSimplify, SplitQkvBias).On({"qkv_bias"}).Finalize();
REGISTER_LITE_PASS(expanded_condition, kRecognize, ExpandedCondition).On({"where"}).Finalize();
REGISTER_LITE_PASS(spelt_attention, kRecognize, SpeltAttention).On({"matmul"}).Finalize();
REGISTER_LITE_PASS(spelt_biased_attention, kRecognize, SpeltBiasedAttention)
    .On({"matmul"})
    .Finalize();
REGISTER_LITE_PASS(attention_operand, kRecognize, AttentionOperand).On({"attention"}).Finalize();
REGISTER_LITE_PASS(packed_operand, kRecognize, PackedOperand).On({"attention"}).Finalize();
REGISTER_LITE_PASS(transpose_after_attention, kRecognize, TransposeAfterAttention)
    .On({"transpose"})
    .Finalize();

}  // namespace lite::passes
