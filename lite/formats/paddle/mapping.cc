#include "lite/formats/paddle/mapping.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "lite/core/visit_type.h"
#include "lite/formats/paddle/scope.h"
#include "lite/formats/paddle/words.h"

namespace lite::paddle {
namespace {

// Arguments that change no result on a CPU. A * at either end stands for any text.
constexpr std::string_view kBookkeeping =
    "op_role op_role_var op_namescope op_callstack op_device with_quant_attr struct_name name "
    "stop_gradient persistable origin_id place place_type force_cpu is_test inplace use_cudnn "
    "use_gpudnn use_mkldnn use_onednn use_quantizer use_addto mkldnn_data_type onednn_data_type "
    "workspace_size_MB exhaustive_search force_fp32_output fuse_alpha fuse_beta "
    "Scale_* scale_x scale_y scale_out x_data_format y_data_format "
    "*_threshold quantization_type bit_length weight_bits activation_bits skip_quant support_int8 "
    "*_quant_scale quantize_weight_bits @* __*";

// Those that ask one of Paddle's own back ends to fuse something, and so must be off.
constexpr std::string_view kSwitches = "fuse_* padding_weights";

bool Matches(std::string_view patterns, std::string_view name) {
  return std::ranges::any_of(Words(patterns), [&](std::string_view pattern) {
    if (pattern.starts_with('*')) return name.ends_with(pattern.substr(1));
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

bool IsHarmless(const Argument& argument) {
  if (argument.empty() || Matches(kBookkeeping, argument.name)) return true;
  return Matches(kSwitches, argument.name) && argument.numbers && argument.numbers->RealAt(0) == 0;
}

const Argument* FindSlot(const std::vector<Argument>& slots, std::string_view name) {
  const auto found = std::ranges::find(slots, name, &Argument::name);
  return found == slots.end() || found->variables.empty() ? nullptr : &*found;
}

void NameByPosition(std::span<const std::string_view> names, std::vector<Argument>& slots) {
  for (size_t i = 0; i < slots.size(); ++i) {
    slots[i].name = i < names.size() ? std::string(names[i]) : StrCat("#", i);
  }
}

}  // namespace

Tensor Converted(const Tensor& numbers, PrecisionType precision, const DDim& dims) {
  LITE_ENSURE(dims.production() == numbers.numel(), "shape ", dims, " does not hold ",
              numbers.numel(), " values");
  Tensor result(precision, dims);
  VisitType<kAllTypes>(precision, [&]<class T>() {
    T* out = result.mutable_data<T>();
    for (int64_t i = 0; i < result.numel(); ++i) {
      if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        out[i] = static_cast<T>(numbers.IntAt(i));
      } else {
        out[i] = static_cast<T>(numbers.RealAt(i));
      }
    }
  });
  return result;
}

Op::Op(const Operation& operation, std::string_view signature, Scope& scope)
    : operation_(operation),
      program_(scope.program()),
      scope_(scope),
      graph_(scope.graph()),
      type_(operation.type),
      name_(operation.name),
      arguments_(operation.inputs),
      outputs_(operation.outputs) {
  const std::vector<std::string_view> words = Words(signature);
  const auto arrow = std::ranges::find(words, ">");
  LITE_ENSURE(words.end() - arrow >= 2, "the signature \"", signature, "\" names no output");
  main_output_ = arrow[1];
  if (is_pir()) {
    NameByPosition({words.begin(), arrow}, arguments_);
    NameByPosition({arrow + 1, words.end()}, outputs_);
    if (type_.ends_with('_')) type_.pop_back();
  }
  if (const Argument* main = FindSlot(outputs_, main_output_)) name_ += main->variables[0];
  for (const Argument& attribute : operation.attributes) arguments_.push_back(attribute);
  read_.resize(arguments_.size());
}

Op::~Op() = default;

const Argument* Op::Find(std::string_view names) {
  const Argument* first = nullptr;
  for (const std::string_view name : Words(names)) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i].name != name) continue;
      read_[i] = true;
      if (first == nullptr && !arguments_[i].empty()) first = &arguments_[i];
    }
  }
  return first;
}

bool Op::Has(std::string_view names) { return Find(names) != nullptr; }

const Ints& Op::Blocks() {
  blocks_read_ = true;
  return operation_.blocks;
}

const Strings& Op::Variables(std::string_view slot) {
  const Argument* argument = Find(slot);
  if (argument == nullptr) argument = FindSlot(outputs_, slot);
  LITE_ENSURE(argument != nullptr && !argument->variables.empty(), slot, " names no variable");
  return argument->variables;
}

std::vector<ValueId> Op::TensorsOrArrays(std::string_view names) {
  const Argument* argument = Find(names);
  LITE_ENSURE(argument != nullptr && !argument->variables.empty(), "input ", names, " is missing");
  std::vector<ValueId> values;
  values.reserve(argument->variables.size());
  for (const std::string& variable : argument->variables) values.push_back(scope_.Read(variable));
  return values;
}

std::vector<ValueId> Op::Inputs(std::string_view names) {
  std::vector<ValueId> values = TensorsOrArrays(names);
  for (const std::string& variable : Variables(names)) {
    LITE_SUPPORTS(!scope_.Declared(variable).is_array, "input ", names,
                  " is a tensor array, but is supported only as a tensor");
  }
  return values;
}

ValueId Op::Array(std::string_view names) {
  const Strings& variables = Variables(names);
  LITE_ENSURE(variables.size() == 1 && scope_.Declared(variables[0]).is_array, "input ", names,
              " must be one tensor array");
  return scope_.Read(variables[0]);
}

ValueId Op::Input(std::string_view names) {
  const std::vector<ValueId> values = Inputs(names);
  LITE_ENSURE(values.size() == 1, "input ", names, " has ", values.size(), " tensors, not one");
  return values[0];
}

ValueId Op::OptionalInput(std::string_view names) { return Has(names) ? Input(names) : kNoValue; }

ValueId Op::IntTensor(std::string_view names) {
  if (IsKnown(names)) return Constant(IntList(names));
  std::vector<ValueId> parts = Inputs(names);
  for (ValueId& part : parts) part = Reshape(Cast(part, PRECISION(kInt64)), {-1});
  return parts.size() == 1 ? parts[0] : Add("concat", parts);
}

ValueId Op::ScalarTensor(std::string_view names, double otherwise, PrecisionType precision) {
  if (!IsKnown(names)) return Reshape(Cast(Input(names), precision), {});
  const Tensor* numbers = Numbers(names);
  if (numbers == nullptr) return Scalar(otherwise, precision);
  return graph_.AddConstant(Converted(*numbers, precision, {}));
}

bool Op::IsKnown(std::string_view names) {
  const Argument* argument = Find(names);
  return argument == nullptr || std::ranges::all_of(argument->variables, [&](const auto& variable) {
           return graph_.constant(scope_.Read(variable)) != nullptr;
         });
}

const Tensor* Op::Numbers(std::string_view names) {
  const Argument* argument = Find(names);
  if (argument == nullptr) return nullptr;
  if (argument->numbers) return &*argument->numbers;
  LITE_ENSURE(!argument->variables.empty(), argument->name, " is text, but must be a number");
  LITE_SUPPORTS(IsKnown(names), argument->name,
                " is computed by the program, but is supported only as a constant");
  if (argument->variables.size() == 1) return graph_.constant(Input(names));
  Ints joined;
  for (const ValueId item : Inputs(names)) joined.push_back(graph_.constant(item)->IntAt(0));
  return graph_.constant(Constant(joined));
}

int64_t Op::Int(std::string_view names, int64_t otherwise) {
  const Tensor* numbers = Numbers(names);
  return numbers == nullptr ? otherwise : numbers->IntAt(0);
}

double Op::Real(std::string_view names, double otherwise) {
  const Tensor* numbers = Numbers(names);
  return numbers == nullptr ? otherwise : numbers->RealAt(0);
}

Ints Op::IntList(std::string_view names) {
  const Tensor* numbers = Numbers(names);
  Ints values(numbers == nullptr ? 0 : numbers->numel());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = numbers->IntAt(i);
  return values;
}

std::vector<double> Op::RealList(std::string_view names) {
  const Tensor* numbers = Numbers(names);
  std::vector<double> values(numbers == nullptr ? 0 : numbers->numel());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = numbers->RealAt(i);
  return values;
}

std::string Op::Text(std::string_view names, std::string_view otherwise) {
  const Argument* argument = Find(names);
  if (argument == nullptr) return std::string(otherwise);
  LITE_ENSURE(!argument->text.empty(), argument->name, " must be text");
  return argument->text;
}

PrecisionType Op::Precision(std::string_view names, PrecisionType otherwise) {
  const Argument* argument = Find(names);
  if (argument == nullptr || argument->text.starts_with("Undefined")) return otherwise;
  if (!argument->text.empty()) return ParsePrecision(argument->text);
  const int64_t code = Int(names, -1);
  return code < 0 ? otherwise : PrecisionOfCode(code);
}

Variable Op::Declared(std::string_view slot, size_t index) const {
  const Argument* argument = FindSlot(arguments_, slot);
  if (argument == nullptr) argument = FindSlot(outputs_, slot);
  if (argument == nullptr || index >= argument->variables.size()) return {};
  return scope_.Declared(argument->variables[index]);
}

PrecisionType Op::DeclaredPrecision(std::string_view slot) const {
  const PrecisionType precision = Declared(slot).precision;
  return precision == PRECISION(kAny) ? PRECISION(kFloat) : precision;
}

int Op::DeclaredRank(std::string_view slot) const {
  const Variable variable = Declared(slot);
  LITE_SUPPORTS(variable.dims, "the program must declare the rank of ", slot);
  return variable.dims->rank();
}

ValueId Op::Add(std::string_view op, const std::vector<ValueId>& inputs,
                const Attributes& attributes) {
  return graph_.Add(op, inputs, attributes, name_);
}

std::vector<ValueId> Op::AddMulti(std::string_view op, const std::vector<ValueId>& inputs,
                                  size_t count, const Attributes& attributes) {
  return graph_.AddMulti(op, inputs, count, attributes, name_);
}

ValueId Op::Constant(const Ints& values) {
  return graph_.AddConstant(Tensor::From({std::ssize(values)}, values));
}

ValueId Op::Scalar(double value, PrecisionType precision) {
  return graph_.AddConstant(Converted(Tensor::Scalar(value), precision, {}));
}

ValueId Op::Cast(ValueId value, PrecisionType precision) {
  const Tensor* known = graph_.constant(value);
  if (known != nullptr && known->numel() <= static_cast<int64_t>(kMaxRank)) {
    return graph_.AddConstant(Converted(*known, precision, known->dims()));
  }
  return Add("cast", {value}, {{"to", ToString(precision)}});
}

ValueId Op::Reshape(ValueId value, const Ints& shape) {
  return Add("reshape", {value, Constant(shape)});
}

ValueId Op::Slice(ValueId value, int64_t axis, int64_t start, int64_t end) {
  return Add("slice", {value, Constant({start}), Constant({end}), Constant({axis})});
}

void Op::Return(ValueId value) { Output(main_output_, {value}); }

void Op::Emit(std::string_view op, const std::vector<ValueId>& inputs,
              const Attributes& attributes) {
  Return(Add(op, inputs, attributes));
}

void Op::ReturnReduced(ValueId value) {
  Return(!is_pir() && Declared(main_output_).dims == DDim{1} ? Reshape(value, {-1}) : value);
}

void Op::Output(std::string_view slot, const std::vector<ValueId>& values) {
  const Argument* output = FindSlot(outputs_, slot);
  if (output == nullptr) return;
  LITE_ENSURE(output->variables.size() == values.size(), "output ", slot, " names ",
              output->variables.size(), " tensors, but gets ", values.size());
  for (size_t i = 0; i < values.size(); ++i) scope_.Assign(output->variables[i], values[i]);
}

size_t Op::OutputCount(std::string_view slot) const {
  const Argument* output = FindSlot(outputs_, slot);
  return output == nullptr ? 0 : output->variables.size();
}

void Op::Finish() {
  LITE_SUPPORTS(blocks_read_ || operation_.blocks.empty(), "a sub-block is not supported");
  for (size_t i = 0; i < arguments_.size(); ++i) {
    LITE_SUPPORTS(read_[i] || IsHarmless(arguments_[i]),
                  arguments_[i].variables.empty() ? "attribute " : "input ", arguments_[i].name,
                  " is not supported");
  }
}

}  // namespace lite::paddle
