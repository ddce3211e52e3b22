#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/host/numbers.h"
#include "lite/check/trial.h"
#include "lite/core/registry.h"
#include "lite/formats/oar/writer.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutators.h"

namespace lite::fuzz {
namespace {

constexpr int64_t kMaxElements = 6000;

// The values of `old`, repeated or cut to fill another shape and type. A shape that is too large
// is emptied: a tensor without elements may be as long as it likes on its other axes.
Tensor Refilled(const Tensor& old, PrecisionType precision, DDim dims, Dice& dice) {
  Tensor shape;
  shape.Resize(dims);
  if (shape.numel() > kMaxElements) *std::ranges::min_element(dims) = 0;
  Tensor tensor(precision, dims);
  const kernels::host::Reals from(&old);
  const kernels::host::RealsOut to(&tensor);
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    to.Set(i, old.numel() > 0 ? from[i % old.numel()] : static_cast<double>(dice.Below(3)));
  }
  if (!old.lod().empty() && !dims.empty()) {
    const LoD one_sequence = LoD::FromOffsets({{0, static_cast<uint64_t>(dims[0])}});
    tensor.set_lod(dims[0] == old.dims()[0] ? old.lod() : one_sequence);
  }
  return tensor;
}

class GraphMutator {
 public:
  GraphMutator(Graph& graph, Dice& dice) : graph_(graph), dice_(dice) {}

  void ChangeAnything() {
    if (graph_.nodes().empty()) return Grow();
    Node& node = dice_.Pick(graph_.nodes());
    if (ChangeSubgraph(node)) return;
    switch (dice_.Below(16)) {
      case 0:
        return Grow();
      case 1:
        return dice_.OneIn(2) ? ChangeOperator(node) : Remove(node);
      case 2:
        return Rewire(node);
      case 3:
        return dice_.OneIn(2) ? ChangeOutputs(node) : ChangeSettings();
      case 4:
      case 5:
      case 6:
      case 7:
        return ChangeAttribute(node);
      case 8:
      case 9:
      case 10:
        return ChangeAllAlike(node);
      default:
        return ChangeTensor(node);
    }
  }

  void Stretch() {
    if (graph_.nodes().empty()) Grow();
    Node& node = dice_.Pick(graph_.nodes());
    const bool sizes = dice_.OneIn(2);
    for (int64_t left = 2 + dice_.Below(3); left > 0; --left) {
      if (dice_.OneIn(6)) {
        ChangeTensor(node);
      } else {
        sizes != dice_.OneIn(5) ? ChangeAllAlike(node) : ChangeAttribute(node);
      }
    }
  }

  // Appends a node as a kernel's generator of cases makes it.
  void Grow() {
    static const std::vector<const OpInfo*> ops = registry::Ops();
    std::vector<const KernelInfo*> kernels = registry::KernelsOf(dice_.Pick(ops)->name);
    // The operators with the most kernels have the most code.
    for (int round = 0; round < 3 && dice_.OneIn(2); ++round) {
      const std::vector<const KernelInfo*> rival = registry::KernelsOf(dice_.Pick(ops)->name);
      if (rival.size() > kernels.size()) kernels = rival;
    }
    LITE_ENSURE(!kernels.empty(), "the operator has no kernel");
    const KernelInfo& kernel = *dice_.Pick(kernels);
    check::Recipe recipe{.seed = dice_.Below(1000), .streams = {}};
    check::Sample sample = check::MakeTrial(kernel, recipe, &dice_).runs.at(0);

    std::vector<ValueId> inputs;
    for (size_t i = 0; i < sample.inputs.size(); ++i) {
      const Tensor& spec = sample.inputs[i].tensor;
      LITE_ENSURE(spec.numel() <= kMaxElements, "the case is too large");
      const std::string_view name = spec.is_constant() ? "" : dice_.Pick(kInputNames);
      const bool absent = spec.precision() == PRECISION(kAny);
      inputs.push_back(absent ? kNoValue : graph_.AddConstant(sample.Values(i), name));
    }
    const bool follows = !inputs.empty() && !graph_.outputs().empty();
    if (follows) inputs[0] = graph_.outputs().back().value;
    const std::vector<ValueId> outputs =
        graph_.AddMulti(kernel.op, inputs, sample.outputs, sample.attributes, "n");
    if (follows && !dice_.OneIn(4)) {
      graph_.outputs().back().value = outputs[0];
    } else {
      for (const ValueId id : outputs) graph_.AddOutput("y", id);
    }
  }

  // Appends the nodes of `other`, which then reads this graph's last output.
  void Append(const Graph& other) {
    const auto base = static_cast<ValueId>(graph_.values().size());
    for (const Value& value : other.values()) graph_.value(graph_.AddValue()) = value;
    bool joined = graph_.outputs().empty();
    for (Node node : other.nodes()) {
      for (ValueId& id : node.outputs) id = id == kNoValue ? id : id + base;
      for (ValueId& id : node.inputs) {
        if (id == kNoValue) continue;
        id = std::exchange(joined, true) ? id + base : graph_.outputs().back().value;
      }
      graph_.AddNode(node);
    }
    if (!graph_.outputs().empty()) graph_.outputs().pop_back();
    for (const Graph::Output& output : other.outputs()) {
      graph_.AddOutput(output.name, output.value + base);
    }
  }

 private:
  PrecisionType AnyPrecision() {
    return static_cast<PrecisionType>(1 + dice_.Below(static_cast<int>(PRECISION(kBool))));
  }

  int64_t AnySize() {
    if (dice_.obsessed()) return dice_.OneIn(2) ? 0 : dice_.Huge();
    if (dice_.OneIn(8)) return dice_.Huge();
    return dice_.Below(dice_.Among({2, 5, 5, 20, 70, 300}));
  }

  ValueId NewConstant() {
    DDim dims = DDim::Filled(dice_.Below(3), 1 + dice_.Below(4));
    const Tensor value = Tensor::Scalar(dice_.Real());
    const PrecisionType precision =
        dice_.Among({PRECISION(kFloat), PRECISION(kInt64), AnyPrecision()});
    return graph_.AddConstant(Refilled(value, precision, dims, dice_));
  }

  // Null unless a constant is found among the node's inputs.
  Value* AnyConstant(const Node& node) {
    const ValueId id = node.inputs.empty() ? kNoValue : dice_.Pick(node.inputs);
    return graph_.constant(id) != nullptr ? &graph_.value(id) : nullptr;
  }

  bool ChangeSubgraph(Node& node) {
    for (const auto& [name, value] : node.attributes) {
      if (value.kind() != Attribute::Kind::kGraph || !dice_.OneIn(3)) continue;
      auto body = std::make_shared<Graph>(*value.AsGraph());
      GraphMutator(*body, dice_).ChangeAnything();
      node.attributes.Set(name, std::shared_ptr<const Graph>(body));
      return true;
    }
    return false;
  }

  void ChangeSettings() {
    if (graph_.outputs().empty()) return;
    std::string& name = graph_.outputs()[0].name = "y";
    for (const std::string_view setting : kSettings) {
      if (dice_.OneIn(setting == "+threads" ? 12 : 3)) name += setting;
    }
  }

  // To another that takes the same attributes.
  void ChangeOperator(Node& node) {
    static const std::vector<const OpInfo*> ops = registry::Ops();
    const OpInfo& old = registry::GetOp(node.op);
    std::vector<const OpInfo*> choices = ops;
    if (!dice_.OneIn(3)) std::erase_if(choices, [&](auto* op) { return op->file != old.file; });
    const OpInfo& op = *dice_.Pick(choices);
    node.op = op.name;
    const Attributes before = std::exchange(node.attributes, {});
    for (const AttrField& field : registry::FieldsOf(op).attrs()) {
      if (const Attribute* kept = before.Find(field.name)) node.attributes.Set(field.name, *kept);
    }
  }

  void Remove(const Node& node) {
    const ValueId heir = node.input(0) != kNoValue ? node.input(0) : NewConstant();
    const auto redirect = [&](ValueId& id) {
      if (id != kNoValue && std::ranges::count(node.outputs, id) != 0) id = heir;
    };
    for (Node& reader : graph_.nodes()) std::ranges::for_each(reader.inputs, redirect);
    for (Graph::Output& output : graph_.outputs()) redirect(output.value);
    graph_.nodes().erase(graph_.nodes().begin() + (&node - graph_.nodes().data()));
  }

  void Rewire(Node& node) {
    std::vector<ValueId> choices = node.inputs;
    for (const Node* earlier = graph_.nodes().data(); earlier != &node; ++earlier) {
      choices.insert(choices.end(), earlier->outputs.begin(), earlier->outputs.end());
    }
    choices.push_back(dice_.OneIn(3) ? kNoValue : NewConstant());
    ValueId chosen = dice_.Pick(choices);
    if (const Tensor* tensor = graph_.constant(chosen)) chosen = graph_.AddConstant(*tensor);
    if (node.inputs.empty() || dice_.OneIn(3)) {
      node.inputs.push_back(chosen);
    } else {
      dice_.Pick(node.inputs) = chosen;
    }
  }

  void ChangeOutputs(Node& node) {
    if (node.outputs.empty() || dice_.OneIn(2)) node.outputs.push_back(graph_.AddValue());
    ValueId& id = dice_.Pick(node.outputs);
    if (dice_.OneIn(3)) {
      std::erase_if(graph_.outputs(), [&](const auto& output) { return output.value == id; });
      id = kNoValue;
    } else {
      graph_.AddOutput("y", id);
    }
  }

  // Changes one item, all of them, or their number.
  template <class List, class Draw>
  List Changed(List list, Draw draw) {
    if (list.empty() || dice_.OneIn(5)) {
      list.resize(dice_.Among<int64_t>({1, 2, 2, 4, dice_.Below(10)}), draw({}));
    } else if (dice_.OneIn(dice_.obsessed() ? 2 : 4)) {
      std::ranges::fill(list, draw(list[0]));
    } else {
      auto& item = dice_.Pick(list);
      item = draw(item);
    }
    return list;
  }

  Attribute Changed(const Attribute& old, const AttrField& field) {
    using enum AttrField::Type;
    switch (field.type) {
      case kBool:
        return old.AsInt() == 0;
      case kInt:
      case kInt64:
        return dice_.Integer(old.AsInt());
      case kFloat:
        return dice_.Real();
      case kInts:
        return Changed(old.AsInts(), [&](int64_t item) { return dice_.Integer(item); });
      case kFloats:
        return Changed(old.AsFloats(), [&](float) { return static_cast<float>(dice_.Real()); });
      case kString: {
        const auto letter = [&](char) { return dice_.Pick("abcijk,,->..."); };
        return Changed(old.AsString(), letter);
      }
      case kStrings:
        return Changed(old.AsStrings(), [&](const std::string&) {
          return std::string(dice_.Among({"Relu", "Tanh", "Sigmoid", "Affine", "Elu"}));
        });
      case kEnum:
        return dice_.Pick(field.choices);
      case kPrecision:
        return ToString(dice_.OneIn(12) ? PRECISION(kAny) : AnyPrecision());
      case kTensor:
        return *graph_.constant(NewConstant());
      case kGraph:
        break;
    }
    return old;
  }

  void ChangeAttribute(Node& node) {
    std::vector<AttrField> fields = registry::FieldsOf(registry::GetOp(node.op)).attrs();
    std::erase_if(fields, [&](const AttrField& field) {
      using enum AttrField::Type;
      const bool counts = field.type == kInt || field.type == kInt64 || field.type == kInts;
      return field.type == kGraph || (dice_.obsessed() && !counts);
    });
    if (fields.empty()) return ChangeTensor(node);
    const AttrField& field = dice_.Pick(fields);

    const Attribute* given = node.attributes.Find(field.name);
    if (given != nullptr && dice_.OneIn(8)) return node.attributes.Erase(field.name);
    node.attributes.Set(field.name, Changed(given != nullptr ? *given : field.Load(), field));
  }

  // Changes a size or a type wherever it occurs, so that the tensors still fit each other.
  void ChangeAllAlike(const Node& node) {
    const Value* model = AnyConstant(node);
    if (model == nullptr) return ChangeSettings();
    const Tensor like = *model->constant;
    const bool retype = like.rank() == 0 || (!dice_.obsessed() && dice_.OneIn(4));
    const PrecisionType precision = retype ? AnyPrecision() : like.precision();
    const int64_t axis = retype ? 0 : dice_.Below(like.rank());
    const int64_t size = AnySize();
    const bool only_that_axis = dice_.OneIn(2);
    for (const Value& value : graph_.values()) {
      Tensor* tensor = value.constant.get();
      if (tensor == nullptr) continue;
      DDim dims = tensor->dims();
      for (int i = 0; !retype && i < dims.rank(); ++i) {
        if (dims[i] == like.dims()[axis] && (i == axis || !only_that_axis)) dims[i] = size;
      }
      if (retype ? tensor->precision() != like.precision() : dims == tensor->dims()) continue;
      *tensor = Refilled(*tensor, retype ? precision : tensor->precision(), dims, dice_);
    }
  }

  LoD AnyLod(int64_t rows) {
    std::vector<LoD::Level> levels(dice_.Below(3));
    for (size_t i = levels.size(); i-- > 0;) {
      LoD::Level& level = levels[i] = {0, static_cast<uint64_t>(rows)};
      for (int64_t cuts = dice_.Below(5); cuts > 0; --cuts) level.push_back(dice_.Below(rows + 1));
      std::ranges::sort(level);
      if (rows == 0 && dice_.OneIn(2)) level = {0};
      rows = std::ssize(level) - 1;
    }
    return LoD::FromOffsets(levels);
  }

  void ChangeElements(Tensor& tensor) {
    tensor = tensor.Clone();
    const bool all = dice_.OneIn(4);
    const int64_t first = all ? 0 : dice_.Below(tensor.numel());
    const int64_t integer = dice_.Integer(tensor.IntAt(first));
    const double real = dice_.Real();
    const kernels::host::Writer<int64_t> integers(&tensor);
    const kernels::host::RealsOut reals(&tensor);
    for (int64_t i = first; i < (all ? tensor.numel() : first + 1); ++i) {
      operators::IsReal(tensor.precision()) ? reals.Set(i, real) : integers.Set(i, integer);
    }
  }

  void ChangeTensor(const Node& node) {
    Value* value = AnyConstant(node);
    if (value == nullptr) return;
    Tensor& tensor = *value->constant;
    Ints dims = tensor.dims().Vectorize();
    PrecisionType precision = tensor.precision();
    const int64_t choice = dice_.Below(12);
    if (choice <= 1) {
      value->name = dice_.OneIn(2) ? "" : dice_.Pick(kInputNames);
      return;
    }
    if (choice <= 5 && tensor.numel() > 0) return ChangeElements(tensor);
    if (choice == 6 && !dims.empty()) return tensor.set_lod(AnyLod(dims[0]));
    if (choice == 7) {
      precision = AnyPrecision();
    } else if (choice == 8 || dims.empty()) {
      dims.insert(dims.begin() + dice_.Below(std::ssize(dims) + 1), dice_.OneIn(4) ? AnySize() : 1);
    } else if (choice == 9) {
      dims.erase(dims.begin() + dice_.Below(std::ssize(dims)));
    } else {
      dice_.Pick(dims) = AnySize();
    }
    tensor = Refilled(tensor, precision, dims, dice_);
  }

  Graph& graph_;
  Dice& dice_;
};

// With constants that stand for its inputs. A file that is no model gives an empty graph.
Graph Closed(std::string_view file, Dice& dice) {
  try {
    Graph graph = Import(file);
    for (const ValueId id : std::exchange(graph.inputs(), {})) {
      Value& value = graph.value(id);
      value.constant = std::make_shared<Tensor>(SampleFor(value));
      value.name = dice.Pick(kInputNames);
    }
    return graph;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

std::string MutateGraph(std::string_view file, std::string_view other, Dice& dice) {
  Graph graph = dice.OneIn(8) ? Graph() : Closed(file, dice);
  GraphMutator mutator(graph, dice);
  if (other.data() != file.data() && dice.OneIn(8)) {
    mutator.Append(Closed(other, dice));
  } else if (dice.OneIn(3)) {
    // Extremes that pass the checks come in pairs and triples, with no new coverage on the way.
    dice.Obsess();
    mutator.Stretch();
  } else {
    do {
      mutator.ChangeAnything();
    } while (dice.OneIn(3));
  }
  const std::vector<std::byte> bytes = SerializeOar(graph);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace lite::fuzz
