#pragma once

#include <string>
#include <vector>

namespace lite {

// With a slash at its end.
std::string FolderOf(const std::string& path);

// The path, and then what each symbolic link in turn points to. The last need not exist.
std::vector<std::string> LinkChain(const std::string& path);

// Absolute and without links. A path that does not exist is an error with code kIo.
std::string RealPath(const std::string& path);

// Whether a result of RealPath lies in the folder or under it. False if there is no such folder.
bool IsInside(const std::string& real_path, const std::string& folder);

}  // namespace lite
