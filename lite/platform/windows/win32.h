#pragma once

// What the files of this folder share.

#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace lite::os {

// Windows' own calls take UTF-16. Those that take bytes use a legacy code page, and are never used.
std::wstring ToUtf16(std::string_view utf8);
std::string ToUtf8(std::wstring_view utf16);

// The path in UTF-16, absolute, and in the form that may be longer than 260 characters if it is.
std::wstring NativePath(const std::string& path);

struct CloseWindowsHandle {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseWindowsHandle>;

// Opens a file or a folder that exists, without keeping others from it. If that fails, the result
// is null and errno says why. An `access` of 0 is enough to ask about the file.
Handle OpenExisting(const std::string& path, DWORD access);

// Sets errno to what is nearest to the thread's last Windows error.
void SetErrnoFromLastError();

}  // namespace lite::os
