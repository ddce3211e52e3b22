#include "lite/platform/windows/win32.h"

#include <cerrno>
#include <system_error>

namespace lite::os {

std::wstring ToUtf16(std::string_view utf8) {
  std::wstring utf16(utf8.size(), L'\0');
  const int size = static_cast<int>(utf8.size());
  utf16.resize(MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, utf16.data(), size));
  return utf16;
}

std::string ToUtf8(std::wstring_view utf16) {
  std::string utf8(3 * utf16.size(), '\0');
  utf8.resize(WideCharToMultiByte(CP_UTF8, 0, utf16.data(), static_cast<int>(utf16.size()),
                                  utf8.data(), static_cast<int>(utf8.size()), nullptr, nullptr));
  return utf8;
}

std::wstring NativePath(const std::string& path) {
  const std::wstring given = ToUtf16(path);
  std::wstring full(GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(GetFullPathNameW(given.c_str(), full.size(), full.data(), nullptr));
  if (full.size() < MAX_PATH || full.starts_with(LR"(\\?\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

Handle OpenExisting(const std::string& path, DWORD access) {
  const std::wstring native = NativePath(path);
  HANDLE handle =
      CreateFileW(native.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  if (handle != INVALID_HANDLE_VALUE) return Handle(handle);
  SetErrnoFromLastError();
  return nullptr;
}

void SetErrnoFromLastError() {
  const DWORD code = GetLastError();
  const std::error_condition cause =
      std::system_category().default_error_condition(static_cast<int>(code));
  errno = cause.category() == std::generic_category() ? cause.value() : EIO;
  if (code == ERROR_COMMITMENT_LIMIT) errno = ENOMEM;
}

}  // namespace lite::os
