#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "lite/check/guarded_block.h"
#include "lite/check/rig_context.h"
#include "lite/check/trial.h"

namespace lite::check {

// One kernel object, driven as the runtime would drive it, but in guarded and poisoned memory and
// with no more than its contract promises.
class Rig {
 public:
  Rig(const KernelInfo& kernel, const Sample& first, Staging staging, Workers& workers,
      Poison output_poison = Poison::kOutput);

  // Takes the sample's shapes. Returns why the operator refuses them; empty if it does not.
  std::string Infer(Sample& sample);
  // After Infer: why the kernel refuses them.
  std::string Rejects(Sample& sample);
  const Operator& op() const { return op_; }

  // Prepares the kernel if need be, and lays out the tensors and the scratch.
  void Load(Sample& sample);
  // Returns false, as the runtime would skip it, if every output is empty.
  bool Run();

  // After Run: how the kernel misused memory; empty if it did not.
  std::string Misuse();
  // Row-major.
  Tensor Output(size_t index) const;
  std::string OutputName(size_t index) const;

 private:
  struct Operand {
    std::string name;
    const Slot* slot = nullptr;
    Placement placement;
    Tensor tensor;
    std::shared_ptr<GuardedBlock> block;
  };

  void Prepare();
  void ReleasePacked();
  void SetLayouts();
  void SetPitches();
  bool HasWork() const;
  std::vector<Operand*> AliasedParts(Operand*& whole);
  void Allocate(Operand& operand, Poison poison);
  void LoadInput(Sample& sample, size_t index);

  const KernelInfo& info_;
  Staging staging_;
  Poison output_poison_;
  Operator op_;
  RigContext context_;
  std::deque<Operand> inputs_;
  std::deque<Operand> outputs_;
  std::unique_ptr<GuardedBlock> scratch_;
  std::unique_ptr<KernelBase> kernel_;
  std::string shapes_;  // Of the last Infer.
  bool shapes_changed_ = true;
};

}  // namespace lite::check
