#include "lite/formats/paddle/scope.h"

#include <algorithm>
#include <set>
#include <utility>

namespace lite::paddle {
namespace {

const std::string& HolderOf(const std::string& variable, const Program& program) {
  const auto found = program.aliases.find(variable);
  return found == program.aliases.end() ? variable : found->second;
}

// Exporters end a loop's body by assigning to itself each variable that it reads.
bool AssignsToItself(const Operation& operation) {
  return operation.type == "assign" && operation.inputs.size() == 1 &&
         operation.outputs.size() == 1 &&
         operation.inputs[0].variables == operation.outputs[0].variables;
}

// Batch norm and the quantisers name their statistics as outputs too, which only training changes.
bool IsStatistic(const Argument& output, const std::string& variable, const Program& program) {
  const auto found = program.variables.find(variable);
  return !program.is_pir && output.name != "Out" && found != program.variables.end() &&
         found->second.is_weight;
}

void CollectAssigned(const Operation& operation, const Program& program,
                     std::set<std::string>& assigned) {
  if (AssignsToItself(operation)) return;
  std::set<std::string> outputs;
  for (const Argument& output : operation.outputs) {
    for (const std::string& variable : output.variables) {
      if (!IsStatistic(output, variable, program)) outputs.insert(HolderOf(variable, program));
    }
  }
  if (operation.blocks.empty()) return assigned.merge(outputs);
  for (const int64_t number : operation.blocks) {
    const Block& block = program.sub_blocks.at(number);
    std::set<std::string> inside;
    for (const Operation& inner : block.operations) CollectAssigned(inner, program, inside);
    for (const std::string& variable : inside) {
      // Paddle-Lite declares an outer variable again in each block that uses it.
      if (!block.variables.contains(variable) || outputs.contains(variable)) {
        assigned.insert(variable);
      }
    }
  }
}

}  // namespace

Strings AssignedByBlocks(const Operation& operation, const Program& program) {
  std::set<std::string> assigned;
  CollectAssigned(operation, program, assigned);
  return {assigned.begin(), assigned.end()};
}

Scope::Scope(const Program& program) : program_(program), block_(program) {}

Scope::Scope(Scope& outer, const Block& block)
    : program_(outer.program_), block_(block), outer_(&outer) {}

Scope::~Scope() = default;

Variable Scope::Declared(const std::string& variable) const {
  const auto found = block_.variables.find(variable);
  if (found != block_.variables.end()) return found->second;
  return outer_ != nullptr ? outer_->Declared(variable) : Variable();
}

ValueId Scope::FindAssigned(const std::string& variable) {
  const auto found = values_.find(variable);
  if (found != values_.end()) return found->second;
  const ValueId outside = outer_ != nullptr ? outer_->FindAssigned(variable) : kNoValue;
  if (outside == kNoValue) return kNoValue;
  const auto [entry, is_new] = from_outer_.try_emplace(outside);
  if (is_new) {
    // A constant is not passed in: mappings need to know it, and kernels to pack it.
    const Tensor* constant = outer_->graph_.constant(outside);
    entry->second =
        constant != nullptr ? graph_.AddConstant(*constant, variable) : graph_.AddValue(variable);
  }
  return entry->second;
}

ValueId Scope::Find(const std::string& variable) {
  const ValueId value = FindAssigned(HolderOf(variable, program_));
  if (value != kNoValue || !Declared(variable).is_array) return value;
  return graph_.Add("list_of", {}, {}, variable);
}

ValueId Scope::Read(const std::string& variable) {
  const ValueId value = Find(variable);
  LITE_ENSURE(value != kNoValue, "reads \"", variable,
              "\", which is no input or weight, and which no earlier operator gives at inference");
  return value;
}

ValueId Scope::FindOrEmpty(const std::string& variable) {
  const ValueId value = Find(variable);
  if (value != kNoValue) return value;
  const Variable declared = Declared(variable);
  const bool is_typed = declared.precision != PRECISION(kAny);
  const size_t rank = std::max<size_t>(declared.dims.value_or(DDim()).size(), 1);
  return graph_.AddConstant(
      Tensor(is_typed ? declared.precision : PRECISION(kFloat), DDim::Filled(rank, 0)), variable);
}

void Scope::Assign(const std::string& variable, ValueId value) {
  values_[HolderOf(variable, program_)] = value;
}

void Scope::AddCaptures(std::set<ValueId>& captures) const {
  for (const auto& [outside, inside] : from_outer_) {
    if (graph_.constant(inside) == nullptr) captures.insert(outside);
  }
}

std::shared_ptr<const Graph> Scope::Finish(const std::vector<ValueId>& outputs,
                                           const std::set<ValueId>& captures) {
  for (const ValueId outside : captures) {
    const auto found = from_outer_.find(outside);
    graph_.inputs().push_back(found != from_outer_.end()
                                  ? found->second
                                  : graph_.AddValue(outer_->graph_.value(outside).name));
  }
  for (const ValueId output : outputs) {
    graph_.AddOutput(StrCat("output_", graph_.outputs().size()), output);
  }
  return std::make_shared<Graph>(std::move(graph_));
}

}  // namespace lite::paddle
