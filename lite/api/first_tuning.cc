// Such a file names a kernel for every node that runs, in order, and passes keep the order of the
// nodes that they leave. A choice bears only on speed, and counts only where its kernel fits.

#include "lite/api/first_tuning.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <vector>

namespace lite {
namespace {

// An 8-bit node may run on a float kernel, and attention may now be within sequences.
std::string_view FamilyOf(std::string_view op) {
  if (op.starts_with("quantized_")) op.remove_prefix(op.find('_') + 1);
  return op == "sequence_attention" ? "attention" : op;
}

}  // namespace

std::optional<KernelChoices> MigrateFirstTuning(const KernelChoices& choices, const Graph& graph) {
  std::map<std::string_view, std::vector<std::string_view>> kernels;
  for (const auto& [node, kernel] : choices) {
    kernels[FamilyOf(std::string_view(kernel).substr(0, kernel.find('/')))].emplace_back(kernel);
  }
  std::map<std::string_view, std::vector<int>> nodes;
  for (int i = 0; i < std::ssize(graph.nodes()); ++i)
    nodes[FamilyOf(graph.nodes()[i].op)].push_back(i);

  const auto products = [](auto& lists) {
    return std::array{
        lists["conv"].size() + 2 * lists["expand_depthwise"].size(), lists["conv_transpose"].size(),
        lists["matmul"].size() + lists["low_bit_matmul"].size() + 2 * lists["attention"].size()};
  };
  if (products(kernels) != products(nodes) || std::ranges::max(products(nodes)) == 0)
    return std::nullopt;

  KernelChoices carried;
  for (const auto& [family, names] : kernels) {
    if (names.empty()) continue;
    // Where some of an operator's nodes have gone, the rest take the kernel that most had.
    std::map<std::string_view, int> counts;
    for (const std::string_view name : names) ++counts[name];
    const auto usual = std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second);
    const std::vector<int>& heirs = nodes[family];
    for (size_t i = 0; i < heirs.size(); ++i) {
      carried[heirs[i]] = heirs.size() == names.size() ? names[i] : usual->first;
    }
  }
  return carried;
}

}  // namespace lite
