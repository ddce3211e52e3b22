#include "lite/graph/infer.h"

namespace lite {

Facts FactsOf(const Tensor& constant) { return {constant.precision(), constant.dims(), {}}; }

std::vector<Facts> InferFacts(const Editor& /*editor*/, const Node& node,
                              int64_t& /*last_symbol*/) {
  return std::vector<Facts>(node.outputs.size());
}

}  // namespace lite
