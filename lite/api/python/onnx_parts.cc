#include "lite/api/python/onnx_parts.h"

#include "lite/formats/format.h"
#include "lite/formats/proto_reader.h"
#include "lite/graph/editor.h"

namespace lite::python {
namespace {

// Empty unless an input has a named axis of this size.
std::string NameOfSize(SymbolicSize size, const Graph& graph, const Editor& editor) {
  if (size.is_number()) return "";
  for (const ValueId input : graph.inputs()) {
    const Strings& names = graph.value(input).dim_names;
    for (int64_t axis = 0; axis < std::ssize(names); ++axis) {
      if (editor.facts(input).size(axis) == size) return names[axis];
    }
  }
  return "";
}

}  // namespace

std::vector<int64_t> NumbersOfField(std::span<const std::byte> message, uint32_t field) {
  std::vector<int64_t> numbers;
  for (ProtoReader reader(message); reader.Next();) {
    if (reader.field() == field) reader.AppendTo(numbers);
  }
  return numbers;
}

std::vector<std::pair<size_t, size_t>> SpansOfField(std::span<const std::byte> message,
                                                    uint32_t field) {
  std::vector<std::pair<size_t, size_t>> spans;
  for (ProtoReader reader(message); reader.Next();) {
    if (reader.field() != field) continue;
    const std::span<const std::byte> part = reader.Bytes();
    const auto begin = static_cast<size_t>(part.data() - message.data());
    spans.emplace_back(begin, begin + part.size());
  }
  return spans;
}

Graph ImportEditedOnnx(std::span<const std::byte> model, const std::string& path,
                       const Limits& limits) {
  ModelSource source;
  source.path = path;
  source.model.bytes = model;
  source.limits = limits;
  return FormatOf(source).load(source);
}

std::vector<TensorInfo> InferOutputs(const Predictor& predictor) {
  const Graph& graph = predictor.graph();
  Editor editor(graph, {});
  editor.Sweep([](const Node&) { return false; });
  std::vector<TensorInfo> outputs;
  for (const Graph::Output& output : graph.outputs()) {
    const ValueInfo& facts = editor.facts(output.value);
    TensorInfo info{output.name, facts.precision, facts.DeclaredDims(), {}};
    for (const SymbolicSize size : facts.shape()) {
      info.dim_names.push_back(NameOfSize(size, graph, editor));
    }
    outputs.push_back(std::move(info));
  }
  return outputs;
}

}  // namespace lite::python
