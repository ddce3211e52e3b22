#pragma once

// What the portable files of this folder need of an operating system. The folders posix and windows
// each define all of it. A call that fails leaves its cause in errno.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "lite/platform/file_stamp.h"

#pragma GCC visibility push(hidden)
namespace lite::os {

// A descriptor, or -1. It does not wait for the writer of a pipe.
int OpenToRead(const std::string& path);
void Close(int descriptor);
// How many bytes were read, which is 0 at the file's end, or -1.
ptrdiff_t ReadAt(int descriptor, size_t offset, std::span<std::byte> to);

// False unless it is a regular file.
bool StampOpenFile(int descriptor, FileStamp& stamp);
// False if there is nothing at the path.
bool StampPath(const std::string& path, FileStamp& stamp);
inline int64_t SizeIn(const FileStamp& stamp) { return static_cast<int64_t>(stamp[2]); }

size_t PageSize();
// The file's bytes, to read, or for a descriptor of -1 zeros, to write. Null if that fails.
std::byte* MapPages(size_t size, int descriptor);
void UnmapPages(std::span<std::byte> pages, bool of_file);
// Frees the memory behind the pages. They then read as they did when they were mapped.
void DiscardPages(std::span<std::byte> pages, bool of_file);

// Hints, which a system may ignore.
void AllowHugePages(std::span<std::byte> pages, bool allowed);
void PrepareToWrite(std::span<std::byte> pages);

}  // namespace lite::os
#pragma GCC visibility pop
