// Compiles a segment one node at a time, so that each sees its inputs' final types and layouts. For
// a node it infers the shapes, ranks the kernels, weighs them against those of another precision if
// there is one, and then emits the steps: the conversions that the winner needs, and the winner.

#include "lite/runtime/compiler.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "lite/core/op_registry.h"
#include "lite/core/registry.h"
#include "lite/runtime/lowering/precision.h"

namespace lite {
namespace {

using Conversion = PrecisionForm::Conversion;
using Values = std::vector<RuntimeValue*>;

// A build that is tailored to float32 models drops the code that weighs precisions.
constexpr bool kConvertsPrecisions = OARLOCK_KEEPS_OP("cast") || OARLOCK_KEEPS_OP("dequantize");

class Compiler {
 public:
  Compiler(Model& model, Environment& environment, std::span<RuntimeValue> values, Revision now)
      : model_(model), environment_(environment), values_(values), now_(now) {}

  void AddNode(int index) {
    environment_.CheckCancelled();
    node_ = index;
    const Node& node = model_.graph().nodes()[index];
    const Values outputs = ValuesOf(node.outputs);
    Emit(std::make_unique<Step>(model_, environment_, registry::GetOp(node.op), node.attributes,
                                node.name, index, model_.schedule().per_shape_nodes[index]),
         index, ValuesOf(node.inputs), outputs);
    for (const ValueId id : node.outputs) {
      if (id == kNoValue || !values_[id].use.is_output) continue;
      RuntimeValue* plain = OnTarget(InLayout(&values_[id], DATALAYOUT(kNCHW)), TARGET(kHost));
      plain->use.is_output = true;
      plain->use.escapes |= values_[id].use.escapes;
      code_.outputs.emplace_back(id, plain);
    }
  }

  CompiledSegment Finish() { return std::move(code_); }

 private:
  Values ValuesOf(const std::vector<ValueId>& ids) const {
    Values values;
    for (const ValueId id : ids) values.push_back(id == kNoValue ? nullptr : &values_[id]);
    return values;
  }

  static bool IsComputedOnce(const RuntimeValue& value) {
    return value.use.per_shape || value.tensor().is_constant();
  }

  static bool IsConstant(const RuntimeValue& value) { return value.tensor().is_constant(); }

  // Absent values are passed over.
  static bool All(const Values& values, bool (*holds)(const RuntimeValue&)) {
    return std::ranges::all_of(
        values, [&](const RuntimeValue* value) { return value == nullptr || holds(*value); });
  }

  RuntimeValue* NewValue(const RuntimeValue& like, std::string_view form) {
    RuntimeValue& value = *code_.temporaries.emplace_back(std::make_unique<RuntimeValue>());
    value.name = StrCat(like.name, " as ", form);
    value.use.per_shape = IsComputedOnce(like);
    return &value;
  }

  void Convert(std::string_view op, const Attributes& attributes, const Values& from,
               RuntimeValue* to) {
    Emit(std::make_unique<Step>(model_, environment_, registry::GetOp(op), attributes, to->name, -1,
                                All(from, IsComputedOnce)),
         -1, from, {to});
    to->tensor().set_constant(All(from, IsConstant));
    if (to->tensor().is_constant()) model_.ShareConverted(node_, to->tensor());
  }

  RuntimeValue* InLayout(RuntimeValue* value, DataLayoutType layout) {
    if (layout == DATALAYOUT(kAny) || value->tensor().layout() == layout) return value;
    if (const auto known = other_layout_.find(value); known != other_layout_.end()) {
      return known->second;
    }
    RuntimeValue* converted = NewValue(*value, ToString(layout));
    Convert("layout", {{"channels_last", layout == DATALAYOUT(kNHWC)}}, {value}, converted);
    return other_layout_[value] = converted;
  }

  // The value in the memory that a kernel of this target works in.
  RuntimeValue* OnTarget(RuntimeValue* value, TargetType target) {
    target = MemoryOf(target);
    if (!OARLOCK_KEEPS_DEVICES || value->tensor().target() == target) return value;
    if (const auto known = copies_.find({value, target}); known != copies_.end())
      return known->second;
    RuntimeValue* from =
        OnTarget(value, IsDevice(target) ? TARGET(kHost) : value->tensor().target());
    RuntimeValue* copy = NewValue(*value, ToString(target));
    if (IsConstant(*from)) {
      copy->tensor() = model_.OnDevice(from->tensor(), target);
    } else {
      Copy(from, copy, target);
    }
    return copies_[{value, target}] = copy;
  }

  void Copy(RuntimeValue* from, RuntimeValue* to, TargetType target) {
    auto step = std::make_unique<Step>(model_, environment_, registry::GetOp("io_copy"),
                                       Attributes(), to->name, -1, IsComputedOnce(*from));
    to->tensor().set_target(target);
    to->tensor().set_layout(from->tensor().layout());
    step->Connect({from}, {to});
    step->Adopt({{.kernel = &KernelNamed("io_copy/host/any/any/def"), .rejection = {}}}, now_);
    code_.steps.push_back(std::move(step));
  }

  // Where a kernel that writes `value` on this target puts it. What the caller or a later segment
  // reads lies on the CPU, so it gets a twin on the device, from which it is copied.
  RuntimeValue* Destination(RuntimeValue* value, TargetType target) {
    if (!OARLOCK_KEEPS_DEVICES || !IsDevice(target)) return value;
    if (value->use.escapes || value->use.is_output) {
      RuntimeValue* twin = NewValue(*value, ToString(target));
      twin->tensor() = value->tensor();
      copies_[{twin, TARGET(kHost)}] = value;
      value = copies_[{value, target}] = twin;
    }
    value->tensor().set_target(target);
    return value;
  }

  const char* WhyOnCpu(const Step& step, bool is_conversion) const {
    if (step.per_shape()) return "what depends on shapes alone is computed on the CPU";
    const bool follows_input = (is_conversion || step.op().info().view) && !step.inputs().empty();
    if (!follows_input || IsDevice(step.inputs()[0]->tensor().target())) return nullptr;
    const auto copy = copies_.upper_bound({step.inputs()[0], TARGET(kHost)});
    const bool on_device_too = copy != copies_.end() && copy->first.first == step.inputs()[0];
    return on_device_too && !is_conversion
               ? nullptr
               : "its input is on the CPU, and this is not worth a copy";
  }

  std::vector<Verdict> Rank(const Step& step, bool is_conversion = false) const {
    Surroundings around;
    if (OARLOCK_KEEPS_DEVICES) around.why_on_cpu = WhyOnCpu(step, is_conversion);
    for (RuntimeValue* value : step.inputs()) {
      around.converted_inputs.push_back(
          value != nullptr &&
          (other_layout_.contains(value) || (IsComputedOnce(*value) && !step.per_shape())));
    }
    for (const RuntimeValue* value : step.outputs()) {
      around.plain_outputs.push_back(value != nullptr && value->use.is_output);
    }
    try {
      return RankKernels(step.op(), model_.options(), around);
    } catch (const Error& error) {
      throw step.Blame(error);
    }
  }

  void Emit(std::unique_ptr<Step> step, int node, const Values& inputs, const Values& outputs) {
    for (RuntimeValue* value : outputs) {
      if (value == nullptr) continue;
      value->tensor().ReleaseMemory();
      if (OARLOCK_KEEPS_DEVICES) value->tensor().set_target(TARGET(kHost));
      value->tensor().set_layout(DATALAYOUT(kNCHW));
      value->tensor().set_pitch(0);
    }
    step->Connect(inputs, outputs);
    std::vector<Verdict> verdicts = Rank(*step, node < 0);
    if (node >= 0) {
      if (kKeepsOpenShapes && environment_.adapts) model_.Reconsider(node, step->op());
      if (kConvertsPrecisions && EmitOtherForm(*step, verdicts)) return;
      model_.Promote(node, verdicts);
    }
    if (!CanRun(verdicts)) throw step->Blame(NoKernel(verdicts));
    EmitPicked(std::move(step), verdicts);
  }

  // Gives a connected step the first kernel of `verdicts`, and the layouts and targets that it
  // wants.
  void EmitPicked(std::unique_ptr<Step> step, const std::vector<Verdict>& verdicts) {
    Values inputs = step->inputs();
    const Values outputs = step->outputs();
    Values written = outputs;
    const Operator& op = step->op();
    const KernelInfo& kernel = *verdicts[0].kernel;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == nullptr) continue;
      const Slot& slot = SlotAt(op.fields().inputs(), i);
      inputs[i] = InLayout(inputs[i], LayoutFor(verdicts[0], op, slot, false, inputs[i]->tensor()));
      if (OARLOCK_KEEPS_DEVICES && !slot.data_unused)
        inputs[i] = OnTarget(inputs[i], kernel.PlaceOf(slot, false).target);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == nullptr) continue;
      const Slot& slot = SlotAt(op.fields().outputs(), i);
      Tensor& tensor = outputs[i]->tensor();
      tensor.set_layout(LayoutFor(verdicts[0], op, slot, true, tensor));
      if (OARLOCK_KEEPS_DEVICES)
        written[i] = Destination(outputs[i], kernel.PlaceOf(slot, true).target);
    }
    step->Connect(std::move(inputs), OARLOCK_KEEPS_DEVICES ? written : outputs);
    step->Adopt(verdicts, now_);
    code_.steps.push_back(std::move(step));
    for (size_t i = 0; OARLOCK_KEEPS_DEVICES && i < outputs.size(); ++i) {
      if (written[i] != outputs[i]) Copy(written[i], outputs[i], TARGET(kHost));
    }
  }

  static RuntimeValue* InputAt(const Step& step, int position) {
    const bool exists = position >= 0 && position < std::ssize(step.inputs());
    return exists ? step.inputs()[position] : nullptr;
  }

  static Values InputsOf(const Conversion& conversion, RuntimeValue* value, const Step& step) {
    Values inputs = {value};
    for (const int position : conversion.positions) inputs.push_back(InputAt(step, position));
    return inputs;
  }

  // A value that looks as the conversion of `from` would, for ranking kernels before any is
  // emitted.
  RuntimeValue* Preview(const Conversion& conversion, const Values& from) {
    RuntimeValue* value = NewValue(*from[0], "");
    Step(model_, environment_, registry::GetOp(conversion.op), conversion.attributes, from[0]->name,
         -1, false)
        .Connect(from, {value});
    value->name += ToString(value->tensor().precision());
    value->use.per_shape = All(from, IsComputedOnce);
    value->tensor().set_constant(All(from, IsConstant));
    value->tensor().set_layout(from[0]->tensor().layout());
    return value;
  }

  // Emits the conversion that `preview` stood for.
  void Realize(const Conversion& conversion, const Values& from, RuntimeValue* preview) {
    preview->tensor().set_constant(false);
    Convert(conversion.op, conversion.attributes, from, preview);
  }

  static bool ShapesOutput(const Step& step, int position) {
    return SlotAt(step.op().fields().inputs(), position).shapes_output;
  }

  // Adds to the node's verdicts those on its form in another precision, and emits that if it wins.
  bool EmitOtherForm(const Step& step, std::vector<Verdict>& verdicts) {
    const std::optional<PrecisionForm> form =
        OtherForm(step.op(), model_.graph().nodes()[node_].attributes, verdicts, model_.options());
    if (!form) return false;

    int64_t converted = 0;
    Values operands;
    for (const auto& [position, conversion] : form->operands) {
      RuntimeValue*& value = operands.emplace_back(InputAt(step, position));
      if (value == nullptr || !conversion) continue;
      // Shapes are inferred before any conversion of this run's data has run.
      const bool shapes_output = ShapesOutput(step, position);
      if (shapes_output && !IsComputedOnce(*value)) continue;
      const Values from = InputsOf(*conversion, value, step);
      value = Preview(*conversion, from);
      if (shapes_output) Realize(*conversion, from, value);
      if (!value->use.per_shape) converted += value->tensor().numel();
    }
    Values results = step.outputs();
    for (RuntimeValue*& value : results) value = value != nullptr ? NewValue(*value, "") : nullptr;
    auto other = std::make_unique<Step>(model_, environment_, registry::GetOp(form->op),
                                        form->attributes, step.name(), node_, step.per_shape());
    other->Connect(operands, results);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i] == nullptr) continue;
      results[i]->name += ToString(results[i]->tensor().precision());
      const bool is_final =
          results[i]->tensor().precision() == step.outputs()[i]->tensor().precision() &&
          (i > 0 || form->after.empty());
      if (is_final) results[i] = step.outputs()[i];
      converted += is_final ? 0 : results[i]->tensor().numel();
    }

    verdicts = WeighForms(std::move(verdicts), Rank(*other), converted);
    model_.Promote(node_, verdicts);
    if (!CanRun(verdicts) || !verdicts[0].other_form) return false;

    for (size_t i = 0; i < operands.size(); ++i) {
      const auto& [position, conversion] = form->operands[i];
      RuntimeValue* given = InputAt(step, position);
      if (!conversion || operands[i] == given || ShapesOutput(step, position)) continue;
      Realize(*conversion, InputsOf(*conversion, given, step), operands[i]);
    }
    other->Connect(operands, results);
    EmitPicked(std::move(other), verdicts);
    ConvertResults(step, form->after, results);
    return true;
  }

  // Brings the results of a node's other form to the node's own outputs.
  void ConvertResults(const Step& step, std::span<const Conversion> after, const Values& results) {
    for (size_t i = 0; i < results.size(); ++i) {
      RuntimeValue* const out = step.outputs()[i];
      RuntimeValue* value = results[i];
      if (value == out) continue;
      if (i > 0 || after.empty()) {
        Convert("cast", {{"to", ToString(out->tensor().precision())}}, {value}, out);
        continue;
      }
      for (const Conversion& conversion : after) {
        RuntimeValue* next = &conversion == &after.back() ? out : NewValue(*out, conversion.op);
        Convert(conversion.op, conversion.attributes, InputsOf(conversion, value, step), next);
        value = next;
      }
    }
  }

  static Error NoKernel(const std::vector<Verdict>& verdicts) {
    std::string message = "this build has no kernel that can run it";
    for (const Verdict& verdict : verdicts) {
      message += StrCat("; ", verdict.kernel->FullName(), ": ", verdict.rejection);
    }
#ifdef OARLOCK_TAILOR_HEADER
    message += "; to get one, add this model to `tools/build.sh --tailor=` and rebuild";
#endif
    return {ErrorCode::kUnsupported, message};
  }

  Model& model_;
  Environment& environment_;
  std::span<RuntimeValue> values_;
  Revision now_;
  int node_ = 0;  // The index of the node that AddNode is working on.
  CompiledSegment code_;
  std::unordered_map<RuntimeValue*, RuntimeValue*> other_layout_;
  std::map<std::pair<RuntimeValue*, TargetType>, RuntimeValue*> copies_;
};

}  // namespace

CompiledSegment CompileSegment(Model& model, Environment& environment, const Schedule::Span& span,
                               std::span<RuntimeValue> values, Revision now) {
  const std::scoped_lock lock(model.mutex());
  Compiler compiler(model, environment, values, now);
  for (size_t node = span.begin; node < span.end; ++node) compiler.AddNode(static_cast<int>(node));
  return compiler.Finish();
}

}  // namespace lite
