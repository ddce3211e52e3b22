#include "lite/formats/paddle/program.h"

#include <utility>

namespace lite::paddle {
namespace {

constexpr int64_t kDenseTensorKind = 7;
constexpr int64_t kTensorArrayKind = 13;

void ReadVariable(ProtoReader reader, Block& block) {
  std::string name;
  Variable variable;
  int64_t kind = -1;
  bool persistable = false;
  while (reader.Next()) {
    if (reader.field() == 1) name = reader.String();
    if (reader.field() == 3) persistable = reader.Int() != 0;
    if (reader.field() != 2) continue;
    for (ProtoReader type = reader.Message(); type.Next();) {
      if (type.field() == 1) kind = type.Int();
      if (type.field() != 3 && type.field() != 4) continue;  // A tensor, or an array of them.
      for (ProtoReader dense = type.Message(); dense.Next();) {
        if (dense.field() == 1) variable = ReadTensorDesc(dense.Message());
      }
    }
  }
  variable.is_weight = persistable && kind == kDenseTensorKind;
  variable.is_array = kind == kTensorArrayKind;
  block.variables[name] = variable;
}

Argument ReadSlot(ProtoReader reader) {
  Argument slot;
  while (reader.Next()) {
    if (reader.field() == 1) slot.name = reader.String();
    if (reader.field() == 2) slot.variables.emplace_back(reader.String());
  }
  return slot;
}

Argument ReadAttribute(ProtoReader reader, Ints& blocks) {
  Argument attribute;
  std::vector<int64_t> integers;
  std::vector<float> floats;
  std::vector<double> reals;
  while (reader.Next()) {
    switch (reader.field()) {
      case 1:
        attribute.name = reader.String();
        break;
      case 3:   // i
      case 6:   // ints
      case 10:  // b
      case 11:  // bools
      case 13:  // l
      case 15:  // longs
        reader.AppendTo(integers);
        break;
      case 4:  // f
      case 7:  // floats
        reader.AppendTo(floats);
        break;
      case 16:  // float64s
      case 19:  // float64
        reader.AppendTo(reals);
        break;
      case 5:  // s
      case 8:  // strings, which only bookkeeping uses.
        attribute.text = reader.String();
        break;
      case 12:  // block_idx
      case 14:  // blocks_idx
        reader.AppendTo(blocks);
        break;
      case 17:  // var_name
      case 18:  // vars_name
        attribute.variables.emplace_back(reader.String());
        break;
      case 20:  // scalar
      case 21:  // scalars
        for (ProtoReader scalar = reader.Message(); scalar.Next();) {
          if (scalar.field() == 2 || scalar.field() == 3) scalar.AppendTo(integers);
          if (scalar.field() == 4) scalar.AppendTo(reals);
        }
        break;
      default:
        break;
    }
  }
  reals.insert(reals.end(), floats.begin(), floats.end());
  attribute.numbers = NumberList(integers, reals);
  return attribute;
}

Operation ReadOperation(ProtoReader reader) {
  Operation operation;
  while (reader.Next()) {
    if (reader.field() == 1) operation.inputs.push_back(ReadSlot(reader.Message()));
    if (reader.field() == 2) operation.outputs.push_back(ReadSlot(reader.Message()));
    if (reader.field() == 3) operation.type = reader.String();
    if (reader.field() != 4) continue;
    operation.attributes.push_back(ReadAttribute(reader.Message(), operation.blocks));
  }
  return operation;
}

void AddPort(const Operation& operation, const std::vector<Argument>& slots,
             std::multimap<int64_t, Program::Port>& ports) {
  LITE_ENSURE(slots.size() == 1 && slots[0].variables.size() == 1, "a ", operation.type,
              " operator must name one variable");
  int64_t column = 0;
  for (const Argument& attribute : operation.attributes) {
    if (attribute.name == "col" && attribute.numbers) column = attribute.numbers->IntAt(0);
  }
  ports.emplace(column, Program::Port{slots[0].variables[0], slots[0].variables[0]});
}

void ReadBlock(ProtoReader reader, int64_t number, const Limits& limits, Program& program) {
  Block& block = BlockAt(number, program);
  while (reader.Next()) {
    if (reader.field() == 3) ReadVariable(reader.Message(), block);
    if (reader.field() != 4) continue;
    AddOperationOrPort(ReadOperation(reader.Message()), limits, program, number);
  }
}

int64_t ReadVersion(ProtoReader reader) {
  while (reader.Next()) {
    if (reader.field() == 1) return reader.Int();
  }
  return 0;
}

}  // namespace

PrecisionType FindPrecision(int64_t code) {
  constexpr std::pair<int, PrecisionType> kCodes[] = {
      {0, PRECISION(kBool)},  {1, PRECISION(kInt16)},  {2, PRECISION(kInt32)},
      {3, PRECISION(kInt64)}, {4, PRECISION(kFP16)},   {5, PRECISION(kFloat)},
      {6, PRECISION(kFP64)},  {20, PRECISION(kUInt8)}, {21, PRECISION(kInt8)}};
  for (const auto& [known, precision] : kCodes) {
    if (code == known) return precision;
  }
  return PRECISION(kAny);
}

PrecisionType PrecisionOfCode(int64_t code) {
  const PrecisionType precision = FindPrecision(code);
  LITE_SUPPORTS(precision != PRECISION(kAny), "Paddle's element type ", code, " is not supported");
  return precision;
}

Variable ReadTensorDesc(ProtoReader reader) {
  Variable variable;
  std::vector<int64_t> dims;
  while (reader.Next()) {
    if (reader.field() == 1) variable.precision = FindPrecision(reader.Int());
    if (reader.field() == 2) reader.AppendTo(dims);
  }
  if (dims.size() <= kMaxRank) variable.dims = dims;
  return variable;
}

std::optional<Tensor> NumberList(const std::vector<int64_t>& integers,
                                 const std::vector<double>& reals) {
  if (!reals.empty()) return Tensor::From({std::ssize(reals)}, reals);
  if (!integers.empty()) return Tensor::From({std::ssize(integers)}, integers);
  return {};
}

Block& BlockAt(int64_t number, Program& program) {
  if (number == 0) return program;
  return program.sub_blocks[number];
}

void AddOperation(Operation operation, const Limits& limits, Program& program, int64_t block) {
  if (program.operation_count++ >= limits.max_nodes) {
    LITE_THROW(kLimit, "the program has more operators than the limit max_nodes of ",
               limits.max_nodes);
  }
  BlockAt(block, program).operations.push_back(std::move(operation));
}

void AddOperationOrPort(Operation operation, const Limits& limits, Program& program,
                        int64_t block) {
  if (block == 0 && operation.type == "feed") {
    AddPort(operation, operation.outputs, program.inputs);
  } else if (block == 0 && operation.type == "fetch") {
    AddPort(operation, operation.inputs, program.outputs);
  } else {
    AddOperation(std::move(operation), limits, program, block);
  }
}

Program ReadProgramDesc(std::span<const std::byte> bytes, const Limits& limits) {
  Program program;
  int64_t blocks = 0;
  for (ProtoReader reader(bytes); reader.Next();) {
    if (reader.field() == 1) ReadBlock(reader.Message(), blocks++, limits, program);
    if (blocks > limits.max_nodes) {
      LITE_THROW(kLimit, "the program has more blocks than the limit max_nodes of ",
                 limits.max_nodes);
    }
    if (reader.field() == 4) program.version = ReadVersion(reader.Message());
  }
  LITE_ENSURE(blocks > 0, "this is not a Paddle program: it has no block");
  return program;
}

}  // namespace lite::paddle
