#pragma once

// What a node does with the tokens of a padded tensor.

#include <cstddef>
#include <optional>
#include <vector>

#include "operators/passes/padding/facts.h"
#include "operators/passes/padding/mask_input.h"

namespace lite::passes::padding {

// A node whose result for a token comes from that token alone.
struct TokenWise {
  // The positions of the inputs that line up with the tokens. The others are weights.
  std::vector<size_t> operands;
  bool elementwise = false;  // So the order of the axes does not matter to it.
};

// For operands of `rank` axes, of which the first `token_rank` count the tokens.
std::optional<TokenWise> AsTokenWise(const Facts& facts, const Node& node, int rank,
                                     int token_rank);

// A node that mixes the tokens of an input [batch, length, ...], but is blind to its padding.
struct Blind {
  Ints read;            // The positions that it reads even if they are padding.
  bool weighs = false;  // It reads all, but multiplies padding by zero or puts a constant there.
};

std::optional<Blind> AsBlind(const Facts& facts, const MaskInput& mask, const Node& node,
                             size_t position);

// Whether the node finds an end of a whole tensor's range, in order to quantise that tensor.
bool MeasuresRange(const Facts& facts, const Node& node);

}  // namespace lite::passes::padding
