#pragma once

#include <map>
#include <set>
#include <string>

#include "lite/api/config.h"
#include "lite/graph/graph.h"

namespace lite::cli {

// How many nodes of each operator the graph and its subgraphs have.
std::map<std::string, int> CountOps(const Graph& graph);

// What a runtime for this build's target needs to run an optimised graph, on any CPU of that
// target: one line "OP" for an operator, and "OP kTarget/kPrecision/kLayout/ALIAS" for a kernel.
std::set<std::string> ListRegistrations(const Graph& graph, Config config);

}  // namespace lite::cli
