#pragma once

// A path is UTF-8 on Windows, and any bytes elsewhere.

#include <string>
#include <string_view>
#include <vector>

namespace lite {

#ifdef _WIN32
inline constexpr const char* kPathSeparators = "/\\:";  // C:model.onnx is a path too.
#else
inline constexpr const char* kPathSeparators = "/";
#endif

// These follow links, and are false if there is nothing at the path.
bool IsFolder(const std::string& path);
bool IsRegularFile(const std::string& path);

// The names of what a folder holds, in no order. None if it cannot be read.
std::vector<std::string> NamesInFolder(const std::string& folder);

// With a separator at its end.
std::string FolderOf(const std::string& path);

// The path, and then what each symbolic link in turn points to. The last need not exist.
std::vector<std::string> LinkChain(const std::string& path);

// Whether a name that a model gives for one of its files could lead out of the model's folder by
// its spelling: it is absolute, has a part "..", or has a null character.
bool LeadsOutOfFolder(std::string_view name);

// Absolute, without links, and with / between its parts. A path that does not exist is an error
// with code kIo.
std::string RealPath(const std::string& path);

// Whether a result of RealPath lies in the folder or under it. False if there is no such folder.
bool IsInside(const std::string& real_path, const std::string& folder);

}  // namespace lite
