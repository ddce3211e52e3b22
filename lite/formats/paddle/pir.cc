// Paddle 3's JSON. Its values are numbered; here each becomes a variable, and its list operators
// (combine, split, slice) become lists of variables. The blocks of its regions are numbered as they
// are met.

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "lite/formats/paddle/program.h"

namespace lite::paddle {
namespace {

using Json = nlohmann::json;

// Lists are shared by number in the file but spelled out here, so their use must be bounded.
constexpr int64_t kOperandsPerNode = 8;

const std::string& TextOf(const Json& json) { return json.get_ref<const std::string&>(); }
const Json::array_t& ItemsOf(const Json& json) { return json.get_ref<const Json::array_t&>(); }

int64_t IntegerOf(const Json& json) {
  LITE_ENSURE(json.is_number_integer(), "the PIR program has a ",
              json.is_number() ? "real" : json.type_name(), " where an integer belongs");
  return json.get<int64_t>();
}

// "1.conv2d" without its dialect's number.
std::string_view TagOf(const Json& json) {
  const std::string_view tag = TextOf(json.at("#"));
  return tag.substr(tag.find('.') + 1);
}

Variable DeclarationOf(const Json& type) {
  constexpr std::pair<std::string_view, PrecisionType> kTypes[] = {
      {"t_f32", PRECISION(kFloat)}, {"t_f64", PRECISION(kFP64)},  {"t_f16", PRECISION(kFP16)},
      {"t_i8", PRECISION(kInt8)},   {"t_i16", PRECISION(kInt16)}, {"t_i32", PRECISION(kInt32)},
      {"t_i64", PRECISION(kInt64)}, {"t_ui8", PRECISION(kUInt8)}, {"t_bool", PRECISION(kBool)}};
  Variable variable;
  variable.is_array = TagOf(type) == "t_dense_tensor_array";
  if (TagOf(type) != "t_dtensor") return variable;
  const Json& parts = type.at("D");
  for (const auto& [tag, precision] : kTypes) {
    if (TagOf(parts.at(0)) == tag) variable.precision = precision;
  }
  variable.dims.emplace();
  for (const Json& size : ItemsOf(parts.at(1))) variable.dims->push_back(IntegerOf(size));
  return variable;
}

// An attribute's value is a number, a text, or lists and {"D": ...} wrappers of those.
void Collect(const Json& json, int depth, std::string& text, std::vector<int64_t>& integers,
             std::vector<double>& reals) {
  LITE_ENSURE(depth < 8, "an attribute of the PIR program is nested too deeply");
  if (json.is_array()) {
    for (const Json& item : ItemsOf(json)) Collect(item, depth + 1, text, integers, reals);
  } else if (json.is_object() && json.contains("VD")) {  // What JSON has no number for.
    const std::string& name = TextOf(json.at("VD"));
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    reals.push_back(name == "INF"    ? kInfinity
                    : name == "-INF" ? -kInfinity
                                     : std::numeric_limits<double>::quiet_NaN());
  } else if (json.is_object() && json.contains("D")) {
    Collect(json.at("D"), depth + 1, text, integers, reals);
  } else if (json.is_string()) {
    text = TextOf(json);
  } else if (json.is_boolean()) {
    integers.push_back(json.get<bool>() ? 1 : 0);
  } else if (json.is_number_integer()) {
    integers.push_back(IntegerOf(json));
    // A tool that rewrote the file may have turned 2.0 into 2, amid reals.
    if (!reals.empty()) reals.push_back(static_cast<double>(integers.back()));
  } else if (json.is_number_float()) {
    if (reals.empty()) reals.assign(integers.begin(), integers.end());
    reals.push_back(json.get<double>());
  } else {
    LITE_ENSURE(!json.is_null(), "an attribute of the PIR program is null");
  }
}

Argument AttributeOf(const Json& json) {
  Argument attribute;
  attribute.name = TextOf(json.at("N"));
  std::vector<int64_t> integers;
  std::vector<double> reals;
  Collect(json.at("AT"), 0, attribute.text, integers, reals);
  attribute.numbers = NumberList(integers, reals);
  return attribute;
}

const Argument& Required(const Operation& operation, std::string_view name) {
  const auto found = std::ranges::find(operation.attributes, name, &Argument::name);
  LITE_ENSURE(found != operation.attributes.end() && !found->empty(), "a ", operation.type,
              " operator lacks the attribute ", name);
  return *found;
}

int64_t RequiredInt(const Operation& operation, std::string_view name) {
  return Required(operation, name).numbers.value_or(Tensor()).IntAt(0);
}

// The parser would spend some fifty bytes on each bracket of a file that has nothing else.
void CheckNesting(std::string_view text, const Limits& limits) {
  constexpr int kLevelsOfSyntax = 16;    // Down to the sizes of a tensor in a list.
  constexpr int64_t kLevelsOfBlock = 6;  // An operator, its region and its block, each in a list.
  int64_t depth = -kLevelsOfSyntax;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if ((c == ']' || c == '}') && --depth <= -kLevelsOfSyntax) return;
    if ((c == '[' || c == '{') && depth++ == limits.max_nesting * kLevelsOfBlock) {
      LITE_THROW(kLimit, "the JSON nests deeper than the limit max_nesting of ",
                 limits.max_nesting);
    }
  }
}

// The operand that an operator's first result overwrites, if any.
std::optional<size_t> OverwrittenOperand(std::string_view type) {
  if (type == "assign_out_" || type == "where_") return 1;
  if (type == "array_pop") return 0;
  // These work in place on their state, not on their data.
  for (const char* stateful : {"batch_norm", "rnn", "quantize", "moving_average"}) {
    if (type.find(stateful) != std::string_view::npos) return {};
  }
  if (type.ends_with('_')) return 0;
  return {};
}

// Makes one list of the arguments from `first` on.
void JoinFrom(size_t first, std::vector<Argument>& arguments) {
  for (size_t i = first + 1; i < arguments.size(); ++i) {
    for (const std::string& variable : arguments[i].variables) {
      arguments[first].variables.push_back(variable);
    }
  }
  arguments.resize(first + 1);
}

class PirReader {
 public:
  explicit PirReader(const Limits& limits) : limits_(limits) { program_.is_pir = true; }

  Program Read(const Json& file) && {
    LITE_ENSURE(file.contains("base_code") && file.contains("program"),
                "this JSON is not a Paddle PIR program: it lacks \"base_code\" or \"program\"");
    ReadBlock(file.at("program").at("regions").at(0).at("blocks").at(0), 0);
    return std::move(program_);
  }

 private:
  void ReadBlock(const Json& block, int64_t number) {
    const int64_t outer = std::exchange(block_, number);
    Strings& parameters = BlockAt(number, program_).parameters;
    if (block.contains("args")) {
      for (const Json& parameter : ItemsOf(block.at("args"))) {
        for (const std::string& name : Declare(parameter, "#")) parameters.push_back(name);
      }
    }
    for (const Json& op : ItemsOf(block.at("ops"))) {
      if (TagOf(op) == "p") {
        LITE_ENSURE(!ItemsOf(op.at("A")).empty(), "a weight of the PIR program has no name");
        AddWeight(TextOf(op.at("A").back()), op.at("O"));
      } else {
        ReadOperation(op);
      }
    }
    block_ = outer;
  }

  void ReadRegions(const Json& regions, Operation& operation) {
    for (const Json& region : ItemsOf(regions)) {
      const Json::array_t& blocks = ItemsOf(region.at("blocks"));
      LITE_SUPPORTS(blocks.size() <= 1, "a region of several blocks is not supported");
      operation.blocks.push_back(std::ssize(program_.sub_blocks) + 1);
      BlockAt(operation.blocks.back(), program_);
      if (!blocks.empty()) ReadBlock(blocks[0], operation.blocks.back());
    }
  }

  // A block's parameters have their number under "#".
  void Bind(const Json& result, const Strings& variables, const char* key = "%") {
    const int64_t id = IntegerOf(result.at(key));
    LITE_ENSURE(id == 0 || values_.emplace(id, variables).second, "value %", id,
                " is defined twice");
  }

  void AddWeight(const std::string& name, const Json& result) {
    Variable& variable = program_.variables[name] = DeclarationOf(result.at("TT"));
    variable.is_weight = true;
    Bind(result, {name});
  }

  Strings Operand(const Json& operand) {
    const int64_t id = IntegerOf(operand.at("%"));
    if (id == 0) return {};
    const auto found = values_.find(id);
    LITE_ENSURE(found != values_.end(), "value %", id, " is read before it is defined");
    operands_ += std::ssize(found->second);
    if (operands_ / kOperandsPerNode > limits_.max_nodes) {
      LITE_THROW(kLimit, "the program has too many operands for the limit max_nodes of ",
                 limits_.max_nodes);
    }
    return found->second;
  }

  Strings Declare(const Json& result, const char* key = "%") {
    const std::string name = StrCat("%", IntegerOf(result.at(key)));
    Block& block = BlockAt(block_, program_);
    const Json& type = result.at("TT");
    Strings variables;
    if (TagOf(type) == "t_vec") {
      for (const Json& item : ItemsOf(type.at("D"))) {
        variables.push_back(StrCat(name, ".", variables.size()));
        block.variables[variables.back()] = DeclarationOf(item);
      }
    } else {
      variables.push_back(name);
      block.variables[name] = DeclarationOf(type);
    }
    Bind(result, variables, key);
    return variables;
  }

  void ReadOperation(const Json& op) {
    Operation operation;
    operation.type = TagOf(op);
    for (const Json& attribute : ItemsOf(op.at("A"))) {
      operation.attributes.push_back(AttributeOf(attribute));
      if (operation.attributes.back().name == "struct_name") {
        operation.name = operation.attributes.back().text;
      }
    }
    Strings all;
    for (const Json& operand : ItemsOf(op.at("I"))) {
      const Strings& variables = operation.inputs.emplace_back().variables = Operand(operand);
      all.insert(all.end(), variables.begin(), variables.end());
    }
    const Json& results = op.at("O");
    if (TextOf(op.at("#")).starts_with("0.") && ReadBuiltin(operation, all, results)) return;

    if (op.contains("regions")) ReadRegions(op.at("regions"), operation);
    for (const Json& result : ItemsOf(results)) {
      operation.outputs.emplace_back().variables = Declare(result);
    }
    NoteAlias(operation);
    if (!operation.blocks.empty() || operation.type.starts_with("select_")) {
      // Control flow takes a condition and any number of values, and gives any number.
      JoinFrom(1, operation.inputs);
      JoinFrom(0, operation.outputs);
    }
    if (operation.type == "yield") {
      BlockAt(block_, program_).results = all;
    } else if (block_ == 0 && (operation.type == "data" || operation.type == "feed")) {
      LITE_ENSURE(operation.outputs.size() == 1, "an input must have one result");
      AddPort(operation, operation.outputs[0].variables, program_.inputs);
    } else if (block_ == 0 && operation.type == "fetch") {
      AddPort(operation, all, program_.outputs);
    } else {
      AddOperation(std::move(operation), limits_, program_, block_);
    }
  }

  void NoteAlias(const Operation& operation) {
    const std::optional<size_t> position = OverwrittenOperand(operation.type);
    if (!position || *position >= operation.inputs.size() || operation.outputs.empty()) return;
    const Strings& operand = operation.inputs[*position].variables;
    const Strings& result = operation.outputs[0].variables;
    if (operand.size() != 1 || result.size() != 1) return;
    const auto earlier = program_.aliases.find(operand[0]);
    program_.aliases[result[0]] = earlier == program_.aliases.end() ? operand[0] : earlier->second;
  }

  bool ReadBuiltin(const Operation& operation, const Strings& operands, const Json& results) {
    if (operation.type == "parameter") {
      AddWeight(Required(operation, "parameter_name").text, results.at(0));
    } else if (operation.type == "combine") {
      Bind(results.at(0), operands);
    } else if (operation.type == "split") {
      LITE_ENSURE(results.size() == operands.size(), "a list of ", operands.size(),
                  " is split into ", results.size());
      for (size_t i = 0; i < operands.size(); ++i) Bind(results.at(i), {operands[i]});
    } else if (operation.type == "slice") {
      const int64_t index = RequiredInt(operation, "index");
      LITE_ENSURE(index >= 0 && index < std::ssize(operands), "a list of ", operands.size(),
                  " has no item ", index);
      Bind(results.at(0), {operands[index]});
    } else {
      return operation.type == "shadow_output";  // It only names a value.
    }
    return true;
  }

  static void AddPort(const Operation& operation, const Strings& variables,
                      std::multimap<int64_t, Program::Port>& ports) {
    LITE_ENSURE(variables.size() == 1, "a ", operation.type, " operator must name one tensor");
    ports.emplace(operation.type == "data" ? std::ssize(ports) : RequiredInt(operation, "col"),
                  Program::Port{Required(operation, "name").text, variables[0]});
  }

  const Limits& limits_;
  Program program_;
  std::map<int64_t, Strings> values_;
  int64_t operands_ = 0;
  int64_t block_ = 0;  // The one that is being read.
};

}  // namespace

Program ReadPir(std::span<const std::byte> bytes, const Limits& limits) {
  const auto* text = reinterpret_cast<const char*>(bytes.data());
  CheckNesting({text, bytes.size()}, limits);
  try {
    return PirReader(limits).Read(Json::parse(text, text + bytes.size()));
  } catch (const Json::exception& error) {
    LITE_THROW(kInvalid, "this is not a sound Paddle PIR program: ", error.what());
  }
}

}  // namespace lite::paddle
