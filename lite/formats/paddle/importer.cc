#include "lite/formats/paddle/importer.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "lite/core/names.h"
#include "lite/formats/paddle/map_quantized.h"
#include "lite/formats/paddle/mapping.h"
#include "lite/formats/paddle/scope.h"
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

std::optional<Mapping> MappingFor(const Operation& operation, const Scope& scope) {
  for (const Argument& input : operation.inputs) {
    if (input.variables.empty() || !scope.Declared(input.variables[0]).is_array) continue;
    if (const auto mapping = FindMapping("array." + operation.type, false)) return mapping;
  }
  return FindMapping(operation.type, scope.program().is_pir);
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

constexpr std::string_view kExportAdvice =
    "; export the model with paddle.jit.save or paddle.static.save_inference_model";

// A walk through the blocks that can run. Each may be reached once, which rules out cycles, and
// small files that spell out a block many times over.
struct Survey {
  void Visit(const Block& block, int depth) {
    if (depth > limits.max_nesting) {
      LITE_THROW(kLimit, "blocks nest deeper than the limit max_nesting of ", limits.max_nesting);
    }
    for (const Operation& operation : block.operations) {
      LITE_ENSURE(!IsForTraining(operation), "this is a training graph, with the operator ",
                  operation.type, kExportAdvice);
      if (!FindMapping(operation.type, program.is_pir)) unknown.insert(operation.type);
      for (const int64_t number : operation.blocks) {
        LITE_ENSURE(number != 0 && reached.insert(number).second, Describe(operation),
                    " runs block ", number, ", which contains it or belongs to another operator");
        const auto found = program.sub_blocks.find(number);
        LITE_ENSURE(found != program.sub_blocks.end(), Describe(operation), " runs block ", number,
                    ", which the program does not have");
        Visit(found->second, depth + 1);
      }
    }
  }

  const Program& program;
  const Limits& limits;
  std::set<int64_t> reached{};
  std::set<std::string_view> unknown{};
};

}  // namespace

bool RegisterMapping(std::string_view types, std::string_view signature, void (*map)(Op&)) {
  MappingTable& table = Table();
  const std::scoped_lock lock(table.mutex);
  for (const std::string_view type : Words(types)) table.by_type[type] = {signature, map};
  return true;
}

void CheckImportable(const Program& program, const Limits& limits) {
  Survey survey{program, limits};
  survey.Visit(program, 0);
  LITE_ENSURE(!program.outputs.empty(), "the program fetches no output, as in a training graph",
              kExportAdvice);
  const std::vector<std::string_view> names(survey.unknown.begin(), survey.unknown.end());
  LITE_SUPPORTS(names.empty(), "these Paddle operators are not supported: ", ListNames(names),
                "; a plugin can add them with REGISTER_PADDLE_OP");
}

void ImportBlock(Scope& scope, const Preparation& prepare) {
  for (const Operation& operation : scope.block().operations) {
    try {
      if (prepare) prepare(operation, scope);
      const std::optional<Mapping> mapping = MappingFor(operation, scope);
      LITE_SUPPORTS(mapping, "the operator is not supported");
      Op op(operation, mapping->signature, scope);
      RestoreQuantizedWeights(op);
      mapping->map(op);
      op.Finish();
    } catch (const Error& error) {
      throw error.In(Describe(operation));
    }
  }
}

Graph Import(const Program& program, const Weights& weights, const Preparation& prepare) {
  constexpr std::string_view kOnlyTensors =
      "\" is a tensor array, but a model takes and gives only tensors; stack or concat it";
  Scope scope(program);
  Graph& graph = scope.graph();
  for (const auto& [name, tensor] : weights) scope.Assign(name, graph.AddConstant(tensor, name));
  for (const auto& [column, port] : program.inputs) {
    const auto declared = program.variables.find(port.variable);
    LITE_ENSURE(declared != program.variables.end(), "input \"", port.name, "\" is not declared");
    LITE_SUPPORTS(!declared->second.is_array, "input \"", port.name, kOnlyTensors);
    scope.Assign(port.variable, DeclareInput(port.name, declared->second, graph));
  }
  ImportBlock(scope, prepare);
  for (const auto& [column, port] : program.outputs) {
    LITE_SUPPORTS(!scope.Declared(port.variable).is_array, "output \"", port.name, kOnlyTensors);
    const ValueId value = scope.Find(port.variable);
    LITE_ENSURE(value != kNoValue, "no operator gives the output \"", port.name, "\" at inference");
    graph.AddOutput(port.name, value);
  }
  return std::move(graph);
}

}  // namespace lite::paddle
