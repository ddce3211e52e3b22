#pragma once

// Which precision a node computes in. That follows from the registered kernels and the order of the
// valid places alone, so a kernel for another precision is reached as soon as it is registered.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lite/core/kernel_selection.h"
#include "lite/core/precision_form.h"
#include "lite/runtime/picker.h"

namespace lite {

// The best kernel of `op` that is written for the type `narrow`. Null if there is none, or if an
// earlier place asks for the wider type and has a kernel.
const KernelInfo* PreferredNarrowKernel(const KernelSelection& kernels, std::string_view op,
                                        PrecisionType narrow);

// The other precision that is worth weighing for a node, given the verdicts on its own kernels:
// float for a quantised operator; the wider type where no kernel takes a narrow one; or a narrow
// type that the valid places ask for. Nothing if the build lacks an operator that it needs.
std::optional<PrecisionForm> OtherForm(const Operator& op, const Attributes& attributes,
                                       const std::vector<Verdict>& own,
                                       const KernelSelection& kernels);

// Joins the verdicts on a node and on its other form, which converts `converted` elements in each
// run. That form goes first if its place does, or if it costs less in all.
std::vector<Verdict> WeighForms(std::vector<Verdict> own, std::vector<Verdict> other,
                                int64_t converted);

}  // namespace lite
