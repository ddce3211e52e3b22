#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "lite/api/generator.h"

namespace lite::generate {

// Picks tokens from logits, as the options say.
class Sampler {
 public:
  // Options out of range are an error.
  explicit Sampler(const GenerateOptions& options = {});

  int64_t Pick(std::span<const float> logits);

 private:
  struct Candidate {
    float weight;
    int32_t token;
  };

  int64_t Draw(std::span<const float> logits, float peak);
  void KeepLikeliest(size_t count);

  double temperature_;
  int64_t top_k_;
  double top_p_;
  std::vector<int64_t> suppressed_;
  std::mt19937_64 random_;
  std::vector<float> allowed_;  // The logits, where some are suppressed.
  std::vector<Candidate> candidates_;
};

}  // namespace lite::generate
