#pragma once

// A model's graph at the stages of loading, for tools that write or inspect it. LoadGraph, in
// predictor.h, is the first of them with the plugins' passes run too.

#include "lite/api/config.h"
#include "lite/core/function_ref.h"
#include "lite/core/kernel_selection.h"
#include "lite/graph/graph.h"
#include "lite/graph/optimize.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite {

// The graph after the built-in passes that hold on every machine, in the model's own types: what a
// .oar file stores. Plugins give it only the operators and mappings that the model itself needs.
Graph LoadPortableGraph(const Config& config);

// The graph that a predictor of this config runs.
Graph LoadLoweredGraph(const Config& config);

// The same, for the kernels of KernelSelectionOf(config). Until `use` returns, weights may still be
// in the model's file; those that it has packed and freed by then were never in memory together.
void UseLoweredGraph(const Config& config, const KernelSelection& kernels,
                     FunctionRef<void(Graph)> use);

// Takes a portable graph through the plugins' passes and lowers it, as a predictor of this config
// would.
void LowerGraph(Graph& graph, const Config& config, PassLog* log = nullptr);

KernelSelection KernelSelectionOf(const Config& config);

}  // namespace lite

LITE_EXPORT_END
