#pragma once

// A mask of -10000 hides a key only while the scores stay well below that. The score of a key that
// is left out is never computed, so the weights have to show that it does.

#include <cstdint>

#include "operators/passes/padding/facts.h"

namespace lite::passes::padding {

// A bound on the Euclidean length of the features [first, first + count) of any token in a tensor
// [..., features], whatever the model's inputs are. Infinity if the graph gives none, or if finding
// it takes more than `work_left` operations, from which it subtracts its own.
double LengthBound(const Facts& facts, ValueId id, int64_t first, int64_t count, double& work_left);

}  // namespace lite::passes::padding
