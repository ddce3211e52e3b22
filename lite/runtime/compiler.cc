#include "lite/runtime/compiler.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "lite/core/op_registry.h"
#include "lite/core/registry.h"
#include "lite/runtime/float_form.h"

namespace lite {
namespace {

using Cells = std::vector<Cell*>;

// A build that is tailored to float models drops the code that weighs precisions.
constexpr bool kHasEightBitOperators = OARLOCK_KEEPS_OP("dequantize");

class Compiler {
 public:
  Compiler(Model& model, Environment& environment, std::span<Cell> cells, Tick now)
      : model_(model), environment_(environment), cells_(cells), now_(now) {}

  void AddNode(int index) {
    environment_.CheckCancelled();
    node_ = index;
    const Node& node = model_.graph().nodes()[index];
    const Cells outputs = CellsOf(node.outputs);
    Emit(std::make_unique<Step>(model_, environment_, registry::GetOp(node.op), node.attributes,
                                node.name, index, model_.schedule().per_shape_nodes[index]),
         index, CellsOf(node.inputs), outputs);
    for (const ValueId id : node.outputs) {
      if (id == kNoValue || !cells_[id].use.is_output) continue;
      Cell* plain = InLayout(&cells_[id], DATALAYOUT(kNCHW));
      plain->use.is_output = true;
      plain->use.escapes |= cells_[id].use.escapes;
      code_.outputs.emplace_back(id, plain);
    }
  }

  Code Finish() { return std::move(code_); }

 private:
  Cells CellsOf(const std::vector<ValueId>& ids) const {
    Cells cells;
    for (const ValueId id : ids) cells.push_back(id == kNoValue ? nullptr : &cells_[id]);
    return cells;
  }

  static bool IsComputedOnce(const Cell& cell) {
    return cell.use.per_shape || cell.tensor().is_constant();
  }

  Cell* NewCell(const Cell& like, std::string_view form) {
    Cell& cell = *code_.temporaries.emplace_back(std::make_unique<Cell>());
    cell.name = StrCat(like.name, " as ", form);
    cell.use.per_shape = IsComputedOnce(like);
    return &cell;
  }

  void Convert(std::string_view op, const Attributes& attributes, const Cells& from, Cell* to) {
    const auto all = [&](auto holds) {
      return std::ranges::all_of(from, [&](Cell* cell) { return cell == nullptr || holds(*cell); });
    };
    Emit(std::make_unique<Step>(model_, environment_, registry::GetOp(op), attributes, to->name, -1,
                                all(IsComputedOnce)),
         -1, from, {to});
    to->tensor().set_constant(all([](const Cell& cell) { return cell.tensor().is_constant(); }));
    if (to->tensor().is_constant()) model_.ShareConverted(node_, to->tensor());
  }

  Cell* InLayout(Cell* cell, DataLayoutType layout) {
    if (layout == DATALAYOUT(kAny) || cell->tensor().layout() == layout) return cell;
    if (const auto known = other_layout_.find(cell); known != other_layout_.end()) {
      return known->second;
    }
    Cell* converted = NewCell(*cell, ToString(layout));
    Convert("layout", {{"channels_last", layout == DATALAYOUT(kNHWC)}}, {cell}, converted);
    return other_layout_[cell] = converted;
  }

  std::vector<Verdict> Rank(const Step& step) const {
    Surroundings around;
    for (Cell* cell : step.inputs()) {
      around.converted_inputs.push_back(
          cell != nullptr &&
          (other_layout_.contains(cell) || (IsComputedOnce(*cell) && !step.per_shape())));
    }
    for (const Cell* cell : step.outputs()) {
      around.plain_outputs.push_back(cell != nullptr && cell->use.is_output);
    }
    try {
      return RankKernels(step.op(), model_.options(), around);
    } catch (const Error& error) {
      throw step.Blame(error);
    }
  }

  void Emit(std::unique_ptr<Step> step, int node, const Cells& inputs, const Cells& outputs) {
    for (Cell* cell : outputs) {
      if (cell == nullptr) continue;
      cell->tensor().ReleaseMemory();
      cell->tensor().set_layout(DATALAYOUT(kNCHW));
      cell->tensor().set_pitch(0);
    }
    step->Connect(inputs, outputs);
    std::vector<Verdict> verdicts = Rank(*step);
    if (node >= 0) {
      if (kHasEightBitOperators && EmitDequantized(*step, node, verdicts)) return;
      model_.Promote(node, verdicts);
    }
    if (verdicts.empty() || !verdicts[0].rejection.empty()) {
      if (node < 0 || !EmitInFloat(step, node)) throw step->Blame(NoKernel(verdicts));
      return;
    }
    EmitPicked(std::move(step), verdicts);
  }

  // Gives a connected step the first kernel of `verdicts`, and the layouts that it wants.
  void EmitPicked(std::unique_ptr<Step> step, const std::vector<Verdict>& verdicts) {
    Cells inputs = step->inputs();
    const Cells outputs = step->outputs();
    const Operator& op = step->op();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == nullptr) continue;
      const Slot& slot = SlotAt(op.fields().inputs(), i);
      inputs[i] = InLayout(inputs[i], LayoutFor(verdicts[0], op, slot, false, inputs[i]->tensor()));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == nullptr) continue;
      Tensor& tensor = outputs[i]->tensor();
      tensor.set_layout(LayoutFor(verdicts[0], op, SlotAt(op.fields().outputs(), i), true, tensor));
    }
    step->Connect(std::move(inputs), outputs);
    step->Adopt(verdicts, now_);
    code_.steps.push_back(std::move(step));
  }

  // Adds to an 8-bit node's verdicts those of its float form, and emits that if it comes first.
  bool EmitDequantized(const Step& step, int node, std::vector<Verdict>& verdicts) {
    const auto form = FloatForm::Of(step.op(), model_.graph().nodes()[node].attributes);
    if (!form) return false;
    const auto input = [&](int position) {
      return position < 0 ? nullptr : step.inputs()[position];
    };
    Cell* const out = step.outputs()[0];
    const bool quantizes = form->result.zero >= 0;

    Cells operands;
    int64_t converted = quantizes ? out->tensor().numel() : 0;
    for (const FloatForm::Operand& operand : form->operands) {
      operands.push_back(input(operand.values));
      if (!operand.coded) continue;
      const Tensor& bytes = operands.back()->tensor();
      Cell* cell = operands.back() = NewCell(*operands.back(), "float32");
      bool constant = bytes.is_constant();
      for (const Cell* part : {input(operand.scale), input(operand.zero)}) {
        cell->use.per_shape &= part == nullptr || IsComputedOnce(*part);
        constant &= part == nullptr || part->tensor().is_constant();
      }
      cell->tensor().set_precision(PRECISION(kFloat));
      cell->tensor().Resize(bytes.dims());
      cell->tensor().set_layout(bytes.layout());
      cell->tensor().set_constant(constant);
      if (!cell->use.per_shape) converted += bytes.numel();
    }
    Cell* result = NewCell(*out, "float32");
    auto floats =
        std::make_unique<Step>(model_, environment_, *form->call.op, form->call.attributes,
                               step.name(), node, step.per_shape());
    floats->Connect(operands, {result});
    verdicts = WeighPrecisions(std::move(verdicts), Rank(*floats), converted);
    model_.Promote(node, verdicts);
    if (verdicts.empty() || !verdicts[0].rejection.empty() ||
        verdicts[0].kernel->op != form->call.op->name) {
      return false;
    }

    for (size_t i = 0; i < operands.size(); ++i) {
      const FloatForm::Operand& operand = form->operands[i];
      if (!operand.coded) continue;
      operands[i]->tensor().set_constant(false);
      Convert("dequantize", {{"axis", operand.axis}},
              {input(operand.values), input(operand.scale), input(operand.zero)}, operands[i]);
    }
    const auto next = [&](bool last) { return last ? out : NewCell(*out, "float32"); };
    result = next(!quantizes && form->activation.op == nullptr);
    floats->Connect(operands, {result});
    EmitPicked(std::move(floats), verdicts);
    if (form->activation.op != nullptr) {
      Cell* sum = std::exchange(result, next(!quantizes));
      Convert(form->activation.op->name, form->activation.attributes, {sum}, result);
    }
    if (quantizes) {
      Convert("quantize", {}, {result, input(form->result.scale), input(form->result.zero)}, out);
    }
    return true;
  }

  // Runs a float16 node in float32, between casts. False if that is not what it lacks.
  bool EmitInFloat(std::unique_ptr<Step>& step, int node) {
    const auto is_half = [](const Cell* cell) {
      return cell != nullptr && cell->tensor().precision() == PRECISION(kFP16);
    };
    Cells inputs = step->inputs();
    if (step->data_dependent()) return false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!is_half(inputs[i])) continue;
      // Shapes are inferred before a cast of this run's data has run.
      if (SlotAt(step->op().fields().inputs(), i).shapes_output && !IsComputedOnce(*inputs[i])) {
        continue;
      }
      Cell* wide = NewCell(*inputs[i], "float32");
      Convert("cast", {{"to", "float32"}}, {inputs[i]}, wide);
      inputs[i] = wide;
    }
    if (inputs == step->inputs()) return false;
    const Cells narrow = step->outputs();
    Cells outputs = narrow;
    for (Cell*& cell : outputs) {
      if (is_half(cell)) cell = NewCell(*cell, "float32");
    }
    Emit(std::move(step), node, inputs, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] != narrow[i]) Convert("cast", {{"to", "float16"}}, {outputs[i]}, narrow[i]);
    }
    return true;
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
  std::span<Cell> cells_;
  Tick now_;
  int node_ = 0;  // That is being added.
  Code code_;
  std::unordered_map<Cell*, Cell*> other_layout_;
};

}  // namespace

Code CompileSegment(Model& model, Environment& environment, const Schedule::Span& span,
                    std::span<Cell> cells, Tick now) {
  const std::scoped_lock lock(model.mutex());
  Compiler compiler(model, environment, cells, now);
  for (size_t node = span.begin; node < span.end; ++node) compiler.AddNode(static_cast<int>(node));
  return compiler.Finish();
}

}  // namespace lite
