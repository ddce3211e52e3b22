#pragma once

#include <cstdint>
#include <vector>

#include "lite/graph/editor.h"

namespace lite {

Facts FactsOf(const Tensor& constant);

// The facts of each output of a node, from those of its inputs. New symbols count down from
// `last_symbol`. A node that no run can pass is an error.
std::vector<Facts> InferFacts(const Editor& editor, const Node& node, int64_t& last_symbol);

}  // namespace lite
