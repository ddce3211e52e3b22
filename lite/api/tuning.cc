#include "lite/api/tuning.h"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "lite/core/cpu.h"
#include "lite/core/logging.h"
#include "lite/core/mapped_file.h"
#include "lite/core/registry.h"

namespace lite {
namespace {

constexpr std::string_view kTuningMagic = "oarlock-tuning ";
constexpr std::string_view kTuningVersion = "oarlock-tuning 1";

std::string CpuLine() {
  return StrCat("cpu ", ThisCpu().name, " (", FeatureNames(ThisCpu().features), ")");
}

// Covers the nodes, their settings and their weights' shapes. The weights' values do not bear on
// speed, so a retrained model keeps its tuning.
std::string ModelLine(const Graph& graph) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  const auto mix = [&](const std::string& text) {
    for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  };
  for (const ValueId input : graph.inputs()) mix(StrCat(graph.value(input).dims.value_or(DDim())));
  for (const Node& node : graph.nodes()) {
    mix(StrCat(node.op, " ", node.name));
    for (const auto& [name, value] : node.attributes) mix(StrCat(name, "=", value));
    for (const ValueId input : node.inputs) {
      if (const Tensor* weights = graph.constant(input)) mix(ToString(*weights));
    }
  }
  return StrCat("model ", hash);
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

bool HasKernel(const Node& node, std::string_view name) {
  return std::ranges::any_of(registry::KernelsOf(node.op),
                             [&](const KernelInfo* kernel) { return kernel->FullName() == name; });
}

}  // namespace

std::string SerializeTuning(const Graph& graph, const KernelChoices& choices) {
  std::string text = StrCat(kTuningVersion, "\n", CpuLine(), "\n", ModelLine(graph), "\n");
  for (const auto& [node, kernel] : choices) text += StrCat(node, " ", kernel, "\n");
  return text + "end\n";
}

KernelChoices ReadTuning(const std::string& path, const Graph& graph) {
  const SharedBytes file = MapFile(path);
  std::string_view text(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
  LITE_ENSURE(text.starts_with(kTuningMagic), path, " is not a file from `oarlock tune`");
  const auto ignore = [&](const char* what) {
    LogWarning(
        StrCat(path, " is ignored: it was made for another ", what, "; run `oarlock tune` again"));
    return KernelChoices();
  };
  if (TakeLine(text) != kTuningVersion) return ignore("version of Oarlock");
  if (TakeLine(text) != CpuLine()) return ignore("CPU");
  if (TakeLine(text) != ModelLine(graph)) return ignore("model");

  KernelChoices choices;
  for (int number = 4;; ++number) {
    const std::string_view line = TakeLine(text);
    if (line == "end") return choices;
    int node = -1;
    const auto [space, error] = std::from_chars(line.data(), line.data() + line.size(), node);
    const std::string_view rest = line.substr(space - line.data());
    LITE_ENSURE(node >= 0 && std::cmp_less(node, graph.nodes().size()) && rest.starts_with(' '),
                path, " is damaged or cut short at line ", number, "; run `oarlock tune` again");
    const std::string_view kernel = rest.substr(1);
    if (HasKernel(graph.nodes()[node], kernel)) {
      choices[node] = kernel;
    } else {
      LogWarning(StrCat(path, " asks for ", kernel, ", which is not registered"));
    }
  }
}

}  // namespace lite
