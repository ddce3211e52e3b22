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
  // Reads what it has not yet of a text, in as many steps as the graph needs.
  void CatchUp(std::span<const int64_t> text);

  const std::vector<TensorInfo>& outputs() const { return signature_.outputs; }
  const Tensor& output(size_t index) const { return program_.output(index); }
  void set_observer(StepObserver* observer) { program_.SetObserver(observer); }

 private:
  void Feed(size_t input, std::span<const int64_t> tokens);
  void FeedMask(size_t input, int64_t count);
  void FeedState(const State& state, int64_t end);
  // A step that leaves the state as it is.
  void Run(std::span<const int64_t> tokens);
  // Finds from the next two tokens whether several can be read at once. It may read or forget some.
  bool ReadsAtOnce(std::span<const int64_t> two);

  std::vector<Role> roles_;
  std::vector<State> states_;
  Reading reading_;
  bool traced_with_one_token_;
  Signature signature_;
  Environment& environment_;
  Program program_;
  int64_t position_ = 0;  // The tokens that the state stands for. Without a state, there are none.
};

}  // namespace lite::generate
