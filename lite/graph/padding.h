#pragma once

// Leaving the padding of a batch out of a model's layers. The rewrite knows operators, so it lives
// with them, in operators/passes/padding, and registers itself here. It sees the whole lowered
// graph and the caller's wishes, runs at each load, and is never stored.

#include <cstdint>

#include "lite/core/limits.h"
#include "lite/core/padding_report.h"
#include "lite/core/tailoring.h"
#include "lite/graph/graph.h"

// A runtime that is tailored to models without padding has none of this.
#define OARLOCK_KEEPS_PADDING OARLOCK_KEEPS_OP("pass padding")

namespace lite {

enum class PaddingPolicy : uint8_t {
  kCompute,     // All shapes must be known ahead of a run.
  kSkipUnseen,  // Leave it out if no output can show the difference.
  kSkip,        // Leave it out, and let outputs have zeros there.
};

using PaddingRewrite = PaddingReport (*)(Graph& graph, PaddingPolicy policy, const Limits& limits);

bool RegisterPaddingRewrite(PaddingRewrite rewrite);

PaddingReport LeaveOutPadding(Graph& graph, PaddingPolicy policy, const Limits& limits = {});

}  // namespace lite
