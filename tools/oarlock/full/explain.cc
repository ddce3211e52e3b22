#include <gflags/gflags.h>

#include <map>

#include "lite/graph/graph.h"
#include "lite/runtime/report.h"
#include "tools/oarlock/command.h"
#include "tools/oarlock/inputs.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/text.h"
#include "tools/oarlock/timing.h"

DEFINE_bool(dot, false, "Prints a Graphviz graph: pipe it to `dot -Tsvg`.");
DEFINE_bool(brief, false, "Prints one line for each node.");

namespace lite::cli {
namespace {

std::string TypeOf(const StepReport::Operand& operand) {
  return StrCat(operand.precision, operand.dims, operand.layout == DATALAYOUT(kNHWC) ? " NHWC" : "",
                IsDevice(operand.target) ? StrCat(" on ", operand.target) : "");
}

std::string ListOperands(const std::vector<StepReport::Operand>& operands) {
  std::vector<std::string> parts;
  parts.reserve(operands.size());
  for (const StepReport::Operand& operand : operands) {
    parts.push_back(
        StrCat(operand.slot, " ", TypeOf(operand), operand.constant ? " constant" : ""));
  }
  return Join(parts, ", ");
}

bool IsCopy(const StepReport& step) { return step.node < 0 && step.op == "io_copy"; }

std::string Title(const StepReport& step) {
  std::string inserted = step.node < 0 ? " (inserted conversion)" : "";
  if (IsCopy(step))
    inserted =
        StrCat(" (inserted copy from ", step.inputs[0].target, " to ", step.outputs[0].target, ")");
  return StrCat(step.op, " \"", step.name, "\"", inserted,
                step.per_shape ? " (runs only when a shape changes)" : "");
}

std::string KernelText(const StepReport& step) {
  const KernelInfo& kernel = *step.kernel;
  return StrCat(kernel.FullName(), kernel.builtin ? "" : StrCat(" (from ", kernel.file, ")"),
                IsPlainReference(kernel) && !step.per_shape ? kReferenceMark : "");
}

void PrintStep(const StepReport& step) {
  Print(Title(step), "\n");
  if (!step.fused.empty()) Print("  fused     ", Join(step.fused, ", "), "\n");
  Print("  tensors   ", ListOperands(step.inputs), " -> ", ListOperands(step.outputs), "\n");
  for (const StepReport::Operand& input : step.inputs) {
    if (input.overwritten)
      Print("  in place  ", step.outputs[0].slot, " overwrites ", input.slot, "\n");
  }
  Print("  picked    ", KernelText(step), "\n");
  for (const auto& [kernel, reason] : step.rejected) {
    Print("  rejected  ", kernel->FullName(), ": ", reason, "\n");
  }
}

void PrintSteps(const std::vector<StepReport>& steps) {
  struct DeviceUse {
    int steps = 0;
    int copies_in = 0;
    int copies_out = 0;
  };
  std::map<TargetType, DeviceUse> devices;
  Table lines;
  int conversions = 0;
  int on_host = 0;
  for (const StepReport& step : steps) {
    if (FLAGS_brief) {
      lines.Add({KernelText(step), Title(step)});
    } else {
      PrintStep(step);
    }
    const TargetType target = step.kernel->place.target;
    if (IsCopy(step)) {
      ++(IsDevice(step.outputs[0].target) ? devices[step.outputs[0].target].copies_in
                                          : devices[step.inputs[0].target].copies_out);
      continue;
    }
    conversions += step.node < 0 ? 1 : 0;
    on_host += target == TARGET(kHost) ? 1 : 0;
    if (IsDevice(target)) ++devices[target].steps;
  }
  Print(lines, "\nsteps: ", steps.size(), ", inserted conversions: ", conversions,
        ", on host kernels: ", on_host, "\n");
  for (const auto& [target, use] : devices) {
    Print("on ", target, ": ", use.steps, ", copies in: ", use.copies_in,
          ", copies out: ", use.copies_out, "\n");
  }
}

// Graphviz reads backslashes, quotes and HTML entities in a label.
std::string DotLabel(const std::vector<std::string>& lines) {
  std::string label = "label=\"";
  for (const char c : Join(lines, "\n")) {
    if (c == '\n') {
      label += "\\n";
    } else if (c == '&') {
      label += "&amp;";
    } else {
      if (c == '"' || c == '\\') label += '\\';
      label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return label + "\"";
}

const char* ColorOf(const StepReport& step) {
  if (step.node < 0) return "orange";
  if (!step.kernel->builtin) return "palegreen";
  return step.kernel->place.target == TARGET(kHost) ? "gray90" : "lightblue";
}

void PrintDot(const Graph& graph, const std::vector<StepReport>& steps) {
  Print("digraph model {\n  node [shape=box, style=filled, fillcolor=white];\n");
  std::map<std::string, std::string> producers;  // From a value's name to a vertex.
  for (const ValueId input : graph.inputs()) {
    const std::string& name = graph.value(input).name;
    producers[name] = StrCat("input", input);
    Print("  input", input, " [shape=ellipse, ", DotLabel({name}), "];\n");
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    const StepReport& step = steps[i];
    std::vector<std::string> lines = {Title(step)};
    for (const std::string& fused : step.fused) lines.push_back("+ " + fused);
    lines.push_back(KernelText(step));
    Print("  step", i, " [fillcolor=", ColorOf(step), ", ", DotLabel(lines), "];\n");
    for (const StepReport::Operand& input : step.inputs) {
      const auto producer = producers.find(input.name);
      if (producer == producers.end()) continue;
      Print("  ", producer->second, " -> step", i, " [", DotLabel({TypeOf(input)}), "];\n");
    }
    for (const StepReport::Operand& output : step.outputs) {
      producers[output.name] = StrCat("step", i);
      // A graph's output leaves from its last conversion, if it has any.
      if (step.node < 0 && output.layout != DATALAYOUT(kNHWC)) {
        producers["\n" + step.inputs[0].name] = StrCat("step", i);
      }
    }
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Graph::Output& output = graph.outputs()[i];
    const std::string& value = graph.value(output.value).name;
    Print("  output", i, " [shape=ellipse, ", DotLabel({output.name}), "];\n");
    const auto producer = producers.find(producers.contains("\n" + value) ? "\n" + value : value);
    if (producer != producers.end()) Print("  ", producer->second, " -> output", i, ";\n");
  }
  Print("}\n");
}

void Explain(const Arguments& arguments) {
  LITE_ENSURE(!arguments.empty(), "name a model: oarlock explain MODEL");
  const Config config = MakeConfig(arguments[0]);
  Predictor predictor(config);
  try {
    FeedSamples(predictor, config, std::span(arguments).subspan(1));
  } catch (const Error&) {
    // What was picked before the failure may be what the user is after.
    if (!FLAGS_dot && !predictor.Explain().empty()) PrintSteps(predictor.Explain());
    throw;
  }
  if (FLAGS_dot) return PrintDot(predictor.graph(), predictor.Explain());
  PrintSteps(predictor.Explain());
  if (!predictor.padding().text.empty()) Print(predictor.padding().text, "\n");
}

[[maybe_unused]] const bool explain_registered = RegisterCommand({
    .name = "explain",
    .usage = "MODEL [[NAME=]FILE...]",
    .summary = "Shows each node's kernel, those rejected and why, and the conversions.",
    .flags = StrCat("input_shape brief dot ", kModelFlags, " ", kInputFlags),
    .run = Explain,
});

}  // namespace
}  // namespace lite::cli
