#include "lite/check/symbolic_shapes.h"

#include <algorithm>
#include <utility>

#include "lite/check/recipe.h"
#include "lite/graph/infer.h"

namespace lite::check {
namespace {

constexpr int kAttempts = 12;

std::string Describe(const ValueInfo& info) {
  return StrCat(info.precision, info.dims ? StrCat(*info.dims) : " of any rank",
                info.elements ? StrCat(" holding ", *info.elements) : "");
}

// One way of hiding a sample, and the number that each symbol stands for in it.
class Attempt {
 public:
  explicit Attempt(Random& random) : random_(random), hidden_share_(random.Unit() * 0.8) {}

  ValueInfo Hide(const Tensor& tensor) {
    ValueInfo info = ValueInfo::Of(tensor);
    if (Chance(hidden_share_ / 8)) info.precision = PRECISION(kAny);
    if (info.elements && Chance(0.7)) {
      for (SymbolicSize& element : *info.elements) element = Hide(element.number());
      return info;
    }
    SymbolicShape dims;
    for (const int64_t size : tensor.dims()) dims.push_back(Hide(size));
    if (Chance(hidden_share_ / 8)) return {info.precision};
    return {info.precision, dims};
  }

  bool Agrees(const ValueInfo& info, const Tensor& actual) {
    return MayEqual(info.precision, actual.precision()) &&
           (!info.dims || Agrees(*info.dims, actual.dims())) &&
           (!info.elements || Agrees(*info.elements, actual.ToDims()));
  }

 private:
  bool Chance(double probability) { return random_.Unit() < probability; }

  // Equal sizes often share a symbol, as they do in a model.
  SymbolicSize Hide(int64_t number) {
    if (number < 0 || !Chance(hidden_share_)) return number;
    for (const auto& [symbol, value] : symbols_) {
      if (value == number && Chance(0.7)) return symbol;
    }
    return symbols_.emplace_back(SymbolicSize::Unknown(number > 0 && Chance(0.5)), number).first;
  }

  // A new symbol must stand for one number wherever it appears.
  bool Agrees(const SymbolicShape& shape, const DDim& actual) {
    return std::ranges::equal(shape, actual, [&](SymbolicSize size, int64_t number) {
      if (size.is_number()) return size == number;
      if (number < (size.IsPositive() ? 1 : 0)) return false;
      for (const auto& [symbol, value] : symbols_) {
        if (symbol == size) return value == number;
      }
      symbols_.emplace_back(size, number);
      return true;
    });
  }

  Random& random_;
  double hidden_share_;
  std::vector<std::pair<SymbolicSize, int64_t>> symbols_;
};

std::string CheckOnce(const OpInfo& op, Sample& sample, const std::vector<Tensor>& outputs,
                      Random& random) {
  Attempt attempt(random);
  std::vector<ValueInfo> infos(sample.inputs.size());
  std::vector<DryRun::Input> inputs(infos.size());
  std::string given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (sample.inputs[i].tensor.precision() == PRECISION(kAny)) continue;
    const Tensor& tensor = sample.Values(i);
    const bool constant =
        random.Unit() < (sample.inputs[i].given || tensor.is_constant() ? 0.7 : 0.1);
    infos[i] = constant ? ValueInfo::Of(tensor) : attempt.Hide(tensor);
    inputs[i] = {constant ? &tensor : nullptr, &infos[i]};
    given += StrCat(given.empty() ? "" : ", ", constant ? "constant " : "", Describe(infos[i]));
  }
  DryRun run(op, sample.attributes, inputs, std::vector<bool>(outputs.size(), true));
  try {
    run.InferShape();
  } catch (const Error& error) {
    return StrCat("given ", given, ", fails although a run succeeds: ", error.what());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (attempt.Agrees(run.output(i), outputs[i])) continue;
    return StrCat("given ", given, ", says that ", SlotAt(run.op().fields().outputs(), i).name,
                  " is ", Describe(run.output(i)), ", but a run gives ",
                  Describe(ValueInfo::Of(outputs[i])));
  }
  return {};
}

}  // namespace

std::string CheckSymbolicShapes(const OpInfo& op, Sample& sample,
                                const std::vector<Tensor>& outputs) {
  Random random(sample.variable_seed);
  std::string fault;
  for (int attempt = 0; attempt < kAttempts && fault.empty(); ++attempt) {
    fault = CheckOnce(op, sample, outputs, random);
  }
  return fault;
}

}  // namespace lite::check
