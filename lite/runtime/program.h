#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "lite/runtime/arena.h"
#include "lite/runtime/compiler.h"
#include "lite/runtime/memory_plan.h"

namespace lite {

// A model with the tensors, kernels and memory to run it. Each segment is compiled when it is
// first reached, and brought up to date when a shape that it depends on has changed.
class Program final : public Subprogram {
 public:
  Program(std::shared_ptr<Model> model, Environment& environment, bool fresh_outputs = false);
  ~Program() override;

  Tensor& input(size_t index) override;
  const Tensor& output(size_t index) const override;
  void Run() override;
  Tensor TakeOutput(size_t index);
  // Has an output lie in the memory of an input, so that state lasts from run to run without a
  // copy. Its kernel must allow for that, and be the input's only reader. Call it before any run.
  void KeepInPlace(size_t output, size_t input);

  // Whether the first segment's shapes follow from those of the inputs alone.
  bool CanPrepare() const;
  // Compiles and plans the first segment, without binding memory or running it.
  void Prepare();
  // Whether Prepare has given this output its shape.
  bool IsPrepared(size_t output) const;

  // A measure of the memory that the present shapes need, whatever room there is from earlier ones.
  int64_t Demand() const;
  // Gives back all memory but that of the inputs and the weights. The next run compiles afresh.
  void ReleaseMemory();

  void SetObserver(StepObserver* observer);

  Arena& arena() { return arena_; }
  const std::shared_ptr<Model>& model() const { return model_; }
  std::vector<StepReport> Report() const;

 private:
  struct Segment {
    const Schedule::Span* span = nullptr;
    CompiledSegment code;
    MemoryPlan plan;
    bool compiled = false;
    uint32_t model_changes = 0;  // When it was compiled.
    Revision updated = 0;
    int64_t bytes = 0;  // How much of the arena it needs.
  };

  void ClaimInputs();
  void Update(Segment& segment);
  void Discard(Segment& segment);
  void Compile(Segment& segment);
  void Bind(Segment& segment);
  void RunOnCopyOfInput(Step& step);

  std::shared_ptr<Model> model_;
  Environment& environment_;
  std::vector<RuntimeValue> values_;
  std::vector<RuntimeValue*> results_;  // By ValueId: the row-major form of a graph output.
  std::vector<Segment> segments_;
  Arena arena_;
  Arena input_copy_;  // For RunOnCopyOfInput.
  Budget::Claim arena_claim_;
  Budget::Claim inputs_claim_;
  Revision now_ = 0;
  bool fresh_outputs_;
};

}  // namespace lite
