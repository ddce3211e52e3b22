#pragma once

#include <optional>
#include <vector>

#include "operators/passes/padding/facts.h"

namespace lite::passes::padding {

// The input of a model that marks its padding, and what the model makes of a 0 in it.
class MaskInput {
 public:
  // Finds the input from the Mask of an attention.
  MaskInput(const Facts& facts, ValueId attention_mask);

  // kNoValue unless the mask comes from one input [batch, 1..., length] that is no list of ids.
  ValueId id() const { return id_; }
  // Whether 0 stands for a real token.
  bool inverted() const { return inverted_; }

  // What a value holds for a token whose mark is 0, passing over biases that are added to it. This
  // is a forecast, which picks how to run; find_tokens looks at the masks themselves.
  std::optional<double> Forecast(ValueId id) const;

  // What a tensor [batch, length, n] is sure to hold for a token that is padding. With a
  // `length_axis` of 2, the tensor is [batch, n, length].
  std::optional<double> AtPadding(ValueId id, int length_axis = 1) const;

 private:
  std::optional<double> Evaluate(const Node& node) const;

  const Facts& facts_;
  ValueId id_ = kNoValue;
  bool inverted_ = false;
  std::vector<std::optional<double>> at_zero_;
};

}  // namespace lite::passes::padding
