#pragma once

#include <string>
#include <vector>

namespace lite {

// What a predictor does with the padding of a batch.
struct PaddingReport {
  // One sentence: that padding is left out, or why not. Empty if no attention is masked by an
  // input.
  std::string text;
  // If the model can be given sequences in place of a padded batch: the index of the input that is
  // 1 for a token and 0 for padding, and for each output whether it is [batch, length, ...].
  int mask_input = -1;
  std::vector<bool> output_has_tokens;
};

}  // namespace lite
