#include <gflags/gflags.h>

#include <algorithm>

#include "lite/core/names.h"
#include "lite/core/registry.h"
#include "tools/oarlock/command.h"
#include "tools/oarlock/full/op_names.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/shared_flags.h"
#include "tools/oarlock/text.h"

DEFINE_bool(markdown, false, "Prints the manual's table of operators.");

namespace lite::cli {
namespace {

// "X, W, Bias?, Rest..."
std::string ListSlots(const std::vector<Slot>& slots) {
  std::vector<std::string> names;
  names.reserve(slots.size());
  for (const Slot& slot : slots) {
    names.push_back(StrCat(slot.name, slot.variadic ? "..." : slot.optional ? "?" : ""));
  }
  return Join(names, ", ");
}

std::string AttributeText(const AttrField& field) {
  using Type = AttrField::Type;
  if (field.type == Type::kTensor) return StrCat(field.name, " (a tensor)");
  if (field.type == Type::kGraph) return StrCat(field.name, " (a graph)");
  if (field.type == Type::kBool) {
    return StrCat(field.name, field.Load().AsInt() != 0 ? "=true" : "=false");
  }
  if (field.type != Type::kEnum) return StrCat(field.name, "=", field.Load());
  const std::string initial = field.Load().AsString();
  std::string text = StrCat(field.name, "=", initial);
  for (const std::string_view choice : field.choices) {
    if (choice != initial) text += StrCat("/", choice);
  }
  return text;
}

std::string ListAttributes(const Fields& fields) {
  std::vector<std::string> attributes;
  for (const AttrField& field : fields.attrs()) attributes.push_back(AttributeText(field));
  return Join(attributes, ", ");
}

std::string Conditions(const KernelInfo& kernel) {
  std::vector<std::string> needs;
  if (kernel.features != 0) needs.push_back(FeatureNames(kernel.features));
  for (const KernelInfo::Condition& condition : kernel.conditions) {
    needs.emplace_back(condition.need);
  }
  return Join(needs, "; ");
}

std::string Cell(std::string text) {
  for (size_t at = 0; (at = text.find_first_of("|*<", at)) != std::string::npos; at += 2) {
    text.insert(at, "\\");
  }
  return text;
}

// A vector kernel is built for each instruction set under an alias such as "gemm_avx2". Without
// that ending and the target, the list is the same on every machine.
std::string PortableKernelNames(const OpInfo& op) {
  std::vector<std::string> names;
  for (const KernelInfo* kernel : registry::KernelsOf(op.name)) {
    if ((kernel->features & ~(cpu::kSse2 | cpu::kNeon)) != 0) continue;
    if (kernel->arithmetic != Arithmetic::kFloat32) continue;  // Each CPU has its own formats.
    std::string_view alias = kernel->alias;
    for (const std::string_view isa : {"sse", "sse2", "neon"}) {
      if (alias.ends_with(isa)) alias.remove_suffix(std::min(isa.size() + 1, alias.size()));
    }
    const bool host = kernel->place.target == TARGET(kHost);
    const std::string name =
        StrCat(host ? "host" : "vector", alias.empty() || alias == "def" ? "" : " ",
               alias == "def" ? "" : alias);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  std::ranges::sort(names);
  return Join(names, ", ");
}

void PrintMarkdown(const std::vector<const OpInfo*>& ops) {
  Print(
      "# Operators\n\n"
      "`oarlock kernels --markdown` writes this page from the registry. The ONNX and Paddle\n"
      "importers both translate to these ",
      ops.size(),
      " operators.\n\n"
      "A node gives its inputs and outputs in the order shown: `?` marks an optional one, and "
      "`...`\n"
      "a list. Attributes stand with their defaults, and an enumeration with its other values "
      "after\n"
      "slashes. A vector kernel is built for x86 and for Arm. `oarlock kernels OP` gives each\n"
      "kernel's element type, layout and conditions.\n\n"
      "| Operator | Does | Inputs → outputs | Attributes | Kernels |\n|---|---|---|---|---|\n");
  for (const OpInfo* op : ops) {
    const Fields& fields = registry::FieldsOf(*op);
    Print("| `", op->name, "` | ", Cell(std::string(op->doc)), " | ", ListSlots(fields.inputs()),
          " → ", ListSlots(fields.outputs()), " | ", Cell(ListAttributes(fields)), " | ",
          PortableKernelNames(*op), " |\n");
  }
}

void PrintSignature(const OpInfo& op) {
  const Fields& fields = registry::FieldsOf(op);
  Print(op.name, "(", ListSlots(fields.inputs()), ") -> ", ListSlots(fields.outputs()), "\n  ",
        op.doc, "\n");
  for (const AttrField& field : fields.attrs()) Print("  ", AttributeText(field), "\n");
  // A built-in operator is registered in the source file beside the header of its Param.
  std::string file(op.file);
  if (std::ranges::any_of(registry::KernelsOf(op.name), &KernelInfo::builtin)) {
    file = StrCat("operators/", file.substr(0, file.rfind('.')), ".h");
  }
  Print("  A kernel reads Param<", TypeName(*op.param_type), ">(), from \"", file, "\".\n\n");
}

void Kernels(const Arguments& arguments) {
  LoadPlugins();
  const std::vector<const OpInfo*> ops = OpsNamed(arguments);
  if (FLAGS_markdown) return PrintMarkdown(ops);

  const CpuFeatures features = FeaturesUpTo(FLAGS_isa);
  const std::vector<TargetType> targets = ValidTargets();
  Print("CPU: ", ThisCpu().name, "\nfeatures: ", FeatureNames(features), "\n\n");
  Table table;
  table.Add({"kernel", "runs here", "from", "needs"});
  for (const OpInfo* op : ops) {
    if (!arguments.empty()) PrintSignature(*op);
    for (const KernelInfo* kernel : registry::KernelsOf(op->name)) {
      const bool valid = std::ranges::count(targets, kernel->place.target) != 0;
      if (!valid && !FLAGS_valid_targets.empty()) continue;
      table.Add({kernel->FullName(), valid && (kernel->features & ~features) == 0 ? "yes" : "no",
                 kernel->builtin ? "built in" : std::string(kernel->file), Conditions(*kernel)});
    }
  }
  Print(table);
}

[[maybe_unused]] const bool kernels_registered = RegisterCommand({
    .name = "kernels",
    .usage = "[OP...]",
    .summary = "Lists the registered kernels, and which of them this CPU can run.",
    .flags = "markdown valid_targets isa plugin",
    .run = Kernels,
});

}  // namespace
}  // namespace lite::cli
