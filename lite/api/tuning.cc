#include "lite/api/tuning.h"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "lite/api/first_tuning.h"
#include "lite/core/cpu.h"
#include "lite/core/logging.h"
#include "lite/core/registry.h"
#include "lite/formats/fnv.h"
#include "lite/graph/padding.h"
#include "lite/platform/file.h"

namespace lite {
namespace {

constexpr std::string_view kTuningMagic = "oarlock-tuning ";
constexpr std::string_view kTuningVersion = "oarlock-tuning 1";

// A tailored runtime reads only .oar files, whose graphs change only where padding is left out.
constexpr bool kMigratesTuning = OARLOCK_KEEPS_MAPPINGS || OARLOCK_KEEPS_PADDING;

// The line leaves out the 16-bit extensions, which files of version 1 do not list.
std::string CpuLine() {
  const CpuFeatures listed = ThisCpu().features & ~(cpu::kAvx512Bf16 | cpu::kFp16 | cpu::kBf16);
  return StrCat("cpu ", ThisCpu().name, " (", FeatureNames(listed), ")");
}

// What does not bear on the choice of a kernel. Files of version 1 were made before these existed,
// and must still fit their models.
constexpr std::string_view kUntunedAttributes[] = {
    "clipped", "hidden_to_zero", "paddle_edges", "paddle_sampling", "prologue", "hoisted"};
bool IsUntunedInput(const Node& node, size_t position) {
  return node.op == "channel_affine" && position == 3;
}

// Covers the nodes, their settings and their weights' shapes. The weights' values do not bear on
// speed, so a retrained model keeps its tuning.
std::string ModelLine(const Graph& graph) {
  std::string all;
  const auto mix = [&](const std::string& text) { all += text; };
  for (const ValueId input : graph.inputs()) mix(StrCat(graph.value(input).dims.value_or(DDim())));
  for (const Node& node : graph.nodes()) {
    mix(StrCat(node.op, " ", node.name));
    for (const auto& [name, value] : node.attributes) {
      if (std::ranges::count(kUntunedAttributes, name) == 0) mix(StrCat(name, "=", value));
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Tensor* weights = graph.constant(node.inputs[i]);
      if (weights != nullptr && !IsUntunedInput(node, i)) mix(ToString(*weights));
    }
  }
  return StrCat("model ", Fnv1a(all));
}

const char* EndingFor(Arithmetic precision) {
  return precision == Arithmetic::kHalf ? " half" : " float32";
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

// The name starts with the kernel's operator. That need not be the node's, which may run in its
// form for another precision.
bool HasKernel(std::string_view name) {
  return std::ranges::any_of(registry::KernelsOf(name.substr(0, name.find('/'))),
                             [&](const KernelInfo* kernel) { return kernel->FullName() == name; });
}

}  // namespace

std::string SerializeTuning(const Graph& graph, const KernelChoices& choices,
                            Arithmetic precision) {
  std::string text =
      StrCat(kTuningVersion, "\n", CpuLine(), "\n", ModelLine(graph), EndingFor(precision), "\n");
  for (const auto& [node, kernel] : choices) text += StrCat(node, " ", kernel, "\n");
  return text + "end\n";
}

KernelChoices ReadTuning(const std::string& path, const Graph& graph, Arithmetic precision) {
  const SharedBytes file = ReadFile(path);
  std::string_view text = file.text();
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);  // An editor's byte order mark.
  LITE_ENSURE(text.starts_with(kTuningMagic), path, " is not a file from `oarlock tune`");
  const auto ignore = [&](const char* what) {
    LogWarning(
        StrCat(path, " is ignored: it was made for another ", what, "; run `oarlock tune` again"));
    return KernelChoices();
  };
  if (TakeLine(text) != kTuningVersion) return ignore("version of Oarlock");
  const auto ensure_whole = [&](bool whole, int number) {
    LITE_ENSURE(whole, path, " is damaged or cut short at line ", number,
                "; run `oarlock tune` again");
  };
  const std::string_view cpu = TakeLine(text);
  const std::string_view model = TakeLine(text);
  ensure_whole(cpu.starts_with("cpu "), 2);
  ensure_whole(model.starts_with("model "), 3);
  if (cpu != CpuLine()) return ignore("CPU");
  // The files of release 0.1.0 name no precision.
  const bool is_first = precision == Arithmetic::kFloat32 && model.rfind(' ') == model.find(' ');
  const bool fits = model == ModelLine(graph) + (is_first ? "" : EndingFor(precision));
  if (!fits && !(kMigratesTuning && is_first)) return ignore("model or precision");

  KernelChoices choices;
  for (int number = 4;; ++number) {
    const std::string_view line = TakeLine(text);
    if (line == "end") break;
    int node = -1;
    const auto [space, error] = std::from_chars(line.data(), line.data() + line.size(), node);
    const std::string_view rest = line.substr(space - line.data());
    ensure_whole(
        node >= 0 && (!fits || std::cmp_less(node, graph.nodes().size())) && rest.starts_with(' '),
        number);
    const std::string_view kernel = rest.substr(1);
    if (HasKernel(kernel)) {
      choices[node] = kernel;
    } else {
      LogWarning(StrCat(path, " asks for ", kernel, ", which is not registered"));
    }
  }
  if (!kMigratesTuning || fits) return choices;
  std::optional<KernelChoices> migrated = MigrateFirstTuning(choices, graph);
  return migrated ? std::move(*migrated) : ignore("model or precision");
}

}  // namespace lite
