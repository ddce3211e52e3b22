// Random graphs on the default targets with the passes, against the host without them. For a long
// search: random_graph_test --gtest_repeat=100 --gtest_shuffle --gtest_random_seed=1

#include <algorithm>
#include <random>

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// Grows a graph of [N, channels, H, W] tensors that is valid for every N, H and W.
class GraphGrower {
 public:
  explicit GraphGrower(uint32_t seed) : random_(seed) {
    for (int i = Between(1, 2); i > 0; --i) {
      const int64_t channels = Channels();
      const ValueId x =
          graph_.AddInput(StrCat("x", i), PRECISION(kFloat), {{-1, channels, -1, -1}});
      maps_.push_back({x, channels, 0});
    }
    for (int steps = Between(2, 16); steps > 0; --steps) Grow(Recent());
    graph_.AddOutput("last", maps_.back().id);
    for (int i = Between(0, 3); i > 0; --i) graph_.AddOutput(StrCat("y", i), Recent().id);
  }

  const Graph& graph() const { return graph_; }
  int Between(int least, int most) { return least + random_() % (most - least + 1); }

  std::vector<Tensor> Inputs() {
    const int64_t batch = OneOf({1, 1, 1, 1, 2, 3, 0});
    const int64_t height = OneOf({1, 2, 5, 8, 9});
    const int64_t width = OneOf({1, 1, 3, 6, 13});
    std::vector<Tensor> inputs;
    for (const ValueId id : graph_.inputs()) {
      inputs.push_back(Random({batch, (*graph_.value(id).dims)[1], height, width}, random_()));
    }
    return inputs;
  }

 private:
  struct Map {
    ValueId id;
    int64_t channels;
    int level;  // How often its height and width were halved.
  };

  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  int64_t Channels() { return OneOf({1, 2, 3, 4, 8, 8, 16, 16, 18, 24}); }
  Map Recent() { return maps_[maps_.size() - 1 - std::min(Index(), Index())]; }
  size_t Index() { return random_() % maps_.size(); }
  Map Partner(const Map& x, bool same_channels) {
    for (int tries = 0; tries < 20; ++tries) {
      const Map y = maps_[Index()];
      if (y.level == x.level && (!same_channels || y.channels == x.channels)) return y;
    }
    return x;
  }
  ValueId List(const Ints& values) { return graph_.AddConstant(I64({std::ssize(values)}, values)); }
  ValueId Floats(const DDim& dims) { return graph_.AddConstant(Random(dims, random_())); }
  ValueId ShapeOf(const Map& x) { return graph_.Add("shape", {x.id}); }
  ValueId Transposed(ValueId x, const Ints& perm) {
    return graph_.Add("transpose", {x}, {{"perm", perm}});
  }
  ValueId Activated(ValueId x) {
    return graph_.Add(OneOf({"relu", "tanh", "sigmoid", "hard_swish", "gelu", "identity"}), {x});
  }
  ValueId Combined(ValueId a, ValueId b) {
    if (Between(0, 1) == 0) std::swap(a, b);
    return graph_.Add(OneOf({"add", "add", "add", "sub", "mul", "max"}), {a, b});
  }

  void Grow(Map x) {
    switch (Between(0, 11)) {
      case 0:
      case 1:
      case 2:
        Convolve(x);
        break;
      case 3:
        Pool(x);
        break;
      case 4:
      case 5:
        Join(x);
        break;
      case 6:
        Split(x);
        break;
      case 7:
        x.id = Activated(x.id);
        break;
      case 8:
      case 9:
        x.id = Combined(x.id, Operand(x));
        break;
      case 10:
        x.id = Rearranged(x);
        break;
      default:
        x.id = ThroughShapes(x);
    }
    maps_.push_back(x);
  }

  void Convolve(Map& x) {
    const bool depthwise = Between(0, 3) == 0;
    const int64_t filters = depthwise || Between(0, 2) == 0 ? x.channels : Channels();
    x.id = AddConv(graph_, x.id, x.channels, filters, OneOf({1, 3}), depthwise ? x.channels : 1);
    x.channels = filters;
    if (Between(0, 5) != 0) return;
    graph_.nodes().back().attributes.Set("strides", 2);
    ++x.level;
  }

  void Pool(Map& x) {
    const int stride = OneOf({1, 1, 2});
    x.id = graph_.Add("pool", {x.id},
                      {{"kind", OneOf({"max", "average"})},
                       {"kernel_shape", Ints{3, 3}},
                       {"pads", 1},
                       {"strides", stride}});
    x.level += stride - 1;
  }

  void Join(Map& x) {
    if (x.channels > 64) return Convolve(x);
    const Map first = x;
    std::vector<ValueId> parts = {x.id};
    for (int i = Between(0, 3); i > 0; --i) {
      const Map y = Partner(first, false);
      parts.insert(parts.begin() + Between(0, 1), y.id);
      x.channels += y.channels;
    }
    x.id = graph_.Add("concat", parts, {{"axis", 1}});
    if (x.channels % 2 == 0 && Between(0, 2) == 0) {
      x.id = graph_.Add("channel_shuffle", {x.id}, {{"groups", 2}});
    }
  }

  void Split(Map& x) {
    if (x.channels < 2) return;
    const int64_t first = OneOf<int64_t>({x.channels / 2, Between(1, x.channels - 1)});
    const std::vector<ValueId> parts =
        graph_.AddMulti("split", {x.id, List({first, -1})}, 2, {{"axis", 1}});
    maps_.push_back({parts[0], first, x.level});
    x = {parts[1], x.channels - first, x.level};
  }

  // Something that broadcasts to the shape of `x`.
  ValueId Operand(const Map& x) {
    switch (Between(0, 6)) {
      case 0:
        return Floats(OneOf<DDim>({{}, {x.channels, 1, 1}, {1, x.channels, 1, 1}}));
      case 1:
        return Activated(
            graph_.Add("pool", {Partner(x, true).id}, {{"kind", "average"}, {"global", true}}));
      case 2:
        return graph_.Add("reduce_mean", {Partner(x, false).id},
                          {{"axes", 1}, {"keep_dims", true}});
      default:
        return Partner(x, true).id;
    }
  }

  ValueId Rearranged(const Map& x) {
    switch (Between(0, 4)) {
      case 0:
        return Transposed(Activated(Transposed(x.id, {0, 1, 3, 2})), {0, 1, 3, 2});
      case 1:
        return Transposed(graph_.Add("matmul", {Transposed(x.id, {0, 2, 3, 1}),
                                                Floats({x.channels, x.channels})}),
                          {0, 3, 1, 2});
      case 2: {
        const Attributes along = {{"axis", OneOf({0, 2, 3})}};
        const ValueId both = graph_.Add("concat", {x.id, Partner(x, true).id}, along);
        return graph_.AddMulti("split", {Activated(both)}, 2, along)[Between(0, 1)];
      }
      case 3:
        return graph_.Add("softmax", {graph_.Add("tanh", {x.id})}, {{"axis", OneOf({1, 3})}});
      default:
        return graph_.Add("channel_affine", {x.id, Floats({x.channels}), Floats({x.channels})});
    }
  }

  ValueId ThroughShapes(const Map& x) {
    ValueId shape = ShapeOf(Partner(x, true));
    if (Between(0, 2) == 0) {
      // The size of a data-dependent result, which comes to nothing, starts a new segment.
      const ValueId found = graph_.Add("nonzero", {graph_.Add("relu", {Recent().id})});
      const ValueId count = graph_.Add("size", {found});
      shape = graph_.Add("add", {shape, graph_.Add("sub", {count, count})});
    } else if (Between(0, 2) == 0) {
      // So does a shape that is computed from data.
      const ValueId sum = graph_.Add("reduce_sum", {Recent().id}, {{"keep_dims", false}});
      const ValueId never = graph_.Add("cast", {graph_.Add("is_nan", {sum})}, {{"to", "int64"}});
      shape = graph_.Add("add", {shape, never});
    }
    if (Between(0, 2) == 0) {
      return Combined(x.id, graph_.Add("expand", {Floats({x.channels, 1, 1}), shape}));
    }
    const ValueId flat = graph_.Add("flatten", {x.id}, {{"axis", Between(0, 3)}});
    return graph_.Add("reshape", {Activated(flat), shape}, {{"allowzero", true}});
  }

  std::minstd_rand random_;
  Graph graph_;
  std::vector<Map> maps_;
};

std::string Describe(const Predictor& predictor) {
  std::string text;
  for (const StepReport& step : predictor.Explain()) {
    text +=
        StrCat("\n", step.outputs[0].name, step.outputs[0].dims, " = ", step.kernel->FullName());
    for (const StepReport::Operand& input : step.inputs) text += StrCat(" (", input.name, ")");
  }
  return text;
}

TEST(RandomGraph, MatchesTheHostWhileShapesChange) {
  constexpr uint32_t kGraphs = 100;
  const uint32_t round =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  const std::vector<std::string> isas = VectorIsas();
  for (uint32_t seed = round * kGraphs; seed < (round + 1) * kGraphs; ++seed) {
    SCOPED_TRACE(StrCat("graph ", seed));
    GraphGrower grower(seed * 2654435761U);
    Config config = ConfigOf(grower.graph(), seed % 5 == 0 ? 2 : 1);
    config.set_optimize(seed % 4 != 0);
    if (!isas.empty()) config.set_isa(isas[seed % isas.size()]);
    std::shared_ptr<Predictor> predictor = CreatePredictor(config);
    for (int run = 0; run < 4; ++run) {
      if (grower.Between(0, 7) == 0) predictor = predictor->Clone();
      std::vector<Tensor> inputs = grower.Inputs();
      ASSERT_TRUE(MatchesReference(*predictor, grower.graph(), inputs, 1e-3))
          << "run " << run << " on " << ToString(inputs[0]) << Describe(*predictor);
      if (grower.Between(0, 2) != 0) continue;
      for (Tensor& input : inputs) input = Random(input.dims(), seed + run);
      ASSERT_TRUE(MatchesReference(*predictor, grower.graph(), inputs, 1e-3))
          << "the same shape again" << Describe(*predictor);
    }
  }
}

}  // namespace
}  // namespace lite::test
