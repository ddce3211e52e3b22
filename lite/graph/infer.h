#pragma once

#include <vector>

#include "lite/core/operator.h"
#include "lite/core/value_info.h"
#include "lite/graph/editor.h"

namespace lite {

// An operator ahead of a run: bound to its constants, and to tensors without data that stand in for
// its other inputs and its outputs.
class DryRun {
 public:
  struct Input {
    const Tensor* constant = nullptr;
    const ValueInfo* info = nullptr;  // Of one that is not constant. With neither, it is absent.
  };

  // `outputs` says which of them are wanted.
  DryRun(const OpInfo& op, const Attributes& attributes, const std::vector<Input>& inputs,
         const std::vector<bool>& outputs);
  static DryRun Of(const Editor& editor, const Node& node);
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun();

  // Works out what it can of the outputs. An operator that is seen to fail is an error.
  void InferShape();
  // Whether all that the outputs' shapes follow from is known, but for LoDs.
  bool concrete() const { return concrete_; }
  const ValueInfo& output(size_t index) const { return infos_[op_.inputs().size() + index]; }

  Operator& op() { return op_; }

 private:
  Operator op_;
  std::vector<Tensor> stand_ins_;  // For the inputs, and then the outputs.
  std::vector<ValueInfo> infos_;   // Likewise.
  bool concrete_ = true;
};

}  // namespace lite
