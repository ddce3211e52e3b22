#pragma once

#include <cstdint>
#include <vector>

#include "lite/api/config.h"
#include "tools/oarlock/timing.h"

namespace lite::cli {

struct GenerationJob {
  int prompt_tokens;
  int new_tokens;
  int warmup;
  int repeats;
  bool profile;
};

// In milliseconds.
struct GenerationTimes {
  double load = 0;
  std::vector<double> prompt;    // For each run: until the first token, with any encoder.
  std::vector<double> decoding;  // All the new tokens after that.
  Profile prompt_profile;
  Profile token_profile;
};

// Generates greedily from a made-up prompt, with no stop token.
GenerationTimes TimeGeneration(const Config& config, const GenerationJob& job);

}  // namespace lite::cli
