#pragma once

// Where the elements of a padded tensor lie once it is packed into a row of features for each
// token. Reshapes and transposes only change this description, so the packed graph has none.

#include <cstdint>
#include <optional>
#include <vector>

#include "lite/core/symbolic_shape.h"

namespace lite::passes::padding {

// One of the loops that an axis is made of. None has size 1.
struct Factor {
  enum class Kind : uint8_t { kBatch, kLength, kFeature };
  bool operator==(const Factor&) const = default;

  Kind kind = Kind::kFeature;
  SymbolicSize size;
  int64_t stride = 0;  // Of a feature, within the token's row.
};

using Axis = std::vector<Factor>;  // The outermost first.
using TokenLayout = std::vector<Axis>;

// Appends axes of these sizes that run through a token's row in order.
TokenLayout WithFeatures(TokenLayout token_axes, const DDim& sizes);

// The layout of a row-major tensor [batch, length, features...].
TokenLayout BatchLayout(SymbolicSize batch, SymbolicSize length, const DDim& features);

// The same elements in the same order under another shape. One of its sizes may be a symbol that is
// neither the batch nor the length, and takes what is left. Nothing if that would cut either.
std::optional<TokenLayout> Reshaped(const TokenLayout& layout, const SymbolicShape& dims);

// How many axes there are up to the last that counts tokens.
int TokenRank(const TokenLayout& layout);

// The sizes of the axes after those, if the layout has all its features there and in order.
std::optional<DDim> FeatureSizes(const TokenLayout& layout);

}  // namespace lite::passes::padding
