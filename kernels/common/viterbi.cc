#include "kernels/common/viterbi.h"

#include <algorithm>

#include "operators/ragged.h"

namespace lite::kernels {
namespace {

// The first k with the greatest score[k] + onward[k * stride].
int64_t BestTag(const float* score, const float* onward, int64_t stride, int64_t tags) {
  int64_t best = 0;
  float greatest = score[0] + onward[0];
  for (int64_t k = 1; k < tags; ++k) {
    const float total = score[k] + onward[k * stride];
    best = total > greatest ? k : best;
    greatest = std::max(greatest, total);
  }
  return best;
}

// score[t, k] becomes that of the best path that reaches tag k at row t.
void DecodeSequence(const operators::CrfDecodingParam& param, ViterbiStep step, int64_t first,
                    int64_t length, float* score) {
  if (length == 0) return;
  const int64_t tags = param.Transition->dims()[1];
  const float* emission = param.Emission->data<float>() + first * tags;
  const float* start = param.Transition->data<float>();
  const float* end = start + tags;
  const float* moves = end + tags;
  int64_t* path = param.ViterbiPath->mutable_data<int64_t>() + first;

  std::copy_n(start, tags, score);
  for (int64_t t = 0; t < length; ++t) {
    float* row = score + t * tags;
    if (t > 0) step(row - tags, moves, tags, row);
    for (int64_t k = 0; k < tags; ++k) row[k] += emission[t * tags + k];
  }
  path[length - 1] = BestTag(score + (length - 1) * tags, end, 1, tags);
  for (int64_t t = length - 1; t-- > 0;) {
    path[t] = BestTag(score + t * tags, moves + path[t + 1], tags, tags);
  }
}

}  // namespace

int64_t ViterbiScratchBytes(const operators::CrfDecodingParam& param) {
  const DDim& dims = param.Emission->dims();
  const int64_t longest =
      param.Length != nullptr ? dims[1] : operators::Sequences(*param.Emission).longest();
  return longest * dims.back() * int64_t{sizeof(float)};
}

void Viterbi(const operators::CrfDecodingParam& param, ViterbiStep step, float* scratch) {
  if (param.Length == nullptr) {
    const operators::Sequences sequences(*param.Emission);
    for (int64_t i = 0; i < sequences.size(); ++i) {
      DecodeSequence(param, step, sequences.first(i), sequences.length(i), scratch);
    }
    return;
  }
  const int64_t padded = param.Emission->dims()[1];
  std::ranges::fill(param.ViterbiPath->mutable_values<int64_t>(), 0);
  for (int64_t i = 0; i < param.Length->numel(); ++i) {
    const int64_t length = param.Length->IntAt(i);
    LITE_ENSURE(length >= 0 && length <= padded, "Length is ", length, " at position ", i,
                ", but must be from 0 to Emission's padded length of ", padded);
    DecodeSequence(param, step, i * padded, length, scratch);
  }
}

}  // namespace lite::kernels
