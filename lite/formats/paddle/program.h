#pragma once

// A Paddle network as its file states it, in one form for both of Paddle's formats.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/attribute.h"
#include "lite/core/limits.h"
#include "lite/core/tensor.h"
#include "lite/formats/proto_reader.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite::paddle {

// What the file declares. Only for weights is it binding.
struct Variable {
  PrecisionType precision = PRECISION(kAny);
  std::optional<DDim> dims;
  bool is_weight = false;
  bool is_array = false;  // A tensor array, of whose items the type and shape speak.
};

// An input, output or attribute. Paddle gives many settings now as an attribute and now as a
// tensor, so they are one thing here. PIR's operands and results have no name.
struct Argument {
  bool empty() const { return variables.empty() && text.empty() && !numbers.has_value(); }

  std::string name;
  Strings variables;
  std::string text;
  std::optional<Tensor> numbers;  // A vector of int64 or float64, never an empty one.
};

struct Operation {
  std::string type;
  std::string name;  // For messages.
  std::vector<Argument> inputs;
  std::vector<Argument> attributes;
  std::vector<Argument> outputs;
  // What control flow runs, as keys of Program::sub_blocks. The attribute `sub_block` goes here.
  Ints blocks;
};

// Operations in order. They see the variables of the blocks around theirs too.
struct Block {
  std::map<std::string, Variable> variables;  // In byte order, which is that of combined weights.
  std::vector<Operation> operations;          // They may assign a variable more than once.
  // Only PIR passes values in and out by position. The older format assigns outer variables.
  Strings parameters;
  Strings results;
};

// Is itself the outermost block, number 0, which alone declares weights.
struct Program : Block {
  struct Port {
    std::string name;
    std::string variable;
  };

  bool is_pir = false;
  int64_t version =
      0;  // Of the Paddle that wrote a protobuf program, if it says: 2.6.1 is 2006001.
  std::multimap<int64_t, Port> inputs;  // By column.
  std::multimap<int64_t, Port> outputs;
  // By their position in the file, from 1. It is the importer that checks how they nest.
  std::map<int64_t, Block> sub_blocks;
  // For each result of one of PIR's in-place operators, the variable that it is another name for.
  std::map<std::string, std::string> aliases;
  int64_t operation_count = 0;  // In all blocks.
};

// Reads a .pdmodel or __model__ file.
Program ReadProgramDesc(std::span<const std::byte> bytes, const Limits& limits);
// Reads the JSON that Paddle 3 writes.
Program ReadPir(std::span<const std::byte> bytes, const Limits& limits);

// For the readers and mappings.
Variable ReadTensorDesc(ProtoReader reader);
PrecisionType PrecisionOfCode(int64_t code);
PrecisionType FindPrecision(int64_t code);  // kAny where that one refuses.
// Null for no values. If there are reals, the integers are dropped.
std::optional<Tensor> NumberList(const std::vector<int64_t>& integers,
                                 const std::vector<double>& reals);
// Block 0 is the program itself. Another is made when it is first asked for.
Block& BlockAt(int64_t number, Program& program);
void AddOperation(Operation operation, const Limits& limits, Program& program, int64_t block = 0);
// The same, but `feed` and `fetch` become the inputs and outputs.
void AddOperationOrPort(Operation operation, const Limits& limits, Program& program, int64_t block);

}  // namespace lite::paddle

LITE_EXPORT_END
