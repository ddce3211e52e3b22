// An .nb file holds a 16-bit version, 16 bytes that name the converter's release, the program's
// size in 64 bits, the program, and the weights. The program has the fields of Paddle's protobuf
// messages. Version 0 writes every one of them, in order; versions 1 and 2 use FlatBuffers.

#include "lite/formats/paddle_lite/reader.h"

#include <algorithm>
#include <utility>

#include "lite/formats/paddle_lite/bytes.h"

namespace lite::nb {
namespace {

using paddle::Argument;
using paddle::Operation;

// An attribute has a field for each of these types, in this order.
struct AttributeType {
  enum Kind : uint8_t { kInteger, kReal, kText, kBlock };
  Kind kind;
  uint8_t size;
  bool is_list;
};

constexpr AttributeType kAttributeTypes[] = {
    {AttributeType::kInteger, 4, false}, {AttributeType::kReal, 4, false},
    {AttributeType::kText, 1, false},    {AttributeType::kInteger, 4, true},
    {AttributeType::kReal, 4, true},     {AttributeType::kText, 1, true},
    {AttributeType::kInteger, 1, false}, {AttributeType::kInteger, 1, true},
    {AttributeType::kBlock, 4, false},   {AttributeType::kInteger, 8, false},
    {AttributeType::kBlock, 4, true},    {AttributeType::kInteger, 8, true}};

// Paddle's codes for the kinds of variables.
constexpr int32_t kTensorCode = 7;
constexpr int32_t kArrayCode = 13;

Ints IntegersOf(Bytes bytes, size_t size) {
  Ints values(bytes.size() / size);
  for (size_t i = 0; i < values.size(); ++i) {
    if (size == 1) values[i] = bytes[i] != std::byte{0} ? 1 : 0;
    if (size == 4) values[i] = NumberAt<int32_t>(bytes, i);
    if (size == 8) values[i] = NumberAt<int64_t>(bytes, i);
  }
  return values;
}

// Of a list of strings, which only bookkeeping uses, `value` is the last.
void AddAttribute(std::string_view name, AttributeType type, Bytes value, Operation& operation) {
  // The converter writes this one as a plain integer.
  if (type.kind == AttributeType::kBlock ||
      (type.kind == AttributeType::kInteger && name == "sub_block")) {
    operation.blocks = IntegersOf(value, type.size);
    return;
  }
  Argument& attribute = operation.attributes.emplace_back();
  attribute.name = name;
  if (type.kind == AttributeType::kText) {
    attribute.text = AsText(value);
  } else if (type.kind == AttributeType::kInteger) {
    attribute.numbers = paddle::NumberList(IntegersOf(value, type.size), {});
  } else {
    std::vector<double> reals(value.size() / sizeof(float));
    for (size_t i = 0; i < reals.size(); ++i) reals[i] = NumberAt<float>(value, i);
    attribute.numbers = paddle::NumberList({}, reals);
  }
}

AttributeType AttributeTypeOf(uint32_t code, std::string_view name) {
  LITE_SUPPORTS(code < std::size(kAttributeTypes), "attribute ", name, " has the unknown type ",
                code);
  return kAttributeTypes[code];
}

// Version 0 numbers the element types and the kinds of variables in an order of its own.
int32_t PaddleCodeOf(int32_t code) {
  constexpr int32_t kFirstMoved = 7;
  constexpr int32_t kFirstKind = 10;
  if (code < kFirstMoved) return code;
  return code < kFirstKind ? code + 12 : code - 3;
}

class NbReader {
 public:
  NbReader(const SharedBytes& file, const Limits& limits, paddle::Program& program,
           paddle::Weights& weights)
      : file_(file), limits_(limits), program_(program), weights_(weights) {}

  void Read() {
    constexpr size_t kReleaseSize = 16;
    Cursor file(file_.bytes);
    const auto version = file.Number<uint16_t>();
    LITE_SUPPORTS(version <= 2, "its version is ", version, ", and only 0, 1 and 2 are known");
    file.Take(kReleaseSize);
    const Bytes program = file.List(1);
    if (version == 0) {
      ReadPlainProgram(Cursor(program));
      return ReadPlainWeights(file);
    }
    FlatBuffer buffer(program);
    ReadFlatProgram(FlatTable::Root(buffer));
    if (version == 2) return ReadWeightRecords(file);
    buffer = FlatBuffer(file.rest());
    const FlatTable all = FlatTable::Root(buffer);
    for (uint32_t i = 0; i < all.Count(0); ++i) ReadFlatWeight(all.TableAt(0, i));
  }

 private:
  void StartBlock(int64_t number) {
    if (number >= limits_.max_nodes) {
      LITE_THROW(kLimit, "it has more blocks than the limit max_nodes of ", limits_.max_nodes);
    }
    block_ = number;
    paddle::BlockAt(number, program_);
  }

  void AddVariable(std::string_view name, int32_t kind, int32_t type, Bytes dims) {
    paddle::Variable& variable = paddle::BlockAt(block_, program_).variables[std::string(name)];
    variable.is_array = kind == kArrayCode;
    // Where the converter knows neither, it leaves the type bool and the shape empty.
    if ((kind != kTensorCode && kind != kArrayCode) || (type == 0 && dims.empty())) return;
    variable.precision = paddle::FindPrecision(type);
    if (!dims.empty() && dims.size() <= kMaxRank * 8) variable.dims = IntegersOf(dims, 8);
  }

  void AddWeight(std::string_view name, int32_t type, Bytes sizes, Bytes data) {
    const DDim dims = IntegersOf(sizes, 8);
    // The converter also saves tensors that only a run would fill.
    if (data.empty() && std::ranges::count(dims, 0) == 0) return;
    Tensor layout;
    layout.set_precision(paddle::PrecisionOfCode(type));
    layout.Resize(dims);
    // One that it made narrower may still have the memory of its float32 form.
    LITE_ENSURE(std::cmp_less_equal(layout.bytes(), data.size()), "weight \"", name, "\" has ",
                data.size(), " bytes, too few for ", layout.precision(), dims);
    const Bytes elements = data.first(layout.bytes());
    LITE_ENSURE(layout.precision() != PRECISION(kBool) ||
                    std::ranges::all_of(elements, [](std::byte b) { return b <= std::byte{1}; }),
                "weight \"", name, "\" has a bool that is neither 0 nor 1");
    weights_[std::string(name)] = Tensor::FromBytes(layout.precision(), dims, elements);
    DiscardPart(file_, data);
  }

  // Versions 1 and 2.

  static void ReadFlatSlots(const FlatTable& table, int field, std::vector<Argument>& slots) {
    for (uint32_t i = 0; i < table.Count(field); ++i) {
      const FlatTable stored = table.TableAt(field, i);
      Argument& slot = slots.emplace_back();
      slot.name = stored.Text(0);
      for (uint32_t j = 0; j < stored.Count(1); ++j)
        slot.variables.emplace_back(stored.TextAt(1, j));
    }
  }

  static void ReadFlatAttribute(const FlatTable& table, Operation& operation) {
    static constexpr std::byte kZero[8] = {};
    const std::string_view name = table.Text(0);
    const auto code = table.Number<uint32_t>(1);
    const AttributeType type = AttributeTypeOf(code, name);
    const int field = 2 + static_cast<int>(code);
    Bytes value;
    if (type.kind == AttributeType::kText && type.is_list) {
      const uint32_t count = table.Count(field);
      if (count > 0) value = std::as_bytes(std::span(table.TextAt(field, count - 1)));
    } else if (type.kind == AttributeType::kText || type.is_list) {
      value = table.List(field, type.size);
    } else {
      value = table.Scalar(field, type.size);
      if (value.empty()) value = Bytes(kZero, type.size);
    }
    AddAttribute(name, type, value, operation);
  }

  void ReadFlatBlock(const FlatTable& block) {
    for (uint32_t i = 0; i < block.Count(2); ++i) {
      const FlatTable variable = block.TableAt(2, i);
      const FlatTable type = variable.Table(1);
      const FlatTable tensor = type.Table(2).Table(0);
      AddVariable(variable.Text(0), type.Number<int32_t>(0), tensor.Number<int32_t>(0),
                  tensor.List(1, 8));
    }
    for (uint32_t i = 0; i < block.Count(3); ++i) {
      const FlatTable table = block.TableAt(3, i);
      Operation operation;
      operation.type = table.Text(0);
      ReadFlatSlots(table, 1, operation.inputs);
      ReadFlatSlots(table, 2, operation.outputs);
      for (uint32_t j = 0; j < table.Count(3); ++j)
        ReadFlatAttribute(table.TableAt(3, j), operation);
      paddle::AddOperationOrPort(std::move(operation), limits_, program_, block_);
    }
  }

  void ReadFlatProgram(const FlatTable& program) {
    for (uint32_t i = 0; i < program.Count(0); ++i) {
      StartBlock(i);
      ReadFlatBlock(program.TableAt(0, i));
    }
    program_.version = program.Table(1).Number<int64_t>(0);
  }

  void ReadFlatWeight(const FlatTable& weight) {
    const FlatTable tensor = weight.Table(3);
    AddWeight(weight.Text(1), tensor.Number<int32_t>(3), tensor.List(2, 8), tensor.List(4, 1));
  }

  // Version 2 has a FlatBuffer for each weight. Every header states its own size.
  void ReadWeightRecords(Cursor file) {
    LITE_SUPPORTS(file.Number<uint16_t>() == 0, "its weights are in an unknown form");
    file.Take(file.Number<uint16_t>());
    Cursor header(file.Take(file.Number<uint16_t>()));
    for (auto count = header.Number<uint16_t>(); count > 0; --count) {
      Cursor record(file.Take(file.Number<uint32_t>()));
      record.Take(Cursor(record).Number<uint32_t>());
      FlatBuffer buffer(record.rest());
      ReadFlatWeight(FlatTable::Root(buffer));
    }
  }

  // Version 0. A list is its count in 64 bits, and then its items.

  static void ReadPlainSlots(Cursor& in, std::vector<Argument>& slots) {
    for (auto count = in.Number<uint64_t>(); count > 0; --count) {
      Argument& slot = slots.emplace_back();
      slot.name = in.Text();
      for (auto names = in.Number<uint64_t>(); names > 0; --names) {
        slot.variables.emplace_back(in.Text());
      }
    }
  }

  static void ReadPlainAttribute(Cursor& in, Operation& operation) {
    const std::string_view name = in.Text();
    const auto code = in.Number<uint32_t>();
    AttributeTypeOf(code, name);
    for (const AttributeType& type : kAttributeTypes) {
      Bytes value;
      if (type.kind == AttributeType::kText && type.is_list) {
        for (auto count = in.Number<uint64_t>(); count > 0; --count) value = in.List(1);
      } else if (type.kind == AttributeType::kText || type.is_list) {
        value = in.List(type.size);
      } else {
        value = in.Take(type.size);
      }
      if (&type == &kAttributeTypes[code]) AddAttribute(name, type, value, operation);
    }
  }

  // A tensor's type and shape, and its number of LoD levels.
  static void SkipPlainTensor(Cursor& in) {
    in.Take(4);
    in.List(8);
    in.Take(4);
  }

  void ReadPlainVariable(Cursor& in) {
    const std::string_view name = in.Text();
    const int32_t kind = PaddleCodeOf(in.Number<int32_t>());
    in.Take(4);  // Selected rows have a type and a shape.
    in.List(8);
    const int32_t type = PaddleCodeOf(in.Number<int32_t>());
    AddVariable(name, kind, type, in.List(8));
    in.Take(4);
    SkipPlainTensor(in);  // That of an array, and those of a reader.
    for (auto count = in.Number<uint64_t>(); count > 0; --count) SkipPlainTensor(in);
    in.List(4);  // The types of a tuple.
    in.Take(1);  // Whether it is persistable.
  }

  void ReadPlainProgram(Cursor in) {
    int64_t number = 0;
    for (auto blocks = in.Number<uint64_t>(); blocks > 0; --blocks) {
      StartBlock(number++);
      in.Take(8);  // Its index and its parent's.
      for (auto count = in.Number<uint64_t>(); count > 0; --count) ReadPlainVariable(in);
      for (auto count = in.Number<uint64_t>(); count > 0; --count) {
        Operation operation;
        operation.type = in.Text();
        ReadPlainSlots(in, operation.inputs);
        ReadPlainSlots(in, operation.outputs);
        for (auto left = in.Number<uint64_t>(); left > 0; --left) ReadPlainAttribute(in, operation);
        in.Take(1);  // Whether training needs it.
        paddle::AddOperationOrPort(std::move(operation), limits_, program_, block_);
      }
      in.Take(4);  // The index of its forward block.
    }
    program_.version = in.Number<int64_t>();
  }

  void ReadPlainWeights(Cursor in) {
    for (auto count = in.Number<uint64_t>(); count > 0; --count) {
      const std::string_view name = in.Text();
      in.Take(12);  // A version, and the number of LoD levels.
      for (auto levels = in.Number<uint64_t>(); levels > 0; --levels) in.List(8);
      in.Take(4);  // Another version.
      const int32_t type = PaddleCodeOf(in.Number<int32_t>());
      const Bytes dims = in.List(8);
      AddWeight(name, type, dims, in.List(1));
    }
  }

  const SharedBytes& file_;
  const Limits& limits_;
  paddle::Program& program_;
  paddle::Weights& weights_;
  int64_t block_ = 0;
};

}  // namespace

void ReadNb(const SharedBytes& file, const Limits& limits, paddle::Program& program,
            paddle::Weights& weights) {
  try {
    NbReader(file, limits, program, weights).Read();
  } catch (const Error& error) {
    throw error.In(error.code() == ErrorCode::kLimit || error.code() == ErrorCode::kUnsupported
                       ? "the Paddle-Lite .nb file cannot be read"
                       : "the Paddle-Lite .nb file is damaged or cut short");
  }
}

}  // namespace lite::nb
