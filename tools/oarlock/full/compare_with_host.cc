// `run --compare_with_host`: finds the first node whose result departs from the host kernels'.

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "lite/check/compare.h"
#include "lite/core/registry.h"
#include "lite/runtime/report.h"
#include "tools/oarlock/full/tolerance.h"
#include "tools/oarlock/inputs.h"
#include "tools/oarlock/run.h"
#include "tools/oarlock/text.h"

namespace lite::cli {
namespace {

// Records each node's outputs in a run on the host kernels, and compares those of a second run with
// them. Both predictors have the same graph, so their nodes pair up.
class NodeComparer : public StepObserver {
 public:
  // The kernels must work in place here too, in case that is where they go wrong.
  bool NeedsInputsAfterStep() const override { return false; }

  void Before(const Event& /*event*/) override {}

  void After(const Event& event) override {
    if (event.node < 0 || !departure_.empty()) return;
    std::deque<Tensor>& expected = expected_[{event.node, event.name}];
    for (size_t i = 0; i < event.op.outputs().size(); ++i) {
      const Tensor* output = event.op.outputs()[i];
      if (output == nullptr) continue;
      if (recording_) {
        expected.push_back(check::ToRowMajor(*output));
      } else if (!expected.empty()) {
        Compare(event, i, expected.front());
        expected.pop_front();
      }
    }
  }

  void StartComparing() { recording_ = false; }
  const std::string& departure() const { return departure_; }
  int compared() const { return compared_; }

 private:
  void Compare(const Event& event, size_t index, const Tensor& expected) {
    const Tensor& output = *event.op.outputs()[index];
    // One of the two computes a float16 node in float. The next node shows any departure.
    if (output.precision() != expected.precision() || !departure_.empty()) return;
    ++compared_;
    const std::string difference =
        check::Difference(check::ToRowMajor(output), expected, ToleranceOfFlags());
    if (difference.empty()) return;
    departure_ = StrCat(event.kernel.op, " \"", event.name,
                        "\" is the first node to depart from the host kernels\n  kernel: ",
                        event.kernel.FullName(), "\n  inputs: ", event.op.DescribeInputs(), "\n  ",
                        SlotAt(event.op.fields().outputs(), index).name, " ", difference);
  }

  bool recording_ = true;
  int compared_ = 0;
  std::map<std::pair<int, std::string>, std::deque<Tensor>> expected_;
  std::string departure_;
};

void CompareWithHost(Predictor& predictor, const Config& config) {
  Config reference = config;
  reference.set_valid_places({{TARGET(kHost)}});
  reference.set_tuning_file({});
  // A plugin's host kernel would be picked over the built-in one, and so be its own reference.
  for (const OpInfo* op : registry::Ops()) {
    const std::vector<const KernelInfo*> kernels = registry::KernelsOf(op->name);
    if (std::ranges::none_of(kernels, &KernelInfo::builtin)) continue;
    for (const KernelInfo* kernel : kernels) {
      if (!kernel->builtin) reference.disable_kernels(kernel->FullName());
    }
  }

  NodeComparer comparer;
  Predictor host(reference);
  CopyInputs(predictor, host);
  host.set_observer(&comparer);
  host.Run();

  comparer.StartComparing();
  predictor.set_observer(&comparer);
  try {
    predictor.Run();
  } catch (const Error&) {
    if (comparer.departure().empty()) throw;  // After a departure, report that as the cause.
  }
  predictor.set_observer(nullptr);
  LITE_ENSURE(comparer.departure().empty(), comparer.departure());
  Print("all ", comparer.compared(), " results of nodes agree with the host kernels\n");
}

[[maybe_unused]] const bool comparison_registered = RegisterHostComparison(CompareWithHost);

}  // namespace
}  // namespace lite::cli
