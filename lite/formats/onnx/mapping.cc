#include "lite/formats/onnx/mapping.h"

#include <map>
#include <mutex>
#include <utility>

namespace lite::onnx {
namespace {

struct MappingTable {
  std::mutex mutex;
  std::map<std::pair<std::string_view, std::string_view>, Mapping> by_name;
};

MappingTable& Mappings() {
  static MappingTable table;
  return table;
}

}  // namespace

bool RegisterMapping(const char* domain, const char* op_type, Mapping mapping) {
  const std::scoped_lock lock(Mappings().mutex);
  Mappings().by_name[{domain, op_type}] = mapping;
  return true;
}

Mapping FindMapping(std::string_view domain, std::string_view op_type) {
  const std::scoped_lock lock(Mappings().mutex);
  const auto found = Mappings().by_name.find({domain, op_type});
  return found == Mappings().by_name.end() ? nullptr : found->second;
}

NodeImporter::NodeImporter(Graph& graph, const Source& source)
    : graph_(graph),
      source_(source),
      first_new_value_(static_cast<ValueId>(graph.values().size())),
      read_(source.attributes.size()),
      outputs_(source.outputs.size(), kNoValue) {}

NodeImporter::~NodeImporter() = default;

ValueId NodeImporter::input(size_t position) const {
  return position < inputs().size() ? inputs()[position] : kNoValue;
}

bool NodeImporter::has_output(size_t position) const {
  return position < num_outputs() && !source_.outputs[position].empty();
}

const Attribute* NodeImporter::Find(std::string_view name) {
  for (size_t i = 0; i < read_.size(); ++i) {
    if (source_.attributes[i].name != name) continue;
    read_[i] = true;
    return &source_.attributes[i].value;
  }
  return nullptr;
}

const Attribute& NodeImporter::Get(std::string_view name) {
  const Attribute* value = Find(name);
  LITE_ENSURE(value != nullptr, "attribute ", name, " is missing");
  return *value;
}

int64_t NodeImporter::Int(std::string_view name, int64_t otherwise) {
  const Attribute* value = Find(name);
  return value != nullptr ? value->AsInt() : otherwise;
}

float NodeImporter::Float(std::string_view name, float otherwise) {
  const Attribute* value = Find(name);
  return value != nullptr ? value->AsFloat() : otherwise;
}

std::string NodeImporter::String(std::string_view name, std::string_view otherwise) {
  const Attribute* value = Find(name);
  return value != nullptr ? value->AsString() : std::string(otherwise);
}

Ints NodeImporter::IntList(std::string_view name) {
  const Attribute* value = Find(name);
  return value != nullptr ? value->AsInts() : Ints();
}

Attributes NodeImporter::Take(std::initializer_list<std::string_view> names) {
  Attributes taken;
  for (const std::string_view name : names) {
    if (const Attribute* value = Find(name)) taken.Set(name, *value);
  }
  return taken;
}

Attributes NodeImporter::TakeAll() {
  Attributes taken;
  for (const auto& [name, value] : source_.attributes) taken.Set(name, value);
  read_.assign(read_.size(), true);
  return taken;
}

void NodeImporter::Ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) Find(name);
}

ValueId NodeImporter::InputOrInts(size_t position, std::string_view attribute) {
  if (has_input(position)) return input(position);
  const Attribute* value = Find(attribute);
  return value != nullptr ? IntsConstant(value->AsInts()) : kNoValue;
}

ValueId NodeImporter::Constant(const Tensor& tensor) {
  return graph_.AddConstant(tensor, source_.name);
}

ValueId NodeImporter::IntsConstant(const Ints& values) {
  return Constant(Tensor::From({std::ssize(values)}, values));
}

ValueId NodeImporter::ScalarLike(double value, ValueId like) {
  return Add("cast", {Constant(Tensor::Scalar(value)), like});
}

void NodeImporter::Emit(std::string_view op, const std::vector<ValueId>& inputs,
                        const Attributes& attributes) {
  for (size_t i = 0; i < num_outputs(); ++i) {
    if (has_output(i)) outputs_[i] = graph_.AddValue(source_.outputs[i]);
  }
  graph_.AddNode({std::string(op), source_.name, inputs, outputs_, attributes, {}});
}

ValueId NodeImporter::Add(std::string_view op, const std::vector<ValueId>& inputs,
                          const Attributes& attributes) {
  return AddMulti(op, inputs, 1, attributes)[0];
}

std::vector<ValueId> NodeImporter::AddMulti(std::string_view op, const std::vector<ValueId>& inputs,
                                            size_t count, const Attributes& attributes) {
  return graph_.AddMulti(op, inputs, count, attributes, StrCat(source_.name, "#", ++steps_));
}

void NodeImporter::SetOutput(size_t position, ValueId value) {
  if (!has_output(position)) return;
  LITE_ENSURE(value != kNoValue, "an input is missing");
  if (value >= first_new_value_) graph_.value(value).name = source_.outputs[position];
  outputs_[position] = value;
}

const std::vector<ValueId>& NodeImporter::Finish() const {
  for (size_t i = 0; i < read_.size(); ++i) {
    LITE_SUPPORTS(read_[i], "attribute ", source_.attributes[i].name, " is not supported in opset ",
                  opset());
  }
  for (size_t i = 0; i < num_outputs(); ++i) {
    LITE_SUPPORTS(!has_output(i) || outputs_[i] != kNoValue, "output ", i, " is not supported");
  }
  return outputs_;
}

}  // namespace lite::onnx
