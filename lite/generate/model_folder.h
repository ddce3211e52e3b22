#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lite/core/limits.h"

namespace lite::generate {

// The files of a generative model and its settings, as Optimum and ONNX Runtime's model builder
// leave them. What there is not, or is not said, is empty or 0.
struct ModelFolder {
  // `path` is the folder or the decoder's file. An empty one stands for a model in memory.
  ModelFolder(const std::string& path, const Limits& limits);

  std::string decoder;
  // Where an export has a decoder with a cache and one without, the latter.
  std::string first_decoder;
  std::string encoder;
  bool decoder_has_twin = false;  // It was exported with one without a cache, which may be gone.

  std::vector<int64_t> stop_tokens;
  std::optional<int64_t> start_token;  // What a decoder that follows an encoder reads first.
  int64_t context_length = 0;
  int64_t encoder_context_length = 0;  // Where it is not the same.
};

}  // namespace lite::generate
