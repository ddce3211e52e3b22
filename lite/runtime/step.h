#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lite/core/kernel_runner.h"
#include "lite/runtime/environment.h"
#include "lite/runtime/model.h"
#include "lite/runtime/picker.h"
#include "lite/runtime/report.h"
#include "lite/runtime/runtime_value.h"

namespace lite {

// One node or inserted conversion of a compiled segment: its operator, values and kernel. A step
// infers its shapes again when those of its inputs change, counts its memory towards the limit, and
// adds the node's name and input shapes to every error.
class Step final : private KernelContext {
 public:
  // `node` is -1 for a conversion.
  Step(Model& model, Environment& environment, const OpInfo& op, const Attributes& attributes,
       std::string name, int node, bool per_shape);
  ~Step() override;

  // Binds the values and infers the outputs' shapes. Null stands for an absent value.
  void Connect(std::vector<RuntimeValue*> inputs, std::vector<RuntimeValue*> outputs);
  // Creates and prepares the first kernel of `verdicts`.
  void Adopt(const std::vector<Verdict>& verdicts, Revision now);

  // Infers the shapes again if an input has changed. Returns false if the segment must be compiled
  // again, because the kernel does not fit the new shapes, is outgrown, or can no longer work in
  // place.
  bool Refresh(Revision now);
  void ReInitIfNeeded();
  // Counts the step's memory outside the arena towards this run's memory limit.
  void Claim() { claim_.Set(CheckedAdd(output_bytes_, kernel_bytes_)); }
  void ForceReInit() { runner_->ShapesChanged(); }
  void Run();

  // Whether the first output can be written over the input at `position`, at every shape to come.
  bool CanAlwaysOverwrite(size_t position) const;
  // The input whose memory the plan has given to the first output, or null.
  RuntimeValue* overwritten() const { return overwritten_ < 0 ? nullptr : inputs_[overwritten_]; }
  void set_overwritten(size_t position) { overwritten_ = static_cast<int>(position); }

  // Whether the outputs' shapes are known only after Run.
  bool data_dependent() const { return op_.info().data_dependent; }
  bool per_shape() const { return per_shape_; }
  const std::string& name() const { return name_; }
  const Operator& op() const { return op_; }
  const KernelInfo& info() const { return *verdicts_[0].kernel; }
  KernelRunner& runner() { return *runner_; }
  const std::vector<RuntimeValue*>& inputs() const { return inputs_; }
  const std::vector<RuntimeValue*>& outputs() const { return outputs_; }

  // Returns `error` with the node's name and input shapes added.
  Error Blame(const Error& error) const;
  StepReport Report() const;

 private:
  Workers& workers() override { return environment_.pool; }
  std::shared_ptr<const void> Share(FunctionRef<std::shared_ptr<const void>()> make) override;
  std::unique_ptr<Subprogram> Compile(const std::shared_ptr<const Graph>& graph) override;
  void CheckCancelled() override;
  uint64_t seed() override;

  [[noreturn]] void BlameKernel() const;
  void CheckOutputsAreAsInferred() const;
  void Infer();
  void ClaimOutputs();
  void KeepVerdicts(const std::vector<Verdict>& verdicts);
  int64_t BytesPackedButNotFreed() const;
  const DDim* DeclaredDims(size_t position) const;
  void PublishChanges(Revision now);

  Model& model_;
  Environment& environment_;
  Operator op_;
  std::string name_;
  int node_;
  bool per_shape_;
  std::vector<RuntimeValue*> inputs_;
  std::vector<RuntimeValue*> outputs_;
  std::vector<Verdict> verdicts_;  // For the kernels that fit, the picked one first.
  std::vector<std::pair<const KernelInfo*, const std::string*>> rejections_;
  std::optional<KernelRunner> runner_;
  Revision inferred_ = 0;  // When the shapes were last inferred.
  Budget::Claim claim_;
  int64_t output_bytes_ = 0;  // The outputs, LoDs and scratch that lie outside the arena.
  int64_t kernel_bytes_ = 0;  // The packed weights whose originals could not be freed.
  double outgrown_at_ = std::numeric_limits<double>::infinity();
  int overwritten_ = -1;  // A position in `inputs_`.
};

}  // namespace lite
