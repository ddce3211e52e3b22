#pragma once

// What the oarlock command needs of its process. The library has none of this.

#include <string>
#include <string_view>
#include <vector>

namespace lite::os {

// The arguments of main. Windows gives main those in a legacy code page, so there they are fetched
// again, as UTF-8, and the console is told to show UTF-8 until the program ends.
std::vector<std::string> CommandArguments(int argc, char** argv);

// From now on a crash writes `message`, which must stay alive, to standard error and ends the
// process with status 1. A closed pipe or too large a file is an error of the write, and no signal.
void ExitOnCrash(std::string_view message);

}  // namespace lite::os
