// Reads .oar files. The weights stay where they are; the graph is verified and copied.

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "lite/core/buffer.h"
#include "lite/core/tailoring.h"
#include "lite/formats/format.h"
#include "lite/formats/oar/checksum.h"
#include "lite/formats/oar/header.h"
#include "lite/formats/oar/migrate.h"
#include "lite/formats/oar/narrow_weights.h"
#include "lite/formats/oar/schema_generated.h"

namespace lite::oar {
namespace {

constexpr const char* kDamaged = "the .oar file is damaged (write it again with `oarlock opt`): ";

template <class T>
using TableList = flatbuffers::Vector<flatbuffers::Offset<T>>;

// FlatBuffers reports an absent list as null.
template <class List>
uint32_t CountOf(const List* list) {
  return list != nullptr ? list->size() : 0;
}

// Only in a model with subgraphs do tensors share their place in the weights.
constexpr bool kReadsSharedWeights =
    OARLOCK_KEEPS_OP("if") || OARLOCK_KEEPS_OP("loop") || OARLOCK_KEEPS_OP("scan");

struct HeldPart {
  std::shared_ptr<const void> owner;
  bool is_new;
};

// Tensors in one place need one owner, since the memory is given back when an owner goes.
class SharedParts {
 public:
  HeldPart Hold(const SharedBytes& file, std::span<const std::byte> part) {
    const auto [found, is_new] = owners_.try_emplace({part.data(), part.size()});
    if (is_new) found->second = HoldPart(file, part);
    return {found->second, is_new};
  }

 private:
  std::map<std::pair<const std::byte*, size_t>, std::shared_ptr<const void>> owners_;
};

struct SeparateParts {
  static HeldPart Hold(const SharedBytes& file, std::span<const std::byte> part) {
    return {HoldPart(file, part), true};
  }
};

class Decoder {
 public:
  Decoder(const SharedBytes& file, const Header& header, const Limits& limits)
      : file_(file),
        weights_(file.bytes.last(header.weight_bytes)),
        limits_(limits),
        unread_graph_bytes_(header.graph_bytes),
        unread_weight_bytes_(header.weight_bytes),
        bytes_to_widen_(limits.max_memory_bytes) {}

  Graph ReadGraph(const fb::Graph* stored, int depth) {
    LITE_ENSURE(stored != nullptr, kDamaged, "a subgraph is missing");
    if (depth > limits_.max_nesting) {
      LITE_THROW(kLimit, "subgraphs are nested deeper than max_nesting, ", limits_.max_nesting);
    }
    nodes_ += CountOf(stored->nodes());
    if (nodes_ > limits_.max_nodes) {
      LITE_THROW(kLimit, "the model has more nodes than max_nodes, ", limits_.max_nodes);
    }
    Graph graph;
    for (uint32_t i = 0; i < CountOf(stored->values()); ++i) {
      ReadValue(*stored->values()->Get(i), graph);
    }
    graph.inputs() = ReadIds(stored->inputs(), graph, 0);
    graph.nodes().reserve(CountOf(stored->nodes()));
    for (uint32_t i = 0; i < CountOf(stored->nodes()); ++i) {
      graph.AddNode(ReadNode(*stored->nodes()->Get(i), graph, depth));
    }
    for (uint32_t i = 0; i < CountOf(stored->outputs()); ++i) {
      const fb::Output& output = *stored->outputs()->Get(i);
      CheckId(output.value(), graph, 0);
      graph.AddOutput(ReadString(output.name()), output.value());
    }
    WidenWeights(graph, bytes_to_widen_);
    return graph;
  }

 private:
  // Only whole tensors are shared. Without this count, a small file whose parts all point at one
  // large list could ask for any amount of memory.
  static void Consume(uint64_t bytes, uint64_t& unread) {
    LITE_ENSURE(bytes <= unread, kDamaged, "its parts overlap");
    unread -= bytes;
  }

  // The verifier aligns only a list's length, so the numbers are copied as bytes.
  template <class T>
  std::vector<T> ReadNumbers(const flatbuffers::Vector<T>* list) {
    Consume(uint64_t{CountOf(list)} * sizeof(T), unread_graph_bytes_);
    std::vector<T> numbers(CountOf(list));
    if (!numbers.empty()) std::memcpy(numbers.data(), list->Data(), numbers.size() * sizeof(T));
    return numbers;
  }

  std::string ReadString(const flatbuffers::String* text) {
    Consume(CountOf(text), unread_graph_bytes_);
    return text != nullptr ? text->str() : std::string();
  }

  Strings ReadStrings(const TableList<fb::Text>* list) {
    Strings strings(CountOf(list));
    for (uint32_t i = 0; i < strings.size(); ++i) strings[i] = ReadString(list->Get(i)->text());
    return strings;
  }

  static void CheckId(ValueId id, const Graph& graph, ValueId lowest) {
    LITE_ENSURE(id >= lowest && std::cmp_less(id, graph.values().size()), kDamaged,
                "there is no value ", id);
  }

  std::vector<ValueId> ReadIds(const flatbuffers::Vector<int32_t>* list, const Graph& graph,
                               ValueId lowest) {
    std::vector<ValueId> ids = ReadNumbers(list);
    for (const ValueId id : ids) CheckId(id, graph, lowest);
    return ids;
  }

  static PrecisionType ReadPrecision(uint8_t code) {
    LITE_SUPPORTS(code < ElementTypes().size(), "element type ", code,
                  " is unknown to this release; write the file again with its `oarlock opt`");
    return static_cast<PrecisionType>(code);
  }

  Tensor ReadTensor(const fb::Tensor* stored) {
    LITE_ENSURE(stored != nullptr, kDamaged, "a tensor is missing");
    Tensor tensor;
    tensor.set_precision(ReadPrecision(stored->precision()));
    tensor.Resize(ReadNumbers(stored->dims()));
    const uint64_t offset = stored->offset();
    const uint64_t bytes = tensor.bytes();
    LITE_ENSURE(tensor.precision() != PRECISION(kAny) && offset % kWeightAlignment == 0 &&
                    offset <= weights_.size() && bytes <= weights_.size() - offset,
                kDamaged, "there is no ", tensor, " at offset ", offset, " of the weights");
    const auto data = weights_.subspan(offset, bytes);
    HeldPart part = parts_.Hold(file_, data);
    if (part.is_new || tensor.precision() == PRECISION(kBool)) Consume(bytes, unread_weight_bytes_);
    LITE_ENSURE(tensor.precision() != PRECISION(kBool) ||
                    std::ranges::all_of(data, [](std::byte byte) { return byte <= std::byte{1}; }),
                kDamaged, "a bool is neither 0 nor 1");
    tensor.ShareExternalMemory(data.data(), data.size(), std::move(part.owner));

    for (uint32_t i = 0; i < CountOf(stored->lod()); ++i) {
      tensor.mutable_lod()->AddLevel() = ReadNumbers(stored->lod()->Get(i)->offsets());
    }
    LITE_ENSURE(tensor.lod().empty() || tensor.rank() > 0, kDamaged, "a scalar has a LoD");
    if (!tensor.lod().empty()) tensor.lod().Validate(tensor.dims()[0]);
    return tensor;
  }

  void ReadValue(const fb::Value& stored, Graph& graph) {
    const std::string name = ReadString(stored.name());
    if (stored.constant() != nullptr) {
      graph.AddConstant(ReadTensor(stored.constant()), name);
      return;
    }
    Value& value = graph.value(graph.AddValue(name));
    value.precision = ReadPrecision(stored.precision());
    value.dim_names = ReadStrings(stored.dim_names());
    if (stored.shape() != nullptr) value.dims = ReadNumbers(stored.shape()->sizes());
    const DDim dims = value.dims.value_or(DDim());
    LITE_ENSURE(std::ranges::all_of(dims, [](int64_t size) { return size >= -1; }) &&
                    (value.dim_names.empty() || value.dim_names.size() == dims.size()),
                kDamaged, "\"", name, "\" has the shape ", dims, " named ", value.dim_names);
  }

  template <class T>
  static T Single(const std::vector<T>& list) {
    LITE_ENSURE(list.size() == 1, kDamaged, "a single attribute has ", list.size(), " values");
    return list[0];
  }

  Attribute ReadAttribute(const fb::Attribute& stored, int depth) {
    switch (stored.kind()) {
      case fb::Kind::Int:
        return Single(ReadNumbers(stored.ints()));
      case fb::Kind::Float:
        return Single(ReadNumbers(stored.floats()));
      case fb::Kind::String:
        return Single(ReadStrings(stored.strings()));
      case fb::Kind::Ints:
        return ReadNumbers(stored.ints());
      case fb::Kind::Floats:
        return ReadNumbers(stored.floats());
      case fb::Kind::Strings:
        return ReadStrings(stored.strings());
      case fb::Kind::Tensor:
        return ReadTensor(stored.tensor());
      case fb::Kind::Graph:
        return std::shared_ptr<const Graph>(
            std::make_shared<Graph>(ReadGraph(stored.graph(), depth + 1)));
    }
    LITE_THROW(kInvalid, kDamaged, "an attribute is of an unknown kind");
  }

  Node ReadNode(const fb::Node& stored, const Graph& graph, int depth) {
    // Attributes are found by a linear search, and no operator has nearly as many.
    constexpr uint32_t kMaxAttributes = 256;
    Node node;
    node.op = ReadString(stored.op());
    node.name = ReadString(stored.name());
    node.inputs = ReadIds(stored.inputs(), graph, kNoValue);
    node.outputs = ReadIds(stored.outputs(), graph, kNoValue);
    node.fused = ReadStrings(stored.fused());
    const uint32_t count = CountOf(stored.attributes());
    LITE_ENSURE(count <= kMaxAttributes, kDamaged, node, " has ", count, " attributes");
    for (uint32_t i = 0; i < count; ++i) {
      const fb::Attribute& attribute = *stored.attributes()->Get(i);
      node.attributes.Set(ReadString(attribute.name()), ReadAttribute(attribute, depth));
    }
    return node;
  }

  const SharedBytes& file_;
  std::span<const std::byte> weights_;
  const Limits& limits_;
  uint64_t unread_graph_bytes_;
  uint64_t unread_weight_bytes_;
  int64_t bytes_to_widen_;
  int64_t nodes_ = 0;
  [[no_unique_address]] std::conditional_t<kReadsSharedWeights, SharedParts, SeparateParts> parts_;
};

Header ReadHeader(std::string_view file) {
  Header header;
  LITE_ENSURE(HasMagic(file), "this is not a .oar file; `oarlock opt` writes one");
  LITE_ENSURE(file.size() >= sizeof(header), kDamaged, "it ends inside its header");
  std::memcpy(&header, file.data(), sizeof(header));
  LITE_SUPPORTS(header.version >= 1 && header.version <= kVersion, "the .oar file has version ",
                header.version, ", but this release reads up to version ", kVersion,
                "; update Oarlock, or write the file again with this release's `oarlock opt`");
  const uint64_t start = WeightsStart(header);
  LITE_ENSURE(start <= file.size() && header.weight_bytes == file.size() - start, kDamaged,
              "it has ", file.size(), " bytes, but its header says ", start + header.weight_bytes);
  return header;
}

// Memory from the caller may lie at any address, where it cannot be read in place.
SharedBytes Aligned(const SharedBytes& file) {
  if (reinterpret_cast<uintptr_t>(file.bytes.data()) % sizeof(uint64_t) == 0) return file;
  const std::shared_ptr<void> copy = AllocateAligned(file.bytes.size());
  std::memcpy(copy.get(), file.bytes.data(), file.bytes.size());
  return {{static_cast<const std::byte*>(copy.get()), file.bytes.size()}, copy};
}

Graph LoadOar(const ModelSource& source) {
  const Header header = ReadHeader(source.model.text());
  const SharedBytes file = Aligned(source.model);
  const auto body = file.bytes.subspan(sizeof(header));
  LITE_ENSURE(Checksum(header, body) == header.checksum, kDamaged, "its checksum is wrong");
  const auto section = body.first(header.graph_bytes);

  // A subgraph lies three tables below its parent. A table takes at least 8 bytes with its offset.
  constexpr uint32_t kMaxTableDepth = 1024;
  LITE_ENSURE(section.size() < FLATBUFFERS_MAX_BUFFER_SIZE, kDamaged, "its graph is too large");
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(section.data()), section.size(),
                                 kMaxTableDepth, section.size() / 8);
  LITE_ENSURE(fb::VerifyGraphBuffer(verifier), kDamaged, "its graph is malformed");
  Graph graph = Decoder(file, header, source.limits).ReadGraph(fb::GetGraph(section.data()), 0);
  Migrate(graph, header.version);
  return graph;
}

int RecognizeOar(const ModelSource& source) {
  if (HasMagic(source.model.text())) return 3;
  return !source.is_folder && source.path.ends_with(".oar") ? 2 : 0;
}

[[maybe_unused]] const bool kOarRegistered = RegisterModelFormat(
    {.name = "oar", .recognize = RecognizeOar, .load = LoadOar, .optimized = true});

}  // namespace
}  // namespace lite::oar
