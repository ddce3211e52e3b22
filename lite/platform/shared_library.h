#pragma once

#include <string>

#pragma GCC visibility push(hidden)
namespace lite::os {

// Loads the shared library at `path`, for good, and returns the address of one of its symbols, or
// null if it has none of that name. A library that cannot be loaded is an error with code kIo.
void* LoadSymbol(const std::string& path, const char* name);

}  // namespace lite::os
#pragma GCC visibility pop
