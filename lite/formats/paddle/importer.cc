#include "lite/formats/paddle/importer.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>

#include "lite/core/names.h"
#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/words.h"

namespace lite::paddle {
namespace {

struct Mapping {
  std::string_view signature;
  void (*map)(Op&);
};

struct MappingTable {
  std::mutex mutex;
  std::map<std::string_view, Mapping> by_type;
};

MappingTable& Table() {
  static MappingTable table;
  return table;
}

std::optional<Mapping> FindMapping(std::string_view type, bool is_pir) {
  if (is_pir && type.ends_with('_')) type.remove_suffix(1);
  MappingTable& table = Table();
  const std::scoped_lock lock(table.mutex);
  auto found = is_pir ? table.by_type.find(StrCat("pd_op.", type)) : table.by_type.end();
  if (found == table.by_type.end()) found = table.by_type.find(type);
  if (found == table.by_type.end()) return {};
  return found->second;
}

bool IsForTraining(const Operation& operation) {
  constexpr int64_t kBackwardOrOptimize = 0x3;
  return operation.type.ends_with("_grad") ||
         std::ranges::any_of(operation.attributes, [](const Argument& attribute) {
           return attribute.name == "op_role" && attribute.numbers &&
                  (attribute.numbers->IntAt(0) & kBackwardOrOptimize) != 0;
         });
}

// Paddle holds an input to no declared size, and models are used at others. So a size is fixed only
// where it counts channels or marks a column; elsewhere it lives on as a name: "~224".
ValueId DeclareInput(const std::string& name, const Variable& declared, Graph& graph) {
  constexpr int64_t kMostChannels = 4;
  std::optional<DDim> dims = declared.dims;
  Strings names;
  for (size_t axis = 0; dims && axis < dims->size(); ++axis) {
    const int64_t size = std::max<int64_t>((*dims)[axis], -1);
    const bool fixed = axis == 1 && (dims->size() == 4 ? size <= kMostChannels : size == 1);
    names.push_back(fixed || size < 0 ? "" : StrCat("~", size));
    (*dims)[axis] = fixed ? size : -1;
  }
  const ValueId input = graph.AddInput(name, declared.precision, dims);
  graph.value(input).dim_names = names;
  return input;
}

std::string Describe(const Operation& operation) {
  for (const Argument& output : operation.outputs) {
    if (output.empty()) continue;
    return StrCat("Paddle's ", operation.type, " \"", operation.name, output.variables[0], "\"");
  }
  return StrCat("Paddle's ", operation.type);
}

}  // namespace

bool RegisterMapping(std::string_view types, std::string_view signature, void (*map)(Op&)) {
  MappingTable& table = Table();
  const std::scoped_lock lock(table.mutex);
  for (const std::string_view type : Words(types)) table.by_type[type] = {signature, map};
  return true;
}

void CheckImportable(const Program& program) {
  constexpr std::string_view kAdvice =
      "; export the model with paddle.jit.save or paddle.static.save_inference_model";
  std::set<std::string_view> unknown;
  for (const Operation& operation : program.operations) {
    LITE_ENSURE(!IsForTraining(operation), "this is a training graph, with the operator ",
                operation.type, kAdvice);
    if (!FindMapping(operation.type, program.is_pir)) unknown.insert(operation.type);
  }
  LITE_ENSURE(!program.outputs.empty(), "the program fetches no output, as in a training graph",
              kAdvice);
  const std::vector<std::string_view> names(unknown.begin(), unknown.end());
  LITE_SUPPORTS(names.empty(), "these Paddle operators are not supported: ", ListNames(names),
                "; a plugin can add them with REGISTER_PADDLE_OP");
}

Graph Import(const Program& program, const Weights& weights) {
  Graph graph;
  Op::Scope scope;
  for (const auto& [name, tensor] : weights) scope[name] = graph.AddConstant(tensor, name);
  for (const auto& [column, port] : program.inputs) {
    const auto declared = program.variables.find(port.variable);
    LITE_ENSURE(declared != program.variables.end(), "input \"", port.name, "\" is not declared");
    scope[port.variable] = DeclareInput(port.name, declared->second, graph);
  }
  for (const Operation& operation : program.operations) {
    try {
      const std::optional<Mapping> mapping = FindMapping(operation.type, program.is_pir);
      LITE_SUPPORTS(mapping, "the operator is not supported");
      Op op(operation, mapping->signature, program, scope, graph);
      mapping->map(op);
      op.Finish();
    } catch (const Error& error) {
      throw error.In(Describe(operation));
    }
  }
  for (const auto& [column, port] : program.outputs) {
    const auto found = scope.find(port.variable);
    LITE_ENSURE(found != scope.end(), "no operator gives the output \"", port.name,
                "\" at inference");
    graph.AddOutput(port.name, found->second);
  }
  return graph;
}

}  // namespace lite::paddle
