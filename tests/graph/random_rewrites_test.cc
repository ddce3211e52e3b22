// Graphs of the patterns that the passes look for, and of near misses, on hard values. With the
// passes they must give what they give without, but for rounding as bounded_graph.h defines it.
// OARLOCK_TEST_GRAPHS sets their number, and OARLOCK_TEST_FIRST_GRAPH the first seed.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <memory>
#include <numbers>
#include <numeric>
#include <random>
#include <string>

#include "lite/api/load.h"
#include "lite/graph/optimize.h"
#include "tests/support/bounded_graph.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Chains patterns that each keep the shape of their input, so that any may follow any other. Draws
// stand in separate statements or in braces, since compilers order arguments differently.
class PatternChain {
 public:
  explicit PatternChain(uint32_t seed) : random_(seed) {
    dims_ = OneOf<DDim>({{3, 4}, {3, 2, 4}, {1, 4, 4}, {2, 4, 2, 3}, {1, 2, 4, 4}, {1, 4, 1, 2}});
    constexpr std::array kPatterns = {
        &PatternChain::Arithmetic,  &PatternChain::Arithmetic, &PatternChain::Arithmetic,
        &PatternChain::Standardize, &PatternChain::BatchNorm,  &PatternChain::Activate,
        &PatternChain::Gate,        &PatternChain::Gelu,       &PatternChain::Normalize,
        &PatternChain::Product,     &PatternChain::Product,    &PatternChain::Product,
        &PatternChain::Shortcut,    &PatternChain::Attend,     &PatternChain::Move,
        &PatternChain::Step,        &PatternChain::Step,       &PatternChain::Block,
        &PatternChain::Quantized,   &PatternChain::FromBytes};
    chain_ = {Input(dims_)};
    for (int patterns = Between(2, 6); patterns > 0; --patterns) {
      chain_.push_back((this->*kPatterns[random_() % kPatterns.size()])(chain_.back()));
    }
    outputs_ = {chain_.back()};
    // A second reader, perhaps from the middle of a pattern.
    const std::vector<Node>& nodes = g_.graph().nodes();
    if (OneIn(4)) outputs_.push_back(nodes[random_() % nodes.size()].outputs[0]);
  }

  const BoundedGraph& bounded() const { return g_; }
  const std::vector<ValueId>& outputs() const { return outputs_; }

  // The graph, in which some nodes may have moved into the branches of an `if`.
  Graph Finish() {
    Graph graph(g_.graph());
    for (size_t i = 0; i < outputs_.size(); ++i) graph.AddOutput(StrCat("y", i), outputs_[i]);
    if (!OneIn(6)) return graph;
    const std::vector<Node> nodes = std::exchange(graph.nodes(), {});
    const size_t first = random_() % nodes.size();
    const size_t last = first + 1 + random_() % (nodes.size() - first);
    graph.nodes().assign(nodes.begin(), nodes.begin() + static_cast<ptrdiff_t>(first));
    AddAsBranch(graph, std::span(nodes).subspan(first, last - first));
    for (const Node& node : std::span(nodes).subspan(last)) graph.AddNode(node);
    return graph;
  }

 private:
  int Between(int least, int most) { return least + random_() % (most - least + 1); }
  bool OneIn(int count) { return Between(1, count) == 1; }
  float Uniform() { return static_cast<float>(Between(-(1 << 22), 1 << 22)) / (1 << 22); }
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  template <class Draw>
  Tensor Filled(const DDim& dims, Draw draw) {
    Tensor tensor(PRECISION(kFloat), dims);
    std::ranges::generate(tensor.mutable_values<float>(), draw);
    return tensor;
  }

  Tensor Bytes(const DDim& dims) {
    Tensor tensor(PRECISION(kInt8), dims);
    std::ranges::generate(tensor.mutable_values<int8_t>(), [&] { return Between(-127, 127); });
    return tensor;
  }

  float Extreme() {
    return OneOf<float>({0, -0.0F, 1e-42F, 1e-30F, -1e30F, 3e38F, kInfinity, -kInfinity, kNan});
  }
  float Number() {
    if (OneIn(20)) return Extreme();
    if (OneIn(4)) return 3 * Uniform();
    if (OneIn(4)) return OneOf<float>({1e-8F, 1e-4F, 1e3F, -1e4F, 1e6F, 1e10F, 12582912});
    return OneOf<float>({1, -1, 2, 0.5F, 3, -3, 6, 7, 7, 10, 41, 255, 0.1F});
  }

  ValueId Input(const DDim& dims) {
    const int kind = Between(0, 7);
    const auto whole = OneOf<float>({1, 3, 7, 7, 41, 3.5F});
    const auto offset = OneOf<float>({1, 37.2F, 2020, -1e6F});
    const auto spread = OneOf<float>({0, 1e-5F, 1e-3F});
    const auto size = OneOf<float>({1e-30F, 1e-10F, 1e4F, 1e15F, 1e30F});
    const Tensor values = Filled(dims, [&] {
      if (kind <= 2) return whole * static_cast<float>(Between(-6, 15));
      if (kind == 3) return offset * (1 + spread * Uniform());
      if (kind == 4) return size * Uniform();
      return kind == 5 && OneIn(8) ? Extreme() : 4 * Uniform();
    });
    DDim declared = dims;
    if (OneIn(3)) {
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (axis != 1 && !OneIn(3)) declared[axis] = -1;
      }
    }
    return g_.AddInput(values, declared);
  }

  ValueId C(float value) { return g_.AddConstant(Tensor::Scalar(value)); }
  // Mostly the constant that a pattern wants.
  ValueId About(float value) {
    return C(OneIn(10) ? value * OneOf({1.00002F, -1.0F, 2.0F}) : value);
  }
  ValueId List(const Ints& values) { return g_.AddConstant(I64({std::ssize(values)}, values)); }
  ValueId Weights(const DDim& dims) {
    const bool whole = OneIn(4);
    const float size = OneIn(8) ? OneOf({1e-30F, 1e-10F, 1e10F, 1e30F}) : 1;
    return g_.AddConstant(Filled(
        dims, [&] { return whole ? static_cast<float>(Between(-1, 2)) : size * Uniform(); }));
  }
  ValueId Op(std::string_view op, const std::vector<ValueId>& inputs, const Attributes& a = {}) {
    return g_.Add(op, inputs, a);
  }
  ValueId EitherWay(std::string_view op, ValueId a, ValueId b) {
    return OneIn(2) ? Op(op, {a, b}) : Op(op, {b, a});
  }
  ValueId Transposed(ValueId x, size_t a, size_t b) {
    Ints perm(g_.value(x).rank());
    std::iota(perm.begin(), perm.end(), 0);
    std::swap(perm[a], perm[b]);
    return Op("transpose", {x}, {{"perm", perm}});
  }
  ValueId Flipped(ValueId x) {
    const size_t rank = g_.value(x).rank();
    return Transposed(x, rank - 2, rank - 1);
  }
  ValueId Earlier() { return OneIn(3) ? Input(dims_) : chain_[random_() % chain_.size()]; }

  // The shape of a scalar, or of a constant for each channel or for each column.
  DDim OperandDims() {
    DDim per_channel = DDim::Filled(dims_.size() - 1, 1);
    per_channel[0] = dims_[1];
    return OneOf<DDim>({{}, {}, {}, per_channel, per_channel, {dims_.back()}});
  }
  ValueId Operand(const DDim& dims) {
    const float base = Number();
    const bool alike = !OneIn(3);
    return g_.AddConstant(Filled(dims, [&] {
      return alike ? base * (dims.empty() ? 1 : OneOf({1.0F, 1.0F, 1.25F})) : Number();
    }));
  }
  // Values that `x` really has: the first for each index of the constant.
  Tensor SampleOf(ValueId x, const DDim& dims) {
    const int64_t stride = dims.size() + 1 == dims_.size() ? dims_.count(2) : 1;
    int64_t index = 0;
    return Filled(dims, [&] { return static_cast<float>(g_.value(x).RealAt(stride * index++)); });
  }

  ValueId Arithmetic(ValueId x) {
    const char* op = OneOf({"add", "sub", "mul", "mul", "div", "div"});
    const ValueId operand = Operand(OperandDims());
    return OneIn(5) ? Op(op, {operand, x}) : Op(op, {x, operand});
  }

  ValueId Standardize(ValueId x) {
    const DDim dims = OperandDims();
    const ValueId centered = Op("sub", {x, g_.AddConstant(SampleOf(x, dims))});
    return Op(OneOf({"div", "div", "mul"}), {centered, Operand(dims)});
  }

  ValueId BatchNorm(ValueId x) {
    const DDim channels{dims_[1]};
    DDim per_channel = DDim::Filled(dims_.size() - 1, 1);
    per_channel[0] = dims_[1];
    Tensor mean = OneIn(2) ? SampleOf(x, per_channel) : Filled(channels, [&] { return Uniform(); });
    mean.Resize(channels);
    const auto variance = OneOf<float>({1, 1, 1, 100, 1e-6F, 0});
    const auto around = [&](float center) {
      return g_.AddConstant(Filled(channels, [&] { return center * (1 + Uniform() / 8); }));
    };
    const std::vector inputs = {x, around(OneOf<float>({1, 1, -3, 1e-6F, 0})),
                                around(OneOf<float>({0, 0.3F, -2, 100})), g_.AddConstant(mean),
                                around(variance)};
    return Op("batch_norm", inputs, {{"epsilon", OneOf({1e-5, 1e-12})}});
  }

  ValueId Activate(ValueId x) {
    if (OneIn(3)) return Op(OneOf({"relu", "relu", "sigmoid", "tanh", "hard_sigmoid", "neg"}), {x});
    if (OneIn(2)) return Op("clip", {x, C(OneIn(2) ? 0 : -Number()), C(Number())});
    const char* op = OneOf({"min", "max", "prelu"});
    return Op(op, {x, C(Number())});
  }

  // hard_sigmoid, hard_swish and swish.
  ValueId Gate(ValueId x) {
    if (OneIn(3))
      return EitherWay("mul", x, Op("sigmoid", {OneIn(2) ? x : Op("mul", {x, C(Number())})}));
    if (OneIn(4)) return EitherWay("mul", x, Op("hard_sigmoid", {x}));
    const ValueId shifted = Op("add", {x, OneIn(4) ? C(Number()) : C(3)});
    const ValueId gate = Op("clip", {shifted, C(0), About(6)});
    switch (Between(0, 3)) {
      case 0:
        return Op("div", {gate, About(6)});
      case 1:
        return Op("div", {EitherWay("mul", x, gate), About(6)});
      case 2:
        return EitherWay("mul", x, Op("div", {gate, About(6)}));
      default:
        return EitherWay("mul", gate, Op("div", {x, About(6)}));
    }
  }

  ValueId Gelu(ValueId x) {
    ValueId curve = kNoValue;
    if (OneIn(2)) {
      curve = Op("erf", {Op("div", {x, About(std::numbers::sqrt2_v<float>)})});
    } else {
      const ValueId cube = OneIn(2) ? Op("pow", {x, C(3)}) : Op("mul", {Op("mul", {x, x}), x});
      const ValueId sum = Op("add", {x, Op("mul", {cube, About(0.044715F)})});
      curve = Op("tanh", {Op("mul", {sum, About(0.7978846F)})});
    }
    const ValueId gate = Op("add", {curve, About(1)});
    return OneIn(2) ? Op("mul", {Op("mul", {x, gate}), About(0.5F)})
                    : Op("mul", {Op("mul", {x, About(0.5F)}), gate});
  }

  ValueId Normalize(ValueId x) {
    const auto mean = [&](ValueId v) {
      return Op("reduce_mean", {v}, {{"axes", OneIn(10) ? -2 : -1}});
    };
    if (!OneIn(3)) x = Op("sub", {x, mean(x)});
    const ValueId square = OneIn(2) ? Op("mul", {x, x}) : Op("pow", {x, C(2)});
    const ValueId root = Op("sqrt", {Op("add", {mean(square), C(OneOf({1e-5F, 1e-12F, 1.0F}))})});
    x = OneIn(2) ? Op("div", {x, root}) : EitherWay("mul", x, Op("reciprocal", {root}));
    for (const char* op : {"mul", "add"}) {
      if (OneIn(2)) x = EitherWay(op, x, Operand({dims_.back()}));
    }
    return x;
  }

  ValueId Product(ValueId x) {
    if (dims_.size() == 2 || OneIn(3)) return MatMul(x);
    const int64_t channels = dims_[1];
    const auto groups = OneOf<int64_t>({1, 1, 2, channels});
    const auto taps = OneOf<int64_t>({1, 1, 3});
    DDim dims = DDim::Filled(dims_.size(), taps);
    dims[0] = channels;
    dims[1] = channels / groups;
    const bool transposed = OneIn(4);
    const bool pads_first = !transposed && taps == 3 && OneIn(2);
    if (pads_first) {
      Ints amounts(2 * dims_.size(), 1);
      amounts[0] = amounts[1] = amounts[dims_.size()] = amounts[dims_.size() + 1] = 0;
      x = Op("pad", {x, List(amounts), C(OneIn(5) ? 1 : 0)});
    }
    std::vector inputs = {x, Weights(dims)};
    if (OneIn(2)) inputs.push_back(Weights({channels}));
    return Op(transposed ? "conv_transpose" : "conv", inputs,
              {{"group", groups}, {"pads", pads_first ? 0 : taps / 2}});
  }

  ValueId MatMul(ValueId x) {
    const DDim square{dims_.back(), dims_.back()};
    if (OneIn(4)) {
      const ValueId y = Op("mul", {Input(square), C(Number())});
      return Op("matmul", {x, OneIn(2) ? Flipped(y) : y});
    }
    if (OneIn(6)) return Flipped(Op("matmul", {Weights(square), Flipped(x)}));
    std::vector inputs = {x, Weights(square)};
    if (OneIn(4)) inputs.insert(inputs.end(), {kNoValue, Weights({dims_.back()})});
    return Op("matmul", inputs, {{"transpose_y", OneIn(3)}});
  }

  ValueId Shortcut(ValueId x) {
    if (OneIn(2)) return EitherWay("add", x, Earlier());
    const ValueId source = Earlier();
    const ValueId gate = Op(OneOf({"sigmoid", "hard_sigmoid", "tanh"}), {source});
    return EitherWay("add", x, EitherWay("mul", x, gate));
  }

  ValueId Attend(ValueId x) {
    const bool has_heads = dims_.size() == 4 && OneIn(2);
    const auto heads = [&](ValueId v) { return has_heads ? Transposed(v, 1, 2) : v; };
    std::vector operands = {heads(x), heads(Earlier()), heads(Earlier())};
    if (OneIn(4)) {  // All three come from one tensor.
      DDim dims = g_.value(operands[0]).dims();
      DDim packed{dims[0], 3};
      packed.Append(dims.Slice(1));
      const ValueId all = Transposed(Input(packed), 0, 1);
      for (int64_t i = 1; i < 3; ++i) {
        operands[i] = Op("gather", {all, g_.AddConstant(Tensor::Scalar(i))});
      }
    }
    if (OneIn(3)) operands[0] = Op("mul", {operands[0], C(Number())});
    ValueId scores = Op("matmul", {operands[0], Flipped(operands[1])});
    if (OneIn(2)) scores = Op("div", {scores, C(Number())});
    if (OneIn(2)) {
      const int64_t keys = g_.value(scores).dims().back();
      const auto hidden = OneOf<float>({-1e4F, -1e30F, -kInfinity});
      const Tensor mask =
          Filled({OneIn(2) ? 1 : keys, keys}, [&] { return OneIn(3) ? hidden : 0; });
      scores = EitherWay("add", scores,
                         OneIn(2) ? g_.AddConstant(mask) : g_.AddInput(mask, mask.dims()));
    }
    ValueId weights = Op("softmax", {scores}, {{"axis", OneIn(8) ? -2 : -1}});
    if (OneIn(3)) weights = Op("where", {Op("is_nan", {weights}), C(0), weights});
    return heads(Op("matmul", {weights, operands[2]}));
  }

  ValueId Move(ValueId x) {
    const auto part = [&](int64_t start, int64_t end) {
      return Op("slice", {x, List({start}), List({end}), List({1})});
    };
    switch (Between(0, 5)) {
      case 0:
        return Flipped(Op(OneOf({"identity", "abs"}), {Flipped(x)}));
      case 1:
        return Op("reshape", {Op("flatten", {x}), Op("shape", {Flipped(Flipped(x))})});
      case 2:
        return Op("concat", {part(1, 9), part(0, 1)}, {{"axis", 1}});
      case 3:
        return EitherWay("max", Op("relu", {x}),
                         Op("relu", {Op("cast", {x}, {{"to", "float32"}})}));
      case 4:
        return Op("reshape", {Op("flatten", {Flipped(x)}), Op("shape", {x})});
      default: {  // A channel shuffle.
        DDim grouped{dims_[0], 2, dims_[1] / 2};
        grouped.Append(dims_.Slice(2));
        const ValueId joined = Op("concat", {part(1, 9), part(0, 1)}, {{"axis", 1}});
        const ValueId groups = Op("reshape", {joined, List(grouped.Vectorize())});
        return Op("reshape", {Transposed(groups, 1, 2), List(dims_.Vectorize())});
      }
    }
  }

  ValueId Step(ValueId x) {
    if (OneIn(2)) return Op(OneOf({"floor", "ceil", "round", "sign"}), {x});
    const char* test = OneOf({"less", "greater_equal", "equal"});
    const ValueId whole = OneIn(3)
                              ? Op("cast", {Op("clip", {x, C(-1e6F), C(1e6F)})}, {{"to", "int32"}})
                              : Op(test, {x, g_.AddConstant(SampleOf(x, OperandDims()))});
    return Op("cast", {whole}, {{"to", "float32"}});
  }

  // The blocks of mobile networks.
  ValueId Block(ValueId x) {
    if (dims_.size() != 4) return Product(x);
    const int64_t channels = dims_[1];
    if (OneIn(2)) {
      const ValueId gate = Op("sigmoid", {Op("reduce_mean", {x}, {{"axes", Ints{2, 3}}})});
      return Op("conv", {EitherWay("mul", x, gate), Weights({channels, channels, 1, 1})});
    }
    x = Activate(Op("conv", {x, Weights({16, channels, 1, 1}), Weights({16})}));
    x = Op("conv", {x, Weights({16, 1, 3, 3})}, {{"group", 16}, {"pads", 1}});
    return Op("conv", {x, Weights({channels, 16, 1, 1})});
  }

  ValueId Rounded(ValueId x) {
    const ValueId step = C(OneOf({0.02F, 0.25F, 1.0F}));
    const ValueId zero = g_.AddConstant(Tensor::Scalar(OneOf<uint8_t>({0, 100, 128})));
    return Op("dequantize", {Op("quantize", {x, step, zero}), step, zero});
  }

  ValueId Quantized(ValueId x) {
    x = Rounded(x);
    if (OneIn(4)) return Rounded(OneIn(2) ? Op("add", {x, Rounded(Earlier())}) : Move(x));
    const bool is_conv = dims_.size() == 4;
    const DDim dims = is_conv ? DDim{dims_[1], dims_[1], 1, 1} : DDim{dims_.back(), dims_.back()};
    const Tensor steps = Bytes(dims);
    const ValueId y =
        Op(is_conv ? "conv" : "matmul", {x, Op("dequantize", {g_.AddConstant(steps), C(0.01F)})});
    if (OneIn(2)) return y;
    return Rounded(OneIn(2) ? Op("add", {y, x}) : Activate(y));
  }

  // A new value from 8-bit inputs, to go on with or to add.
  ValueId FromBytes(ValueId x) {
    const ValueId y = OneIn(2) ? IntegerSums() : OneIn(2) ? TableRows() : ScaledBytes();
    return OneIn(2) ? y : EitherWay("add", x, y);
  }

  ValueId IntegerSums() {
    const auto widened = [&](ValueId v) { return Op("dequantize", {v}, {{"type", "int32"}}); };
    const ValueId sums =
        Op("matmul", {widened(g_.AddInput(Bytes(dims_), dims_)),
                      widened(g_.AddConstant(Bytes({dims_.back(), dims_.back()})))});
    const ValueId y = Op("cast", {sums}, {{"to", "float32"}});
    if (OneIn(2)) return Step(Op("div", {y, C(7)}));
    return Op("mul", {y, Op("mul", {g_.AddInput(Tensor::Scalar(Uniform()), {}), C(0.01F)})});
  }

  ValueId TableRows() {
    Tensor rows(PRECISION(kInt64), dims_.Slice(0, dims_.size() - 1));
    std::ranges::generate(rows.mutable_values<int64_t>(), [&] { return Between(0, 4); });
    const ValueId table = Op("dequantize", {g_.AddConstant(Bytes({5, dims_.back()})), C(0.01F)});
    return Op("gather", {table, g_.AddInput(rows, rows.dims())});
  }

  ValueId ScaledBytes() {
    ValueId bytes = g_.AddInput(Bytes(dims_), dims_);
    if (dims_.size() == 4) bytes = Op("pool", {bytes}, {{"kernel_shape", Ints{3, 3}}, {"pads", 1}});
    return Op("mul", {Op("dequantize", {bytes}), C(Number())});
  }

  // Appends an `if` that computes the outputs of `nodes` in either branch.
  void AddAsBranch(Graph& graph, std::span<const Node> nodes) {
    const ValueId truth = graph.Add("is_nan", {OneIn(3) ? graph.AddConstant(Tensor::Scalar(0.0F))
                                                        : graph.Add("reduce_max", {chain_[0]})});
    Node choice{"if", "choice", {truth}, {}, {}, {}};
    auto branch = std::make_shared<Graph>();
    std::vector<ValueId> inner(graph.values().size(), kNoValue);
    for (const Node& node : nodes) {
      std::vector<ValueId> inputs;
      for (const ValueId id : node.inputs) {
        if (id != kNoValue && inner[id] == kNoValue) {
          inner[id] = branch->AddInput(StrCat("x", id));
          choice.inputs.push_back(id);
        }
        inputs.push_back(id == kNoValue ? id : inner[id]);
      }
      const ValueId id = node.outputs[0];
      inner[id] = branch->Add(node.op, inputs, node.attributes);
      const auto reads_later = [&](const Node& other) {
        return other.outputs[0] > nodes.back().outputs[0] &&
               std::ranges::count(other.inputs, id) > 0;
      };
      if (std::ranges::count(outputs_, id) > 0 || &node == &nodes.back() ||
          std::ranges::any_of(g_.graph().nodes(), reads_later)) {
        branch->AddOutput(StrCat("y", id), inner[id]);
        choice.outputs.push_back(id);
      }
    }
    const std::shared_ptr<const Graph> body = branch;
    choice.attributes = {{"then_branch", body}, {"else_branch", body}};
    graph.AddNode(choice);
  }

  std::mt19937 random_;
  DDim dims_;
  BoundedGraph g_;
  std::vector<ValueId> chain_;
  std::vector<ValueId> outputs_;
};

// Each node, with the first elements of its operands if `values` has them.
std::string Describe(const Graph& graph, const BoundedGraph* values = nullptr) {
  std::string text = "\n";
  for (const Node& node : graph.nodes()) {
    text += StrCat("%", node.outputs[0], " = ", node.op);
    for (const ValueId id : node.inputs) {
      text += StrCat(" %", id);
      if (values == nullptr || id == kNoValue) continue;
      const Tensor tensor = values->value(id);
      text += StrCat(tensor.dims(), "(");
      for (int64_t i = 0; i < std::min<int64_t>(tensor.numel(), 4); ++i) {
        text += StrCat(i > 0 ? " " : "", tensor.RealAt(i));
      }
      text += ")";
    }
    text += "\n";
  }
  return text;
}

uint32_t FromEnvironment(const char* name, uint32_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr ? std::stoul(text) : otherwise;
}

TEST(RandomRewrites, ChangeNothingBeyondRounding) {
  const uint32_t first = FromEnvironment("OARLOCK_TEST_FIRST_GRAPH", 0);
  const uint32_t count = FromEnvironment("OARLOCK_TEST_GRAPHS", 400);
  const std::vector<std::string> isas = VectorIsas();
  int64_t elements = 0;
  int64_t tight = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(StrCat("graph ", seed));
    PatternChain chain(seed);
    const BoundedGraph& bounded = chain.bounded();
    Graph graph = chain.Finish();
    const std::vector<Tensor> expected =
        Feed(*CreatePredictor(ReferenceConfigOf(graph)), bounded.inputs());
    Optimize(graph);
    LowerGraph(graph, Config());
    const auto check = [&](const Config& config, std::string_view kernels) {
      const std::vector<Tensor> actual = Feed(*CreatePredictor(config), bounded.inputs());
      for (size_t i = 0; i < actual.size(); ++i) {
        const testing::AssertionResult allowed =
            bounded.Allows(chain.outputs()[i], actual[i], expected[i]);
        EXPECT_TRUE(allowed) << "on " << kernels << Describe(bounded.graph(), &bounded) << "became"
                             << Describe(graph);
        if (!allowed) return false;
      }
      return true;
    };
    if (check(ReferenceConfigOf(graph), "host") && !isas.empty()) {
      Config config = ConfigOf(graph);
      config.set_optimize(false);
      config.set_isa(isas[seed % isas.size()]);
      check(config, isas[seed % isas.size()]);
    }
    elements += expected[0].numel();
    tight += bounded.CountTight(chain.outputs()[0]);
  }
  // Bounds that had grown loose would let everything pass.
  std::cout << tight << " of " << elements << " results were held to a thousandth or better\n";
  EXPECT_TRUE(count < 100 || tight > elements / 2);
}

}  // namespace
}  // namespace lite::test
