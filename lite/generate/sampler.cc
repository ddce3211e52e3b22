#include "lite/generate/sampler.h"

#include <algorithm>
#include <cmath>

namespace lite::generate {
namespace {

struct Peak {
  float logit = -INFINITY;
  size_t token = 0;
};

// The first of the highest logits, or a NaN if there is one.
Peak PeakOf(std::span<const float> logits) {
  // Few blocks hold a new peak, and the test for that becomes vector code.
  constexpr size_t kBlock = 64;
  Peak peak;
  for (size_t first = 0; first < logits.size(); first += kBlock) {
    const size_t count = std::min(kBlock, logits.size() - first);
    size_t no_higher = 0;
    if (count == kBlock) {
      for (size_t i = 0; i < kBlock; ++i) no_higher += logits[first + i] <= peak.logit ? 1 : 0;
    }
    for (size_t i = first; no_higher != kBlock && i < first + count; ++i) {
      if (std::isnan(logits[i])) return {logits[i], i};
      if (logits[i] > peak.logit) peak = {logits[i], i};
    }
  }
  return peak;
}

}  // namespace

Sampler::Sampler(const GenerateOptions& options)
    : temperature_(options.temperature),
      top_k_(options.top_k),
      top_p_(options.top_p),
      suppressed_(options.suppress_tokens),
      random_(options.seed ? *options.seed : std::random_device()()) {
  LITE_ENSURE(temperature_ >= 0 && std::isfinite(temperature_), "temperature is ", temperature_,
              ", but must be a finite number from 0 up");
  LITE_ENSURE(top_k_ >= 0, "top_k is ", top_k_, ", but must be 0 for all tokens, or more");
  LITE_ENSURE(top_p_ > 0 && top_p_ <= 1, "top_p is ", top_p_,
              ", but must be above 0 and at most 1");
}

int64_t Sampler::Pick(std::span<const float> logits) {
  if (!suppressed_.empty()) {
    allowed_.assign(logits.begin(), logits.end());
    for (const int64_t token : suppressed_) {
      if (token >= 0 && token < std::ssize(allowed_)) allowed_[token] = -INFINITY;
    }
    logits = allowed_;
  }
  const Peak peak = PeakOf(logits);
  LITE_ENSURE(!std::isnan(peak.logit), "the model's logit for token ", peak.token, " is NaN");
  LITE_ENSURE(peak.logit > -INFINITY, "no token is left to pick");
  if (temperature_ == 0 || std::isinf(peak.logit)) return static_cast<int64_t>(peak.token);
  return Draw(logits, peak.logit);
}

// Leaves them in order, with ties by token, so that a seed draws the same with every library.
void Sampler::KeepLikeliest(size_t count) {
  const auto is_likelier = [](const Candidate& a, const Candidate& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
  };
  count = std::min(count, candidates_.size());
  std::ranges::partial_sort(candidates_, candidates_.begin() + static_cast<ptrdiff_t>(count),
                            is_likelier);
  candidates_.resize(count);
}

int64_t Sampler::Draw(std::span<const float> logits, float peak) {
  candidates_.resize(logits.size());
  for (size_t i = 0; i < logits.size(); ++i) candidates_[i] = {logits[i], static_cast<int32_t>(i)};
  if (top_k_ > 0 && top_k_ < std::ssize(logits)) KeepLikeliest(top_k_);
  double total = 0;
  for (Candidate& candidate : candidates_) {
    const double exponent = (double{candidate.weight} - peak) / temperature_;
    candidate.weight = exponent < -80 ? 0 : std::exp(static_cast<float>(exponent));
    total += candidate.weight;
  }
  if (top_p_ < 1) {
    // All that are lighter than this weigh less than what top_p leaves out, so they need no
    // sorting.
    const double negligible = total * (1 - top_p_) / static_cast<double>(candidates_.size());
    std::erase_if(candidates_,
                  [&](const Candidate& c) { return c.weight < std::min(negligible, 1.0); });
    KeepLikeliest(candidates_.size());
    const double wanted = total * top_p_;
    size_t count = 0;
    for (total = 0; count < candidates_.size() && total < wanted; ++count) {
      total += candidates_[count].weight;
    }
    candidates_.resize(count);
  }
  // The standard's distributions differ from one library to the next.
  const double drawn = static_cast<double>(random_() >> 11) * 0x1p-53 * total;
  double passed = 0;
  for (const Candidate& candidate : candidates_) {
    passed += candidate.weight;
    if (drawn < passed) return candidate.token;
  }
  return std::ranges::max(candidates_, {}, &Candidate::weight).token;
}

}  // namespace lite::generate
