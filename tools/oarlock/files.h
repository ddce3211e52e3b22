#pragma once

// The files that the command reads and writes. It overwrites none that it has read.

#include <string>
#include <string_view>

#include "lite/platform/file.h"

namespace lite::cli {

// Reads a file and protects it. A Git LFS pointer or a web page in its place is an error.
SharedBytes ReadSource(const std::string& path);

// Whole or not at all.
void WriteFile(const std::string& path, std::string_view bytes);

// Fails now, rather than after long work, if the file could not be written.
void CheckWritable(const std::string& path);

}  // namespace lite::cli
