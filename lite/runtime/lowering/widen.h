#pragma once

#include "lite/core/kernel_selection.h"
#include "lite/core/limits.h"
#include "lite/graph/graph.h"

namespace lite {

// Makes a graph of a narrow type, such as float16, compute in the wider one from its inputs and
// weights to its outputs, which keep their types. Otherwise the compiler would convert round every
// node, and nothing could be fused. A node stays narrow if a kernel for that is to be preferred, or
// its operator needs exact types. A cast to the narrow type still rounds.
//
// A graph is left alone where a type that this turns on is not known, or where it makes the
// narrow type out of bits. Returns whether it changed.
bool WidenTypes(Graph& graph, const KernelSelection& kernels, const Limits& limits);

}  // namespace lite
