#pragma once

#include <string_view>
#include <vector>

// The generators of test cases, by operator. The list lives in the core, and not in the check
// library, so that a plugin which brings generators needs nothing more where it is deployed.
namespace lite::check {

class Case;
using Generator = void (*)(Case&);

// `ops` holds names separated by spaces, and must last as long as the program.
bool RegisterCases(std::string_view ops, Generator generator);

std::vector<Generator> GeneratorsOf(std::string_view op);

}  // namespace lite::check
