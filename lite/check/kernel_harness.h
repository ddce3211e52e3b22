#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "lite/check/device_copy.h"
#include "lite/check/guarded_block.h"
#include "lite/check/harness_context.h"
#include "lite/check/trial.h"
#include "lite/core/kernel_runner.h"

namespace lite::check {

// Runs one kernel object on generated inputs. Like the runtime it uses a KernelRunner, but it puts
// every tensor in guarded and poisoned memory, so that a stray access shows.
class KernelHarness {
 public:
  KernelHarness(const KernelInfo& kernel, const Sample& first, RunSetup setup, Workers& workers,
                Poison output_poison = Poison::kOutput);

  // Takes the sample's shapes. Returns why the operator refuses them; empty if it does not.
  std::string Infer(Sample& sample);
  // Call after Infer. Returns why the kernel refuses the shapes; empty if it does not.
  std::string Rejects(Sample& sample);
  const Operator& op() const { return op_; }

  // Prepares the kernel if need be, and lays out the tensors and the scratch.
  void Load(Sample& sample);
  // Returns false if the kernel was skipped, because every output is empty.
  bool Run();

  // Call after Run. Describes a stray write or a use of unwritten memory; empty if there was none.
  std::string FindMemoryError();
  // A row-major copy of an output.
  Tensor Output(size_t index) const;
  std::string OutputName(size_t index) const;

 private:
  struct Operand {
    std::string name;
    const Slot* slot = nullptr;
    Placement placement;
    Tensor tensor;
    std::shared_ptr<GuardedBlock> block;
    TargetType target = TARGET(kHost);  // Where the kernel wants it.
    DeviceCopy on_device;
  };

  void Prepare();
  void MoveToDevice();
  std::string MoveBackFromDevice();
  void ReleasePacked();
  std::string DescribeOutputs() const;
  void SetLayouts();
  void SetPitches();
  std::vector<Operand*> AliasedParts(Operand*& whole);
  void Allocate(Operand& operand, Poison poison);
  void LoadInput(Sample& sample, size_t index);

  const KernelInfo& info_;
  RunSetup setup_;
  Poison output_poison_;
  Operator op_;
  HarnessContext context_;
  std::deque<Operand> inputs_;
  std::deque<Operand> outputs_;
  std::unique_ptr<GuardedBlock> scratch_;
  KernelRunner runner_;
  std::string inferred_;  // The outputs before Run, as text.
  std::string shapes_;    // The inputs of the last Infer, as text.
};

}  // namespace lite::check
