#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/api/signature.h"
#include "lite/generate/decoder_graph.h"
#include "lite/runtime/program.h"

namespace lite::generate {

// Runs a decoder's graph step by step, and keeps its state between the steps.
class Decoder {
 public:
  Decoder(DecoderGraph graph, const KernelSelection& kernels, Environment& environment);

  // The inputs that are neither tokens nor state.
  std::vector<TensorInfo> GivenInputs() const;
  // Has the input of this name, if there is one, read `tensor` where it lies.
  void Give(const std::string& name, const Tensor& tensor);

  // Forgets all tokens.
  void Restart() { position_ = 0; }
  // Makes room in the caches for this many tokens in all.
  void Reserve(int64_t tokens);
  // Reads tokens that follow those so far. After an error, all is as it was before.
  void Read(std::span<const int64_t> tokens);

  // The tokens that the state stands for. Without a state, there are none.
  int64_t position() const { return position_; }
  // The most tokens to give to one Read.
  int64_t most_tokens() const;
  const std::vector<TensorInfo>& outputs() const { return signature_.outputs; }
  const Tensor& output(size_t index) const { return program_.output(index); }
  void set_observer(StepObserver* observer) { program_.SetObserver(observer); }

 private:
  void Feed(size_t input, std::span<const int64_t> tokens);
  void FeedState(const State& state, int64_t end);

  std::vector<Role> roles_;
  std::vector<State> states_;
  bool one_token_at_a_time_;
  Signature signature_;
  Environment& environment_;
  Program program_;
  int64_t position_ = 0;
};

}  // namespace lite::generate
