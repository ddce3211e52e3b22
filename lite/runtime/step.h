#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lite/core/kernel.h"
#include "lite/runtime/cell.h"
#include "lite/runtime/environment.h"
#include "lite/runtime/model.h"
#include "lite/runtime/picker.h"
#include "lite/runtime/report.h"

namespace lite {

// One kernel at work on one node or conversion. Errors leave it with the node and its shapes.
class Step final : private KernelContext {
 public:
  // `node` is -1 for a conversion.
  Step(Model& model, Environment& environment, const OpInfo& op, const Attributes& attributes,
       std::string name, int node, bool per_shape);
  ~Step() override;

  // Binds the cells, of which null ones are absent, and infers the outputs' shapes.
  void Connect(std::vector<Cell*> inputs, std::vector<Cell*> outputs);
  // Makes and prepares the first kernel of `verdicts`.
  void Adopt(const std::vector<Verdict>& verdicts, Tick now);

  // Infers again if an input changed. False if the kernel does not fit the new shapes.
  bool Refresh(Tick now);
  void ReInitIfNeeded();
  // Counts its memory outside the arena towards the limit of this run.
  void Claim() { claim_.Set(CheckedAdd(output_bytes_, kernel_bytes_)); }
  void ForceReInit() { needs_reinit_ = true; }
  void Run();

  // Whether the outputs' shapes are known only after Run.
  bool data_dependent() const { return op_.info().data_dependent; }
  bool per_shape() const { return per_shape_; }
  const std::string& name() const { return name_; }
  const Operator& op() const { return op_; }
  const KernelInfo& info() const { return *verdicts_[0].kernel; }
  KernelBase& kernel() { return *kernel_; }
  const std::vector<Cell*>& inputs() const { return inputs_; }
  const std::vector<Cell*>& outputs() const { return outputs_; }

  Error Blame(const Error& error) const;
  StepReport Report() const;

 private:
  Workers& workers() override { return environment_.pool; }
  std::shared_ptr<const void> Share(FunctionRef<std::shared_ptr<const void>()> make) override;
  std::unique_ptr<Subprogram> Compile(const std::shared_ptr<const Graph>& graph) override;
  void CheckCancelled() override;
  uint64_t seed() override;

  void Infer();
  void ClaimOutputs();
  void KeepVerdicts(const std::vector<Verdict>& verdicts);
  int64_t BytesPackedAgain() const;
  uint64_t Signature() const;
  void Publish(Tick now);

  Model& model_;
  Environment& environment_;
  Operator op_;
  std::string name_;
  int node_;
  bool per_shape_;
  std::vector<Cell*> inputs_;
  std::vector<Cell*> outputs_;
  std::vector<Verdict> verdicts_;  // On the kernels that can run it, its own first.
  std::vector<std::pair<const KernelInfo*, const std::string*>> rejections_;
  std::unique_ptr<KernelBase> kernel_;
  Tensor scratch_;          // Of a per-shape step, which runs before the arena is planned.
  uint64_t signature_ = 0;  // Of the ranks, types and layouts that the kernel was picked for.
  Tick inferred_ = 0;
  Budget::Claim claim_;
  int64_t output_bytes_ = 0;  // Of the outputs, LoDs and scratch that it keeps outside the arena.
  int64_t kernel_bytes_ = 0;  // Of weights that it packed and could not free.
  bool needs_reinit_ = true;
  bool has_work_ = true;
};

}  // namespace lite
