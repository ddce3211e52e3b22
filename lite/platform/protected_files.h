#pragma once

// The files that this process has read as its sources, and so must not replace. They are known by
// their inodes, so every path and link to one counts.

#include <string>

namespace lite {

// From now on AtomicFile refuses to replace this file, until something else changes it.
void ProtectFile(const std::string& path);

// An error with code kIo if `path` leads to a protected file.
void CheckNotProtected(const std::string& path);

// Whether both exist and are one file.
bool IsSameFile(const std::string& a, const std::string& b);

}  // namespace lite
