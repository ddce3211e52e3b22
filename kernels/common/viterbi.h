#pragma once

// crf_decoding, but for its inner loop, which each target brings.

#include <cstdint>

#include "operators/sequence_model.h"

namespace lite::kernels {

// best[k] = the greatest of before[from] + moves[from, k], over `tags` tags.
using ViterbiStep = void (*)(const float* before, const float* moves, int64_t tags, float* best);

int64_t ViterbiScratchBytes(const operators::CrfDecodingParam& param);
void Viterbi(const operators::CrfDecodingParam& param, ViterbiStep step, float* scratch);

}  // namespace lite::kernels
