// Computes, once, what does not depend on the model's inputs.

#include <algorithm>

#include "lite/core/denormals.h"
#include "lite/core/kernel_runner.h"
#include "lite/core/registry.h"
#include "lite/graph/infer.h"
#include "operators/passes/match.h"

namespace lite::passes {
namespace {

// A result may be this large, or as large as 8-bit inputs are once widened. What would grow more
// stays in the graph, and so out of .oar files.
constexpr int64_t kSmallBytes = 1 << 16;
constexpr int64_t kMaxGrowth = 4;
// Host kernels are slow, so heavy work is left to the fast ones.
constexpr double kMaxFlops = 2e8;

// A built-in one if there is any, so that the result does not depend on the plugins at hand.
const KernelInfo* FindHostKernel(const Operator& op) {
  const KernelInfo* found = nullptr;
  for (const KernelInfo* kernel : registry::KernelsOf(op.info().name)) {
    if (kernel->place.target == TARGET(kHost) && kernel->place.layout != DATALAYOUT(kNHWC) &&
        (found == nullptr || (kernel->builtin && !found->builtin)) &&
        kernel->Rejects(op, 0).empty()) {
      found = kernel;
    }
  }
  return found;
}

bool RunOnHost(Editor& editor, Operator& op) {
  const KernelInfo* info = FindHostKernel(op);
  if (info == nullptr) return false;
  if (info->aliasing == Aliasing::kView && op.outputs().size() == 1) {
    // It shares the memory's owner itself: a long chain of owners would overflow the stack.
    Tensor& out = *op.outputs()[0];
    Tensor view = *op.inputs()[0];
    view.Resize(out.dims());
    view.set_precision(out.precision());
    view.set_lod(out.lod());
    out = view;
    return true;
  }
  int64_t read = 0;
  int64_t written = 0;
  for (const Tensor* x : op.inputs()) read += x != nullptr ? x->bytes() : 0;
  for (const Tensor* y : op.outputs()) written = CheckedAdd(written, y != nullptr ? y->bytes() : 0);
  if (written > std::max(kSmallBytes, kMaxGrowth * read) ||
      op.Flops() > kMaxFlops + static_cast<double>(read) || !editor.Afford(written)) {
    return false;
  }
  for (Tensor* y : op.outputs()) {
    if (y != nullptr) y->mutable_raw_data();
  }
  if (written == 0) return true;

  const DenormalScope keep(Denormals::kKeep);
  KernelRunner runner(*info, op);
  runner.Prepare();
  runner.ReInitIfNeeded();
  if (!editor.Afford(runner.scratch_bytes())) return false;
  runner.AllocateMemory();
  runner.Run();
  return true;
}

bool FoldConstants(Editor& editor, const Node& node) {
  const auto is_fixed = [&](ValueId id) { return id == kNoValue || editor.constant(id); };
  if (!std::ranges::all_of(node.inputs, is_fixed)) return false;
  const OpInfo& info = Editor::OpOf(node);
  if (info.impure || info.data_dependent) return false;

  DryRun run = DryRun::Of(editor, node);
  try {
    run.op().InferShape();
    if (!RunOnHost(editor, run.op())) return false;
  } catch (const Error&) {
    return false;  // The runtime reports it, if the node is ever reached.
  }
  const std::vector<Tensor*>& results = run.op().outputs();
  if (std::ranges::any_of(results, [](const Tensor* y) { return y && !y->lod().empty(); })) {
    return false;
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (editor.Uses(node.outputs[i]).empty()) continue;
    editor.Replace(node.outputs[i], editor.AddConstant(*results[i]));
  }
  return true;
}

// Quantised weights stay as they are until the passes that want them have looked.
bool FoldAllButDequantize(Editor& editor, const Node& node) {
  const bool waits = node.op == "dequantize" && SizeOf(editor.facts(node.inputs[0]).precision) <= 1;
  return !waits && FoldConstants(editor, node);
}

// The sizes of a tensor that are fixed, even where others are not.
bool FoldKnownSizes(Editor& editor, const Node& node) {
  if (node.outputs.size() != 1) return false;
  const ValueInfo& facts = editor.facts(node.outputs[0]);
  if (!facts.elements || !facts.elements->IsStatic()) return false;
  const DDim sizes = facts.elements->numbers();
  const DDim dims = facts.shape().numbers();
  const Tensor tensor = facts.precision == PRECISION(kInt32)
                            ? Tensor::From<int32_t>(dims, {sizes.begin(), sizes.end()})
                            : Tensor::From<int64_t>(dims, sizes.Vectorize());
  editor.Replace(node.outputs[0], editor.AddConstant(tensor));
  return true;
}

}  // namespace

REGISTER_LITE_PASS(fold_known_sizes, kSimplify, FoldKnownSizes).Order(1).Finalize();
REGISTER_LITE_PASS(fold_constants, kSimplify, FoldAllButDequantize).Order(2).Finalize();
REGISTER_LITE_PASS(fold_dequantized, kRecognize, FoldConstants).Order(-1).Finalize();

}  // namespace lite::passes
