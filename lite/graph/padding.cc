#include "lite/graph/padding.h"

namespace lite {
namespace {

PaddingRewrite padding_rewrite = nullptr;

}  // namespace

bool RegisterPaddingRewrite(PaddingRewrite rewrite) {
  padding_rewrite = rewrite;
  return true;
}

PaddingReport LeaveOutPadding(Graph& graph, PaddingPolicy policy, const Limits& limits) {
  return padding_rewrite != nullptr ? padding_rewrite(graph, policy, limits) : PaddingReport();
}

}  // namespace lite
