#include <algorithm>
#include <memory>

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

// `own` inputs, and then what the subgraphs read from outside.
std::vector<ValueId> WithCaptures(NodeImporter& node, std::vector<ValueId> own) {
  own.insert(own.end(), node.captures().begin(), node.captures().end());
  return own;
}

// The operator gives every output of its subgraph, though the node may leave some out.
void EmitAll(NodeImporter& node, const char* op, const std::vector<ValueId>& inputs, size_t outputs,
             const Attributes& attributes) {
  size_t named = 0;
  while (node.has_output(named)) ++named;
  if (named == outputs && named == node.num_outputs()) return node.Emit(op, inputs, attributes);
  const std::vector<ValueId> values = node.AddMulti(op, inputs, outputs, attributes);
  for (size_t i = 0; i < values.size(); ++i) node.SetOutput(i, values[i]);
}

size_t OutputsOf(NodeImporter& node, const char* subgraph) {
  const size_t count = node.Get(subgraph).AsGraph()->outputs().size();
  LITE_ENSURE(count > 0, subgraph, " has no outputs");
  return count;
}

// Tensors with no elements, of the type and shape that the body declares for the outputs that are
// stacked, from `first` on. A size that it leaves open is 0.
std::shared_ptr<const Graph> EmptyStacks(NodeImporter& node, size_t first) {
  const std::shared_ptr<const Graph> body = node.Get("body").AsGraph();
  const Ints axes = node.op_type() == "Scan" ? node.IntList("scan_output_axes") : Ints();
  auto stacks = std::make_shared<Graph>();
  for (size_t i = first; i < body->outputs().size(); ++i) {
    const Value& item = body->value(body->outputs()[i].value);
    Ints dims = item.dims.value_or(DDim()).Vectorize();
    for (int64_t& size : dims) size = std::max<int64_t>(size, 0);
    const bool placed = item.dims && i - first < axes.size();
    dims.insert(dims.begin() + (placed ? NormalizeAxis(axes[i - first], item.dims->rank() + 1) : 0),
                0);
    const PrecisionType type =
        item.precision == PRECISION(kAny) ? PRECISION(kFloat) : item.precision;
    stacks->AddOutput(item.name, stacks->AddConstant(Tensor(type, dims)));
  }
  return stacks;
}

REGISTER_ONNX_OP(If) {
  EmitAll(node, "if", WithCaptures(node, {node.input(0)}), OutputsOf(node, "then_branch"),
          node.Take({"then_branch", "else_branch"}));
}

REGISTER_ONNX_OP(Loop) {
  std::vector<ValueId> inputs = node.inputs();
  if (inputs.size() < 2) inputs.resize(2, kNoValue);
  EmitAll(node, "loop", WithCaptures(node, inputs), OutputsOf(node, "body") - 1,
          {{"body", node.Get("body")},
           {"states", inputs.size() - 2},
           {"empty_stacks", EmptyStacks(node, inputs.size() - 1)}});
}

REGISTER_ONNX_OP(Scan) {
  const bool batched = node.opset() < 9;
  LITE_SUPPORTS(!batched || !node.has_input(0), "sequence_lens is not supported");
  const int64_t scanned = node.Get("num_scan_inputs").AsInt();
  const int64_t own = std::ssize(node.inputs()) - (batched ? 1 : 0);
  LITE_ENSURE(scanned > 0 && scanned <= own, "num_scan_inputs is ", scanned, ", but the node has ",
              own, " inputs");
  const std::vector<ValueId> inputs =
      WithCaptures(node, {node.inputs().end() - own, node.inputs().end()});
  const size_t outputs = OutputsOf(node, "body");
  Attributes attributes = node.Take({"body", "scan_input_axes", "scan_input_directions",
                                     "scan_output_axes", "scan_output_directions"});
  attributes.Set("states", own - scanned);
  attributes.Set("scanned", scanned);
  attributes.Set("empty_stacks", EmptyStacks(node, own - scanned));
  if (!batched) return EmitAll(node, "scan", inputs, outputs, attributes);

  // Opset 8 has a batch axis before everything, so one scan runs inside another.
  attributes.Set("scan_input_directions", node.IntList("directions"));
  const auto entry = std::make_shared<Graph>();
  for (size_t i = 0; i < inputs.size(); ++i) entry->AddInput(StrCat("input_", i));
  for (const ValueId id : entry->AddMulti("scan", entry->inputs(), outputs, attributes)) {
    entry->AddOutput(entry->value(id).name, id);
  }
  EmitAll(node, "scan", inputs, outputs,
          {{"body", std::shared_ptr<const Graph>(entry)}, {"scanned", own}});
}

REGISTER_ONNX_RENAME(SequenceConstruct, "list_of");
REGISTER_ONNX_RENAME(SequenceInsert, "list_insert");
REGISTER_ONNX_RENAME(SequenceErase, "list_erase");
REGISTER_ONNX_RENAME(SequenceAt, "list_at");
REGISTER_ONNX_RENAME(SequenceLength, "list_length");

REGISTER_ONNX_OP(SequenceEmpty) {
  node.Ignore({"dtype"});
  node.Emit("list_of", {});
}

REGISTER_ONNX_OP(SplitToSequence) {
  const bool stacked = node.Int("keepdims", 1) == 0 && !node.has_input(1);
  node.Emit("list_split", node.inputs(), {{"axis", node.Int("axis", 0)}, {"stacked", stacked}});
}

REGISTER_ONNX_OP(ConcatFromSequence) {
  node.Emit("list_concat", node.inputs(),
            {{"axis", node.Get("axis")}, {"stacked", node.Int("new_axis", 0)}});
}

// An optional value is a tensor here, or an input that is left out.
REGISTER_ONNX_OP(OptionalHasElement) {
  node.SetOutput(0, node.Constant(Tensor::Scalar(node.has_input(0))));
}

REGISTER_ONNX_OP(OptionalGetElement) { node.SetOutput(0, node.input(0)); }

}  // namespace
}  // namespace lite::onnx
