#include "lite/runtime/picker.h"

#include <algorithm>
#include <tuple>

#include "lite/core/registry.h"
#include "lite/core/tailoring.h"

namespace lite {
namespace {

double ConversionCost(const Verdict& verdict, const Operator& op, const Surroundings& around) {
  double elements = 0;
  for (size_t i = 0; i < op.inputs().size(); ++i) {
    const Tensor* input = op.inputs()[i];
    if (input == nullptr || around.converted_inputs[i]) continue;
    const auto wanted = LayoutFor(verdict, op, SlotAt(op.fields().inputs(), i), false, *input);
    if (wanted != DATALAYOUT(kAny) && wanted != input->layout()) {
      elements += static_cast<double>(input->numel());
    }
  }
  for (size_t i = 0; i < op.outputs().size(); ++i) {
    const Tensor* output = op.outputs()[i];
    if (output == nullptr || !around.plain_outputs[i]) continue;
    const Slot& slot = SlotAt(op.fields().outputs(), i);
    if (LayoutFor(verdict, op, slot, true, *output) == DATALAYOUT(kNHWC)) {
      elements += static_cast<double>(output->numel());
    }
  }
  return elements * kConversionCyclesPerElement;
}

Verdict Judge(const KernelInfo& kernel, const Operator& op, const KernelSelection& options,
              const Surroundings& around) {
  Verdict verdict;
  verdict.kernel = &kernel;
  verdict.rejection = options.Excludes(kernel);
  if (OARLOCK_KEEPS_DEVICES && verdict.rejection.empty() && IsDevice(kernel.place.target) &&
      around.why_on_cpu != nullptr) {
    verdict.rejection = around.why_on_cpu;
  }
  if (verdict.rejection.empty()) verdict.rejection = kernel.Rejects(op, options.features);
  if (!verdict.rejection.empty()) return verdict;
  verdict.place_rank = options.PlaceRank(kernel);

  // On a tie, a kernel that takes any layout carries channels-last on.
  const double plain = ConversionCost(verdict, op, around);
  verdict.layout = DATALAYOUT(kNHWC);
  const double channels_last = ConversionCost(verdict, op, around);
  const bool arrives_channels_last = std::ranges::any_of(op.inputs(), [](const Tensor* input) {
    return input != nullptr && input->layout() == DATALAYOUT(kNHWC);
  });
  if (plain < channels_last || !arrives_channels_last) verdict.layout = DATALAYOUT(kNCHW);
  verdict.cost = kernel.Cost(op) + (verdict.layout == DATALAYOUT(kNCHW) ? plain : channels_last);
  return verdict;
}

bool Beats(const Verdict& a, const Verdict& b) {
  // At equal cost, the kernel that needs more of the CPU presumably makes use of it.
  const auto key = [](const Verdict& v) {
    return std::tuple(!v.rejection.empty(), v.place_rank, v.kernel->builtin, v.cost,
                      ~v.kernel->features);
  };
  return key(a) < key(b);
}

}  // namespace

DataLayoutType LayoutFor(const Verdict& verdict, const Operator& op, const Slot& slot, bool output,
                         const Tensor& tensor) {
  if (slot.data_unused) return DATALAYOUT(kAny);
  const DataLayoutType layout = verdict.kernel->PlaceOf(slot, output).layout;
  if (layout != DATALAYOUT(kAny)) {
    // A data-dependent output has no rank yet.
    return tensor.rank() < 3 && !output ? DATALAYOUT(kNCHW) : layout;
  }
  // An operand of lower rank is aligned at its last axis, so its axis 1 is not the channels.
  const Tensor* first = op.outputs().empty() ? nullptr : op.outputs()[0];
  const bool follows = first != nullptr && first->rank() == tensor.rank() && tensor.rank() >= 3;
  return follows ? verdict.layout : DATALAYOUT(kNCHW);
}

std::vector<Verdict> RankKernels(const Operator& op, const KernelSelection& options,
                                 const Surroundings& surroundings) {
  std::vector<Verdict> verdicts;
  for (const KernelInfo* kernel : registry::KernelsOf(op.info().name)) {
    Verdict verdict = Judge(*kernel, op, options, surroundings);
    const auto position = std::ranges::upper_bound(verdicts, verdict, Beats);
    verdicts.insert(position, std::move(verdict));
  }
  return verdicts;
}

std::string ReasonAgainst(const Verdict& loser, const Verdict& winner) {
  if (!loser.rejection.empty()) return loser.rejection;
  if (loser.other_form != winner.other_form && loser.cost > winner.cost) {
    return StrCat("it costs ", loser.cost, " against ", winner.cost,
                  ", conversions of precision included");
  }
  if (Beats(loser, winner)) return "the other kernel was asked for, or picked at an earlier shape";
  if (loser.place_rank != winner.place_rank) return "its place stands later among the valid ones";
  if (loser.kernel->builtin != winner.kernel->builtin) return "a kernel from outside goes first";
  if (loser.cost == winner.cost) return "it is no cheaper";
  return StrCat("it costs ", loser.cost, " against ", winner.cost, " (estimated cycles)");
}

}  // namespace lite
