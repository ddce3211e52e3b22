#pragma once

// What a decoder's graph allows when there are several tokens to read.

#include <cstdint>
#include <span>

#include "lite/generate/decoder_graph.h"
#include "lite/runtime/report.h"

namespace lite::generate {

// Whether reading tokens in pieces is sure to give what reading them at once does. That holds if
// only causal attention joins the tokens, and nothing else depends on how many there are.
bool MayReadInPieces(const Graph& graph, std::span<const Role> roles);

// Whether a mask with a row for each query reaches attention as it is: a float one is added to the
// scores, and any other is true where a key is seen.
bool IsPlainMask(const Graph& graph, ValueId mask);

// Watches a step of two tokens, to see whether the first of them attends to the second.
class CausalityCheck : public StepObserver {
 public:
  // `keys` counts all tokens, these two included.
  explicit CausalityCheck(int64_t keys) : keys_(keys) {}

  void Before(const Event& event) override;
  void After(const Event& event) override;
  bool NeedsInputsAfterStep() const override { return false; }

  bool causal() const { return causal_; }

 private:
  int64_t keys_;
  bool causal_ = true;
};

}  // namespace lite::generate
