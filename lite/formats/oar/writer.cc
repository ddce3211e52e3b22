#include "lite/formats/oar/writer.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <unordered_map>

#include "lite/formats/oar/checksum.h"
#include "lite/formats/oar/header.h"
#include "lite/formats/oar/schema_generated.h"
#include "lite/platform/atomic_file.h"

namespace lite {
namespace oar {
namespace {

using flatbuffers::Offset;

// Numbers the values of a graph that are still in use, since passes leave dead ones behind.
class Renumbering {
 public:
  explicit Renumbering(const Graph& graph) : new_ids_(graph.values().size(), kNoValue) {}

  ValueId operator()(ValueId id) {
    if (id == kNoValue) return id;
    if (new_ids_[id] == kNoValue) {
      new_ids_[id] = static_cast<ValueId>(old_ids_.size());
      old_ids_.push_back(id);
    }
    return new_ids_[id];
  }
  const std::vector<ValueId>& old_ids() const { return old_ids_; }

 private:
  std::vector<ValueId> new_ids_;
  std::vector<ValueId> old_ids_;
};

bool IsControlFlow(const Node& node) {
  return node.op == "if" || node.op == "loop" || node.op == "scan";
}

// Each part is built in a statement of its own: compilers evaluate arguments in different orders,
// and the bytes must not depend on that.
class Encoder {
 public:
  explicit Encoder(const Graph& graph)
      : shares_weights_(std::ranges::any_of(graph.nodes(), IsControlFlow)) {
    graph.Validate();
    builder_.Finish(AddGraph(graph));
  }

  void Emit(ByteSink sink) const {
    Header header{.graph_bytes = builder_.GetSize(), .weight_bytes = weight_bytes_};
    header.checksum = ChecksumOfPieces(header, [&](ByteSink hash) { EmitBody(hash); });
    sink(std::as_bytes(std::span(&header, 1)));
    EmitBody(sink);
  }

 private:
  void EmitBody(ByteSink sink) const {
    static constexpr std::array<std::byte, kWeightAlignment> kZeros{};
    uint64_t position = sizeof(Header);
    const auto put = [&](std::span<const std::byte> bytes) {
      sink(bytes);
      position += bytes.size();
    };
    const auto pad = [&] { put(std::span(kZeros).first(AlignWeights(position) - position)); };

    put(std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize())));
    pad();
    for (const std::span<const std::byte> weights : weights_) {
      put(weights);
      pad();
    }
  }

  template <class T>
  Offset<flatbuffers::Vector<T>> AddList(const std::vector<T>& list) {
    return list.empty() ? 0 : builder_.CreateVector(list);
  }

  Offset<flatbuffers::Vector<Offset<fb::Text>>> AddStrings(const Strings& strings) {
    std::vector<Offset<fb::Text>> texts;
    for (const std::string& text : strings) {
      texts.push_back(fb::CreateText(builder_, builder_.CreateString(text)));
    }
    return AddList(texts);
  }

  Offset<flatbuffers::Vector<ValueId>> AddIds(std::vector<ValueId> ids, Renumbering& renumber) {
    for (ValueId& id : ids) id = renumber(id);
    return AddList(ids);
  }

  // Returns the offset. Each subgraph has constants of its own, so there the same bytes come up
  // again, and are stored once. Bools are not, since the reader checks each tensor of them.
  uint64_t PlaceWeights(const Tensor& tensor) {
    const std::string_view bytes(static_cast<const char*>(tensor.raw_data()), tensor.bytes());
    const uint64_t offset = weight_bytes_;
    if (shares_weights_ && tensor.precision() != PRECISION(kBool)) {
      const auto [found, is_new] = offsets_.try_emplace(bytes, offset);
      if (!is_new) return found->second;
    }
    weights_.push_back(std::as_bytes(std::span(bytes)));
    weight_bytes_ = AlignWeights(offset + bytes.size());
    return offset;
  }

  Offset<fb::Tensor> AddTensor(const Tensor& tensor) {
    LITE_ENSURE(tensor.has_data() && tensor.layout() == DATALAYOUT(kNCHW), "the constant ", tensor,
                " has no row-major values; save the result of LoadGraph, not a predictor's graph");
    const uint64_t offset = PlaceWeights(tensor);

    std::vector<Offset<fb::Level>> levels;
    for (const LoD::Level& level : tensor.lod()) {
      levels.push_back(fb::CreateLevel(builder_, AddList(level)));
    }
    const auto dims = AddList(tensor.dims().Vectorize());
    return fb::CreateTensor(builder_, static_cast<uint8_t>(tensor.precision()), dims, offset,
                            AddList(levels));
  }

  Offset<fb::Value> AddValue(const Value& value) {
    const auto name = builder_.CreateString(value.name);
    if (value.constant != nullptr) {
      return fb::CreateValue(builder_, name, 0, 0, 0, AddTensor(*value.constant));
    }
    const auto shape = value.dims ? fb::CreateShape(builder_, AddList(value.dims->Vectorize())) : 0;
    return fb::CreateValue(builder_, name, static_cast<uint8_t>(value.precision), shape,
                           AddStrings(value.dim_names));
  }

  Offset<fb::Attribute> AddAttribute(const Attributes::Entry& entry) {
    const Attribute& value = entry.value;
    const auto name = builder_.CreateString(entry.name);
    using enum Attribute::Kind;
    switch (const Attribute::Kind kind = value.kind()) {
      case kInt:
      case kInts:
        return fb::CreateAttribute(builder_, name, kind == kInt ? fb::Kind::Int : fb::Kind::Ints,
                                   AddList(value.AsInts()));
      case kFloat:
      case kFloats:
        return fb::CreateAttribute(builder_, name,
                                   kind == kFloat ? fb::Kind::Float : fb::Kind::Floats, 0,
                                   AddList(value.AsFloats()));
      case kString:
      case kStrings:
        return fb::CreateAttribute(builder_, name,
                                   kind == kString ? fb::Kind::String : fb::Kind::Strings, 0, 0,
                                   AddStrings(value.AsStrings()));
      case kTensor:
        return fb::CreateAttribute(builder_, name, fb::Kind::Tensor, 0, 0, 0,
                                   AddTensor(value.AsTensor()));
      case kGraph:
        break;
    }
    return fb::CreateAttribute(builder_, name, fb::Kind::Graph, 0, 0, 0, 0,
                               AddGraph(*value.AsGraph()));
  }

  Offset<fb::Node> AddNode(const Node& node, Renumbering& renumber) {
    const auto op = builder_.CreateString(node.op);
    const auto name = builder_.CreateString(node.name);
    const auto inputs = AddIds(node.inputs, renumber);
    const auto outputs = AddIds(node.outputs, renumber);
    const auto fused = AddStrings(node.fused);
    std::vector<Offset<fb::Attribute>> attributes;
    for (const Attributes::Entry& entry : node.attributes) {
      attributes.push_back(AddAttribute(entry));
    }
    return fb::CreateNode(builder_, op, name, inputs, outputs, AddList(attributes), fused);
  }

  Offset<fb::Graph> AddGraph(const Graph& graph) {
    Renumbering renumber(graph);
    const auto inputs = AddIds(graph.inputs(), renumber);
    std::vector<Offset<fb::Node>> nodes;
    for (const Node& node : graph.nodes()) nodes.push_back(AddNode(node, renumber));
    std::vector<Offset<fb::Output>> outputs;
    for (const Graph::Output& output : graph.outputs()) {
      outputs.push_back(
          fb::CreateOutput(builder_, builder_.CreateString(output.name), renumber(output.value)));
    }
    std::vector<Offset<fb::Value>> values;
    for (const ValueId id : renumber.old_ids()) values.push_back(AddValue(graph.value(id)));
    const auto value_list = AddList(values);
    const auto node_list = AddList(nodes);
    return fb::CreateGraph(builder_, value_list, node_list, inputs, AddList(outputs));
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<std::span<const std::byte>> weights_;  // Borrowed from the graph.
  uint64_t weight_bytes_ = 0;
  bool shares_weights_;
  std::unordered_map<std::string_view, uint64_t> offsets_;
};

}  // namespace
}  // namespace oar

std::vector<std::byte> SerializeOar(const Graph& graph) {
  std::vector<std::byte> file;
  oar::Encoder(graph).Emit([&](std::span<const std::byte> bytes) {
    file.insert(file.end(), bytes.begin(), bytes.end());
  });
  return file;
}

void SaveOar(const Graph& graph, const std::string& path) {
  const oar::Encoder encoder(graph);
  AtomicFile file(path);
  encoder.Emit([&](std::span<const std::byte> bytes) { file.Write(bytes); });
  file.Commit();
}

}  // namespace lite
